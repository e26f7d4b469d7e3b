// Code generated from cullkit.h by ./dev generate. DO NOT EDIT.

package cullkit

import "cullkit/internal/raw"

// The oldest library that has all that this package uses.
const neededMajor, neededMinor = 1, 1

var nmsFunctions = operatorFunctions[raw.Cull_nms_options]{
	options: optionFunctions[raw.Cull_nms_options]{
		raw.NewCull_nms_options, raw.Cull_nms_options_init, raw.DeleteCull_nms_options,
	},
	create:  raw.Cull_nms_create,
	destroy: raw.Cull_nms_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_nms_output_shape,
		workspaceSize: raw.Cull_nms_workspace_size,
		run:           raw.Cull_nms_run,
	},
}

var softNMSFunctions = operatorFunctions[raw.Cull_soft_nms_options]{
	options: optionFunctions[raw.Cull_soft_nms_options]{
		raw.NewCull_soft_nms_options, raw.Cull_soft_nms_options_init, raw.DeleteCull_soft_nms_options,
	},
	create:  raw.Cull_soft_nms_create,
	destroy: raw.Cull_soft_nms_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_soft_nms_output_shape,
		workspaceSize: raw.Cull_soft_nms_workspace_size,
		run:           raw.Cull_soft_nms_run,
	},
}

var overlapFunctions = operatorFunctions[raw.Cull_overlap_options]{
	options: optionFunctions[raw.Cull_overlap_options]{
		raw.NewCull_overlap_options, raw.Cull_overlap_options_init, raw.DeleteCull_overlap_options,
	},
	create:  raw.Cull_overlap_create,
	destroy: raw.Cull_overlap_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_overlap_output_shape,
		workspaceSize: raw.Cull_overlap_workspace_size,
		run:           raw.Cull_overlap_run,
	},
}

var detectFunctions = operatorFunctions[raw.Cull_detect_options]{
	options: optionFunctions[raw.Cull_detect_options]{
		raw.NewCull_detect_options, raw.Cull_detect_options_init, raw.DeleteCull_detect_options,
	},
	create:  raw.Cull_detect_create,
	destroy: raw.Cull_detect_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_detect_output_shape,
		workspaceSize: raw.Cull_detect_workspace_size,
		run:           raw.Cull_detect_run,
	},
}

var peaksFunctions = operatorFunctions[raw.Cull_peaks_options]{
	options: optionFunctions[raw.Cull_peaks_options]{
		raw.NewCull_peaks_options, raw.Cull_peaks_options_init, raw.DeleteCull_peaks_options,
	},
	create:  raw.Cull_peaks_create,
	destroy: raw.Cull_peaks_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_peaks_output_shape,
		workspaceSize: raw.Cull_peaks_workspace_size,
		run:           raw.Cull_peaks_run,
	},
}

var classNMSFunctions = operatorFunctions[raw.Cull_class_nms_options]{
	options: optionFunctions[raw.Cull_class_nms_options]{
		raw.NewCull_class_nms_options, raw.Cull_class_nms_options_init, raw.DeleteCull_class_nms_options,
	},
	create:  raw.Cull_class_nms_create,
	destroy: raw.Cull_class_nms_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_class_nms_output_shape,
		workspaceSize: raw.Cull_class_nms_workspace_size,
		run:           raw.Cull_class_nms_run,
	},
}

var tvmFilterFunctions = operatorFunctions[raw.Cull_tvm_filter_options]{
	options: optionFunctions[raw.Cull_tvm_filter_options]{
		raw.NewCull_tvm_filter_options, raw.Cull_tvm_filter_options_init, raw.DeleteCull_tvm_filter_options,
	},
	create:  raw.Cull_tvm_filter_create,
	destroy: raw.Cull_tvm_filter_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_tvm_filter_output_shape,
		workspaceSize: raw.Cull_tvm_filter_workspace_size,
		run:           raw.Cull_tvm_filter_run,
	},
}

var tvmNMSFunctions = operatorFunctions[raw.Cull_tvm_nms_options]{
	options: optionFunctions[raw.Cull_tvm_nms_options]{
		raw.NewCull_tvm_nms_options, raw.Cull_tvm_nms_options_init, raw.DeleteCull_tvm_nms_options,
	},
	create:  raw.Cull_tvm_nms_create,
	destroy: raw.Cull_tvm_nms_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_tvm_nms_output_shape,
		workspaceSize: raw.Cull_tvm_nms_workspace_size,
		run:           raw.Cull_tvm_nms_run,
	},
}

