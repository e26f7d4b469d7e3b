//! `Context::detect` against the operator, which runs on the CPU.

use cullkit::*;

use crate::errors::assert_refused;
use crate::one_call::noise;

on_both_devices!(
    each_kind_of_head_gives_the_operators_results,
    each_input_gives_the_operators_results,
    each_type_gives_the_operators_results,
    letterboxes_are_scale_offset_and_clip,
    empty_images_and_batches_are_empty,
    bad_inputs_are_named,
);

/// A detection's class and index, and then its box, score, extras and keypoints.
type Flat = (usize, usize, [Vec<f32>; 4]);

/// K, E, and the count and size of keypoints.
type Sizes = [usize; 4];

const PLAIN: Sizes = [4, 0, 0, 0];

fn flatten(images: Vec<Vec<Detection>>) -> Vec<Vec<Flat>> {
    let flat = |d: Detection| {
        let points = d.keypoints.iter().flat_map(|p| [p.x, p.y, p.confidence]);
        let numbers = [d.bbox, vec![d.score], d.extras, points.collect()];
        (d.class, d.index, numbers)
    };
    let image = |image: Vec<_>| image.into_iter().map(flat).collect();
    images.into_iter().map(image).collect()
}

fn long_form(
    options: &DetectOptions,
    inputs: DetectTensors,
    [k, e, points, size]: Sizes,
) -> Result<Vec<Vec<Flat>>> {
    let detect = Detect::new(&Context::cpu()?, options)?;
    let shape = detect.output_shape(&inputs)?;
    let (b, m) = (shape[0], shape[1]);
    let [mut boxes, mut scores, mut extras, mut keypoints] =
        [k, 1, e, points * size].map(|each| vec![0f32; b * m * each]);
    let (mut classes, mut indices) = (vec![0i64; b * m], vec![0i64; b * m]);
    let mut counts = vec![0i32; b];
    let tensors = inputs
        .out_boxes(TensorMut::new(&mut boxes, &[b, m, k])?)
        .out_scores(TensorMut::new(&mut scores, &shape)?)
        .out_classes(TensorMut::new(&mut classes, &shape)?)
        .out_indices(TensorMut::new(&mut indices, &shape)?)
        .counts(TensorMut::new(&mut counts, &[b])?);
    detect.run(match points {
        // C refuses this unless E is the head's.
        0 => tensors.out_extras(TensorMut::new(&mut extras, &[b, m, e])?),
        _ => tensors.out_keypoints(TensorMut::new(&mut keypoints, &[b, m, points, size])?),
    })?;
    assert!(counts.iter().all(|&count| count > 1), "{counts:?}");
    let flat = |slot: usize| {
        let row = |values: &[f32], len: usize| values[slot * len..][..len].to_vec();
        let mut padded = Vec::new();
        for point in row(&keypoints, points * size).chunks(size.max(1)) {
            padded.extend(point.iter().chain(&[1.]).take(3));
        }
        let numbers = [row(&boxes, k), row(&scores, 1), row(&extras, e), padded];
        (classes[slot] as usize, indices[slot] as usize, numbers)
    };
    let image = |i: usize| (i * m..i * m + counts[i] as usize).map(flat).collect();
    Ok((0..b).map(image).collect())
}

macro_rules! check {
    ($context:ident, $options:expr, $sizes:expr, $($input:ident = $value:expr),+) => {
        assert_eq!(
            flatten($context.detect(&$options, DetectInputs::new()$(.$input($value))+)?),
            long_form(&$options, DetectTensors::new()$(.$input($value))+, $sizes)?,
        )
    };
}

