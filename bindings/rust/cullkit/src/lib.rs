//! Exact, fast post-processing for object detectors, on NVIDIA GPUs and on CPUs.
//!
//! ```
//! use cullkit::{Context, DetectInputs, DetectOptions, Tensor};
//!
//! # let head = vec![0.5f32; 84 * 8400];
//! let context = Context::cuda(0).or_else(|_| Context::cpu())?;
//! let inputs = DetectInputs::new().head(Tensor::new(&head, &[1, 84, 8400])?); // from YOLOv8
//! for found in &context.detect(&DetectOptions::new(), inputs)?[0] {
//!     println!("class {} scores {} at {:?}", found.class, found.score, found.bbox);
//! }
//! # Ok::<(), cullkit::Error>(())
//! ```
//!
//! # One call
//!
//! [`Context::detect`], [`Context::nms`] and [`Context::topk`] return their results in vectors. On a
//! GPU, each input may be in host memory or on that GPU, and a call waits for its stream once.
//!
//! Make a context once. It keeps the memory of these calls for the next ones, a set for each thread
//! that calls at the same time, and frees it when the last thing made from it is dropped.
//!
//! # Operators
//!
//! An operator writes to tensors that you provide, so its results can stay on a GPU. It is made from
//! a [`Context`] and its options, and is given its tensors by name. `run` returns when the results
//! are there, and `enqueue` only queues the work on a [`Stream`]. On a GPU, its tensors are views of
//! a [`Buffer`]. [`Nms`] has an example.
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
#[macro_use]
mod operators;
mod one_call;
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
pub use levels::MAX_LEVELS;
pub use one_call::{DetectInputs, Detection, Keypoint, NmsInputs, Ranked, TopkInputs};
pub use operators::*;
pub use storage::Storage;
pub use stream::Stream;
pub use tensor::{Tensor, TensorMut};
pub use workspace::Workspace;

use cullkit_sys as sys;

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/rust.md")]
struct Manual;
