//! Raw bindings to cullkit's C ABI. `cullkit.h` gives each function's contract, and the `cullkit`
//! crate is the safe interface.
//!
//! Structs grow between releases, so start from `Default::default()`, which is all zeros, and then
//! call the struct's `_init` function or set its `struct_size`.
//!
//! ```
//! use cullkit_sys::*;
//!
//! let mut options = cull_nms_options::default();
//! let status = unsafe { cull_nms_options_init(&mut options, size_of_val(&options)) };
//! assert_eq!((status, options.iou_threshold), (CULL_OK, 0.5));
//! ```

#![allow(non_camel_case_types, non_upper_case_globals)]

include!("generated.rs");