fn each_kind_of_head_gives_the_operators_results(context: &Context) -> Result<()> {
    let values = noise(3 * 30 * 50);
    let t = |shape: &[usize]| Tensor::new(&values, shape).unwrap();
    let plain = DetectOptions::new;
    let three = || plain().num_classes(Some(3));
    let rotated = || three().box_format(BoxFormat::Cxcywhr);
    let pose = |size| plain().keypoint_count(2).keypoint_size(size);
    for (options, shape, sizes) in [
        (plain(), [3, 12, 50], PLAIN),
        (plain().max_detections(Some(4)), [3, 12, 50], PLAIN),
        (three().max_candidates(Some(9)), [3, 12, 50], [4, 5, 0, 0]),
        (three().multi_label(true), [3, 12, 50], [4, 5, 0, 0]),
        (three().has_objectness(true), [1, 12, 50], [4, 4, 0, 0]),
        (
            three().layout(Layout::ChannelsLast),
            [2, 50, 9],
            [4, 2, 0, 0],
        ),
        (rotated(), [2, 8, 50], [5, 0, 0, 0]),
        (rotated().angle_after_box(true), [2, 10, 50], [5, 2, 0, 0]),
        (pose(2), [2, 12, 50], [4, 0, 2, 2]),
        (pose(3).num_classes(Some(2)), [2, 12, 50], [4, 0, 2, 3]),
        (plain().decode(Decode::Rows), [2, 50, 8], [4, 2, 0, 0]),
        (
            plain().decode(Decode::RotatedRows),
            [2, 50, 8],
            [5, 1, 0, 0],
        ),
        (rotated().decode(Decode::Rows), [2, 50, 6], PLAIN),
    ] {
        check!(context, options, sizes, head = t(&shape));
    }
    let reversed = Tensor::strided(&values, 49, &[2, 12, 50], &[1000, 60, -1])?;
    check!(context, plain(), PLAIN, head = reversed.clone());
    Ok(())
}

#[rustfmt::skip]
fn each_input_gives_the_operators_results(context: &Context) -> Result<()> {
    let values = noise(4000);
    let t = |shape: &[usize]| Tensor::new(&values[shape.iter().sum()..], shape).unwrap();
    let levels = |channels| [t(&[2, channels, 4, 4]), t(&[2, channels, 2, 2])];
    let three = || DetectOptions::new().num_classes(Some(3));
    let grid = |decode| three().decode(decode).strides(&[8., 16.]);
    let filter = Tensor::new(&[true, false, true], &[3])?;

    check!(context, three(), PLAIN, boxes = t(&[2, 20, 4]), scores = t(&[2, 3, 20]),
        class_filter = filter.clone(), scale = t(&[2]), offset = t(&[2, 2]), clip = t(&[2, 2]));
    check!(context, three(), PLAIN, head = t(&[2, 7, 40]), score_thresholds = t(&[3]));
    check!(context, grid(Decode::Distances).bins(4), [4, 2, 0, 0], levels = levels(21));
    check!(context, grid(Decode::Anchors).has_objectness(true), [4, 2, 0, 0],
        levels = levels(3 * 10), anchors = t(&[2, 3, 2]));
    check!(context, grid(Decode::Grid), [4, 5, 0, 0],
        levels = levels(3), box_levels = levels(4), objectness = levels(1), extras = levels(5));
    let rotated = grid(Decode::Grid).box_format(BoxFormat::Cxcywhr);
    check!(context, rotated, [5, 4, 0, 0],
        levels = levels(3), box_levels = levels(4), extras = levels(5));
    check!(context, rotated.clone().angle_after_box(true), [5, 5, 0, 0],
        levels = levels(3), box_levels = levels(5), extras = levels(5));
    check!(context, three().decode(Decode::Deltas), PLAIN,
        levels = levels(2 * 3), box_levels = levels(2 * 4), anchors = t(&[40, 4]));
    Ok(())
}

fn each_type_gives_the_operators_results(context: &Context) -> Result<()> {
    fn check<T: Element>(
        context: &Context,
        options: DetectOptions,
        of: fn(f32) -> T,
    ) -> Result<()> {
        let values = Vec::from_iter(noise(2 * 9 * 50).into_iter().map(of));
        let head = Tensor::new(&values, &[2, 9, 50])?;
        let options = options.num_classes(Some(3));
        check!(context, options, [4, 2, 0, 0], head = head.clone());
        Ok(())
    }
    let plain = DetectOptions::new;
    check(context, plain(), |x| f64::from(x) / 3.)?;
    #[cfg(feature = "half")]
    check(context, plain(), half::f16::from_f32)?;
    let quantised = plain().quantization(&[(0.005, -100)]);
    check(context, quantised, |x| (200. * x - 100.) as i8)
}

