//! The sizes of a head that its outputs need and that C has no query for. The run checks them.

use crate::view::View;
use crate::{Context, Detect, DetectOptions, DetectTensors, Result, sys};

pub(super) fn is_rotated(options: &sys::cull_detect_options) -> bool {
    match options.decode {
        sys::CULL_DECODE_ROWS => false,
        sys::CULL_DECODE_ROTATED_ROWS => true,
        _ => options.box_format == sys::CULL_BOX_CXCYWHR,
    }
}

/// B and N, which are the output's shape when every box is one candidate and nothing is capped.
pub(super) fn count_images_and_boxes(
    context: &Context,
    options: &DetectOptions,
    tensors: &DetectTensors<'_>,
) -> Result<(usize, usize)> {
    let uncapped = options
        .clone()
        .max_candidates(None)
        .max_detections(None)
        .multi_label(false)
        .clip_first(false); // since a letterbox's clip is not there yet
    let shape = Detect::new(context, &uncapped)?.output_shape(tensors)?;
    Ok((shape[0], shape[1]))
}

/// E, or 0 if the extras are keypoints or there is no box.
pub(super) fn count_extras(
    context: &Context,
    options: &DetectOptions,
    tensors: &DetectTensors<'_>,
) -> Result<usize> {
    let raw = options.to_raw()?;
    let angle = usize::from(is_rotated(&raw));
    let head = || tensors.head.iter().chain(tensors.levels.views());
    let boxes_are_apart = tensors.boxes.is_some() || tensors.box_levels.views().next().is_some();
    let is_rows = [sys::CULL_DECODE_ROWS, sys::CULL_DECODE_ROTATED_ROWS].contains(&raw.decode);

    // The tensors that hold the extras, and how many channels of a box there are something else.
    let (holders, others): (Vec<&View>, _) = if raw.keypoint_count != 0 {
        return Ok(0);
    } else if tensors.extras.views().next().is_some() {
        let last_angle = if raw.angle_after_box == 0 { angle } else { 0 };
        (tensors.extras.views().collect(), last_angle)
    } else if is_rows {
        (head().collect(), 6 + angle)
    } else if !boxes_are_apart && raw.num_classes >= 0 {
        let before_classes = 4 * raw.bins.max(1) as usize + raw.has_objectness as usize;
        let others = before_classes + raw.num_classes as usize + angle;
        (head().collect(), others)
    } else {
        return Ok(0);
    };
    let (images, boxes) = count_images_and_boxes(context, options, tensors)?;
    let lens = holders.into_iter().map(View::len);
    let values = lens.fold(0, usize::saturating_add);
    let channels = values.checked_div(images * boxes).unwrap_or(0);
    Ok(channels.saturating_sub(others))
}
