operator! {
    /// The cells of heat maps that equal the maximum of the window around them in their own channel.
    ///
    /// Each image gets its best `k`, the lower index first among equals.
    ///
    /// ```
    /// # use cullkit::*;
    /// let heat = [0.5f32, 0.4, 0.1, 0.8, 0.9];
    /// let (mut indices, mut count) = ([0i64; 3], [0i32]);
    /// Peaks::new(&Context::cpu()?, &PeaksOptions::new())?.run(
    ///     PeaksTensors::new()
    ///         .heat(Tensor::new(&heat, &[1, 1, 1, 5])?)
    ///         .indices(TensorMut::new(&mut indices, &[1, 3])?)
    ///         .counts(TensorMut::new(&mut count, &[1])?),
    /// )?;
    /// assert_eq!((indices, count), ([4, 0, -1], [2]));
    /// # Ok::<(), Error>(())
    /// ```
    Peaks(cull_peaks, PeaksOptions, PeaksTensors) {
        cull_peaks_create,
        cull_peaks_destroy,
        /// The smallest `[B, M]` that holds any result.
        cull_peaks_output_shape,
        cull_peaks_workspace_size,
        cull_peaks_run,
    }
}

options! {
    /// The options of [`Peaks`].
    PeaksOptions(cull_peaks_options, cull_peaks_options_init) {
        /// A peak passes above it. Default minus infinity, which passes all but NaN.
        score_threshold: f64,
        /// The most peaks of an image. Default 100.
        k: Option<usize>,
        /// The window's side, which is odd. Default 3.
        kernel: usize,
    }
}

tensors! {
    /// The tensors of [`Peaks`]. The outputs share M, which caps the result.
    PeaksTensors(cull_peaks_tensors) {
        inputs {
            /// `[B, C, H, W]` floats.
            heat,
        }
        outputs {
            /// Optional `[B, M]` floats: best first, then 0.
            out_scores,
            /// `[B, M]` `i32` or `i64`, which count over C, H and W; then -1.
            indices,
            /// `[B]` `i32`: how many peaks each image has.
            counts,
        }
    }
}