fn letterboxes_are_scale_offset_and_clip(context: &Context) -> Result<()> {
    let values = Vec::from_iter(noise(2 * 8 * 50).into_iter().map(|x| 90. * x));
    let head = Tensor::new(&values, &[2, 8, 50])?;
    let wide = Letterbox::new([64, 64], [30, 100])?;
    let tall = Letterbox::new([64, 64], [200, 75])?;
    let plain = DetectOptions::new;
    for (options, k) in [
        (plain(), 4),
        (plain().clip_first(true), 4),
        (plain().box_format(BoxFormat::Cxcywhr), 5),
    ] {
        for (given, meant) in [(&[wide][..], [wide, wide]), (&[wide, tall], [wide, tall])] {
            let [scale, offset, clip] = [
                meant.map(|each| each.scale),
                meant.map(|each| each.offset),
                meant.map(|each| each.clip),
            ];
            let mut tensors = DetectTensors::new()
                .head(head.clone())
                .scale(Tensor::new(scale.as_flattened(), &[2, 2])?)
                .offset(Tensor::new(offset.as_flattened(), &[2, 2])?);
            if k == 4 {
                tensors = tensors.clip(Tensor::new(clip.as_flattened(), &[2, 2])?);
            }
            let inputs = DetectInputs::new().head(head.clone());
            assert_eq!(
                flatten(context.detect(&options, inputs.letterboxes(given.to_vec()))?),
                long_form(&options, tensors, [k, 0, 0, 0])?
            );
        }
    }
    Ok(())
}

fn empty_images_and_batches_are_empty(context: &Context) -> Result<()> {
    let values = [[0f32; 6], [5., 5., 2., 2., 0.9, 7.], [0.; 6]];
    let counts = |options: &DetectOptions, shape: &[usize]| -> Result<Vec<usize>> {
        let inputs = DetectInputs::new()
            .head(Tensor::new(values.as_flattened(), shape)?)
            .letterboxes([Letterbox::new([8, 8], [8, 8])?]);
        let images = context.detect(options, inputs)?;
        Ok(images.iter().map(Vec::len).collect())
    };
    let options = DetectOptions::new().num_classes(Some(1));
    assert_eq!(counts(&options, &[3, 6, 1])?, [0, 1, 0]);
    assert_eq!(counts(&options, &[2, 6, 0])?, [0, 0]);
    assert_eq!(counts(&options, &[0, 6, 1])?, [0; 0]);
    assert_eq!(counts(&options, &[0])?, [0]);
    let none = options.max_detections(Some(0));
    assert_eq!(counts(&none, &[3, 6, 1])?, [0, 0, 0]);
    Ok(())
}

fn bad_inputs_are_named(context: &Context) -> Result<()> {
    let values = noise(3 * 6);
    let t = |shape: &[usize]| Tensor::new(&values, shape).unwrap();
    let (empty, plain) = (DetectInputs::new, DetectOptions::new());
    let head = || empty().head(t(&[3, 6, 1]));
    let letterbox = Letterbox::new([8, 8], [8, 8])?;
    for (inputs, start) in [
        (empty(), "head, boxes, scores:"),
        (empty().head(t(&[3, 2, 3])), "head: expected shape"),
        (
            empty().head(Tensor::shape_only::<f32>(&[1, 6, 1])),
            "head: expected data",
        ),
        (
            head().class_filter(Tensor::new(&[true; 3], &[3])?),
            "class_filter:",
        ),
        (
            head().letterboxes([letterbox; 2]),
            "letterboxes: expected one, or one for each of 3",
        ),
        (
            head().letterboxes([letterbox]).clip(t(&[3])),
            "letterboxes: expected them or else",
        ),
    ] {
        let result = context.detect(&plain, inputs);
        assert_refused(result, ErrorKind::InvalidArgument, start);
    }
    let bytes = empty().head(Tensor::new(&[0i8; 6], &[1, 6, 1])?);
    assert_refused(
        context.detect(&plain, bytes),
        ErrorKind::InvalidDtype,
        "head:",
    );
    let result = context.detect(&plain.clone().iou_threshold(2.), head());
    assert_refused(result, ErrorKind::InvalidArgument, "iou_threshold:");
    assert_eq!(context.detect(&plain, head())?.len(), 3);
    Ok(())
}
