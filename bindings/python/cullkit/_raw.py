"""Code generated from cullkit.h by ./dev generate. DO NOT EDIT."""

import ctypes

CULL_VERSION_MAJOR = 1
CULL_VERSION_MINOR = 1
CULL_VERSION_PATCH = 0
CULL_OK = 0
CULL_INVALID_ARGUMENT = 1
CULL_INVALID_DTYPE = 2
CULL_UNSUPPORTED = 3
CULL_WORKSPACE_TOO_SMALL = 4
CULL_OUT_OF_MEMORY = 5
CULL_NO_DEVICE = 6
CULL_CUDA_ERROR = 7
CULL_INTERNAL_ERROR = 8
CULL_NO_LIMIT = -1
CULL_MAX_AXES = 64
CULL_DL_BOOL = 6
CULL_DL_FLOAT8_E4M3FN = 10
CULL_DL_FLOAT8_E5M2 = 12
CULL_MEMORY_DEVICE = 0
CULL_MEMORY_PINNED = 1
CULL_BOX_XYXY = 0
CULL_BOX_XYWH = 1
CULL_BOX_CXCYWH = 2
CULL_BOX_CXCYWHR = 3
CULL_BOX_XYZXYZ = 4
CULL_BOX_LIDAR = 5
CULL_METRIC_IOU = 0
CULL_METRIC_IOS = 1
CULL_METRIC_DIOU = 2
CULL_METRIC_PROBIOU = 3
CULL_SUPPRESSION_GREEDY = 0
CULL_SUPPRESSION_FAST = 1
CULL_SUPPRESSION_NONE = 2
CULL_DECAY_GAUSSIAN = 0
CULL_DECAY_LINEAR = 1
CULL_CHANNELS_FIRST = 0
CULL_CHANNELS_LAST = 1
CULL_MAX_LEVELS = 8
CULL_MAX_HEAD_ARRAYS = 32
CULL_DECODE_PLAIN = 0
CULL_DECODE_DISTANCES = 1
CULL_DECODE_GRID = 2
CULL_DECODE_ANCHORS = 3
CULL_DECODE_DELTAS = 4
CULL_DECODE_ROWS = 5
CULL_DECODE_ROTATED_ROWS = 6
CULL_ANGLE_RADIANS = 0
CULL_ANGLE_YOLOV8 = 1
CULL_KEYPOINTS_PIXELS = 0
CULL_KEYPOINTS_YOLOV8 = 1
CULL_KEYPOINTS_YOLO26 = 2
CULL_DIALECT_ONNX = 0
CULL_DIALECT_TVM = 1
CULL_POOL_MAX = 0
CULL_POOL_AVERAGE = 1
CULL_PAD_EXPLICIT = 0
CULL_PAD_SAME_UPPER = 1
CULL_PAD_SAME_LOWER = 2
CULL_PAD_VALID = 3
CULL_INDEX_IN_PLANE = 0
CULL_INDEX_IN_TENSOR = 1
CULL_MASKS_DENSE = 0
CULL_MASKS_BITS = 1
CULL_MASKS_LABELS = 2


class cull_context_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("cpu_threads", ctypes.c_int64),
    )


class cull_nms_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("iou_threshold", ctypes.c_double),
        ("score_threshold", ctypes.c_double),
        ("max_candidates", ctypes.c_int64),
        ("max_output", ctypes.c_int64),
        ("box_format", ctypes.c_int32),
        ("metric", ctypes.c_int32),
        ("iou_inclusive", ctypes.c_int32),
        ("score_inclusive", ctypes.c_int32),
        ("suppression", ctypes.c_int64),
    )


class cull_nms_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("boxes", ctypes.c_void_p),
        ("scores", ctypes.c_void_p),
        ("classes", ctypes.c_void_p),
        ("valid_counts", ctypes.c_void_p),
        ("valid_mask", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
        ("suppressors", ctypes.c_void_p),
    )


