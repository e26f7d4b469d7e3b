//! RoIAlign beyond the shared vectors, and its lists of levels in and out.

use std::array;

use cullkit::*;

use crate::errors::assert_refused;

on_both_devices!(
    a_small_aligned_region_is_not_widened,
    every_level_is_read_and_has_its_gradient_written
);

fn a_small_aligned_region_is_not_widened(context: &Context) -> Result<()> {
    let cells: [f32; 16] = array::from_fn(|i| (10 * (i / 4) + i % 4) as f32);
    let map = Buffer::from_slice(context, &cells)?;
    let region = Buffer::from_slice(context, &[1f32, 1., 1.5, 1.5])?;
    let mut bin = Buffer::<f32>::zeros(context, 1)?;
    let options = RoiAlignOptions::new().sampling_ratio(2).aligned(true);
    RoiAlign::new(context, &options)?.run(
        RoiAlignTensors::new()
            .input(Tensor::new(&map, &[1, 1, 4, 4])?)
            .rois(Tensor::new(&region, &[1, 4])?)
            .output(TensorMut::new(&mut bin, &[1, 1, 1, 1])?),
    )?;
    assert_eq!(bin.to_vec()?, [8.25]);
    Ok(())
}

/// Each level is one cell, and has the one region that covers that cell.
fn every_level_is_read_and_has_its_gradient_written(context: &Context) -> Result<()> {
    const CELL: &[usize] = &[1; 4];
    const BINS: &[usize] = &[MAX_LEVELS, 1, 1, 1];
    let sides: [f32; MAX_LEVELS] = array::from_fn(|level| (1 << level) as f32);
    let rois = Buffer::from_slice(
        context,
        sides.map(|side| [0., 0., side, side]).as_flattened(),
    )?;
    let rois = Tensor::new(&rois, &[MAX_LEVELS, 4])?;
    let options = RoiAlignOptions::new()
        .spatial_scales(&sides.map(|side| 1. / f64::from(side)))
        .canonical_size(3.)
        .canonical_level(2);
    let (roi_align, stream) = (RoiAlign::new(context, &options)?, Stream::new(context)?);

    let mut levels = sides.map(|side| Buffer::from_slice(context, &[side]).unwrap());
    let mut bins = Buffer::<f32>::zeros(context, MAX_LEVELS)?;
    roi_align.enqueue(
        &stream,
        RoiAlignTensors::new()
            .levels(levels.iter().map(|level| Tensor::new(level, CELL).unwrap()))
            .rois(rois.clone())
            .output(TensorMut::new(&mut bins, BINS)?),
    )?;
    assert_eq!(bins.to_vec()?, sides);

    let gradients = sides.map(|side| -side);
    let grad_bins = Buffer::from_slice(context, &gradients)?;
    roi_align.backward_enqueue(
        &stream,
        RoiAlignBackwardTensors::new()
            .grad_output(Tensor::new(&grad_bins, BINS)?)
            .rois(rois)
            .grad_levels(
                levels
                    .iter_mut()
                    .map(|level| TensorMut::new(level, CELL).unwrap()),
            ),
    )?;
    for (level, gradient) in levels.iter().zip(gradients) {
        assert_eq!(level.to_vec()?, [gradient]);
    }
    Ok(())
}

#[test]
fn lists_that_c_would_misread_are_refused() -> Result<()> {
    let (context, kind) = (Context::cpu()?, ErrorKind::InvalidArgument);
    for scales in [&[][..], &[0.5, 0.], &[1.; MAX_LEVELS + 1]] {
        let options = RoiAlignOptions::new().spatial_scales(scales);
        assert_refused(RoiAlign::new(&context, &options), kind, "spatial_scales");
    }
    let levels = (0..=MAX_LEVELS).map(|_| TensorMut::shape_only::<f32>(&[1; 4]));
    assert_refused(
        RoiAlign::new(&context, &RoiAlignOptions::new())?
            .backward_run(RoiAlignBackwardTensors::new().grad_levels(levels)),
        kind,
        "grad_levels: expected at most 8",
    );
    Ok(())
}
