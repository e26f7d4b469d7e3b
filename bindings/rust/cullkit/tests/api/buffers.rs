use cullkit::*;

on_both_devices!(
    start_as_zeros,
    copy_both_ways,
    take_values_that_are_gone_at_once,
    may_be_empty,
    outlive_their_stream,
    refuse_bad_lengths
);

fn start_as_zeros(context: &Context) -> Result<()> {
    let len = (1 << 21) + 5;
    drop(Buffer::from_slice(context, &vec![7u8; len])?);
    assert!(Buffer::<u8>::zeros(context, len)?.to_vec()? == vec![0; len]);
    assert_eq!(Buffer::<f64>::pinned(context, 2)?.as_slice()?, [0., 0.]);
    Ok(())
}

fn copy_both_ways(context: &Context) -> Result<()> {
    let stream = Stream::new(context)?;
    let (mut pinned, mut buffer) = (Buffer::pinned(context, 3)?, Buffer::zeros(context, 3)?);
    pinned.as_mut_slice()?.copy_from_slice(&[1, 2, 3]);
    buffer.enqueue_copy_from(&stream, &pinned)?;
    assert_eq!(buffer.to_vec()?, [1, 2, 3]);
    buffer.copy_from_slice(&[4, 5, 6])?;
    pinned.enqueue_copy_from(&stream, &buffer)?;
    assert_eq!(pinned.as_slice()?, [4, 5, 6]);
    Ok(())
}

fn take_values_that_are_gone_at_once(context: &Context) -> Result<()> {
    let (stream, mut buffer) = (Stream::new(context)?, Buffer::zeros(context, 2)?);
    let mut values = [0.5, 140.];
    buffer.enqueue_write(&stream, &values)?;
    values.fill(0.);
    assert_eq!(buffer.to_vec()?, [0.5, 140.]);
    let error = buffer.enqueue_write(&stream, &values[..1]).unwrap_err();
    assert_eq!(error.message(), "source: expected 2 elements, got 1");
    Ok(())
}

fn may_be_empty(context: &Context) -> Result<()> {
    let (input, mut values) = (
        Buffer::<f32>::zeros(context, 0)?,
        Buffer::<f32>::pinned(context, 0)?,
    );
    Sort::new(context, &SortOptions::new())?.run(
        SortTensors::new()
            .input(Tensor::new(&input, &[2, 0])?)
            .values(TensorMut::new(&mut values, &[2, 0])?),
    )?;
    assert!(input.is_empty() && input.to_vec()?.is_empty() && values.as_slice()?.is_empty());
    Ok(())
}

fn outlive_their_stream(context: &Context) -> Result<()> {
    let mut buffer = Buffer::zeros(context, 2)?;
    buffer.enqueue_copy_from(
        &Stream::new(context)?,
        &Buffer::from_slice(context, &[1, 2])?,
    )?;
    assert_eq!(buffer.to_vec()?, [1, 2]);
    Ok(())
}

fn refuse_bad_lengths(context: &Context) -> Result<()> {
    let mut buffer = Buffer::<f32>::zeros(context, 2)?;
    let error = buffer.copy_from_slice(&[0.; 3]).unwrap_err();
    assert_eq!(error.message(), "source: expected 2 elements, got 3");
    let error = buffer
        .enqueue_copy_from(&Stream::new(context)?, &Buffer::zeros(context, 1)?)
        .unwrap_err();
    assert_eq!(error.message(), "source: expected 2 elements, got 1");
    // In bytes, this length would wrap around to 4.
    let error = Buffer::<f32>::zeros(context, (1 << 62) + 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    Ok(())
}
