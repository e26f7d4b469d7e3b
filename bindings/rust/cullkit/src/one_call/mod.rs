//! The methods of a context that make an operator, size its outputs, run it and read them back.

#[macro_use]
mod inputs;

mod detect;
mod nms;
mod round_trip;
mod scratch;
mod topk;
mod uploads;

pub use detect::{DetectInputs, Detection, Keypoint};
pub use nms::NmsInputs;
pub(crate) use scratch::ScratchPool;
pub use topk::{Ranked, TopkInputs};
