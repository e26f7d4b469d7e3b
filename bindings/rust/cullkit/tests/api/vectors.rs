use std::collections::BTreeMap;

use cullkit::*;

use crate::case::{Array, Case, read_cases};
use crate::option_text::FromText;

on_both_devices!(on_a_stream_with_a_workspace, blocking_with_the_pool);

fn on_a_stream_with_a_workspace(context: &Context) -> Result<()> {
    check_every_case(context, Some(&Stream::new(context)?))
}

fn blocking_with_the_pool(context: &Context) -> Result<()> {
    check_every_case(context, None)
}

fn check_every_case(context: &Context, stream: Option<&Stream>) -> Result<()> {
    let cases = read_cases(context)?;
    assert!(!cases.is_empty());
    for case in &cases {
        let mut outputs = BTreeMap::new();
        for (&field, expected) in &case.expected {
            outputs.insert(field, expected.unwritten(context)?);
        }
        compute(context, stream, case, &mut outputs)?;
        for (field, expected) in &case.expected {
            assert_eq!(
                outputs[field].bits()?,
                expected.bits()?,
                "{field} of {}",
                case.name
            );
        }
    }
    Ok(())
}

macro_rules! choice {
    ($name:ident: $($variant:ident = $constant:ident,)+) => {
        impl FromText for $name {
            fn from_text(text: &str) -> Self {
                match text {
                    $(stringify!($constant) => Self::$variant,)+
                    _ => panic!("unknown {}: {text}", stringify!($name)),
                }
            }
        }
    };
}

/// Defines `compute`. The lists are the header's, so this compiles only if each builder has every
/// field, and borrows the header's inputs as `Tensor` and its outputs as `TensorMut`.
macro_rules! passes {
    ($(
        $pass:ident: $direction:ident $operator:ident,
        $options:ident($($option:ident)*),
        $tensors:ident($($input:ident)+ $([$list:ident])* => $($output:ident)+ $([$output_list:ident])*);
    )+) => {
        fn compute(
            context: &Context,
            stream: Option<&Stream>,
            case: &Case,
            outputs: &mut BTreeMap<&str, Array>,
        ) -> Result<()> {
            match case.operator {
                $(stringify!($pass) => {
                    let mut options = $options::new();
                    for &(name, ref text) in &case.options {
                        options = match name {
                            $(stringify!($option) => options.$option(FromText::from_text(text)),)*
                            "spatial_axes" => options, // Rust has the length of a slice instead
                            _ => panic!("unknown option {name} of {}", case.name),
                        };
                    }
                    let mut tensors = $tensors::new();
                    for (&field, array) in &case.inputs {
                        tensors = match field.split('[').next().unwrap() {
                            $(stringify!($input) => tensors.$input(array),)+
                            $(stringify!($list) => tensors.$list(case.levels(stringify!($list))),)*
                            _ => panic!("unknown input {field} of {}", case.name),
                        };
                    }
                    // The map is sorted, so levels come in their order.
                    $(let mut $output_list = Vec::new();)*
                    for (&field, array) in outputs {
                        match field.split('[').next().unwrap() {
                            $(stringify!($output) => tensors = tensors.$output(array),)+
                            $(stringify!($output_list) => $output_list.push(array),)*
                            _ => panic!("unknown output {field} of {}", case.name),
                        }
                    }
                    $(tensors = tensors.$output_list($output_list);)*
                    let operator = $operator::new(context, &options)?;
                    launch!($direction, case, context, stream, operator, tensors)
                })+
                unknown => panic!("unknown operator: {unknown}"),
            }
        }
    };
}

macro_rules! launch {
    (forward, $case:ident, $context:ident, $stream:ident, $operator:ident, $tensors:ident) => {{
        let shape = $operator.output_shape(&$tensors)?;
        assert_eq!(Some(shape), $case.output_shape, "{}", $case.name);
        launch!([workspace_size run enqueue] $context, $stream, $operator, $tensors)
    }};
    (backward, $case:ident, $($rest:ident),+) => {
        launch!([backward_workspace_size backward_run backward_enqueue] $($rest),+)
    };
    (
        [$size:ident $run:ident $enqueue:ident]
        $context:ident, $stream:ident, $operator:ident, $tensors:ident
    ) => {
        match $stream {
            Some(stream) => {
                let mut workspace = Buffer::zeros($context, $operator.$size(&$tensors)?)?;
                $operator.$enqueue(stream, $tensors.workspace(&mut workspace))
            }
            None => $operator.$run($tensors),
        }
    };
}

include!("generated.rs");
