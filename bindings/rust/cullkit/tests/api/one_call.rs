//! `Context::nms` and `Context::topk`, and the memory and streams of all the one-call forms.

use std::thread;

use cullkit::*;

use crate::errors::assert_refused;

on_both_devices!(
    nms_gives_the_operators_results,
    nms_takes_one_image_or_none,
    topk_ranks_each_row,
    bad_inputs_are_named,
    inputs_may_lie_anywhere,
    a_call_follows_queued_work,
    threads_share_a_context,
);

/// Scattered numbers from 0 to 1.
pub fn noise(len: usize) -> Vec<f32> {
    let mut state = 1u32;
    let next = |_| {
        state = state.wrapping_mul(1664525).wrapping_add(1013904223);
        (state >> 8) as f32 / (1 << 24) as f32
    };
    (0..len).map(next).collect()
}

fn pairs<T>(rows: Vec<Vec<Ranked<T>>>) -> Vec<Vec<(T, usize)>> {
    let row = |row: Vec<Ranked<T>>| row.into_iter().map(|r| (r.value, r.index)).collect();
    rows.into_iter().map(row).collect()
}

fn nms_gives_the_operators_results(context: &Context) -> Result<()> {
    const N: usize = 300;
    let rows = noise(3 * N * 6);
    let classes = Vec::from_iter((0..N).map(|i| (i % 3) as u8));
    let mask = Vec::from_iter((0..3 * N).map(|i| i % 7 != 0));
    let scores = Tensor::strided(&rows, 5, &[3, N], &[6 * N as isize, 6])?;
    let classes = Tensor::strided(&classes, 0, &[3, N], &[0, 1])?;
    let valid_counts = Tensor::new(&[N as i32, 0, 40], &[3])?;
    let mask = Tensor::new(&mask, &[3, N])?;
    for (format, k) in [(BoxFormat::Xyxy, 4), (BoxFormat::Cxcywhr, 5)] {
        let options = NmsOptions::new().box_format(format).iou_threshold(0.3);
        let boxes = Tensor::strided(&rows, 0, &[3, N, k], &[6 * N as isize, 6, 1])?;
        macro_rules! given {
            ($builder:ident) => {
                $builder::new()
                    .boxes(boxes.clone())
                    .scores(scores.clone())
                    .classes(classes.clone())
                    .valid_counts(valid_counts.clone())
                    .valid_mask(mask.clone())
            };
        }
        let (mut indices, mut counts) = ([0i64; 3 * N], [0i32; 3]);
        Nms::new(&Context::cpu()?, &options)?.run(
            given!(NmsTensors)
                .indices(TensorMut::new(&mut indices, &[3, N])?)
                .counts(TensorMut::new(&mut counts, &[3])?),
        )?;
        assert!(counts[0] > counts[2] && counts[2] > counts[1]);
        let kept = |row: &[i64]| Vec::from_iter(row.iter().flat_map(|&i| usize::try_from(i)));
        let expected = Vec::from_iter(indices.chunks(N).map(kept));
        assert_eq!(context.nms(&options, given!(NmsInputs))?, expected);
    }
    Ok(())
}

fn nms_takes_one_image_or_none(context: &Context) -> Result<()> {
    let kept = |boxes: &[usize]| {
        let inputs = NmsInputs::new()
            .boxes(Tensor::new(&[0f64, 0., 9., 9., 1., 1., 9., 9.], boxes)?)
            .scores(Tensor::new(&[1i8, 2], &boxes[..boxes.len() - 1])?);
        context.nms(&NmsOptions::new(), inputs)
    };
    assert_eq!(kept(&[2, 4])?, [[1]]);
    assert_eq!(kept(&[0, 4])?, [[]]);
    assert_eq!(kept(&[2, 0, 4])?, [[], []]);
    assert!(kept(&[0, 2, 4])?.is_empty());
    Ok(())
}

fn topk_ranks_each_row(context: &Context) -> Result<()> {
    const BIG: i64 = i64::MAX - 1; // which no float holds
    let values = [3, BIG, 3, -1, /* and the second */ 0, 0, 5, 4];
    let inputs = |shape: &[usize]| TopkInputs::new().input(Tensor::new(&values, shape).unwrap());
    let ranked = |k, inputs| context.topk::<i64>(k, inputs).map(pairs);
    let largest = [[(BIG, 1), (3, 0)], [(5, 2), (4, 3)]];
    assert_eq!(ranked(2, inputs(&[2, 4]))?, largest);
    assert_eq!(ranked(2, inputs(&[2, 1, 4]))?, largest);
    let smallest = inputs(&[8]).smallest(true);
    assert_eq!(ranked(3, smallest)?, [[(-1, 3), (0, 4), (0, 5)]]);
    assert_eq!(ranked(0, inputs(&[2, 4]))?, [[], []]);
    assert!(ranked(2, inputs(&[0, 4]))?.is_empty());
    Ok(())
}

