#include "nms/nms.h"

#include <algorithm>
#include <limits>

#include "api/barrier.h"
#include "api/context.h"
#include "api/options.h"
#include "api/sized_struct.h"
#include "core/tensor.h"

using namespace cull;

struct cull_nms {
  std::shared_ptr<const Device> device;
  cull_nms_options options;
};

namespace {

constexpr cull_nms_options kDefaults{
    .struct_size = sizeof(cull_nms_options),
    .iou_threshold = 0.5,
    .score_threshold = -std::numeric_limits<double>::infinity(),
    .max_candidates = CULL_NO_LIMIT,
    .max_output = CULL_NO_LIMIT,
    .box_format = CULL_BOX_XYXY,
    .metric = CULL_METRIC_IOU,
    .iou_inclusive = 0,
    .score_inclusive = 0,
};

cull_nms_options checked(const cull_nms_options& options) {
  check_iou_threshold(options.iou_threshold);
  check_number(options.score_threshold, "score_threshold");
  check_cap(options.max_candidates, "max_candidates");
  check_cap(options.max_output, "max_output");
  check_box_format(options.box_format);
  check_choice(options.metric, CULL_METRIC_IOU, "metric", "a CULL_METRIC_ constant");
  check_flag(options.iou_inclusive, "iou_inclusive");
  check_flag(options.score_inclusive, "score_inclusive");
  return options;
}

// One call's tensors, checked in the order that the queries and the run need them.
class Call {
 public:
  Call(const cull_nms* handle, const cull_nms_tensors* tensors)
      : nms_(required(handle, "nms")),
        given_(read_struct(&required(tensors, "tensors"), {}, "tensors")),
        boxes_("boxes", given_.boxes, kFloats),
        scores_("scores", given_.scores, kFloats),
        classes_("classes", given_.classes, kNumbers),
        valid_counts_("valid_counts", given_.valid_counts, kIntegers),
        valid_mask_("valid_mask", given_.valid_mask, kMasks) {
    boxes_.expect_present();
    scores_.expect_present();
    const Shape shape = boxes_.shape();
    if ((shape.size() != 2 && shape.size() != 3) || shape.back() != 4) {
      fail(CULL_INVALID_ARGUMENT, "boxes: expected shape [N, 4] or [B, N, 4], got ",
           to_string(shape));
    }
    batch_shape_ = shape.first(shape.size() - 2);
    const int64_t images = batch_shape_.empty() ? 1 : shape[0];
    const int64_t boxes = shape[shape.size() - 2];
    if (images > INT32_MAX || boxes > INT32_MAX || images * boxes > nms::kMaxBoxesInCall) {
      fail(CULL_UNSUPPORTED, "boxes: expected B and N under 2^31 and B * N at most 2^34, got ",
           to_string(shape));
    }
    for (const Tensor* per_box : {&scores_, &classes_, &valid_mask_}) {
      per_box->expect_shape(shape.first(shape.size() - 1));
    }
    expect_per_image(valid_counts_);

    problem_.options = nms_.options;
    problem_.images = static_cast<int32_t>(images);
    problem_.boxes_per_image = static_cast<int32_t>(boxes);
    problem_.max_candidates = capped(problem_.boxes_per_image, nms_.options.max_candidates);
    problem_.max_kept = capped(problem_.max_candidates, nms_.options.max_output);
    problem_.boxes.dtype = boxes_.dtype();
    problem_.scores.dtype = scores_.dtype();
  }

  void write_output_shape(int32_t& ndim, int64_t* shape) const {
    ndim = static_cast<int32_t>(batch_shape_.size()) + 1;
    *std::ranges::copy(batch_shape_, shape).out = problem_.max_kept;
  }

  [[nodiscard]] size_t workspace_size() const {
    if constexpr (kWithCuda) {
      if (nms_.device->is_cuda()) return nms::cuda_workspace_size(*nms_.device, problem_);
    }
    return 0;
  }

  void run(Workspace workspace, void* stream) {
    bind_memory(workspace);
    if (problem_.images == 0) return;
    if constexpr (kWithCuda) {
      if (nms_.device->is_cuda()) return nms::run_cuda(*nms_.device, problem_, workspace, stream);
    }
    nms::run_cpu(*nms_.device, problem_);
  }

 private:
  void expect_per_image(const Tensor& tensor) const {
    const bool lone_element = tensor.shape().size() == 1 && tensor.shape()[0] == 1;
    if (!batch_shape_.empty() || !lone_element) tensor.expect_shape(batch_shape_);
  }

  void bind_memory(Workspace workspace) {
    const Tensor indices("indices", given_.indices, kIndices);
    const Tensor counts("counts", given_.counts, kCounts);
    indices.expect_present();
    counts.expect_present();
    const Shape shape = indices.shape();
    if (shape.empty() || !std::ranges::equal(shape.first(shape.size() - 1), batch_shape_)) {
      fail(CULL_INVALID_ARGUMENT, "indices: expected shape [",
           batch_shape_.empty() ? "" : std::to_string(problem_.images) + ", ", "M], got ",
           to_string(shape));
    }
    expect_per_image(counts);
    check_memory(nms_.device->id(), {&boxes_, &scores_, &classes_, &valid_counts_, &valid_mask_},
                 {&indices, &counts}, workspace);

    const int first_axis = batch_shape_.empty() ? 1 : 0;
    problem_.boxes = boxes_.view(first_axis);
    problem_.scores = scores_.view(first_axis);
    problem_.classes = classes_.view(first_axis);
    problem_.valid_counts = valid_counts_.view(0);
    problem_.valid_mask = valid_mask_.view(first_axis);
    problem_.indices = indices.view(first_axis);
    problem_.counts = counts.view(0);
    problem_.slots = shape.back();
    problem_.max_kept = capped(problem_.max_kept, problem_.slots);
  }

  const cull_nms& nms_;
  cull_nms_tensors given_;
  Tensor boxes_, scores_, classes_, valid_counts_, valid_mask_;
  Shape batch_shape_;  // [B] or []
  nms::Problem problem_;
};

}  // namespace

cull_status cull_nms_options_init(cull_nms_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_nms_create(const cull_context* context, const cull_nms_options* options,
                            cull_nms** nms) {
  return guarded([&] {
    required(nms, "nms") = nullptr;
    *nms = new cull_nms{required(context, "context").device,
                        checked(read_struct(options, kDefaults, "options"))};
  });
}

void cull_nms_destroy(cull_nms* nms) { delete nms; }

cull_status cull_nms_output_shape(const cull_nms* nms, const cull_nms_tensors* tensors,
                                  int32_t* ndim, int64_t* shape) {
  return guarded([&] {
    Call(nms, tensors).write_output_shape(required(ndim, "ndim"), &required(shape, "shape"));
  });
}

cull_status cull_nms_workspace_size(const cull_nms* nms, const cull_nms_tensors* tensors,
                                    size_t* bytes) {
  return guarded([&] { required(bytes, "bytes") = Call(nms, tensors).workspace_size(); });
}

cull_status cull_nms_run(const cull_nms* nms, const cull_nms_tensors* tensors, void* workspace,
                         size_t workspace_bytes, void* stream) {
  return guarded([&] { Call(nms, tensors).run({workspace, workspace_bytes}, stream); });
}
