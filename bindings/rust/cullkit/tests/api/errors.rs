use std::thread;

use cullkit::*;

pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, start: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().starts_with(start), "{error}");
}

on_both_devices!(bad_tensors_are_named_and_nothing_is_written);

fn bad_tensors_are_named_and_nothing_is_written(context: &Context) -> Result<()> {
    let overlap = Overlap::new(context, &OverlapOptions::new())?;
    let (floats, flags) = (
        Buffer::<f32>::zeros(context, 4)?,
        Buffer::<bool>::zeros(context, 4)?,
    );
    let mut output = Buffer::from_slice(context, &[7f32])?;
    let mut run = |others: Tensor| {
        let tensors = OverlapTensors::new()
            .boxes(Tensor::new(&floats, &[1, 4])?)
            .others(others);
        overlap.run(tensors.overlaps(TensorMut::new(&mut output, &[1, 1])?))
    };
    assert_refused(
        run(Tensor::new(&flags, &[1, 4])?),
        ErrorKind::InvalidDtype,
        "others:",
    );
    assert_refused(
        run(Tensor::new(&floats, &[1, 3])?),
        ErrorKind::InvalidArgument,
        "others:",
    );
    assert_refused(
        run(Tensor::shape_only::<f32>(&[1, 4])),
        ErrorKind::InvalidArgument,
        "others:",
    );
    assert_refused(
        overlap.run(OverlapTensors::new()),
        ErrorKind::InvalidArgument,
        "boxes:",
    );
    assert_eq!(output.to_vec()?, [7.]);
    Ok(())
}

#[test]
fn each_thread_gets_its_own_message() -> Result<()> {
    let context = &Context::cpu()?;
    thread::scope(|scope| {
        for threshold in 2..6 {
            scope.spawn(move || {
                for _ in 0..200 {
                    let options = NmsOptions::new().iou_threshold(threshold.into());
                    let text = Nms::new(context, &options).unwrap_err().to_string();
                    assert!(
                        text.ends_with(&format!("got {threshold} (CULL_INVALID_ARGUMENT)")),
                        "{text}"
                    );
                }
            });
        }
    });
    Ok(())
}

#[test]
fn a_gpu_past_the_last_is_no_device() {
    for device_id in [cuda_device_count().unwrap_or(0), 1 << 32] {
        assert_eq!(
            Context::cuda(device_id).unwrap_err().kind(),
            ErrorKind::NoDevice
        );
    }
}

#[test]
fn a_context_tells_its_threads() -> Result<()> {
    assert_eq!(Context::cpu_with_threads(3)?.cpu_threads(), 3);
    assert!(Context::cpu_with_threads(0)?.cpu_threads() >= 1);
    Ok(())
}

on_both_devices!(ptx_is_compiled_only_without_code);

// The GPU check runs this with the variable too.
fn ptx_is_compiled_only_without_code(context: &Context) -> Result<()> {
    let (build, on_gpu) = (cuda_build(), context.memory() != Memory::Host);
    let forced = std::env::var("CUDA_FORCE_PTX_JIT").is_ok_and(|value| value == "1");
    let without_cuda = cuda_device_count().is_err_and(|e| e.message().contains("without CUDA"));
    assert_eq!(build.starts_with("CUDA 1"), !without_cuda, "{build}");
    assert_eq!(
        context.compiles_ptx(),
        on_gpu && (forced || !build.contains("code for"))
    );
    Ok(())
}

#[test]
fn huge_options_do_not_wrap_around() -> Result<()> {
    let options = PoolOptions::new().kernel(&[usize::MAX, 2]);
    assert_refused(
        Pool::new(&Context::cpu()?, &options),
        ErrorKind::Unsupported,
        "kernel:",
    );
    Ok(())
}

#[test]
fn slices_give_the_number_of_spatial_axes() -> Result<()> {
    let cpu = Context::cpu()?;
    let input = PoolTensors::new().input(Tensor::new(&[0f32; 6], &[1, 1, 6])?);
    let pool = Pool::new(&cpu, &PoolOptions::new().kernel(&[3]))?;
    assert_eq!(pool.output_shape(&input)?, [1, 1, 2]);
    for options in [
        PoolOptions::new().kernel(&[3, 3]).stride(&[2]),
        PoolOptions::new().kernel(&[1; 4]),
    ] {
        assert_refused(
            Pool::new(&cpu, &options),
            ErrorKind::InvalidArgument,
            "options: expected slices",
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn devices_do_not_mix() -> Result<()> {
    let (cpu, gpu) = (Context::cpu()?, Context::cuda(0)?);
    let (cpu_stream, invalid) = (Stream::new(&cpu)?, ErrorKind::InvalidArgument);
    let sort = Sort::new(&gpu, &SortOptions::new())?;
    let (input, mut values) = (
        Buffer::<f32>::zeros(&gpu, 2)?,
        Buffer::<f32>::zeros(&gpu, 2)?,
    );
    let (mut not_pinned, mut scratch) = (Buffer::<f32>::pinned(&cpu, 2)?, Buffer::zeros(&cpu, 8)?);

    for on_host in [
        Tensor::new(&[0f32; 2], &[2])?,
        Tensor::new(&not_pinned, &[2])?,
    ] {
        let tensors = SortTensors::new()
            .input(on_host)
            .values(TensorMut::new(&mut values, &[2])?);
        assert_refused(sort.run(tensors), invalid, "input:");
    }
    assert_refused(
        sort.enqueue(&cpu_stream, SortTensors::new()),
        invalid,
        "stream:",
    );
    assert_refused(
        sort.run(SortTensors::new().workspace(&mut scratch)),
        invalid,
        "workspace:",
    );
    assert_refused(
        not_pinned.enqueue_copy_from(&cpu_stream, &input),
        invalid,
        "source:",
    );
    assert_refused(
        values.enqueue_copy_from(&cpu_stream, &not_pinned),
        invalid,
        "target:",
    );
    assert_refused(values.as_slice(), invalid, "buffer:");
    assert_refused(values.as_mut_slice(), invalid, "buffer:");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_small_workspace_is_refused() -> Result<()> {
    const LEN: usize = 1 << 20;
    let gpu = Context::cuda(0)?;
    let sort = Sort::new(&gpu, &SortOptions::new())?;
    let (input, mut values) = (
        Buffer::<f32>::zeros(&gpu, LEN)?,
        Buffer::<f32>::zeros(&gpu, LEN)?,
    );
    for bytes in [0, 16] {
        let mut workspace = Buffer::zeros(&gpu, bytes)?;
        let tensors = SortTensors::new()
            .input(Tensor::new(&input, &[LEN])?)
            .values(TensorMut::new(&mut values, &[LEN])?)
            .workspace(&mut workspace);
        assert_refused(
            sort.run(tensors),
            ErrorKind::WorkspaceTooSmall,
            "workspace:",
        );
    }
    Ok(())
}