class cull_soft_nms_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("iou_threshold", ctypes.c_double),
        ("sigma", ctypes.c_double),
        ("score_threshold", ctypes.c_double),
        ("max_output", ctypes.c_int64),
        ("decay", ctypes.c_int32),
        ("box_format", ctypes.c_int32),
        ("metric", ctypes.c_int32),
        ("score_inclusive", ctypes.c_int32),
    )


class cull_soft_nms_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("boxes", ctypes.c_void_p),
        ("scores", ctypes.c_void_p),
        ("classes", ctypes.c_void_p),
        ("valid_counts", ctypes.c_void_p),
        ("valid_mask", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
        ("out_scores", ctypes.c_void_p),
    )


class cull_overlap_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("box_format", ctypes.c_int32),
        ("metric", ctypes.c_int32),
    )


class cull_overlap_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("boxes", ctypes.c_void_p),
        ("others", ctypes.c_void_p),
        ("overlaps", ctypes.c_void_p),
    )


class cull_detect_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("iou_threshold", ctypes.c_double),
        ("score_threshold", ctypes.c_double),
        ("max_candidates", ctypes.c_int64),
        ("max_detections", ctypes.c_int64),
        ("num_classes", ctypes.c_int64),
        ("background_class", ctypes.c_int64),
        ("layout", ctypes.c_int32),
        ("box_format", ctypes.c_int32),
        ("has_objectness", ctypes.c_int32),
        ("sigmoid", ctypes.c_int32),
        ("multi_label", ctypes.c_int32),
        ("class_agnostic", ctypes.c_int32),
        ("iou_inclusive", ctypes.c_int32),
        ("score_inclusive", ctypes.c_int32),
        ("metric", ctypes.c_int32),
        ("angle_after_box", ctypes.c_int32),
        ("suppression", ctypes.c_int32),
        ("within_levels", ctypes.c_int32),
        ("clip_first", ctypes.c_int32),
        ("softmax", ctypes.c_int32),
        ("background_is_last", ctypes.c_int32),
        ("finite_only", ctypes.c_int32),
        ("min_size", ctypes.c_double),
        ("max_per_level", ctypes.c_int64),
        ("max_per_class", ctypes.c_int64),
        ("caps_first", ctypes.c_int32),
        ("decode", ctypes.c_int32),
        ("strides", ctypes.c_double * 8),
        ("network_height", ctypes.c_int64),
        ("network_width", ctypes.c_int64),
        ("delta_weights", ctypes.c_double * 4),
        ("bins", ctypes.c_int32),
        ("anchors_last", ctypes.c_int32),
        ("angle_coding", ctypes.c_int32),
        ("keypoint_coding", ctypes.c_int32),
        ("keypoint_count", ctypes.c_int32),
        ("keypoint_size", ctypes.c_int32),
        ("quantization_scales", ctypes.c_double * 32),
        ("zero_points", ctypes.c_int32 * 32),
    )


class cull_detect_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("head", ctypes.c_void_p),
        ("boxes", ctypes.c_void_p),
        ("scores", ctypes.c_void_p),
        ("class_filter", ctypes.c_void_p),
        ("scale", ctypes.c_void_p),
        ("offset", ctypes.c_void_p),
        ("clip", ctypes.c_void_p),
        ("out_boxes", ctypes.c_void_p),
        ("out_scores", ctypes.c_void_p),
        ("out_classes", ctypes.c_void_p),
        ("out_indices", ctypes.c_void_p),
        ("out_extras", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
        ("levels", ctypes.c_void_p * 8),
        ("box_levels", ctypes.c_void_p * 8),
        ("objectness", ctypes.c_void_p * 8),
        ("extras", ctypes.c_void_p * 8),
        ("anchors", ctypes.c_void_p),
        ("score_thresholds", ctypes.c_void_p),
        ("out_keypoints", ctypes.c_void_p),
    )


class cull_peaks_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("score_threshold", ctypes.c_double),
        ("k", ctypes.c_int64),
        ("kernel", ctypes.c_int64),
    )


