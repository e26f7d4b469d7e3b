use cullkit::*;

on_both_devices!(
    strides_and_offsets_reach_the_library,
    every_element_type_sorts_by_its_own_order
);

fn strides_and_offsets_reach_the_library(context: &Context) -> Result<()> {
    let input = Buffer::from_slice(context, &[0i16, 5, 0, 9, 0, 7])?;
    let mut indices = Buffer::from_slice(context, &[8i64; 4])?;
    Sort::new(context, &SortOptions::new())?.run(
        SortTensors::new()
            .input(Tensor::strided(&input, 5, &[3], &[-2])?)
            .indices(TensorMut::strided(&mut indices, 3, &[3], &[-1])?),
    )?;
    assert_eq!(indices.to_vec()?, [8, 1, 0, 2]);
    Ok(())
}

fn every_element_type_sorts_by_its_own_order(context: &Context) -> Result<()> {
    fn argsort<T: Element>(context: &Context, values: [T; 3]) -> Result<Vec<i32>> {
        let (input, mut indices) = (
            Buffer::from_slice(context, &values)?,
            Buffer::zeros(context, 3)?,
        );
        let tensors = SortTensors::new().input(Tensor::new(&input, &[3])?);
        Sort::new(context, &SortOptions::new())?
            .run(tensors.indices(TensorMut::new(&mut indices, &[3])?))?;
        indices.to_vec()
    }
    macro_rules! check {
        ($($element:ty),+) => {$(
            let values = [<$element>::MAX, <$element>::MIN, 1 as $element];
            assert_eq!(argsort(context, values)?, [1, 2, 0]);
        )+};
    }
    check!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);
    assert_eq!(argsort(context, [true, false, true])?, [1, 0, 2]);
    #[cfg(feature = "half")]
    {
        // Each has bits that the other format would order differently.
        use half::{bf16, f16};
        assert_eq!(
            argsort(
                context,
                [f16::from_bits(0x7c02), f16::from_bits(0x7c01), f16::ONE]
            )?,
            [2, 0, 1]
        );
        assert_eq!(
            argsort(
                context,
                [bf16::from_bits(0x7c02), bf16::from_bits(0x7c01), bf16::ONE]
            )?,
            [2, 1, 0]
        );
    }
    Ok(())
}

#[test]
fn a_view_stays_within_its_storage() {
    let values = [0u8; 6];
    let fits = |offset, shape: &[usize], strides: &[isize]| {
        Tensor::strided(&values, offset, shape, strides).is_ok()
    };
    assert!(fits(3, &[2, 3], &[-3, 1]) && fits(5, &[], &[]) && fits(5, &[1000], &[0]));
    assert!(fits(usize::MAX, &[0, 9], &[9, 9]));
    assert!(!fits(2, &[2, 3], &[-3, 1]) && !fits(4, &[2, 3], &[-3, 1]) && !fits(6, &[], &[]));
    assert!(!fits(0, &[2, 3], &[1]) && !fits(usize::MAX, &[2], &[1]));
    assert!(
        !fits(0, &[usize::MAX; 4], &[isize::MAX; 4])
            && !fits(0, &[usize::MAX; 4], &[isize::MIN; 4])
    );
    assert!(Tensor::new(&values, &[1 << 32, 1 << 32]).is_err());
    assert!(Tensor::new(&values[..0], &[]).is_err());
    assert!(TensorMut::new(&mut vec![0u8; 6], &[7]).is_err());
}

#[test]
fn an_output_may_not_repeat_an_element() -> Result<()> {
    let mut values = [0];
    let tensors = SortTensors::new()
        .input(Tensor::new(&[2, 1], &[2])?)
        .values(TensorMut::strided(&mut values, 0, &[2], &[0])?);
    let error = Sort::new(&Context::cpu_with_threads(1)?, &SortOptions::new())?
        .run(tensors)
        .unwrap_err();
    assert!(error.message().contains("distinct elements"), "{error}");
    Ok(())
}
