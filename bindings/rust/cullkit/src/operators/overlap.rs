use crate::{BoxFormat, Metric};

operator! {
    /// The overlap of each box in one list with each in another.
    ///
    /// ```
    /// # use cullkit::*;
    /// let mut iou = [0f32];
    /// Overlap::new(&Context::cpu()?, &OverlapOptions::new())?.run(
    ///     OverlapTensors::new()
    ///         .boxes(Tensor::new(&[0f32, 0., 2., 2.], &[1, 4])?)
    ///         .others(Tensor::new(&[0f32, 0., 1., 1.], &[1, 4])?)
    ///         .overlaps(TensorMut::new(&mut iou, &[1, 1])?),
    /// )?;
    /// assert_eq!(iou, [0.25]);
    /// # Ok::<(), Error>(())
    /// ```
    Overlap(cull_overlap, OverlapOptions, OverlapTensors) {
        cull_overlap_create,
        cull_overlap_destroy,
        /// The shape of `overlaps`.
        cull_overlap_output_shape,
        cull_overlap_workspace_size,
        cull_overlap_run,
    }
}

options! {
    /// The options of [`Overlap`].
    OverlapOptions(cull_overlap_options, cull_overlap_options_init) {
        /// Default [`BoxFormat::Xyxy`].
        box_format: BoxFormat,
        /// Default [`Metric::Iou`].
        metric: Metric,
    }
}

tensors! {
    /// The tensors of [`Overlap`]. For one image, leave the B axis out of all three.
    OverlapTensors(cull_overlap_tensors) {
        inputs {
            /// `[B, N, K]` floats or integers.
            boxes,
            /// `[B, M, K]` floats or integers.
            others,
        }
        outputs {
            /// `[B, N, M]` floats.
            overlaps,
        }
    }
}
