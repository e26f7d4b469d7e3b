//! Reads an option of the shared vectors as the type that the option's setter takes.

pub trait FromText {
    fn from_text(text: &str) -> Self;
}

macro_rules! numbers {
    ($($number:ty),+) => {$(
        impl FromText for $number {
            fn from_text(text: &str) -> Self {
                text.parse().expect(text)
            }
        }
    )+};
}

numbers!(f64, i32, i64, usize);

impl FromText for bool {
    fn from_text(text: &str) -> Self {
        text != "0"
    }
}

impl FromText for Option<usize> {
    fn from_text(text: &str) -> Self {
        (!matches!(text, "-1" | "CULL_NO_LIMIT")).then(|| usize::from_text(text))
    }
}

impl FromText for (f64, i32) {
    fn from_text(text: &str) -> Self {
        let (scale, zero_point) = text.split_once(':').expect(text);
        (f64::from_text(scale), i32::from_text(zero_point))
    }
}

impl<T: FromText> FromText for &[T] {
    fn from_text(text: &str) -> Self {
        text.split(',').map(T::from_text).collect::<Vec<_>>().leak()
    }
}
