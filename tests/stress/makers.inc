/* Code generated from cullkit.h by ./dev generate. DO NOT EDIT. */
/* clang-format off */
MAKER(random_detect_case)
MAKER(random_class_nms_case)
MAKER(random_onnx_unpool_case)
MAKER(random_tvm_case)
MAKER(random_tvm_soft_case)
MAKER(random_nms_case)
MAKER(random_overlap_case)
MAKER(random_pool_case)
MAKER(random_unpool_case)
MAKER(random_soft_nms_case)
MAKER(random_sort_case)
MAKER(random_integer_case)
