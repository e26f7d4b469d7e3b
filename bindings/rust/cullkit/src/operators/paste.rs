use crate::MaskFormat;

operator! {
    /// Mask R-CNN's small masks at the image's size, as torchvision's `paste_masks_in_image` and a
    /// threshold give them.
    ///
    /// ```
    /// # use cullkit::*;
    /// let options = PasteOptions::new().height(8).width(8).format(MaskFormat::Bits);
    /// let mut rows = [0u8; 8];
    /// Paste::new(&Context::cpu()?, &options)?.run(
    ///     PasteTensors::new()
    ///         .masks(Tensor::new(&[0.9f32; 28 * 28], &[1, 28, 28])?)
    ///         .boxes(Tensor::new(&[2.5f32, 1.5, 5.5, 3.5], &[1, 4])?)
    ///         .out_masks(TensorMut::new(&mut rows, &[1, 8, 1])?),
    /// )?;
    /// assert_eq!(rows, [0, 0b0011_1100, 0b0011_1100, 0b0011_1100, 0, 0, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    Paste(cull_paste, PasteOptions, PasteTensors) {
        cull_paste_create,
        cull_paste_destroy,
        /// The shape of `out_masks`.
        cull_paste_output_shape,
        cull_paste_workspace_size,
        cull_paste_run,
    }
}

options! {
    /// The options of [`Paste`].
    PasteOptions(cull_paste_options, cull_paste_options_init) {
        /// A pixel is set above it. Default 0.5.
        threshold: f64,
        /// H, of the output. Default 0.
        height: usize,
        /// W, of the output. Default 0.
        width: usize,
        /// Default [`MaskFormat::Dense`].
        format: MaskFormat,
    }
}

tensors! {
    /// The tensors of [`Paste`]. For one image, leave the B axis out of every tensor.
    PasteTensors(cull_paste_tensors) {
        inputs {
            /// `[B, M, h, w]` or `[B, M, 1, h, w]` floats: probabilities.
            masks,
            /// `[B, M, 4]` numbers: x1, y1, x2, y2 in the output's pixels.
            boxes,
            /// Optional `[B]` integers: an image's masks from this on are empty.
            counts,
        }
        outputs {
            /// As the [`MaskFormat`] says, and wholly overwritten.
            out_masks,
        }
    }
}
