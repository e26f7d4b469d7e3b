/// A builder of the inputs among an operator's tensors. `outputs` lists the rest for a test, which
/// fails when C gains an input that is not offered.
macro_rules! inputs {
    ($(#[$doc:meta])+ $name:ident($tensors:ident, $raw:ident) {
        inputs { $($input:ident),+ }
        $(levels { $($list:ident),+ })?
        $(fields { $($field:ident: $type:ty),+ })?
        outputs { $($output:ident),+ }
    }) => {
        $(#[$doc])+
        #[derive(Debug, Default)]
        #[must_use]
        pub struct $name<'a> {
            tensors: $tensors<'a>,
            stream: Option<&'a crate::Stream>,
            $($($field: $type,)+)?
        }

        impl<'a> $name<'a> {
            /// With every input absent.
            pub fn new() -> Self {
                Self::default()
            }

            $(#[doc = concat!("As [`", stringify!($tensors), "::", stringify!($input), "`].")]
            pub fn $input(mut self, input: impl Into<crate::Tensor<'a>>) -> Self {
                self.tensors = self.tensors.$input(input);
                self
            })+

            $($(#[doc = concat!("As [`", stringify!($tensors), "::", stringify!($list), "`].")]
            pub fn $list(
                mut self,
                levels: impl IntoIterator<Item: Into<crate::Tensor<'a>>>,
            ) -> Self {
                self.tensors = self.tensors.$list(levels);
                self
            })+)?

            /// The work follows what is queued on this stream. Default: the legacy default stream.
            pub fn stream(mut self, stream: &'a crate::Stream) -> Self {
                self.stream = Some(stream);
                self
            }
        }

        test_every_field_is_set!($raw: $($input)+ $($($list)+)? $($output)+);
    };
}
