/// An enum of C constants, as the value of an option.
macro_rules! choice {
    ($(#[$doc:meta])+ $name:ident {
        $($(#[$variant_doc:meta])+ $variant:ident = $constant:ident,)+
    }) => {
        $(#[$doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])+ $variant,)+
        }

        impl super::option_value::OptionValue<i32> for $name {
            fn store(self, field: &mut i32) {
                *field = match self {
                    $(Self::$variant => crate::sys::$constant,)+
                };
            }
        }

        impl super::option_value::OptionValue<i64> for $name {
            fn store(self, field: &mut i64) {
                *field = match self {
                    $(Self::$variant => crate::sys::$constant.into(),)+
                };
            }
        }
    };
}

/// Fails when the header gains a field that the builder lacks.
macro_rules! test_every_field_is_set {
    ($raw:ident: $($field:ident)+) => {
        #[test]
        fn $raw() {
            let described = format!("{:?}", crate::sys::$raw::default());
            let mut fields: Vec<_> =
                described.split(' ').filter_map(|word| word.strip_suffix(':')).collect();
            let mut set = ["struct_size", $(stringify!($field)),+];
            fields.sort();
            set.sort();
            assert_eq!(fields, set);
        }
    };
}

/// A builder over a C struct of options. `as` wraps a value that C writes in another way, and
/// `by hand` lists the fields whose setters are written out.
macro_rules! options {
    ($(#[$doc:meta])+ $name:ident($raw:ident, $init:ident $(, axes in $axes:ident)?) {
        $($(#[$field_doc:meta])+ $field:ident: $value:ty $(as $wrapper:ident)?,)+
    } $(by hand { $($by_hand:ident),+ })?) => {
        $(#[$doc])+
        #[derive(Clone, Debug)]
        #[must_use]
        pub struct $name(crate::sys::$raw, super::option_value::Notes);

        impl $name {
            /// The defaults.
            pub fn new() -> Self {
                let mut raw = crate::sys::$raw::default();
                // SAFETY: the size is that of the struct.
                let status = unsafe { crate::sys::$init(&mut raw, size_of_val(&raw)) };
                crate::error::check(status).expect("only a wrong size or address is refused");
                Self(raw, Default::default())
            }

            pub(crate) fn to_raw(&self) -> crate::Result<crate::sys::$raw> {
                #[allow(unused_mut)]
                let mut raw = self.0;
                self.1.check()?;
                if let Some(_count) = self.1.common_axis_count()? {
                    $(raw.$axes = _count as i32;)?
                }
                Ok(raw)
            }

            $($(#[$field_doc])+
            pub fn $field(mut self, value: $value) -> Self {
                use super::option_value::OptionValue;
                $(let value = super::option_value::$wrapper(value);)?
                OptionValue::store_noted(value, &mut self.0.$field, stringify!($field), &mut self.1);
                self
            })+
        }

        impl Default for $name {
            fn default() -> Self {
                Self::new()
            }
        }

        test_every_field_is_set!($raw: $($field)+ $($axes)? $($($by_hand)+)?);
    };
}

/// A builder of a C struct of tensors. What is listed as an output is borrowed exclusively.
macro_rules! tensors {
    ($(#[$doc:meta])+ $name:ident($raw:ident) {
        inputs { $($(#[$input_doc:meta])+ $input:ident,)+ }
        $(levels { $($(#[$list_doc:meta])+ $list:ident,)+ })?
        outputs { $($(#[$output_doc:meta])+ $output:ident,)+ }
        $(output_levels { $($(#[$output_list_doc:meta])+ $output_list:ident,)+ })?
    }) => {
        $(#[$doc])+
        #[derive(Debug, Default)]
        #[must_use]
        pub struct $name<'a> {
            $(pub(crate) $input: Option<crate::view::View<'a>>,)+
            $($(pub(crate) $list: crate::levels::Levels<'a>,)+)?
            $(pub(crate) $output: Option<crate::view::View<'a>>,)+
            $($($output_list: crate::levels::Levels<'a>,)+)?
            workspace: Option<crate::Workspace<'a>>,
        }

        impl<'a> $name<'a> {
            /// With every tensor absent.
            pub fn new() -> Self {
                Self::default()
            }

            $($(#[$input_doc])+
            pub fn $input(mut self, input: impl Into<crate::Tensor<'a>>) -> Self {
                self.$input = Some(input.into().0);
                self
            })+

            $($($(#[$list_doc])+
            pub fn $list(
                mut self,
                levels: impl IntoIterator<Item: Into<crate::Tensor<'a>>>,
            ) -> Self {
                self.$list = levels.into_iter().map(|level| level.into().0).collect();
                self
            })+)?

            $($(#[$output_doc])+
            pub fn $output(mut self, output: impl Into<crate::TensorMut<'a>>) -> Self {
                self.$output = Some(output.into().0);
                self
            })+

            $($($(#[$output_list_doc])+
            pub fn $output_list(
                mut self,
                levels: impl IntoIterator<Item: Into<crate::TensorMut<'a>>>,
            ) -> Self {
                self.$output_list = levels.into_iter().map(|level| level.into().0).collect();
                self
            })+)?

            /// Optional scratch memory, in place of the context's pool.
            pub fn workspace(mut self, workspace: impl Into<crate::Workspace<'a>>) -> Self {
                self.workspace = Some(workspace.into());
                self
            }
        }

        impl crate::call::Arguments for $name<'_> {
            type Raw = crate::sys::$raw;

            fn with_raw(
                &self,
                call: impl FnOnce(&Self::Raw) -> crate::sys::cull_status,
            ) -> crate::Result<()> {
                let mut raw = Self::Raw::default();
                raw.struct_size = size_of_val(&raw);
                tensors!(@point raw at self: $($input)+ $($output)+);
                tensors!(@point_lists raw at self: $($($list)+)? $($($output_list)+)?);
                crate::error::check(call(&raw))
            }

            fn views(
                &self,
            ) -> impl Iterator<Item = (&crate::view::View<'_>, crate::pending::Access)> {
                use crate::pending::Access::{Read, Write};
                [$((&self.$input, Read),)+ $((&self.$output, Write),)+]
                    .into_iter()
                    .filter_map(|(view, access)| Some((view.as_ref()?, access)))
                    $($(.chain(self.$list.views().map(|view| (view, Read))))+)?
                    $($(.chain(self.$output_list.views().map(|view| (view, Write))))+)?
            }

            fn for_each_view(&mut self, change: impl FnMut(&mut crate::view::View<'_>)) {
                [$(&mut self.$input,)+ $(&mut self.$output,)+]
                    .into_iter()
                    .flatten()
                    $($(.chain(self.$list.views_mut()))+)?
                    $($(.chain(self.$output_list.views_mut()))+)?
                    .for_each(change);
            }

            fn scratch(&self) -> Option<&crate::Workspace<'_>> {
                self.workspace.as_ref()
            }
        }

        test_every_field_is_set!($raw: $($input)+ $($($list)+)? $($output)+ $($($output_list)+)?);
    };
    (@point $raw:ident at $tensors:ident: $($field:ident)+) => {$(
        let $field = $tensors.$field.as_ref().map(crate::view::View::to_dlpack);
        $raw.$field = crate::view::pointer_or_null(&$field);
    )+};
    (@point_lists $raw:ident at $tensors:ident: $($field:ident)*) => {$(
        let $field = $tensors.$field.to_dlpack(stringify!($field))?;
        $raw.$field = $field.each_ref().map(crate::view::pointer_or_null);
    )*};
}

/// An operator. The documentation at `output_shape` says whose shape that is.
macro_rules! operator {
    ($(#[$doc:meta])+ $name:ident($raw:ident, $options:ident, $tensors:ident) {
        $create:ident,
        $destroy:ident,
        $(#[$shape_doc:meta])+ $output_shape:ident,
        $workspace_size:ident,
        $run:ident,
    }) => {
        $(#[$doc])+
        #[derive(Debug)]
        pub struct $name(pub(crate) crate::call::Operator<crate::sys::$raw>);

        impl $name {
            /// Checks the options, and makes an operator that any number of threads may share.
            pub fn new(context: &crate::Context, options: &$options) -> crate::Result<Self> {
                use crate::sys::{$create, $destroy};
                crate::call::Operator::new(context, &options.to_raw()?, $create, $destroy).map(Self)
            }

            $(#[$shape_doc])+
            ///
            /// The query reads no data, and needs only the inputs.
            pub fn output_shape(&self, tensors: &$tensors<'_>) -> crate::Result<Vec<usize>> {
                self.0.output_shape(crate::sys::$output_shape, tensors)
            }
        }

        pass!($name, $tensors, workspace_size = $workspace_size, run, enqueue = $run);
    };
}

/// The methods of a forward or backward pass.
macro_rules! pass {
    (
        $name:ident, $tensors:ident,
        $size:ident = $c_size:ident,
        $run:ident, $enqueue:ident = $c_run:ident
    ) => {
        impl $name {
            #[doc = concat!("The bytes of workspace that [`Self::", stringify!($run), "`] needs,")]
            /// which also suffice for smaller shapes. The query reads no data. The CPU needs 0.
            pub fn $size(&self, tensors: &$tensors<'_>) -> crate::Result<usize> {
                self.0.workspace_size(crate::sys::$c_size, tensors)
            }

            /// Does the work and waits for the results. A GPU works on the default stream.
            pub fn $run(&self, tensors: $tensors<'_>) -> crate::Result<()> {
                self.0.run(crate::sys::$c_run, tensors)
            }

            /// Queues the work on a stream of the operator's device. Each [`Buffer`](crate::Buffer)
            /// of the call later waits for that work when it must.
            pub fn $enqueue(
                &self,
                stream: &crate::Stream,
                tensors: $tensors<'_>,
            ) -> crate::Result<()> {
                self.0.enqueue(crate::sys::$c_run, stream, tensors)
            }
        }
    };
}
