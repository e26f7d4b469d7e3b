use super::round_trip::RoundTrip;
use crate::{Context, Detect, DetectOptions, DetectTensors, Error, Letterbox, Result, Tensor, sys};

/// One result of [`Context::detect`]. The numbers of an `f64` head are rounded only at the end.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// The box: x1, y1, x2, y2, or for a rotated one cx, cy, w, h and the angle.
    pub bbox: Vec<f32>,
    /// Objectness times class, after any sigmoid or softmax.
    pub score: f32,
    /// From 0, counting any background class.
    pub class: usize,
    /// Which of the image's N boxes.
    pub index: usize,
    /// The channels after the classes, such as a mask's coefficients, unless they are keypoints.
    pub extras: Vec<f32>,
    /// As many as [`DetectOptions::keypoint_count`].
    pub keypoints: Vec<Keypoint>,
}

/// A point of a [`Detection`], in the same pixels as its box.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Keypoint {
    /// From the left.
    pub x: f32,
    /// From the top.
    pub y: f32,
    /// 1 if the head gives none.
    pub confidence: f32,
}

inputs! {
    /// The inputs of [`Context::detect`]. Give a head, or else boxes and scores.
    DetectInputs(DetectTensors, cull_detect_tensors) {
        inputs { head, boxes, scores, class_filter, scale, offset, clip, anchors, score_thresholds }
        levels { levels, box_levels, objectness, extras }
        fields { letterboxes: Vec<Letterbox> }
        outputs {
            out_boxes, out_scores, out_classes, out_indices, out_extras, out_keypoints, counts
        }
    }
}

impl DetectInputs<'_> {
    /// One for all images or one for each, in place of `scale`, `offset` and `clip`. Rotated boxes
    /// are not clipped.
    pub fn letterboxes(mut self, letterboxes: impl IntoIterator<Item = Letterbox>) -> Self {
        self.letterboxes = letterboxes.into_iter().collect();
        self
    }
}

impl Context {
    /// Each image's detections, best first: [`Detect`] in [one call](crate#one-call).
    ///
    /// ```
    /// # use cullkit::*;
    /// let head = [320f32, 320., 100., 50., 0.1, 0.9]; // one box, and two classes
    /// let inputs = DetectInputs::new()
    ///     .head(Tensor::new(&head, &[1, 6, 1])?)
    ///     .letterboxes([Letterbox::new([640, 640], [720, 1280])?]);
    /// let images = Context::cpu()?.detect(&DetectOptions::new(), inputs)?;
    /// assert_eq!((images[0][0].class, images[0][0].score), (1, 0.9));
    /// assert_eq!(images[0][0].bbox, [540., 310., 740., 410.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn detect(
        &self,
        options: &DetectOptions,
        inputs: DetectInputs<'_>,
    ) -> Result<Vec<Vec<Detection>>> {
        let (detect, raw) = (Detect::new(self, options)?, options.to_raw()?);
        let rows = inputs.letterboxes.iter();
        let rows = Vec::from_iter(rows.map(|each| [each.scale, each.offset, each.clip]));
        let mut tensors = inputs.tensors;
        let sizes = detect.head_sizes(&tensors)?;
        let (images, box_len) = (sizes.images, sizes.box_columns);
        if !rows.is_empty() {
            tensors = with_letterboxes(tensors, &rows, images, box_len == 5)?;
        }

        let shape = detect.output_shape(&tensors)?;
        let slots = shape[1];
        let (points, point_len) = (raw.keypoint_count as usize, raw.keypoint_size as usize);
        let extras_len = if points > 0 { 0 } else { sizes.extras };
        let mut trip = RoundTrip::default();
        let boxes = trip.output::<f32>(&[images, slots, box_len]);
        let scores = trip.output::<f32>(&shape);
        let (classes, indices) = (trip.output::<i32>(&shape), trip.output::<i32>(&shape));
        let extras = trip.output::<f32>(&[images, slots, extras_len]);
        let keypoints = trip.output::<f32>(&[images, slots, points, point_len]);
        let counts = trip.output::<i32>(&[images]);
        let results = trip.run(
            &detect.0,
            (sys::cull_detect_workspace_size, sys::cull_detect_run),
            inputs.stream,
            tensors,
            |mut tensors, places, workspace| {
                tensors.out_extras = (extras_len > 0).then(|| places.of(&extras).0);
                tensors.out_keypoints = (points > 0).then(|| places.of(&keypoints).0);
                tensors
                    .out_boxes(places.of(&boxes))
                    .out_scores(places.of(&scores))
                    .out_classes(places.of(&classes))
                    .out_indices(places.of(&indices))
                    .counts(places.of(&counts))
                    .workspace(workspace)
            },
        )?;

        // SAFETY: the operator was given each output that has elements.
        let ([boxes, scores, extras, keypoints], [classes, indices, counts]) = unsafe {
            (
                [&boxes, &scores, &extras, &keypoints].map(|output| results.read(output)),
                [&classes, &indices, &counts].map(|output| results.read(output)),
            )
        };
        let keypoint = |point: usize| Keypoint::from_channels(row(keypoints, point, point_len));
        let detection = |slot: usize| Detection {
            bbox: row(boxes, slot, box_len).to_vec(),
            score: scores[slot],
            class: classes[slot] as usize,
            index: indices[slot] as usize,
            extras: row(extras, slot, extras_len).to_vec(),
            keypoints: (slot * points..(slot + 1) * points).map(keypoint).collect(),
        };
        let image = |(image, &count): (usize, &i32)| {
            let first = image * slots;
            (first..first + count as usize).map(detection).collect()
        };
        Ok(counts.iter().enumerate().map(image).collect())
    }
}

impl Keypoint {
    fn from_channels(channels: &[f32]) -> Self {
        Self {
            x: channels[0],
            y: channels[1],
            confidence: channels.get(2).copied().unwrap_or(1.),
        }
    }
}

fn row(values: &[f32], row: usize, len: usize) -> &[f32] {
    &values[row * len..][..len]
}

/// A row is a letterbox's scale, offset and clip. All three view one array, which is one upload.
fn with_letterboxes<'a>(
    tensors: DetectTensors<'a>,
    rows: &'a [[[f64; 2]; 3]],
    images: usize,
    rotated: bool,
) -> Result<DetectTensors<'a>> {
    if tensors.scale.is_some() || tensors.offset.is_some() || tensors.clip.is_some() {
        let message = "letterboxes: expected them or else scale, offset and clip, got both";
        return Err(Error::invalid(message.into()));
    }
    if rows.len() != 1 && rows.len() != images {
        return Err(Error::invalid(format!(
            "letterboxes: expected one, or one for each of {images} images, got {}",
            rows.len()
        )));
    }
    let numbers = rows.as_flattened().as_flattened();
    let image_stride = if rows.len() == 1 { 0 } else { 6 };
    let pairs = |first| Tensor::strided(numbers, first, &[images, 2], &[image_stride, 1]);
    let tensors = tensors.scale(pairs(0)?).offset(pairs(2)?);
    if rotated {
        return Ok(tensors);
    }
    Ok(tensors.clip(pairs(4)?))
}
