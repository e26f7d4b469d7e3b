#include "nms/nms.h"

#include <limits>

#include "api/scored_boxes.h"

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
    .suppression = CULL_SUPPRESSION_GREEDY,
};

void check(const cull_nms_options& options) {
  check_iou_threshold(options.iou_threshold);
  check_number(options.score_threshold, "score_threshold");
  check_cap(options.max_candidates, "max_candidates");
  check_cap(options.max_output, "max_output");
  check_geometry(options.box_format, options.metric);
  check_flag(options.iou_inclusive, "iou_inclusive");
  check_flag(options.score_inclusive, "score_inclusive");
  check_choice(options.suppression, CULL_SUPPRESSION_FAST, "suppression", "greedy or fast");
}

class Call : public ScoredBoxes<cull_nms_tensors> {
 public:
  Call(const cull_nms* handle, const cull_nms_tensors* tensors)
      : ScoredBoxes(required(handle, "nms").options, tensors), device_(*handle->device) {
    problem.wants_suppressors = given.suppressors != nullptr;
    if (problem.wants_suppressors && problem.is_fast()) {
      fail(CULL_INVALID_ARGUMENT,
           "suppressors: expected greedy suppression, as with fast no kept box need drop a box");
    }
  }

  bool bind(Workspace workspace) {
    const Tensor suppressors("suppressors", given.suppressors, kIndices);
    suppressors.expect_shape(per_box());
    problem.suppressors = bind_with(suppressors, device_, workspace);
    return problem.images > 0;
  }

  nms::Problem& problem = greedy;

 private:
  const Device& device_;
};

}  // namespace

cull_status cull_nms_options_init(cull_nms_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_nms_create(const cull_context* context, const cull_nms_options* options,
                            cull_nms** nms) {
  return entry::create(context, options, kDefaults, check, nms, "nms");
}

void cull_nms_destroy(cull_nms* nms) { delete nms; }

cull_status cull_nms_output_shape(const cull_nms* nms, const cull_nms_tensors* tensors,
                                  int32_t* ndim, int64_t* shape) {
  return entry::output_shape<Call>(nms, tensors, ndim, shape);
}

cull_status cull_nms_workspace_size(const cull_nms* nms, const cull_nms_tensors* tensors,
                                    size_t* bytes) {
  return entry::workspace_size<Call>(nms, tensors, bytes);
}

cull_status cull_nms_run(const cull_nms* nms, const cull_nms_tensors* tensors, void* workspace,
                         size_t workspace_bytes, void* stream) {
  return entry::run<Call>(nms, tensors, {workspace, workspace_bytes}, stream);
}
