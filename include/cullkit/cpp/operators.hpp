// Code generated from cullkit.h by ./dev generate. DO NOT EDIT.
// The operators of cullkit.h. One never changes, and its copies share it.
// clang-format off
#pragma once

#include "calls.hpp"
#include "options.hpp"
#include "tensors.hpp"

namespace cullkit {

class Nms {
 public:
  explicit Nms(const Context& context, const NmsOptions& options = {})
      : handle_(detail::create(cull_nms_create, context, options), cull_nms_destroy) {}
  [[nodiscard]] Shape output_shape(const NmsTensors& tensors) const {
    return detail::output_shape(cull_nms_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const NmsTensors& tensors) const {
    return detail::workspace_size(cull_nms_workspace_size, get(), tensors);
  }
  void run(const NmsTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_nms_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_nms* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_nms> handle_;
};

class SoftNms {
 public:
  explicit SoftNms(const Context& context, const SoftNmsOptions& options = {})
      : handle_(detail::create(cull_soft_nms_create, context, options), cull_soft_nms_destroy) {}
  [[nodiscard]] Shape output_shape(const SoftNmsTensors& tensors) const {
    return detail::output_shape(cull_soft_nms_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const SoftNmsTensors& tensors) const {
    return detail::workspace_size(cull_soft_nms_workspace_size, get(), tensors);
  }
  void run(const SoftNmsTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_soft_nms_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_soft_nms* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_soft_nms> handle_;
};

class Overlap {
 public:
  explicit Overlap(const Context& context, const OverlapOptions& options = {})
      : handle_(detail::create(cull_overlap_create, context, options), cull_overlap_destroy) {}
  [[nodiscard]] Shape output_shape(const OverlapTensors& tensors) const {
    return detail::output_shape(cull_overlap_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const OverlapTensors& tensors) const {
    return detail::workspace_size(cull_overlap_workspace_size, get(), tensors);
  }
  void run(const OverlapTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_overlap_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_overlap* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_overlap> handle_;
};

class Detect {
 public:
  explicit Detect(const Context& context, const DetectOptions& options = {})
      : handle_(detail::create(cull_detect_create, context, options), cull_detect_destroy) {}
  [[nodiscard]] Shape output_shape(const DetectTensors& tensors) const {
    return detail::output_shape(cull_detect_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const DetectTensors& tensors) const {
    return detail::workspace_size(cull_detect_workspace_size, get(), tensors);
  }
  void run(const DetectTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_detect_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_detect* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_detect> handle_;
};

class Peaks {
 public:
  explicit Peaks(const Context& context, const PeaksOptions& options = {})
      : handle_(detail::create(cull_peaks_create, context, options), cull_peaks_destroy) {}
  [[nodiscard]] Shape output_shape(const PeaksTensors& tensors) const {
    return detail::output_shape(cull_peaks_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const PeaksTensors& tensors) const {
    return detail::workspace_size(cull_peaks_workspace_size, get(), tensors);
  }
  void run(const PeaksTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_peaks_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_peaks* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_peaks> handle_;
};

class ClassNms {
 public:
  explicit ClassNms(const Context& context, const ClassNmsOptions& options = {})
      : handle_(detail::create(cull_class_nms_create, context, options), cull_class_nms_destroy) {}
  [[nodiscard]] Shape output_shape(const ClassNmsTensors& tensors) const {
    return detail::output_shape(cull_class_nms_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const ClassNmsTensors& tensors) const {
    return detail::workspace_size(cull_class_nms_workspace_size, get(), tensors);
  }
  void run(const ClassNmsTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_class_nms_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_class_nms* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_class_nms> handle_;
};

class TvmFilter {
 public:
  explicit TvmFilter(const Context& context, const TvmFilterOptions& options = {})
      : handle_(detail::create(cull_tvm_filter_create, context, options), cull_tvm_filter_destroy) {}
  [[nodiscard]] Shape output_shape(const TvmFilterTensors& tensors) const {
    return detail::output_shape(cull_tvm_filter_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const TvmFilterTensors& tensors) const {
    return detail::workspace_size(cull_tvm_filter_workspace_size, get(), tensors);
  }
  void run(const TvmFilterTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_tvm_filter_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_tvm_filter* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_tvm_filter> handle_;
};

class TvmNms {
 public:
  explicit TvmNms(const Context& context, const TvmNmsOptions& options = {})
      : handle_(detail::create(cull_tvm_nms_create, context, options), cull_tvm_nms_destroy) {}
  [[nodiscard]] Shape output_shape(const TvmNmsTensors& tensors) const {
    return detail::output_shape(cull_tvm_nms_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const TvmNmsTensors& tensors) const {
    return detail::workspace_size(cull_tvm_nms_workspace_size, get(), tensors);
  }
  void run(const TvmNmsTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_tvm_nms_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_tvm_nms* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_tvm_nms> handle_;
};

class Sort {
 public:
  explicit Sort(const Context& context, const SortOptions& options = {})
      : handle_(detail::create(cull_sort_create, context, options), cull_sort_destroy) {}
  [[nodiscard]] Shape output_shape(const SortTensors& tensors) const {
    return detail::output_shape(cull_sort_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const SortTensors& tensors) const {
    return detail::workspace_size(cull_sort_workspace_size, get(), tensors);
  }
  void run(const SortTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_sort_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_sort* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_sort> handle_;
};

class Pool {
 public:
  explicit Pool(const Context& context, const PoolOptions& options = {})
      : handle_(detail::create(cull_pool_create, context, options), cull_pool_destroy) {}
  [[nodiscard]] Shape output_shape(const PoolTensors& tensors) const {
    return detail::output_shape(cull_pool_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const PoolTensors& tensors) const {
    return detail::workspace_size(cull_pool_workspace_size, get(), tensors);
  }
  void run(const PoolTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_pool_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] size_t backward_workspace_size(const PoolBackwardTensors& tensors) const {
    return detail::workspace_size(cull_pool_backward_workspace_size, get(), tensors);
  }
  void backward_run(const PoolBackwardTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_pool_backward_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_pool* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_pool> handle_;
};

class Unpool {
 public:
  explicit Unpool(const Context& context, const UnpoolOptions& options = {})
      : handle_(detail::create(cull_unpool_create, context, options), cull_unpool_destroy) {}
  [[nodiscard]] Shape output_shape(const UnpoolTensors& tensors) const {
    return detail::output_shape(cull_unpool_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const UnpoolTensors& tensors) const {
    return detail::workspace_size(cull_unpool_workspace_size, get(), tensors);
  }
  void run(const UnpoolTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_unpool_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] size_t backward_workspace_size(const PoolBackwardTensors& tensors) const {
    return detail::workspace_size(cull_unpool_backward_workspace_size, get(), tensors);
  }
  void backward_run(const PoolBackwardTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_unpool_backward_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_unpool* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_unpool> handle_;
};

class OnnxUnpool {
 public:
  explicit OnnxUnpool(const Context& context, const OnnxUnpoolOptions& options = {})
      : handle_(detail::create(cull_onnx_unpool_create, context, options), cull_onnx_unpool_destroy) {}
  [[nodiscard]] Shape output_shape(const OnnxUnpoolTensors& tensors) const {
    return detail::output_shape(cull_onnx_unpool_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const OnnxUnpoolTensors& tensors) const {
    return detail::workspace_size(cull_onnx_unpool_workspace_size, get(), tensors);
  }
  void run(const OnnxUnpoolTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_onnx_unpool_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_onnx_unpool* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_onnx_unpool> handle_;
};

class Masks {
 public:
  explicit Masks(const Context& context, const MasksOptions& options = {})
      : handle_(detail::create(cull_masks_create, context, options), cull_masks_destroy) {}
  [[nodiscard]] Shape output_shape(const MasksTensors& tensors) const {
    return detail::output_shape(cull_masks_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const MasksTensors& tensors) const {
    return detail::workspace_size(cull_masks_workspace_size, get(), tensors);
  }
  void run(const MasksTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_masks_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_masks* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_masks> handle_;
};

class Paste {
 public:
  explicit Paste(const Context& context, const PasteOptions& options = {})
      : handle_(detail::create(cull_paste_create, context, options), cull_paste_destroy) {}
  [[nodiscard]] Shape output_shape(const PasteTensors& tensors) const {
    return detail::output_shape(cull_paste_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const PasteTensors& tensors) const {
    return detail::workspace_size(cull_paste_workspace_size, get(), tensors);
  }
  void run(const PasteTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_paste_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_paste* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_paste> handle_;
};

class RoiAlign {
 public:
  explicit RoiAlign(const Context& context, const RoiAlignOptions& options = {})
      : handle_(detail::create(cull_roi_align_create, context, options), cull_roi_align_destroy) {}
  [[nodiscard]] Shape output_shape(const RoiAlignTensors& tensors) const {
    return detail::output_shape(cull_roi_align_output_shape, get(), tensors);
  }
  [[nodiscard]] size_t workspace_size(const RoiAlignTensors& tensors) const {
    return detail::workspace_size(cull_roi_align_workspace_size, get(), tensors);
  }
  void run(const RoiAlignTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_roi_align_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] size_t backward_workspace_size(const RoiAlignBackwardTensors& tensors) const {
    return detail::workspace_size(cull_roi_align_backward_workspace_size, get(), tensors);
  }
  void backward_run(const RoiAlignBackwardTensors& tensors, StreamView stream = {}, Workspace workspace = {}) const {
    return detail::run(cull_roi_align_backward_run, get(), tensors, stream, workspace);
  }
  [[nodiscard]] const cull_roi_align* get() const { return handle_.get(); }

 private:
  std::shared_ptr<cull_roi_align> handle_;
};

}  // namespace cullkit
