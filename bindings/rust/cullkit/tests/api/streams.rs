//! Nothing here waits by hand, so on a GPU a missing wait gives a wrong result.

use std::{mem, panic, thread};

use cullkit::*;

on_both_devices!(
    a_reader_follows_a_writer_on_another_stream,
    a_writer_follows_a_reader,
    a_forgotten_stream_is_still_waited_for,
    a_panic_leaves_queued_work_whole,
    threads_share_an_operator_and_its_input,
    foreign_streams_and_memory_work,
);

/// Long enough that a GPU is still sorting when the host goes on.
const LEN: usize = 1 << 19;

fn rising() -> Vec<i32> {
    (0..LEN as i32).collect()
}

fn falling(context: &Context) -> Result<Buffer<i32>> {
    Buffer::from_slice(context, &(0..LEN as i32).rev().collect::<Vec<_>>())
}

fn tensors<'a>(input: &'a Buffer<i32>, values: &'a mut Buffer<i32>) -> Result<SortTensors<'a>> {
    Ok(SortTensors::new()
        .input(Tensor::new(input, &[LEN])?)
        .values(TensorMut::new(values, &[LEN])?))
}

fn a_reader_follows_a_writer_on_another_stream(context: &Context) -> Result<()> {
    let sort = Sort::new(context, &SortOptions::new())?;
    let (first, second) = (Stream::new(context)?, Stream::new(context)?);
    let (input, mut sorted) = (falling(context)?, Buffer::zeros(context, LEN)?);
    let mut copy = Buffer::pinned(context, LEN)?;
    sort.enqueue(&first, tensors(&input, &mut sorted)?)?;
    copy.enqueue_copy_from(&second, &sorted)?;
    assert!(copy.as_slice()? == rising());
    Ok(())
}

fn a_writer_follows_a_reader(context: &Context) -> Result<()> {
    let (sort, stream) = (
        Sort::new(context, &SortOptions::new())?,
        Stream::new(context)?,
    );
    let (mut input, mut sorted) = (Buffer::pinned(context, LEN)?, Buffer::zeros(context, LEN)?);
    input.enqueue_copy_from(&stream, &falling(context)?)?;
    sort.enqueue(&stream, tensors(&input, &mut sorted)?)?;
    input.as_mut_slice()?.fill(-1);
    assert!(sorted.to_vec()? == rising());
    Ok(())
}

fn a_forgotten_stream_is_still_waited_for(context: &Context) -> Result<()> {
    let (sort, stream) = (
        Sort::new(context, &SortOptions::new())?,
        Stream::new(context)?,
    );
    let (input, mut sorted) = (falling(context)?, Buffer::zeros(context, LEN)?);
    sort.enqueue(&stream, tensors(&input, &mut sorted)?)?;
    mem::forget(stream);
    drop(sort);
    assert!(sorted.to_vec()? == rising());
    Ok(())
}

fn a_panic_leaves_queued_work_whole(context: &Context) -> Result<()> {
    let (sort, stream) = (
        Sort::new(context, &SortOptions::new())?,
        Stream::new(context)?,
    );
    let mut sorted = Buffer::zeros(context, LEN)?;
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| -> Result<()> {
        let input = falling(context)?;
        sort.enqueue(&stream, tensors(&input, &mut sorted)?)?;
        panic::resume_unwind(Box::new("this drops the input"))
    }));
    assert!(outcome.is_err());
    assert!(sorted.to_vec()? == rising());
    Ok(())
}

fn threads_share_an_operator_and_its_input(context: &Context) -> Result<()> {
    let (sort, input) = (Sort::new(context, &SortOptions::new())?, falling(context)?);
    let work = || -> Result<(Stream, Buffer<i32>)> {
        let (stream, mut sorted) = (Stream::new(context)?, Buffer::zeros(context, LEN)?);
        sort.enqueue(&stream, tensors(&input, &mut sorted)?)?;
        Ok((stream, sorted))
    };
    thread::scope(|scope| {
        for worker in [(); 4].map(|()| scope.spawn(work)) {
            let (_stream, sorted) = worker.join().unwrap()?;
            assert!(sorted.to_vec()? == rising());
        }
        Ok(())
    })
}

fn foreign_streams_and_memory_work(context: &Context) -> Result<()> {
    let (sort, owner) = (
        Sort::new(context, &SortOptions::new())?,
        Stream::new(context)?,
    );
    let bytes =
        sort.workspace_size(&SortTensors::new().input(Tensor::shape_only::<i32>(&[LEN])))?;
    let (input, mut sorted) = (falling(context)?, Buffer::<i32>::zeros(context, LEN)?);
    let mut scratch = Buffer::<u8>::zeros(context, bytes)?;
    let memory = context.memory();
    // SAFETY: all of these outlive the borrowed stream, whose drop waits.
    unsafe {
        let tensors = SortTensors::new()
            .input(Tensor::from_raw(input.as_ptr(), memory, &[LEN], None)?)
            .values(TensorMut::from_raw(
                sorted.as_mut_ptr(),
                memory,
                &[LEN],
                Some(&[1]),
            )?)
            .workspace(Workspace::from_raw(
                scratch.as_mut_ptr().cast(),
                memory,
                bytes,
            ));
        sort.enqueue(&Stream::from_raw(context, owner.as_raw()), tensors)?;
    }
    assert!(sorted.to_vec()? == rising());
    owner.wait()
}