class cull_peaks_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("heat", ctypes.c_void_p),
        ("out_scores", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
    )


class cull_class_nms_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("iou_threshold", ctypes.c_double),
        ("score_threshold", ctypes.c_double),
        ("max_output_per_class", ctypes.c_int64),
        ("box_format", ctypes.c_int32),
        ("dialect", ctypes.c_int32),
        ("skip_padding", ctypes.c_int64),
    )


class cull_class_nms_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("boxes", ctypes.c_void_p),
        ("scores", ctypes.c_void_p),
        ("max_output_per_class", ctypes.c_void_p),
        ("iou_threshold", ctypes.c_void_p),
        ("score_threshold", ctypes.c_void_p),
        ("selected", ctypes.c_void_p),
        ("selected_scores", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
    )


class cull_tvm_filter_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("score_threshold", ctypes.c_double),
        ("id_index", ctypes.c_int32),
        ("score_index", ctypes.c_int32),
    )


class cull_tvm_filter_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("data", ctypes.c_void_p),
        ("score_threshold", ctypes.c_void_p),
        ("out_data", ctypes.c_void_p),
        ("out_indices", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
    )


class cull_tvm_nms_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("iou_threshold", ctypes.c_double),
        ("max_output_size", ctypes.c_int64),
        ("top_k", ctypes.c_int64),
        ("coord_start", ctypes.c_int64),
        ("score_index", ctypes.c_int32),
        ("id_index", ctypes.c_int32),
        ("force_suppress", ctypes.c_int32),
        ("invalid_to_bottom", ctypes.c_int32),
        ("soft_nms_sigma", ctypes.c_double),
        ("score_threshold", ctypes.c_double),
    )


class cull_tvm_nms_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("data", ctypes.c_void_p),
        ("valid_counts", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
        ("max_output_size", ctypes.c_void_p),
        ("iou_threshold", ctypes.c_void_p),
        ("out_indices", ctypes.c_void_p),
        ("out_data", ctypes.c_void_p),
        ("out_boxes", ctypes.c_void_p),
        ("out_scores", ctypes.c_void_p),
        ("out_classes", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
    )


class cull_sort_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("k", ctypes.c_int64),
        ("axis", ctypes.c_int32),
        ("descending", ctypes.c_int32),
    )


class cull_sort_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("input", ctypes.c_void_p),
        ("valid_counts", ctypes.c_void_p),
        ("values", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
    )


class cull_pool_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("kernel", ctypes.c_int64 * 3),
        ("stride", ctypes.c_int64 * 3),
        ("dilation", ctypes.c_int64 * 3),
        ("pad_begin", ctypes.c_int64 * 3),
        ("pad_end", ctypes.c_int64 * 3),
        ("output_size", ctypes.c_int64 * 3),
        ("divisor", ctypes.c_int64),
        ("spatial_axes", ctypes.c_int32),
        ("reduction", ctypes.c_int32),
        ("adaptive", ctypes.c_int32),
        ("auto_pad", ctypes.c_int32),
        ("ceil_mode", ctypes.c_int32),
        ("count_include_pad", ctypes.c_int32),
        ("index_scope", ctypes.c_int32),
        ("column_major_indices", ctypes.c_int32),
    )


class cull_pool_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("input", ctypes.c_void_p),
        ("output", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
    )


class cull_pool_backward_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("grad_output", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
        ("grad_input", ctypes.c_void_p),
    )


class cull_unpool_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("output_size", ctypes.c_int64 * 3),
    )


class cull_unpool_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("input", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
        ("output", ctypes.c_void_p),
    )


class cull_onnx_unpool_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("kernel", ctypes.c_int64 * 3),
        ("stride", ctypes.c_int64 * 3),
        ("pad_begin", ctypes.c_int64 * 3),
        ("pad_end", ctypes.c_int64 * 3),
        ("output_size", ctypes.c_int64 * 3),
        ("spatial_axes", ctypes.c_int32),
        ("indices_in_output", ctypes.c_int32),
    )


