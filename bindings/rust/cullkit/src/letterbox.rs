use crate::error::check;
use crate::{Result, sys};

/// One image's row of the `scale`, `offset` and `clip` of [`DetectTensors`](crate::DetectTensors)
/// and [`MasksTensors`](crate::MasksTensors). Each is x and then y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Letterbox {
    /// The scaled image's size over its own.
    pub scale: [f64; 2],
    /// The padding to the left and above.
    pub offset: [f64; 2],
    /// The image's own size.
    pub clip: [f64; 2],
}

impl Letterbox {
    /// What undoes a letterbox, which scales an image by the smaller ratio, rounds each side to the
    /// nearest, ties to even, and centres it, with any odd pixel below or to the right.
    ///
    /// A shape is `[height, width]`, each from 1 to 2³¹ - 1.
    pub fn new(network_shape: [usize; 2], image_shape: [usize; 2]) -> Result<Self> {
        let saturated = |side: usize| side.try_into().unwrap_or(i64::MAX);
        let [network_height, network_width] = network_shape.map(saturated);
        let [image_height, image_width] = image_shape.map(saturated);
        let [mut scale, mut offset, mut clip] = [[0.; 2]; 3];
        // SAFETY: each array holds the two numbers that C writes to it.
        check(unsafe {
            sys::cull_letterbox(
                network_height,
                network_width,
                image_height,
                image_width,
                scale.as_mut_ptr(),
                offset.as_mut_ptr(),
                clip.as_mut_ptr(),
            )
        })?;
        Ok(Self {
            scale,
            offset,
            clip,
        })
    }
}
