// Code generated from cullkit.h by ./dev generate. DO NOT EDIT.
choice!(Dialect:
    Onnx = CULL_DIALECT_ONNX,
    Tvm = CULL_DIALECT_TVM,
);
choice!(Layout:
    ChannelsFirst = CULL_CHANNELS_FIRST,
    ChannelsLast = CULL_CHANNELS_LAST,
);
choice!(BoxFormat:
    Xyxy = CULL_BOX_XYXY,
    Xywh = CULL_BOX_XYWH,
    Cxcywh = CULL_BOX_CXCYWH,
    Cxcywhr = CULL_BOX_CXCYWHR,
    Xyzxyz = CULL_BOX_XYZXYZ,
    Lidar = CULL_BOX_LIDAR,
);
choice!(Metric:
    Iou = CULL_METRIC_IOU,
    Ios = CULL_METRIC_IOS,
    Diou = CULL_METRIC_DIOU,
    ProbIou = CULL_METRIC_PROBIOU,
);
choice!(Decode:
    Plain = CULL_DECODE_PLAIN,
    Distances = CULL_DECODE_DISTANCES,
    Grid = CULL_DECODE_GRID,
    Anchors = CULL_DECODE_ANCHORS,
    Deltas = CULL_DECODE_DELTAS,
    Rows = CULL_DECODE_ROWS,
    RotatedRows = CULL_DECODE_ROTATED_ROWS,
);
choice!(AngleCoding:
    Radians = CULL_ANGLE_RADIANS,
    Yolov8 = CULL_ANGLE_YOLOV8,
);
choice!(KeypointCoding:
    Pixels = CULL_KEYPOINTS_PIXELS,
    Yolov8 = CULL_KEYPOINTS_YOLOV8,
    Yolo26 = CULL_KEYPOINTS_YOLO26,
);
choice!(MaskFormat:
    Dense = CULL_MASKS_DENSE,
    Bits = CULL_MASKS_BITS,
    Labels = CULL_MASKS_LABELS,
);
choice!(Suppression:
    Greedy = CULL_SUPPRESSION_GREEDY,
    Fast = CULL_SUPPRESSION_FAST,
    None = CULL_SUPPRESSION_NONE,
);
choice!(Reduction:
    Max = CULL_POOL_MAX,
    Average = CULL_POOL_AVERAGE,
);
choice!(AutoPad:
    Explicit = CULL_PAD_EXPLICIT,
    SameUpper = CULL_PAD_SAME_UPPER,
    SameLower = CULL_PAD_SAME_LOWER,
    Valid = CULL_PAD_VALID,
);
choice!(IndexScope:
    Plane = CULL_INDEX_IN_PLANE,
    Tensor = CULL_INDEX_IN_TENSOR,
);
choice!(Decay:
    Gaussian = CULL_DECAY_GAUSSIAN,
    Linear = CULL_DECAY_LINEAR,
);
passes! {
    nms: forward Nms,
        NmsOptions(iou_threshold score_threshold max_candidates max_output box_format metric iou_inclusive score_inclusive suppression),
        NmsTensors(boxes scores classes valid_counts valid_mask => indices counts suppressors);
    soft_nms: forward SoftNms,
        SoftNmsOptions(iou_threshold sigma score_threshold max_output decay box_format metric score_inclusive),
        SoftNmsTensors(boxes scores classes valid_counts valid_mask => indices counts out_scores);
    overlap: forward Overlap,
        OverlapOptions(box_format metric),
        OverlapTensors(boxes others => overlaps);
    detect: forward Detect,
        DetectOptions(iou_threshold score_threshold max_candidates max_detections num_classes background_class layout box_format has_objectness sigmoid multi_label class_agnostic iou_inclusive score_inclusive metric angle_after_box suppression within_levels clip_first softmax background_is_last finite_only min_size max_per_level max_per_class caps_first decode strides network_height network_width delta_weights bins anchors_last angle_coding keypoint_coding keypoint_count keypoint_size quantization),
        DetectTensors(head boxes scores class_filter scale offset clip anchors score_thresholds [levels] [box_levels] [objectness] [extras] => out_boxes out_scores out_classes out_indices out_extras counts out_keypoints);
    peaks: forward Peaks,
        PeaksOptions(score_threshold k kernel),
        PeaksTensors(heat => out_scores indices counts);
    class_nms: forward ClassNms,
        ClassNmsOptions(iou_threshold score_threshold max_output_per_class box_format dialect skip_padding),
        ClassNmsTensors(boxes scores max_output_per_class iou_threshold score_threshold => selected selected_scores counts);
    tvm_filter: forward TvmFilter,
        TvmFilterOptions(score_threshold id_index score_index),
        TvmFilterTensors(data score_threshold => out_data out_indices counts);
    tvm_nms: forward TvmNms,
        TvmNmsOptions(iou_threshold max_output_size top_k coord_start score_index id_index force_suppress invalid_to_bottom soft_nms_sigma score_threshold),
        TvmNmsTensors(data valid_counts indices max_output_size iou_threshold => out_indices out_data out_boxes out_scores out_classes counts);
    sort: forward Sort,
        SortOptions(k axis descending),
        SortTensors(input valid_counts => values indices);
    pool: forward Pool,
        PoolOptions(kernel stride dilation pad_begin pad_end output_size divisor reduction adaptive auto_pad ceil_mode count_include_pad index_scope column_major_indices),
        PoolTensors(input => output indices);
    pool_backward: backward Pool,
        PoolOptions(kernel stride dilation pad_begin pad_end output_size divisor reduction adaptive auto_pad ceil_mode count_include_pad index_scope column_major_indices),
        PoolBackwardTensors(grad_output indices => grad_input);
    unpool: forward Unpool,
        UnpoolOptions(output_size),
        UnpoolTensors(input indices => output);
    unpool_backward: backward Unpool,
        UnpoolOptions(output_size),
        PoolBackwardTensors(grad_output indices => grad_input);
    onnx_unpool: forward OnnxUnpool,
        OnnxUnpoolOptions(kernel stride pad_begin pad_end output_size indices_in_output),
        OnnxUnpoolTensors(input indices => output);
    masks: forward Masks,
        MasksOptions(threshold height width network_height network_width format),
        MasksTensors(prototypes coefficients boxes counts scale offset clip => out_masks);
    paste: forward Paste,
        PasteOptions(threshold height width format),
        PasteTensors(masks boxes counts => out_masks);
    roi_align: forward RoiAlign,
        RoiAlignOptions(output_height output_width sampling_ratio spatial_scales canonical_size canonical_level aligned reduction),
        RoiAlignTensors(input rois batch_indices image_ends counts [levels] => output);
    roi_align_backward: backward RoiAlign,
        RoiAlignOptions(output_height output_width sampling_ratio spatial_scales canonical_size canonical_level aligned reduction),
        RoiAlignBackwardTensors(grad_output rois batch_indices image_ends counts => grad_input [grad_levels]);
}
