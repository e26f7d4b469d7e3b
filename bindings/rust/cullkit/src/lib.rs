//! Exact, fast post-processing for object detectors, on NVIDIA GPUs and on CPUs.
//!
//! ```
//! use cullkit::{Context, Nms, NmsOptions, NmsTensors, Tensor, TensorMut};
//!
//! let boxes = [0f32, 0., 10., 10., 1., 1., 11., 11., 20., 20., 30., 30.];
//! let scores = [0.9f32, 0.8, 0.7];
//! let (mut kept, mut count) = ([0i64; 3], [0i32]);
//!
//! let nms = Nms::new(&Context::cpu()?, &NmsOptions::new().iou_threshold(0.5))?;
//! nms.run(
//!     NmsTensors::new()
//!         .boxes(Tensor::new(&boxes, &[3, 4])?)
//!         .scores(Tensor::new(&scores, &[3])?)
//!         .indices(TensorMut::new(&mut kept, &[3])?)
//!         .counts(TensorMut::new(&mut count, &[1])?),
//! )?;
//! assert_eq!(kept[..count[0] as usize], [0, 2]);
//! # Ok::<(), cullkit::Error>(())
//! ```
//!
//! Every operator works like that one: it is made from a [`Context`] and its options, and is given
//! its tensors by name. `run` returns when the results are there, and `enqueue` only queues the
//! work on a [`Stream`]. On a GPU, tensors are views of a [`Buffer`].
//!
//! Each operator of `cullkit.h` is three structs below, as `cull_detect` is [`Detect`],
//! [`DetectOptions`] and [`DetectTensors`].
//!
//! Shapes are written as in `cullkit.h`, which has the exact rules and limits: B images, N boxes of
//! K numbers, C classes and M results. A "float" is `f32`, `f64`, `f16` or `bf16`.
//!
//! # Features
//!
//! - `ndarray`: arrays and views of `ndarray` 0.17 convert into tensors.
//! - `half`: `half::f16` and `half::bf16` are [`Element`]s.

mod buffer;
mod call;
mod context;
mod element;
mod error;
#[cfg(feature = "ndarray")]
mod from_ndarray;
mod letterbox;
mod levels;
mod operators;
mod pending;
mod storage;
mod stream;
mod tensor;
mod view;
mod workspace;

pub use buffer::Buffer;
pub use context::{Context, Memory, cuda_build, cuda_device_count, version};
pub use element::{Element, Float8E4m3fn, Float8E5m2};
pub use error::{Error, ErrorKind, Result};
pub use letterbox::Letterbox;
pub use levels::{MAX_HEAD_ARRAYS, MAX_LEVELS};
pub use operators::*;
pub use storage::Storage;
pub use stream::Stream;
pub use tensor::{Tensor, TensorMut};
pub use workspace::Workspace;

use cullkit_sys as sys;

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/rust.md")]
struct Manual;
