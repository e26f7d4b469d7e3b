use std::collections::BTreeMap;

use cullkit::*;

use crate::case::{Array, Case, read_cases};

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

fn compute(
    context: &Context,
    stream: Option<&Stream>,
    case: &Case,
    outputs: &mut BTreeMap<&str, Array>,
) -> Result<()> {
    macro_rules! bind {
        ($tensors:ident: $($input:ident)+ => $($output:ident)+) => {{
            let mut tensors = $tensors::new();
            for (&field, array) in &case.inputs {
                tensors = match field {
                    $(stringify!($input) => tensors.$input(array),)+
                    _ => panic!("unknown input {field} of {}", case.name),
                };
            }
            for (&field, array) in outputs {
                tensors = match field {
                    $(stringify!($output) => tensors.$output(array),)+
                    _ => panic!("unknown output {field} of {}", case.name),
                };
            }
            tensors
        }};
    }
    macro_rules! launch {
        ($operator:ident, $tensors:ident, $size:ident, $run:ident, $enqueue:ident) => {
            match stream {
                Some(stream) => {
                    let mut workspace = Buffer::zeros(context, $operator.$size(&$tensors)?)?;
                    $operator.$enqueue(stream, $tensors.workspace(&mut workspace))
                }
                None => $operator.$run($tensors),
            }
        };
    }
    // `$shaped` is the tensor whose shape the query gives.
    macro_rules! forward {
        ($name:ident, $options:expr, $shaped:ident, $($fields:tt)+) => {{
            let (operator, tensors) = ($name::new(context, &$options)?, bind!($($fields)+));
            let field = stringify!($shaped);
            let shaped = case.expected.get(field).unwrap_or_else(|| &case.inputs[field]);
            assert_eq!(operator.output_shape(&tensors)?, shaped.shape, "{}", case.name);
            launch!(operator, tensors, workspace_size, run, enqueue)
        }};
    }
    macro_rules! backward {
        ($name:ident, $options:expr) => {{
            let operator = $name::new(context, &$options)?;
            let tensors = bind!(PoolBackwardTensors: grad_output indices => grad_input);
            launch!(operator, tensors, backward_workspace_size, backward_run, backward_enqueue)
        }};
    }

    let max_pool = PoolOptions::new()
        .kernel(&[3, 3])
        .stride(&[2, 2])
        .pad_begin(&[1, 1])
        .pad_end(&[1, 1]);
    let unpool = UnpoolOptions::new().output_size(&[5, 6]);
    match case.name {
        "nms" => {
            let options = NmsOptions::new().iou_threshold(0.25).max_output(Some(12));
            forward!(Nms, options, indices, NmsTensors: boxes scores classes => indices counts)
        }
        "nms_rotated" => {
            let options = NmsOptions::new()
                .box_format(BoxFormat::Cxcywhr)
                .metric(Metric::Ios)
                .score_threshold(0.125);
            forward!(Nms, options, indices, NmsTensors: boxes scores => indices counts suppressors)
        }
        "soft_nms" => {
            let options = SoftNmsOptions::new().sigma(0.25).max_output(Some(10));
            forward!(SoftNms, options, indices,
                SoftNmsTensors: boxes scores => indices out_scores counts)
        }
        "overlap" => {
            let options = OverlapOptions::new().metric(Metric::Diou);
            forward!(Overlap, options, overlaps, OverlapTensors: boxes others => overlaps)
        }
        "detect" => {
            let options = DetectOptions::new()
                .score_threshold(0.75)
                .max_detections(Some(16));
            forward!(Detect, options, out_scores,
                DetectTensors: head => out_boxes out_scores out_classes out_indices counts)
        }
        "class_nms" => {
            let options = ClassNmsOptions::new()
                .iou_threshold(0.25)
                .score_threshold(0.875)
                .max_output_per_class(3);
            forward!(ClassNms, options, selected, ClassNmsTensors: boxes scores => selected counts)
        }
        "tvm_filter" => {
            let options = TvmFilterOptions::new().score_threshold(0.5);
            forward!(TvmFilter, options, out_data,
                TvmFilterTensors: data => out_data out_indices counts)
        }
        "tvm_nms" => {
            let options = TvmNmsOptions::new().iou_threshold(0.25).top_k(20);
            forward!(TvmNms, options, data, TvmNmsTensors: data => out_indices counts)
        }
        "sort" => {
            let options = SortOptions::new().axis(0);
            forward!(Sort, options, values, SortTensors: input => values indices)
        }
        "topk" => {
            let options = SortOptions::new().k(Some(5)).descending(true);
            forward!(Sort, options, values, SortTensors: input => values indices)
        }
        "max_pool" => forward!(Pool, max_pool, output, PoolTensors: input => output indices),
        "max_pool_backward" => backward!(Pool, max_pool),
        "avg_pool" => {
            let options = PoolOptions::new()
                .reduction(Reduction::Average)
                .kernel(&[2, 2])
                .ceil_mode(true);
            forward!(Pool, options, output, PoolTensors: input => output)
        }
        "unpool" => forward!(Unpool, unpool, output, UnpoolTensors: input indices => output),
        "unpool_backward" => backward!(Unpool, unpool),
        unknown => panic!("unknown case: {unknown}"),
    }
}
