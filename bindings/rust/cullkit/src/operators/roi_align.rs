use crate::Reduction;

operator! {
    /// Resamples regions of a feature map or a feature pyramid to one size, as torchvision and ONNX
    /// do. Both passes give the same bits on every device and run.
    ///
    /// ```
    /// # use cullkit::*;
    /// let options = RoiAlignOptions::new().output_width(2).aligned(true);
    /// let roi_align = RoiAlign::new(&Context::cpu()?, &options)?;
    /// let rois = Tensor::new(&[0f32, 0., 0., 4., 1.], &[1, 5])?; // the image, and then corners
    ///
    /// let mut bins = [0f32; 2];
    /// roi_align.run(
    ///     RoiAlignTensors::new()
    ///         .input(Tensor::new(&[1f32, 3., 5., 7.], &[1, 1, 1, 4])?)
    ///         .rois(rois.clone())
    ///         .output(TensorMut::new(&mut bins, &[1, 1, 1, 2])?),
    /// )?;
    /// assert_eq!(bins, [2., 6.]);
    ///
    /// let mut gradient = [0f32; 4];
    /// roi_align.backward_run(
    ///     RoiAlignBackwardTensors::new()
    ///         .grad_output(Tensor::new(&[2f32, 8.], &[1, 1, 1, 2])?)
    ///         .rois(rois)
    ///         .grad_input(TensorMut::new(&mut gradient, &[1, 1, 1, 4])?),
    /// )?;
    /// assert_eq!(gradient, [1., 1., 4., 4.]);
    /// # Ok::<(), Error>(())
    /// ```
    RoiAlign(cull_roi_align, RoiAlignOptions, RoiAlignTensors) {
        cull_roi_align_create,
        cull_roi_align_destroy,
        /// The shape of `output`.
        cull_roi_align_output_shape,
        cull_roi_align_workspace_size,
        cull_roi_align_run,
    }
}

pass! {
    RoiAlign, RoiAlignBackwardTensors,
    backward_workspace_size = cull_roi_align_backward_workspace_size,
    backward_run, backward_enqueue = cull_roi_align_backward_run
}

options! {
    /// The options of [`RoiAlign`].
    RoiAlignOptions(cull_roi_align_options, cull_roi_align_options_init) {
        /// A region's rows of bins. Default 1.
        output_height: usize,
        /// A region's columns of bins. Default 1.
        output_width: usize,
        /// A bin's samples on each axis. 0, the default, or less means its size, rounded up.
        sampling_ratio: i64,
        /// Cells to a pixel, for each of up to [`MAX_LEVELS`](crate::MAX_LEVELS) levels, falling.
        /// Default `&[1.]`.
        spatial_scales: &[f64],
        /// Of several levels, a region takes the last on which the root of its area is at least
        /// `canonical_size / 2^canonical_level` cells, or else the first. Default 224.
        canonical_size: f64,
        /// See [`canonical_size`](Self::canonical_size). Default 4.
        canonical_level: i64,
        /// True is ONNX's `half_pixel`. Default false, which is its `output_half_pixel`.
        aligned: bool,
        /// Default [`Reduction::Average`]. As in ONNX, [`Reduction::Max`] is the highest of the
        /// samples' weighted corner terms. It skips NaN, and has no backward pass.
        reduction: Reduction,
    }
}

tensors! {
    /// The tensors of [`RoiAlign`]. Give an input or levels. Channels-last is the same shape with
    /// other strides.
    ///
    /// A region is x1, y1, x2, y2 in pixels. It gives zeros if its image does not exist, or if a
    /// corner is not finite.
    ///
    /// | `rois` | With | A region's image |
    /// |---|---|---|
    /// | `[K, 5]` | | is its first number |
    /// | `[K, 4]` | `batch_indices` | is its entry there |
    /// | `[K, 4]` | `image_ends` | follows from its place |
    /// | `[K, 4]` | | is the only one |
    /// | `[B, M, 4]` | any `counts` | is its row, as from [`Detect`](crate::Detect); K is B × M |
    RoiAlignTensors(cull_roi_align_tensors) {
        inputs {
            /// `[B, C, H, W]` floats.
            input,
            /// Numbers, in one of the five forms.
            rois,
            /// Optional `[K]` integers.
            batch_indices,
            /// Optional `[B]` integers: how many regions this image and those before it have.
            image_ends,
            /// Optional `[B]` integers: an image's regions from this on give zeros.
            counts,
        }
        levels {
            /// In place of `input`: such maps of one B, C and type, one for each spatial scale.
            levels,
        }
        outputs {
            /// `[K, C, output_height, output_width]`, of the maps' type.
            output,
        }
    }
}

tensors! {
    /// The tensors of the backward pass of [`RoiAlign`]. The regions are those of the forward run.
    ///
    /// Give `grad_input` or `grad_levels`, to the workspace query too. They have the maps' shapes
    /// and the type of `grad_output`, and are wholly overwritten.
    RoiAlignBackwardTensors(cull_roi_align_backward_tensors) {
        inputs {
            /// Floats, of the forward output's shape.
            grad_output,
            /// As in [`RoiAlignTensors`].
            rois,
            /// As in [`RoiAlignTensors`].
            batch_indices,
            /// As in [`RoiAlignTensors`].
            image_ends,
            /// As in [`RoiAlignTensors`].
            counts,
        }
        outputs {
            /// The gradient of `input`.
            grad_input,
        }
        output_levels {
            /// The gradient of each of `levels`.
            grad_levels,
        }
    }
}
