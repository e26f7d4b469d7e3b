operator! {
    /// The instance masks of YOLO and YOLACT: each is a mix of prototypes, cut to its box.
    ///
    /// The output's pixel (x, y) lies in the network's input at `(x + 0.5) * scale + offset`, and
    /// likewise for y. The prototypes cover that input, and their mix is sampled there bilinearly.
    /// The pixel is set if that is above the threshold, `x1 <= x < x2` and `y1 <= y < y2`.
    ///
    /// ```
    /// # use cullkit::*;
    /// let prototypes = [1f32, -1., 0., 0., /* and the second */ 0., 0., 1., 1.];
    /// let mut mask = [false; 4];
    /// Masks::new(&Context::cpu()?, &MasksOptions::new().height(2).width(2))?.run(
    ///     MasksTensors::new()
    ///         .prototypes(Tensor::new(&prototypes, &[2, 2, 2])?)
    ///         .coefficients(Tensor::new(&[1f32, 0.5], &[1, 2])?)
    ///         .boxes(Tensor::new(&[0f32, 0., 2., 2.], &[1, 4])?)
    ///         .out_masks(TensorMut::new(&mut mask, &[1, 2, 2])?),
    /// )?;
    /// assert_eq!(mask, [true, false, true, true]);
    /// # Ok::<(), Error>(())
    /// ```
    Masks(cull_masks, MasksOptions, MasksTensors) {
        cull_masks_create,
        cull_masks_destroy,
        /// The shape of `out_masks`.
        cull_masks_output_shape,
        cull_masks_workspace_size,
        cull_masks_run,
    }
}

choice! {
    /// How [`Masks`] and [`Paste`](crate::Paste) write their masks.
    MaskFormat {
        /// `[B, M, H, W]` `bool` or `u8`: 1 where a mask is set, and otherwise 0.
        Dense = CULL_MASKS_DENSE,
        /// `[B, M, H, ceil(W / 8)]` `u8`: the same in bits, with the first pixel in the highest.
        Bits = CULL_MASKS_BITS,
        /// `[B, H, W]` `i32`: the first mask that is set at each pixel, or -1.
        Labels = CULL_MASKS_LABELS,
    }
}

options! {
    /// The options of [`Masks`].
    MasksOptions(cull_masks_options, cull_masks_options_init) {
        /// A pixel is set above it. Default 0, which is 0.5 after a sigmoid.
        threshold: f64,
        /// H, of the output. Default 0.
        height: usize,
        /// W, of the output. Default 0.
        width: usize,
        /// Of the network's input. Default 0, which means H.
        network_height: usize,
        /// Of the network's input. Default 0, which means W.
        network_width: usize,
        /// Default [`MaskFormat::Dense`].
        format: MaskFormat,
    }
}

tensors! {
    /// The tensors of [`Masks`]: B images of M detections, as [`Detect`](crate::Detect) gives them.
    ///
    /// For one image, leave the B axis out of every tensor.
    MasksTensors(cull_masks_tensors) {
        inputs {
            /// `[B, E, h, w]` floats.
            prototypes,
            /// `[B, M, E]` floats, such as a detector's `out_extras`.
            coefficients,
            /// `[B, M, 4]` numbers: x1, y1, x2, y2 in the output's pixels.
            boxes,
            /// Optional `[B]` integers: an image's masks from this on are empty.
            counts,
            /// Optional `[B, 2]` or `[B]` numbers, as of a [`Letterbox`](crate::Letterbox). Default 1.
            scale,
            /// Optional `[B, 2]` or `[B]` numbers. Default 0.
            offset,
            /// Optional `[B, 2]` or `[B]` numbers: only pixels below it are set.
            clip,
        }
        outputs {
            /// As the [`MaskFormat`] says, and wholly overwritten.
            out_masks,
        }
    }
}
