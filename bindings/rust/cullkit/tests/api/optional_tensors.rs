//! Kinds of argument that the shared vectors lack.

use cullkit::*;

on_both_devices!(
    detect_filters_classes_and_undoes_letterboxing,
    class_nms_takes_float8_and_a_cap
);

fn detect_filters_classes_and_undoes_letterboxing(context: &Context) -> Result<()> {
    #[rustfmt::skip]
    let head = Buffer::from_slice(context, &[
        // cx, cy, w, h, two classes, and an extra
        10f32, 10., 4., 4., 0.9, 0.1, 5.,
        30., 30., 8., 8., 0.1, 0.8, 6.,
    ])?;
    let filter = Buffer::from_slice(context, &[false, true])?;
    let letterbox = Buffer::from_slice(context, &[2f32, 6., 13.])?;
    let (mut boxes, mut extras) = (
        Buffer::<f32>::zeros(context, 4)?,
        Buffer::<f32>::zeros(context, 1)?,
    );
    let mut counts = Buffer::<i32>::zeros(context, 1)?;
    let options = DetectOptions::new()
        .layout(Layout::ChannelsLast)
        .num_classes(Some(2))
        .max_detections(None);
    Detect::new(context, &options)?.run(
        DetectTensors::new()
            .head(Tensor::new(&head, &[1, 2, 7])?)
            .class_filter(Tensor::new(&filter, &[2])?)
            .scale(Tensor::strided(&letterbox, 0, &[1], &[1])?)
            .offset(Tensor::strided(&letterbox, 1, &[1], &[1])?)
            .clip(Tensor::strided(&letterbox, 2, &[1], &[1])?)
            .out_boxes(TensorMut::new(&mut boxes, &[1, 1, 4])?)
            .out_extras(TensorMut::new(&mut extras, &[1, 1, 1])?)
            .counts(TensorMut::new(&mut counts, &[1])?),
    )?;
    assert_eq!(boxes.to_vec()?, [10., 10., 13., 13.]);
    assert_eq!((extras.to_vec()?, counts.to_vec()?), (vec![6.], vec![1]));
    Ok(())
}

fn class_nms_takes_float8_and_a_cap(context: &Context) -> Result<()> {
    fn best_score<T: Element>(context: &Context, scores: [T; 2]) -> Result<Vec<f32>> {
        let (boxes, scores) = (
            Buffer::<f32>::zeros(context, 8)?,
            Buffer::from_slice(context, &scores)?,
        );
        let cap = Buffer::from_slice(context, &[1i64])?;
        let (mut rows, mut count) = (
            Buffer::<i64>::zeros(context, 6)?,
            Buffer::<i64>::zeros(context, 1)?,
        );
        let mut selected_scores = Buffer::zeros(context, 2)?;
        ClassNms::new(context, &ClassNmsOptions::new())?.run(
            ClassNmsTensors::new()
                .boxes(Tensor::new(&boxes, &[1, 2, 4])?)
                .scores(Tensor::new(&scores, &[1, 1, 2])?)
                .max_output_per_class(Tensor::new(&cap, &[])?)
                .selected(TensorMut::new(&mut rows, &[2, 3])?)
                .selected_scores(TensorMut::new(&mut selected_scores, &[2])?)
                .counts(TensorMut::new(&mut count, &[])?),
        )?;
        selected_scores.to_vec()
    }
    assert_eq!(
        best_score(context, [0x30, 0x38].map(Float8E4m3fn))?,
        [1., -1.]
    );
    assert_eq!(
        best_score(context, [0x30, 0x38].map(Float8E5m2))?,
        [0.5, -1.]
    );
    Ok(())
}
