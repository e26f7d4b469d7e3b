//! What the crate adds to C for raw heads: lists, pairs and letterboxes.

use cullkit::*;

use crate::errors::assert_refused;

on_both_devices!(
    every_level_of_every_list_is_read,
    each_level_has_its_own_pair
);

fn levels<'a, T: Element>(
    buffers: &'a [Buffer<T>],
    channels: usize,
) -> impl Iterator<Item = Tensor<'a>> {
    buffers
        .iter()
        .map(move |buffer| Tensor::new(buffer, &[1, channels, 1, 1]).unwrap())
}

fn every_level_of_every_list_is_read(context: &Context) -> Result<()> {
    let each = || (0..MAX_LEVELS).map(|level| level as f32);
    let upload = |values: fn(f32) -> Vec<f32>| -> Result<Vec<_>> {
        each()
            .map(|x| Buffer::from_slice(context, &values(x)))
            .collect()
    };
    let (classes, objectness) = (upload(|x| vec![20. - x])?, upload(|x| vec![9. - x])?);
    let (boxes, extras) = (upload(|x| vec![x, 0., x + 1., 1.])?, upload(|x| vec![x])?);
    let mut out_boxes = Buffer::<f32>::zeros(context, MAX_LEVELS * 4)?;
    let mut out_scores = Buffer::<f32>::zeros(context, MAX_LEVELS)?;
    let mut out_extras = Buffer::<f32>::zeros(context, MAX_LEVELS)?;
    let mut counts = Buffer::<i32>::zeros(context, 1)?;
    Detect::new(context, &DetectOptions::new().box_format(BoxFormat::Xyxy))?.enqueue(
        &Stream::new(context)?,
        DetectTensors::new()
            .levels(levels(&classes, 1))
            .box_levels(levels(&boxes, 4))
            .objectness(levels(&objectness, 1))
            .extras(levels(&extras, 1))
            .out_boxes(TensorMut::new(&mut out_boxes, &[1, MAX_LEVELS, 4])?)
            .out_scores(TensorMut::new(&mut out_scores, &[1, MAX_LEVELS])?)
            .out_extras(TensorMut::new(&mut out_extras, &[1, MAX_LEVELS, 1])?)
            .counts(TensorMut::new(&mut counts, &[1])?),
    )?;
    let corners = each().flat_map(|x| [x, 0., x + 1., 1.]);
    assert_eq!(out_boxes.to_vec()?, Vec::from_iter(corners));
    assert_eq!(
        out_scores.to_vec()?,
        Vec::from_iter(each().map(|x| (20. - x) * (9. - x)))
    );
    assert_eq!(out_extras.to_vec()?, Vec::from_iter(each()));
    Ok(())
}

fn each_level_has_its_own_pair(context: &Context) -> Result<()> {
    let level = || Buffer::from_slice(context, &[9i8; 5]);
    let head = [level()?, level()?];
    let mut scores = Buffer::<f32>::zeros(context, 2)?;
    let mut counts = Buffer::<i32>::zeros(context, 1)?;
    let options = DetectOptions::new()
        .quantization(&[(7., 7); 3]) // of which nothing may remain
        .quantization(&[(0.5, -1), (0.25, 1)])
        .suppression(Suppression::None);
    Detect::new(context, &options)?.run(
        DetectTensors::new()
            .levels(levels(&head, 5))
            .out_scores(TensorMut::new(&mut scores, &[1, 2])?)
            .counts(TensorMut::new(&mut counts, &[1])?),
    )?;
    assert_eq!(scores.to_vec()?, [5., 2.]);
    Ok(())
}

#[test]
fn too_many_levels_are_refused() -> Result<()> {
    let detect = Detect::new(&Context::cpu()?, &DetectOptions::new())?;
    let head = |count| {
        DetectTensors::new().levels((0..count).map(|_| Tensor::shape_only::<f32>(&[1, 5, 2, 2])))
    };
    assert!(detect.output_shape(&head(MAX_LEVELS)).is_ok());
    let (kind, start) = (ErrorKind::InvalidArgument, "levels: expected at most 8");
    assert_refused(detect.output_shape(&head(MAX_LEVELS + 1)), kind, start);
    assert_refused(detect.run(head(MAX_LEVELS + 1)), kind, start);
    Ok(())
}

#[test]
fn options_that_c_would_misread_are_refused() -> Result<()> {
    let context = Context::cpu()?;
    let plain = DetectOptions::new;
    let grid = || plain().decode(Decode::Grid);
    for (options, start) in [
        (
            grid().strides(&[8.; MAX_LEVELS + 1]),
            "strides: expected at most 8",
        ),
        (grid().strides(&[8., 0.]), "strides: expected positive"),
        (plain().delta_weights(&[0.; 4]), "delta_weights:"),
        (
            plain().quantization(&[(1., 0); 4 * MAX_LEVELS + 1]),
            "quantization:",
        ),
        (plain().quantization(&[(0., 0)]), "quantization:"),
        (plain().max_per_level(Some(0)), "max_per_level:"),
        (plain().max_per_class(Some(0)), "max_per_class:"),
    ] {
        assert_refused(
            Detect::new(&context, &options),
            ErrorKind::InvalidArgument,
            start,
        );
    }
    let mended = grid().strides(&[0.]).strides(&[8.; MAX_LEVELS]);
    assert!(Detect::new(&context, &mended.max_per_level(Some(0)).max_per_level(None)).is_ok());
    Ok(())
}

#[test]
fn a_letterbox_takes_heights_first_and_gives_x_first() -> Result<()> {
    let expected = Letterbox {
        scale: [190. / 50., 384. / 101.],
        offset: [225., 0.],
        clip: [50., 101.],
    };
    assert_eq!(Letterbox::new([384, 640], [101, 50])?, expected);
    let kind = ErrorKind::InvalidArgument;
    assert_refused(Letterbox::new([640, 0], [1, 1]), kind, "network_shape:");
    assert_refused(
        Letterbox::new([1, 1], [usize::MAX, 1]),
        kind,
        "image_shape:",
    );
    Ok(())
}
