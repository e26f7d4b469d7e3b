use super::round_trip::RoundTrip;
use crate::{Context, Nms, NmsOptions, NmsTensors, Result, sys};

inputs! {
    /// The inputs of [`Context::nms`]. For one image, leave the B axis out of all of them.
    NmsInputs(NmsTensors, cull_nms_tensors) {
        inputs { boxes, scores, classes, valid_counts, valid_mask }
        outputs { indices, counts, suppressors }
    }
}

impl Context {
    /// The indices of each image's kept boxes, best first: [`Nms`] in [one call](crate#one-call).
    ///
    /// Inputs without a B axis are one image.
    ///
    /// ```
    /// # use cullkit::*;
    /// let boxes = [0f32, 0., 10., 10., 1., 1., 11., 11., 20., 20., 30., 30.];
    /// let inputs = NmsInputs::new()
    ///     .boxes(Tensor::new(&boxes, &[3, 4])?)
    ///     .scores(Tensor::new(&[0.9f32, 0.8, 0.7], &[3])?);
    /// assert_eq!(Context::cpu()?.nms(&NmsOptions::new(), inputs)?, [[0, 2]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nms(&self, options: &NmsOptions, inputs: NmsInputs<'_>) -> Result<Vec<Vec<usize>>> {
        let nms = Nms::new(self, options)?;
        let shape = nms.output_shape(&inputs.tensors)?;
        let (batch, slots) = (&shape[..shape.len() - 1], shape[shape.len() - 1]);
        let mut trip = RoundTrip::default();
        let (indices, counts) = (trip.output::<i32>(&shape), trip.output::<i32>(batch));
        let results = trip.run(
            &nms.0,
            (sys::cull_nms_workspace_size, sys::cull_nms_run),
            inputs.stream,
            inputs.tensors,
            |tensors, places, workspace| {
                tensors
                    .indices(places.of(&indices))
                    .counts(places.of(&counts))
                    .workspace(workspace)
            },
        )?;
        // SAFETY: the operator was given both.
        let (indices, counts) = unsafe { (results.read(&indices), results.read(&counts)) };
        let kept = |(image, &count): (usize, &i32)| {
            let kept = &indices[image * slots..][..count as usize];
            kept.iter().map(|&index| index as usize).collect()
        };
        Ok(counts.iter().enumerate().map(kept).collect())
    }
}
