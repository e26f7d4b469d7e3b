//! Masks from prototypes and pasted masks, beyond the shared vectors.

use cullkit::*;

on_both_devices!(
    a_box_past_the_edge_is_cut,
    masks_follow_detect_on_a_stream,
    a_pasted_mask_fills_bools
);

/// A 4 x 4 mask, with a `#` where it is set.
fn picture(mask: &Buffer<bool>) -> Result<Vec<String>> {
    let row = |pixels: &[bool]| {
        pixels
            .iter()
            .map(|&set| if set { '#' } else { '.' })
            .collect()
    };
    Ok(mask.to_vec()?.chunks(4).map(row).collect())
}

fn a_box_past_the_edge_is_cut(context: &Context) -> Result<()> {
    let prototype = Buffer::from_slice(context, &[2f32; 16])?;
    let coefficient = Buffer::from_slice(context, &[1f32])?;
    let corners = Buffer::from_slice(context, &[-1f32, -1., 2., 2.])?;
    let mut mask = Buffer::from_slice(context, &[true; 16])?;
    let options = MasksOptions::new().height(4).width(4).threshold(-0.8);
    Masks::new(context, &options)?.run(
        MasksTensors::new()
            .prototypes(Tensor::new(&prototype, &[1, 4, 4])?)
            .coefficients(Tensor::new(&coefficient, &[1, 1])?)
            .boxes(Tensor::new(&corners, &[1, 4])?)
            .out_masks(TensorMut::new(&mut mask, &[1, 4, 4])?),
    )?;
    assert_eq!(picture(&mask)?, ["##..", "##..", "....", "...."]);
    Ok(())
}

/// An image of 2 x 4 fills the middle two of the prototype's rows, and the output has one more.
fn masks_follow_detect_on_a_stream(context: &Context) -> Result<()> {
    let head = Buffer::from_slice(context, &[4f32, 4., 8., 8., 0.9, 1.])?;
    #[rustfmt::skip]
    let prototype = Buffer::from_slice(context, &[
        1f32, 1., 1., 1.,
        1., -1., -1., -1.,
        -1., -1., 1., 1.,
        1., 1., 1., 1.,
    ])?;
    let letterbox = Letterbox::new([8, 8], [2, 4])?;
    let scale = Buffer::from_slice(context, &letterbox.scale)?;
    let offset = Buffer::from_slice(context, &letterbox.offset)?;
    let clip = Buffer::from_slice(context, &letterbox.clip)?;
    let mut boxes = Buffer::<f32>::zeros(context, 8)?;
    let mut coefficients = Buffer::<f32>::zeros(context, 2)?;
    let mut counts = Buffer::<i32>::zeros(context, 1)?;
    let mut labels = Buffer::<i32>::zeros(context, 12)?;

    let stream = Stream::new(context)?;
    Detect::new(context, &DetectOptions::new().num_classes(Some(1)))?.enqueue(
        &stream,
        DetectTensors::new()
            .head(Tensor::new(&head, &[1, 6, 1])?)
            .scale(Tensor::new(&scale, &[1, 2])?)
            .offset(Tensor::new(&offset, &[1, 2])?)
            .out_boxes(TensorMut::new(&mut boxes, &[1, 2, 4])?)
            .out_extras(TensorMut::new(&mut coefficients, &[1, 2, 1])?)
            .counts(TensorMut::new(&mut counts, &[1])?),
    )?;
    let options = MasksOptions::new()
        .height(3)
        .width(4)
        .network_height(8)
        .network_width(8)
        .format(MaskFormat::Labels);
    Masks::new(context, &options)?.enqueue(
        &stream,
        MasksTensors::new()
            .prototypes(Tensor::new(&prototype, &[1, 1, 4, 4])?)
            .coefficients(Tensor::new(&coefficients, &[1, 2, 1])?)
            .boxes(Tensor::new(&boxes, &[1, 2, 4])?)
            .counts(Tensor::new(&counts, &[1])?)
            .scale(Tensor::new(&scale, &[1, 2])?)
            .offset(Tensor::new(&offset, &[1, 2])?)
            .clip(Tensor::new(&clip, &[1, 2])?)
            .out_masks(TensorMut::new(&mut labels, &[1, 3, 4])?),
    )?;
    let rows = [[0, -1, -1, -1], [-1, -1, 0, 0], [-1; 4]];
    assert_eq!(labels.to_vec()?, rows.as_flattened());
    Ok(())
}

fn a_pasted_mask_fills_bools(context: &Context) -> Result<()> {
    let small = Buffer::from_slice(context, &[0.4f32; 28 * 28])?;
    let corners = Buffer::from_slice(context, &[1.5f32, 0.5, 3.5, 1.5])?;
    let mut mask = Buffer::from_slice(context, &[true; 16])?;
    let options = PasteOptions::new().height(4).width(4).threshold(0.3);
    Paste::new(context, &options)?.run(
        PasteTensors::new()
            .masks(Tensor::new(&small, &[1, 1, 28, 28])?)
            .boxes(Tensor::new(&corners, &[1, 4])?)
            .out_masks(TensorMut::new(&mut mask, &[1, 4, 4])?),
    )?;
    assert_eq!(picture(&mask)?, [".###", ".###", "....", "...."]);
    Ok(())
}
