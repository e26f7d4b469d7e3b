//! Each operator is declared as a list of its options, tensors and C functions.

#[macro_use]
mod macros;

mod class_nms;
mod detect;
mod geometry;
mod head;
mod masks;
mod nms;
mod onnx_unpool;
mod option_value;
mod overlap;
mod paste;
mod peaks;
mod pool;
mod roi_align;
mod soft_nms;
mod sort;
mod tvm;
mod unpool;

pub use class_nms::{ClassNms, ClassNmsOptions, ClassNmsTensors, Dialect};
pub use detect::{Detect, DetectOptions, DetectTensors, HeadSizes, Layout};
pub use geometry::{BoxFormat, Metric};
pub use head::{AngleCoding, Decode, KeypointCoding};
pub use masks::{MaskFormat, Masks, MasksOptions, MasksTensors};
pub use nms::{Nms, NmsOptions, NmsTensors, Suppression};
pub use onnx_unpool::{OnnxUnpool, OnnxUnpoolOptions, OnnxUnpoolTensors};
pub use overlap::{Overlap, OverlapOptions, OverlapTensors};
pub use paste::{Paste, PasteOptions, PasteTensors};
pub use peaks::{Peaks, PeaksOptions, PeaksTensors};
pub use pool::{
    AutoPad, IndexScope, Pool, PoolBackwardTensors, PoolOptions, PoolTensors, Reduction,
};
pub use roi_align::{RoiAlign, RoiAlignBackwardTensors, RoiAlignOptions, RoiAlignTensors};
pub use soft_nms::{Decay, SoftNms, SoftNmsOptions, SoftNmsTensors};
pub use sort::{Sort, SortOptions, SortTensors};
pub use tvm::{
    TvmFilter, TvmFilterOptions, TvmFilterTensors, TvmNms, TvmNmsOptions, TvmNmsTensors,
};
pub use unpool::{Unpool, UnpoolOptions, UnpoolTensors};
