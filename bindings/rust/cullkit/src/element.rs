use crate::sys;

/// A type that a tensor can hold. Each argument takes only some of them.
pub trait Element: Copy + Default + Send + Sync + 'static + Dtype {}

/// Unnameable outside the crate, which seals [`Element`].
pub trait Dtype: Sized {
    #[doc(hidden)]
    const DTYPE: sys::DLDataType;
}

/// The bits of an 8-bit float with 4 of exponent, 3 of mantissa and no infinities.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Float8E4m3fn(pub u8);

/// The bits of an 8-bit float with 5 of exponent and 2 of mantissa.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Float8E5m2(pub u8);

macro_rules! elements {
    ($($code:ident: $($element:ty),+;)+) => {$($(
        impl Element for $element {}

        impl Dtype for $element {
            const DTYPE: sys::DLDataType = sys::DLDataType {
                code: sys::$code as u8,
                bits: 8 * size_of::<Self>() as u8,
                lanes: 1,
            };
        }
    )+)+};
}

elements! {
    kDLInt: i8, i16, i32, i64;
    kDLUInt: u8, u16, u32, u64;
    kDLFloat: f32, f64;
    CULL_DL_BOOL: bool;
    CULL_DL_FLOAT8_E4M3FN: Float8E4m3fn;
    CULL_DL_FLOAT8_E5M2: Float8E5m2;
}

#[cfg(feature = "half")]
elements! {
    kDLFloat: half::f16;
    kDLBfloat: half::bf16;
}
