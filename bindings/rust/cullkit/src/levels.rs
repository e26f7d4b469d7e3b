//! A list of the levels of a head or a feature pyramid, which C takes as an array of pointers.

use std::array;

use crate::view::View;
use crate::{Error, Result, sys};

/// The most levels of a head or a feature pyramid.
pub const MAX_LEVELS: usize = sys::CULL_MAX_LEVELS as usize;

#[derive(Debug, Default)]
pub(crate) struct Levels<'a>(Vec<View<'a>>);

impl<'a> FromIterator<View<'a>> for Levels<'a> {
    fn from_iter<I: IntoIterator<Item = View<'a>>>(levels: I) -> Self {
        Self(levels.into_iter().collect())
    }
}

impl<'a> Levels<'a> {
    pub(crate) fn views(&self) -> impl Iterator<Item = &View<'_>> {
        self.0.iter()
    }

    pub(crate) fn views_mut(&mut self) -> impl Iterator<Item = &mut View<'a>> {
        self.0.iter_mut()
    }

    /// The result points into `self`.
    pub(crate) fn to_dlpack(&self, name: &str) -> Result<[Option<sys::DLTensor>; MAX_LEVELS]> {
        if self.0.len() > MAX_LEVELS {
            return Err(Error::invalid(format!(
                "{name}: expected at most {MAX_LEVELS} levels, got {}",
                self.0.len()
            )));
        }
        Ok(array::from_fn(|level| {
            self.0.get(level).map(View::to_dlpack)
        }))
    }
}

#[cfg(test)]
mod tests {
    use crate::call::Arguments;
    use crate::pending::Access;
    use crate::{DetectTensors, RoiAlignBackwardTensors, Tensor, TensorMut};

    /// A buffer that a call does not claim could be freed under queued work.
    #[test]
    fn a_call_claims_every_level() {
        let list = |count| (0..count).map(|_| Tensor::shape_only::<f32>(&[1]));
        let tensors = DetectTensors::new()
            .levels(list(1))
            .box_levels(list(2))
            .objectness(list(4))
            .extras(list(8));
        assert_eq!(tensors.views().count(), 15);
    }

    /// One that is claimed only for reading could be read before the work is done.
    #[test]
    fn levels_of_an_output_are_claimed_for_writing() {
        let levels = (0..3).map(|_| TensorMut::shape_only::<f32>(&[1]));
        let tensors = RoiAlignBackwardTensors::new().grad_levels(levels);
        let written = tensors
            .views()
            .filter(|(_, access)| matches!(access, Access::Write));
        assert_eq!(written.count(), 3);
    }
}
