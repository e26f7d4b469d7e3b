// Code generated from cullkit.h by ./dev generate. DO NOT EDIT.

package layout

// #include <cullkit/cullkit.h>
import "C"

import "reflect"

// Structs are by C name.
var Structs = map[string]reflect.Type{
	"DLDevice":                        reflect.TypeFor[C.DLDevice](),
	"DLDataType":                      reflect.TypeFor[C.DLDataType](),
	"DLTensor":                        reflect.TypeFor[C.DLTensor](),
	"cull_nms_tensors":                reflect.TypeFor[C.cull_nms_tensors](),
	"cull_soft_nms_tensors":           reflect.TypeFor[C.cull_soft_nms_tensors](),
	"cull_overlap_tensors":            reflect.TypeFor[C.cull_overlap_tensors](),
	"cull_detect_tensors":             reflect.TypeFor[C.cull_detect_tensors](),
	"cull_peaks_tensors":              reflect.TypeFor[C.cull_peaks_tensors](),
	"cull_class_nms_tensors":          reflect.TypeFor[C.cull_class_nms_tensors](),
	"cull_tvm_filter_tensors":         reflect.TypeFor[C.cull_tvm_filter_tensors](),
	"cull_tvm_nms_tensors":            reflect.TypeFor[C.cull_tvm_nms_tensors](),
	"cull_sort_tensors":               reflect.TypeFor[C.cull_sort_tensors](),
	"cull_pool_tensors":               reflect.TypeFor[C.cull_pool_tensors](),
	"cull_pool_backward_tensors":      reflect.TypeFor[C.cull_pool_backward_tensors](),
	"cull_unpool_tensors":             reflect.TypeFor[C.cull_unpool_tensors](),
	"cull_onnx_unpool_tensors":        reflect.TypeFor[C.cull_onnx_unpool_tensors](),
	"cull_masks_tensors":              reflect.TypeFor[C.cull_masks_tensors](),
	"cull_paste_tensors":              reflect.TypeFor[C.cull_paste_tensors](),
	"cull_roi_align_tensors":          reflect.TypeFor[C.cull_roi_align_tensors](),
	"cull_roi_align_backward_tensors": reflect.TypeFor[C.cull_roi_align_backward_tensors](),
}