class cull_onnx_unpool_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("input", ctypes.c_void_p),
        ("indices", ctypes.c_void_p),
        ("output", ctypes.c_void_p),
    )


class cull_masks_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("threshold", ctypes.c_double),
        ("height", ctypes.c_int64),
        ("width", ctypes.c_int64),
        ("network_height", ctypes.c_int64),
        ("network_width", ctypes.c_int64),
        ("format", ctypes.c_int64),
    )


class cull_masks_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("prototypes", ctypes.c_void_p),
        ("coefficients", ctypes.c_void_p),
        ("boxes", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
        ("scale", ctypes.c_void_p),
        ("offset", ctypes.c_void_p),
        ("clip", ctypes.c_void_p),
        ("out_masks", ctypes.c_void_p),
    )


class cull_paste_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("threshold", ctypes.c_double),
        ("height", ctypes.c_int64),
        ("width", ctypes.c_int64),
        ("format", ctypes.c_int64),
    )


class cull_paste_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("masks", ctypes.c_void_p),
        ("boxes", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
        ("out_masks", ctypes.c_void_p),
    )


class cull_roi_align_options(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("output_height", ctypes.c_int64),
        ("output_width", ctypes.c_int64),
        ("sampling_ratio", ctypes.c_int64),
        ("spatial_scales", ctypes.c_double * 8),
        ("canonical_size", ctypes.c_double),
        ("canonical_level", ctypes.c_int64),
        ("aligned", ctypes.c_int32),
        ("reduction", ctypes.c_int32),
    )


class cull_roi_align_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("input", ctypes.c_void_p),
        ("levels", ctypes.c_void_p * 8),
        ("rois", ctypes.c_void_p),
        ("batch_indices", ctypes.c_void_p),
        ("image_ends", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
        ("output", ctypes.c_void_p),
    )


class cull_roi_align_backward_tensors(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("grad_output", ctypes.c_void_p),
        ("rois", ctypes.c_void_p),
        ("batch_indices", ctypes.c_void_p),
        ("image_ends", ctypes.c_void_p),
        ("counts", ctypes.c_void_p),
        ("grad_input", ctypes.c_void_p),
        ("grad_levels", ctypes.c_void_p * 8),
    )


