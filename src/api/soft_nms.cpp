#include "soft_nms/soft_nms.h"

#include "api/scored_boxes.h"

using namespace cull;

struct cull_soft_nms {
  std::shared_ptr<const Device> device;
  cull_soft_nms_options options;
};

namespace {

constexpr cull_soft_nms_options kDefaults{
    .struct_size = sizeof(cull_soft_nms_options),
    .iou_threshold = 0.3,
    .sigma = 0.5,
    .score_threshold = 0.001,
    .max_output = CULL_NO_LIMIT,
    .decay = CULL_DECAY_GAUSSIAN,
    .box_format = CULL_BOX_XYXY,
    .metric = CULL_METRIC_IOU,
    .score_inclusive = 0,
};

void check(const cull_soft_nms_options& options) {
  check_iou_threshold(options.iou_threshold);
  check_sigma(options.sigma, "sigma");
  check_score_floor(options.score_threshold);
  check_cap(options.max_output, "max_output");
  check_choice(options.decay, CULL_DECAY_LINEAR, "decay", "a CULL_DECAY_ constant");
  check_geometry(options.box_format, options.metric);
  check_flag(options.score_inclusive, "score_inclusive");
}

cull_nms_options as_greedy(const cull_soft_nms_options& options) {
  return {.struct_size = sizeof(cull_nms_options),
          .iou_threshold = options.decay == CULL_DECAY_LINEAR ? options.iou_threshold : 0,
          .score_threshold = options.score_threshold,
          .max_candidates = CULL_NO_LIMIT,
          .max_output = options.max_output,
          .box_format = options.box_format,
          .metric = options.metric,
          .iou_inclusive = 0,
          .score_inclusive = options.score_inclusive,
          .suppression = CULL_SUPPRESSION_GREEDY};
}

class Call : public ScoredBoxes<cull_soft_nms_tensors> {
 public:
  Call(const cull_soft_nms* handle, const cull_soft_nms_tensors* tensors)
      : ScoredBoxes(as_greedy(required(handle, "soft_nms").options), tensors),
        device_(*handle->device) {
    problem.boxes = greedy;
    problem.gaussian = handle->options.decay == CULL_DECAY_GAUSSIAN;
    problem.sigma = handle->options.sigma;
  }

  bool bind(Workspace workspace) {
    const Tensor scores("out_scores", given.out_scores, kFloats);
    scores.expect_shape(checked_indices().shape());
    problem.out_scores = bind_with(scores, device_, workspace);
    problem.boxes = greedy;
    return greedy.images > 0;
  }

  soft_nms::Problem problem;

 private:
  const Device& device_;
};

}  // namespace

cull_status cull_soft_nms_options_init(cull_soft_nms_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_soft_nms_create(const cull_context* context, const cull_soft_nms_options* options,
                                 cull_soft_nms** soft_nms) {
  return entry::create(context, options, kDefaults, check, soft_nms, "soft_nms");
}

void cull_soft_nms_destroy(cull_soft_nms* soft_nms) { delete soft_nms; }

cull_status cull_soft_nms_output_shape(const cull_soft_nms* soft_nms,
                                       const cull_soft_nms_tensors* tensors, int32_t* ndim,
                                       int64_t* shape) {
  return entry::output_shape<Call>(soft_nms, tensors, ndim, shape);
}

cull_status cull_soft_nms_workspace_size(const cull_soft_nms* soft_nms,
                                         const cull_soft_nms_tensors* tensors, size_t* bytes) {
  return entry::workspace_size<Call>(soft_nms, tensors, bytes);
}

cull_status cull_soft_nms_run(const cull_soft_nms* soft_nms, const cull_soft_nms_tensors* tensors,
                              void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<Call>(soft_nms, tensors, {workspace, workspace_bytes}, stream);
}