var sortFunctions = operatorFunctions[raw.Cull_sort_options]{
	options: optionFunctions[raw.Cull_sort_options]{
		raw.NewCull_sort_options, raw.Cull_sort_options_init, raw.DeleteCull_sort_options,
	},
	create:  raw.Cull_sort_create,
	destroy: raw.Cull_sort_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_sort_output_shape,
		workspaceSize: raw.Cull_sort_workspace_size,
		run:           raw.Cull_sort_run,
	},
}

var poolFunctions = operatorFunctions[raw.Cull_pool_options]{
	options: optionFunctions[raw.Cull_pool_options]{
		raw.NewCull_pool_options, raw.Cull_pool_options_init, raw.DeleteCull_pool_options,
	},
	create:  raw.Cull_pool_create,
	destroy: raw.Cull_pool_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_pool_output_shape,
		workspaceSize: raw.Cull_pool_workspace_size,
		run:           raw.Cull_pool_run,
	},
}

var poolBackwardFunctions = runFunctions{
	workspaceSize: raw.Cull_pool_backward_workspace_size,
	run:           raw.Cull_pool_backward_run,
}

var unpoolFunctions = operatorFunctions[raw.Cull_unpool_options]{
	options: optionFunctions[raw.Cull_unpool_options]{
		raw.NewCull_unpool_options, raw.Cull_unpool_options_init, raw.DeleteCull_unpool_options,
	},
	create:  raw.Cull_unpool_create,
	destroy: raw.Cull_unpool_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_unpool_output_shape,
		workspaceSize: raw.Cull_unpool_workspace_size,
		run:           raw.Cull_unpool_run,
	},
}

var unpoolBackwardFunctions = runFunctions{
	workspaceSize: raw.Cull_unpool_backward_workspace_size,
	run:           raw.Cull_unpool_backward_run,
}

var onnxUnpoolFunctions = operatorFunctions[raw.Cull_onnx_unpool_options]{
	options: optionFunctions[raw.Cull_onnx_unpool_options]{
		raw.NewCull_onnx_unpool_options, raw.Cull_onnx_unpool_options_init, raw.DeleteCull_onnx_unpool_options,
	},
	create:  raw.Cull_onnx_unpool_create,
	destroy: raw.Cull_onnx_unpool_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_onnx_unpool_output_shape,
		workspaceSize: raw.Cull_onnx_unpool_workspace_size,
		run:           raw.Cull_onnx_unpool_run,
	},
}

var masksFunctions = operatorFunctions[raw.Cull_masks_options]{
	options: optionFunctions[raw.Cull_masks_options]{
		raw.NewCull_masks_options, raw.Cull_masks_options_init, raw.DeleteCull_masks_options,
	},
	create:  raw.Cull_masks_create,
	destroy: raw.Cull_masks_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_masks_output_shape,
		workspaceSize: raw.Cull_masks_workspace_size,
		run:           raw.Cull_masks_run,
	},
}

var pasteFunctions = operatorFunctions[raw.Cull_paste_options]{
	options: optionFunctions[raw.Cull_paste_options]{
		raw.NewCull_paste_options, raw.Cull_paste_options_init, raw.DeleteCull_paste_options,
	},
	create:  raw.Cull_paste_create,
	destroy: raw.Cull_paste_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_paste_output_shape,
		workspaceSize: raw.Cull_paste_workspace_size,
		run:           raw.Cull_paste_run,
	},
}

var roiAlignFunctions = operatorFunctions[raw.Cull_roi_align_options]{
	options: optionFunctions[raw.Cull_roi_align_options]{
		raw.NewCull_roi_align_options, raw.Cull_roi_align_options_init, raw.DeleteCull_roi_align_options,
	},
	create:  raw.Cull_roi_align_create,
	destroy: raw.Cull_roi_align_destroy,
	forward: runFunctions{
		outputShape:   raw.Cull_roi_align_output_shape,
		workspaceSize: raw.Cull_roi_align_workspace_size,
		run:           raw.Cull_roi_align_run,
	},
}

var roiAlignBackwardFunctions = runFunctions{
	workspaceSize: raw.Cull_roi_align_backward_workspace_size,
	run:           raw.Cull_roi_align_backward_run,
}