def declare(library: ctypes.CDLL) -> None:
    library.cull_version.restype = ctypes.c_int32
    library.cull_version.argtypes = []
    library.cull_status_name.restype = ctypes.c_char_p
    library.cull_status_name.argtypes = [
        ctypes.c_int32,  # status
    ]
    library.cull_last_error.restype = ctypes.c_char_p
    library.cull_last_error.argtypes = []
    library.cull_cuda_device_count.restype = ctypes.c_int32
    library.cull_cuda_device_count.argtypes = [
        ctypes.c_void_p,  # count
    ]
    library.cull_cuda_build.restype = ctypes.c_char_p
    library.cull_cuda_build.argtypes = []
    library.cull_context_options_init.restype = ctypes.c_int32
    library.cull_context_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_context_create.restype = ctypes.c_int32
    library.cull_context_create.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # context
    ]
    library.cull_context_destroy.restype = None
    library.cull_context_destroy.argtypes = [
        ctypes.c_void_p,  # context
    ]
    library.cull_context_name.restype = ctypes.c_char_p
    library.cull_context_name.argtypes = [
        ctypes.c_void_p,  # context
    ]
    library.cull_context_compiles_ptx.restype = ctypes.c_int32
    library.cull_context_compiles_ptx.argtypes = [
        ctypes.c_void_p,  # context
    ]
    library.cull_context_cpu_threads.restype = ctypes.c_int64
    library.cull_context_cpu_threads.argtypes = [
        ctypes.c_void_p,  # context
    ]
    library.cull_stream_create.restype = ctypes.c_int32
    library.cull_stream_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # stream
    ]
    library.cull_stream_wait.restype = ctypes.c_int32
    library.cull_stream_wait.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # stream
    ]
    library.cull_stream_destroy.restype = ctypes.c_int32
    library.cull_stream_destroy.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # stream
    ]
    library.cull_buffer_create.restype = ctypes.c_int32
    library.cull_buffer_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_int32,  # memory
        ctypes.c_size_t,  # bytes
        ctypes.c_void_p,  # buffer
    ]
    library.cull_buffer_destroy.restype = ctypes.c_int32
    library.cull_buffer_destroy.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # buffer
    ]
    library.cull_buffer_copy.restype = ctypes.c_int32
    library.cull_buffer_copy.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # target
        ctypes.c_void_p,  # source
        ctypes.c_size_t,  # bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_buffer_write.restype = ctypes.c_int32
    library.cull_buffer_write.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # target
        ctypes.c_void_p,  # source
        ctypes.c_size_t,  # bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_tensor_create.restype = ctypes.c_int32
    library.cull_tensor_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # like
        ctypes.c_void_p,  # tensor
    ]
    library.cull_nms_options_init.restype = ctypes.c_int32
    library.cull_nms_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_nms_create.restype = ctypes.c_int32
    library.cull_nms_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # nms
    ]
    library.cull_nms_destroy.restype = None
    library.cull_nms_destroy.argtypes = [
        ctypes.c_void_p,  # nms
    ]
    library.cull_nms_output_shape.restype = ctypes.c_int32
    library.cull_nms_output_shape.argtypes = [
        ctypes.c_void_p,  # nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_nms_workspace_size.restype = ctypes.c_int32
    library.cull_nms_workspace_size.argtypes = [
        ctypes.c_void_p,  # nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_nms_run.restype = ctypes.c_int32
    library.cull_nms_run.argtypes = [
        ctypes.c_void_p,  # nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_soft_nms_options_init.restype = ctypes.c_int32
    library.cull_soft_nms_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_soft_nms_create.restype = ctypes.c_int32
    library.cull_soft_nms_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # soft_nms
    ]
    library.cull_soft_nms_destroy.restype = None
    library.cull_soft_nms_destroy.argtypes = [
        ctypes.c_void_p,  # soft_nms
    ]
    library.cull_soft_nms_output_shape.restype = ctypes.c_int32
    library.cull_soft_nms_output_shape.argtypes = [
        ctypes.c_void_p,  # soft_nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_soft_nms_workspace_size.restype = ctypes.c_int32
    library.cull_soft_nms_workspace_size.argtypes = [
        ctypes.c_void_p,  # soft_nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_soft_nms_run.restype = ctypes.c_int32
    library.cull_soft_nms_run.argtypes = [
        ctypes.c_void_p,  # soft_nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_overlap_options_init.restype = ctypes.c_int32
    library.cull_overlap_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_overlap_create.restype = ctypes.c_int32
    library.cull_overlap_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # overlap
    ]
    library.cull_overlap_destroy.restype = None
    library.cull_overlap_destroy.argtypes = [
        ctypes.c_void_p,  # overlap
    ]
    library.cull_overlap_output_shape.restype = ctypes.c_int32
    library.cull_overlap_output_shape.argtypes = [
        ctypes.c_void_p,  # overlap
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_overlap_workspace_size.restype = ctypes.c_int32
    library.cull_overlap_workspace_size.argtypes = [
        ctypes.c_void_p,  # overlap
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_overlap_run.restype = ctypes.c_int32
    library.cull_overlap_run.argtypes = [
        ctypes.c_void_p,  # overlap
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_detect_options_init.restype = ctypes.c_int32
    library.cull_detect_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_detect_create.restype = ctypes.c_int32
    library.cull_detect_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # detect
    ]
    library.cull_detect_destroy.restype = None
    library.cull_detect_destroy.argtypes = [
        ctypes.c_void_p,  # detect
    ]
    library.cull_detect_output_shape.restype = ctypes.c_int32
    library.cull_detect_output_shape.argtypes = [
        ctypes.c_void_p,  # detect
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_detect_head_sizes.restype = ctypes.c_int32
    library.cull_detect_head_sizes.argtypes = [
        ctypes.c_void_p,  # detect
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # images
        ctypes.c_void_p,  # box_columns
        ctypes.c_void_p,  # extras
    ]
    library.cull_detect_workspace_size.restype = ctypes.c_int32
    library.cull_detect_workspace_size.argtypes = [
        ctypes.c_void_p,  # detect
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_detect_run.restype = ctypes.c_int32
    library.cull_detect_run.argtypes = [
        ctypes.c_void_p,  # detect
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_letterbox.restype = ctypes.c_int32
    library.cull_letterbox.argtypes = [
        ctypes.c_int64,  # network_height
        ctypes.c_int64,  # network_width
        ctypes.c_int64,  # image_height
        ctypes.c_int64,  # image_width
        ctypes.c_void_p,  # scale
        ctypes.c_void_p,  # offset
        ctypes.c_void_p,  # clip
    ]
    library.cull_peaks_options_init.restype = ctypes.c_int32
    library.cull_peaks_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_peaks_create.restype = ctypes.c_int32
    library.cull_peaks_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # peaks
    ]
    library.cull_peaks_destroy.restype = None
    library.cull_peaks_destroy.argtypes = [
        ctypes.c_void_p,  # peaks
    ]
    library.cull_peaks_output_shape.restype = ctypes.c_int32
    library.cull_peaks_output_shape.argtypes = [
        ctypes.c_void_p,  # peaks
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_peaks_workspace_size.restype = ctypes.c_int32
    library.cull_peaks_workspace_size.argtypes = [
        ctypes.c_void_p,  # peaks
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_peaks_run.restype = ctypes.c_int32
    library.cull_peaks_run.argtypes = [
        ctypes.c_void_p,  # peaks
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_class_nms_options_init.restype = ctypes.c_int32
    library.cull_class_nms_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_class_nms_create.restype = ctypes.c_int32
    library.cull_class_nms_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # class_nms
    ]
    library.cull_class_nms_destroy.restype = None
    library.cull_class_nms_destroy.argtypes = [
        ctypes.c_void_p,  # class_nms
    ]
    library.cull_class_nms_output_shape.restype = ctypes.c_int32
    library.cull_class_nms_output_shape.argtypes = [
        ctypes.c_void_p,  # class_nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_class_nms_workspace_size.restype = ctypes.c_int32
    library.cull_class_nms_workspace_size.argtypes = [
        ctypes.c_void_p,  # class_nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_class_nms_run.restype = ctypes.c_int32
    library.cull_class_nms_run.argtypes = [
        ctypes.c_void_p,  # class_nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_tvm_filter_options_init.restype = ctypes.c_int32
    library.cull_tvm_filter_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_tvm_filter_create.restype = ctypes.c_int32
    library.cull_tvm_filter_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # filter
    ]
    library.cull_tvm_filter_destroy.restype = None
    library.cull_tvm_filter_destroy.argtypes = [
        ctypes.c_void_p,  # filter
    ]
    library.cull_tvm_filter_output_shape.restype = ctypes.c_int32
    library.cull_tvm_filter_output_shape.argtypes = [
        ctypes.c_void_p,  # filter
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_tvm_filter_workspace_size.restype = ctypes.c_int32
    library.cull_tvm_filter_workspace_size.argtypes = [
        ctypes.c_void_p,  # filter
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_tvm_filter_run.restype = ctypes.c_int32
    library.cull_tvm_filter_run.argtypes = [
        ctypes.c_void_p,  # filter
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_tvm_nms_options_init.restype = ctypes.c_int32
    library.cull_tvm_nms_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_tvm_nms_create.restype = ctypes.c_int32
    library.cull_tvm_nms_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # nms
    ]
    library.cull_tvm_nms_destroy.restype = None
    library.cull_tvm_nms_destroy.argtypes = [
        ctypes.c_void_p,  # nms
    ]
    library.cull_tvm_nms_output_shape.restype = ctypes.c_int32
    library.cull_tvm_nms_output_shape.argtypes = [
        ctypes.c_void_p,  # nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_tvm_nms_workspace_size.restype = ctypes.c_int32
    library.cull_tvm_nms_workspace_size.argtypes = [
        ctypes.c_void_p,  # nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_tvm_nms_run.restype = ctypes.c_int32
    library.cull_tvm_nms_run.argtypes = [
        ctypes.c_void_p,  # nms
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_sort_options_init.restype = ctypes.c_int32
    library.cull_sort_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_sort_create.restype = ctypes.c_int32
    library.cull_sort_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # sort
    ]
    library.cull_sort_destroy.restype = None
    library.cull_sort_destroy.argtypes = [
        ctypes.c_void_p,  # sort
    ]
    library.cull_sort_output_shape.restype = ctypes.c_int32
    library.cull_sort_output_shape.argtypes = [
        ctypes.c_void_p,  # sort
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_sort_workspace_size.restype = ctypes.c_int32
    library.cull_sort_workspace_size.argtypes = [
        ctypes.c_void_p,  # sort
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_sort_run.restype = ctypes.c_int32
    library.cull_sort_run.argtypes = [
        ctypes.c_void_p,  # sort
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_pool_options_init.restype = ctypes.c_int32
    library.cull_pool_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_pool_create.restype = ctypes.c_int32
    library.cull_pool_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # pool
    ]
    library.cull_pool_destroy.restype = None
    library.cull_pool_destroy.argtypes = [
        ctypes.c_void_p,  # pool
    ]
    library.cull_pool_output_shape.restype = ctypes.c_int32
    library.cull_pool_output_shape.argtypes = [
        ctypes.c_void_p,  # pool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_pool_workspace_size.restype = ctypes.c_int32
    library.cull_pool_workspace_size.argtypes = [
        ctypes.c_void_p,  # pool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_pool_run.restype = ctypes.c_int32
    library.cull_pool_run.argtypes = [
        ctypes.c_void_p,  # pool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_pool_backward_workspace_size.restype = ctypes.c_int32
    library.cull_pool_backward_workspace_size.argtypes = [
        ctypes.c_void_p,  # pool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_pool_backward_run.restype = ctypes.c_int32
    library.cull_pool_backward_run.argtypes = [
        ctypes.c_void_p,  # pool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_unpool_options_init.restype = ctypes.c_int32
    library.cull_unpool_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_unpool_create.restype = ctypes.c_int32
    library.cull_unpool_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # unpool
    ]
    library.cull_unpool_destroy.restype = None
    library.cull_unpool_destroy.argtypes = [
        ctypes.c_void_p,  # unpool
    ]
    library.cull_unpool_output_shape.restype = ctypes.c_int32
    library.cull_unpool_output_shape.argtypes = [
        ctypes.c_void_p,  # unpool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_unpool_workspace_size.restype = ctypes.c_int32
    library.cull_unpool_workspace_size.argtypes = [
        ctypes.c_void_p,  # unpool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_unpool_run.restype = ctypes.c_int32
    library.cull_unpool_run.argtypes = [
        ctypes.c_void_p,  # unpool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_unpool_backward_workspace_size.restype = ctypes.c_int32
    library.cull_unpool_backward_workspace_size.argtypes = [
        ctypes.c_void_p,  # unpool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_unpool_backward_run.restype = ctypes.c_int32
    library.cull_unpool_backward_run.argtypes = [
        ctypes.c_void_p,  # unpool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_onnx_unpool_options_init.restype = ctypes.c_int32
    library.cull_onnx_unpool_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_onnx_unpool_create.restype = ctypes.c_int32
    library.cull_onnx_unpool_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # unpool
    ]
    library.cull_onnx_unpool_destroy.restype = None
    library.cull_onnx_unpool_destroy.argtypes = [
        ctypes.c_void_p,  # unpool
    ]
    library.cull_onnx_unpool_output_shape.restype = ctypes.c_int32
    library.cull_onnx_unpool_output_shape.argtypes = [
        ctypes.c_void_p,  # unpool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_onnx_unpool_workspace_size.restype = ctypes.c_int32
    library.cull_onnx_unpool_workspace_size.argtypes = [
        ctypes.c_void_p,  # unpool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_onnx_unpool_run.restype = ctypes.c_int32
    library.cull_onnx_unpool_run.argtypes = [
        ctypes.c_void_p,  # unpool
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_masks_options_init.restype = ctypes.c_int32
    library.cull_masks_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_masks_create.restype = ctypes.c_int32
    library.cull_masks_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # masks
    ]
    library.cull_masks_destroy.restype = None
    library.cull_masks_destroy.argtypes = [
        ctypes.c_void_p,  # masks
    ]
    library.cull_masks_output_shape.restype = ctypes.c_int32
    library.cull_masks_output_shape.argtypes = [
        ctypes.c_void_p,  # masks
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_masks_workspace_size.restype = ctypes.c_int32
    library.cull_masks_workspace_size.argtypes = [
        ctypes.c_void_p,  # masks
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_masks_run.restype = ctypes.c_int32
    library.cull_masks_run.argtypes = [
        ctypes.c_void_p,  # masks
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_paste_options_init.restype = ctypes.c_int32
    library.cull_paste_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_paste_create.restype = ctypes.c_int32
    library.cull_paste_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # paste
    ]
    library.cull_paste_destroy.restype = None
    library.cull_paste_destroy.argtypes = [
        ctypes.c_void_p,  # paste
    ]
    library.cull_paste_output_shape.restype = ctypes.c_int32
    library.cull_paste_output_shape.argtypes = [
        ctypes.c_void_p,  # paste
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_paste_workspace_size.restype = ctypes.c_int32
    library.cull_paste_workspace_size.argtypes = [
        ctypes.c_void_p,  # paste
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_paste_run.restype = ctypes.c_int32
    library.cull_paste_run.argtypes = [
        ctypes.c_void_p,  # paste
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_roi_align_options_init.restype = ctypes.c_int32
    library.cull_roi_align_options_init.argtypes = [
        ctypes.c_void_p,  # options
        ctypes.c_size_t,  # struct_size
    ]
    library.cull_roi_align_create.restype = ctypes.c_int32
    library.cull_roi_align_create.argtypes = [
        ctypes.c_void_p,  # context
        ctypes.c_void_p,  # options
        ctypes.c_void_p,  # roi_align
    ]
    library.cull_roi_align_destroy.restype = None
    library.cull_roi_align_destroy.argtypes = [
        ctypes.c_void_p,  # roi_align
    ]
    library.cull_roi_align_output_shape.restype = ctypes.c_int32
    library.cull_roi_align_output_shape.argtypes = [
        ctypes.c_void_p,  # roi_align
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # ndim
        ctypes.c_void_p,  # shape
    ]
    library.cull_roi_align_workspace_size.restype = ctypes.c_int32
    library.cull_roi_align_workspace_size.argtypes = [
        ctypes.c_void_p,  # roi_align
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_roi_align_run.restype = ctypes.c_int32
    library.cull_roi_align_run.argtypes = [
        ctypes.c_void_p,  # roi_align
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_roi_align_backward_workspace_size.restype = ctypes.c_int32
    library.cull_roi_align_backward_workspace_size.argtypes = [
        ctypes.c_void_p,  # roi_align
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # bytes
    ]
    library.cull_roi_align_backward_run.restype = ctypes.c_int32
    library.cull_roi_align_backward_run.argtypes = [
        ctypes.c_void_p,  # roi_align
        ctypes.c_void_p,  # tensors
        ctypes.c_void_p,  # workspace
        ctypes.c_size_t,  # workspace_bytes
        ctypes.c_void_p,  # stream
    ]
    library.cull_xla_handler.restype = ctypes.c_void_p
    library.cull_xla_handler.argtypes = [
        ctypes.c_int32,  # device_type
    ]
