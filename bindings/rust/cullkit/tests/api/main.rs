//! One binary, so that the tests are simple to take to a machine with a GPU.

/// Makes a test for each device out of functions that take a context.
macro_rules! on_both_devices {
    ($($body:ident),+ $(,)?) => {$(
        mod $body {
            #[test]
            fn cpu() -> cullkit::Result<()> {
                super::$body(&cullkit::Context::cpu()?)
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn cuda() -> cullkit::Result<()> {
                super::$body(&cullkit::Context::cuda(0)?)
            }
        }
    )+};
}

#[cfg(feature = "ndarray")]
mod arrays;
mod buffers;
mod case;
mod errors;
mod heads;
mod masks;
mod one_call;
mod one_call_detect;
mod option_text;
mod optional_tensors;
mod regions;
mod streams;
mod tensors;
mod vectors;