fn bad_inputs_are_named(context: &Context) -> Result<()> {
    let values = [1f32; 4];
    let t = |shape: &[usize]| Tensor::new(&values, shape).unwrap();
    let row = |shape: &[usize]| TopkInputs::new().input(t(shape));
    let kind = ErrorKind::InvalidArgument;
    assert_refused(context.topk::<f32>(5, row(&[4])), kind, "k:");
    assert_refused(context.topk::<f32>(1, TopkInputs::new()), kind, "input:");
    let wrong_type = context.topk::<bool>(1, row(&[4]));
    assert_refused(wrong_type, ErrorKind::InvalidDtype, "input: expected");
    let too_many = context.topk::<f32>(0, row(&[1 << 40, 0]));
    assert_refused(too_many, ErrorKind::Unsupported, "input: expected under");
    let misfit = NmsInputs::new().boxes(t(&[1, 4])).scores(t(&[2]));
    assert_refused(context.nms(&NmsOptions::new(), misfit), kind, "scores:");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn devices_do_not_mix() -> Result<()> {
    let (cpu, gpu) = (Context::cpu()?, Context::cuda(0)?);
    let (buffer, stream) = (Buffer::<f32>::zeros(&gpu, 4)?, Stream::new(&cpu)?);
    let inputs = || TopkInputs::new().input(Tensor::new(&buffer, &[4]).unwrap());
    let kind = ErrorKind::InvalidArgument;
    assert_refused(cpu.topk::<f32>(1, inputs()), kind, "input:");
    assert_refused(
        gpu.topk::<f32>(1, inputs().stream(&stream)),
        kind,
        "stream:",
    );
    Ok(())
}

fn inputs_may_lie_anywhere(context: &Context) -> Result<()> {
    let (shape, values) = ([2, 7, 500], noise(2 * 7 * 500));
    let (cpu, stream) = (Context::cpu()?, Stream::new(context)?);
    let detect = |context: &Context, head: Tensor, stream: Option<&Stream>| {
        let inputs = DetectInputs::new()
            .head(head)
            .class_filter(Tensor::new(&[true, false, true], &[3])?)
            .letterboxes([Letterbox::new([1, 1], [9, 9])?]);
        let inputs = stream.into_iter().fold(inputs, DetectInputs::stream);
        context.detect(&DetectOptions::new(), inputs)
    };
    let expected = detect(&cpu, Tensor::new(&values, &shape)?, None)?;
    assert!(expected[1].len() > 1);

    let own = Buffer::from_slice(context, &values)?;
    let of_the_cpu = Buffer::from_slice(&cpu, &values)?;
    let mut pinned = Buffer::pinned(context, values.len())?;
    pinned.copy_from_slice(&values)?;
    // SAFETY: the buffer and the stream outlive what borrows them.
    let (foreign, foreign_stream) = unsafe {
        (
            Tensor::from_raw(own.as_ptr(), context.memory(), &shape, None)?,
            Stream::from_raw(context, stream.as_raw()),
        )
    };
    for head in [
        Tensor::new(&values, &shape)?,
        Tensor::new(&own, &shape)?,
        Tensor::new(&of_the_cpu, &shape)?,
        Tensor::new(&pinned, &shape)?,
        foreign,
    ] {
        for stream in [None, Some(&stream), Some(&foreign_stream)] {
            assert_eq!(detect(context, head.clone(), stream)?, expected);
        }
    }
    Ok(())
}

/// Nothing here waits by hand, so on a GPU a call that ran too early would see zeros.
fn a_call_follows_queued_work(context: &Context) -> Result<()> {
    const LEN: usize = 1 << 18;
    let (sort, stream) = (
        Sort::new(context, &SortOptions::new())?,
        Stream::new(context)?,
    );
    let falling = Buffer::from_slice(context, &Vec::from_iter((0..LEN as i32).rev()))?;
    for is_foreign in [true, false] {
        let mut sorted = Buffer::<i32>::zeros(context, LEN)?;
        let tensors = SortTensors::new()
            .input(Tensor::new(&falling, &[LEN])?)
            .values(TensorMut::new(&mut sorted, &[LEN])?);
        sort.enqueue(&stream, tensors)?;
        let inputs = if is_foreign {
            // SAFETY: the buffer outlives the call, which is on the stream that writes it.
            let input =
                unsafe { Tensor::from_raw(sorted.as_ptr(), context.memory(), &[LEN], None)? };
            TopkInputs::new().input(input).stream(&stream)
        } else {
            TopkInputs::new().input(Tensor::new(&sorted, &[LEN])?)
        };
        assert_eq!(
            pairs(context.topk(1, inputs)?),
            [[(LEN as i32 - 1, LEN - 1)]]
        );
    }
    Ok(())
}

/// Sizes go up and down, so that the context's memory is both replaced and used again.
fn threads_share_a_context(context: &Context) -> Result<()> {
    let work = |id: usize| -> Result<()> {
        let stream = Stream::new(context)?;
        for round in 0..30 {
            let (len, first) = (1 + (round * 613 + id * 97) % 2000, 10000 * id + round);
            let values = Vec::from_iter((first..first + len).map(|value| value as u32));
            let mut inputs = TopkInputs::new().input(Tensor::new(&values, &[len])?);
            if id % 2 == 0 {
                inputs = inputs.stream(&stream);
            }
            let expected = Vec::from_iter((0..len).rev().map(|i| (values[i], i)));
            assert!(pairs(context.topk(len, inputs)?) == [expected]);
        }
        Ok(())
    };
    thread::scope(|scope| {
        let workers = Vec::from_iter((0..8).map(|id| scope.spawn(move || work(id))));
        workers.into_iter().try_for_each(|w| w.join().unwrap())
    })
}
