#include <array>

#include "api/packed_rows.h"

using namespace cull;

struct cull_tvm_nms {
  std::shared_ptr<const Device> device;
  cull_tvm_nms_options options;
};

namespace {

constexpr cull_tvm_nms_options kDefaults{
    .struct_size = sizeof(cull_tvm_nms_options),
    .iou_threshold = 0.5,
    .max_output_size = -1,
    .top_k = -1,
    .coord_start = 2,
    .score_index = 1,
    .id_index = 0,
    .force_suppress = 0,
    .invalid_to_bottom = 0,
    .soft_nms_sigma = 0,
    .score_threshold = 0,
};

void check(const cull_tvm_nms_options& options) {
  check_number(options.iou_threshold, "iou_threshold");
  check_not_negative(options.coord_start, "coord_start");
  check_not_negative(options.score_index, "score_index");
  check_flag(options.force_suppress, "force_suppress");
  check_flag(options.invalid_to_bottom, "invalid_to_bottom");
  check_number(options.soft_nms_sigma, "soft_nms_sigma");
  if (options.soft_nms_sigma <= 0) return;
  check_sigma(options.soft_nms_sigma, "soft_nms_sigma");
  check_score_floor(options.score_threshold);
}

int64_t cap_if_positive(int64_t cap) { return cap > 0 ? cap : int64_t{CULL_NO_LIMIT}; }

class Call {
 public:
  Call(const cull_tvm_nms* handle, const cull_tvm_nms_tensors* tensors)
      : nms_(required(handle, "nms")),
        given_(entry::read_tensors(tensors)),
        data_("data", given_.data, kFloats),
        valid_counts_("valid_counts", given_.valid_counts, kIntegers),
        indices_("indices", given_.indices, kIntegers),
        cap_("max_output_size", given_.max_output_size, kIntegers),
        threshold_("iou_threshold", given_.iou_threshold, kReals) {
    const cull_tvm_nms_options& options = nms_.options;
    static_cast<dialects::PackedRows&>(problem) =
        dialects::packed_rows(data_, options.score_index, options.id_index);
    dialects::check_column(data_, "coord_start", options.coord_start, 4);
    valid_counts_.conform({problem.images});
    indices_.conform(data_.shape().first(2));
    cap_.expect_one_element();
    threshold_.expect_one_element();

    problem.coord_start = static_cast<int32_t>(options.coord_start);
    dialects::follow_tvm(problem.segments);
    problem.segments.live.any = cap_ || threshold_;
    problem.segments.wants_ranks = options.invalid_to_bottom == 0;
    nms::Problem& engine = problem.segments.problem;
    engine.options.iou_threshold = options.iou_threshold;

    engine.images = problem.images;
    engine.boxes_per_image = problem.rows;
    engine.max_candidates = capped(problem.rows, cap_if_positive(options.top_k));
    engine.max_kept =
        capped(engine.max_candidates, cap_if_positive(cap_ ? 0 : options.max_output_size));
    engine.boxes.numbers.dtype = engine.scores.dtype = data_.dtype();
    if (options.soft_nms_sigma > 0) pose_soft();
  }

  [[nodiscard]] std::array<int64_t, 3> output_shape() const {
    return {problem.images, problem.rows, problem.columns};
  }

  bool bind(Workspace workspace) {
    const Tensor indices("out_indices", given_.out_indices, kIndices);
    const Tensor rows("out_data", given_.out_data, kFloats);
    const Tensor boxes("out_boxes", given_.out_boxes, kFloats);
    const Tensor scores("out_scores", given_.out_scores, kFloats);
    const Tensor classes("out_classes", given_.out_classes, kFloats);
    Tensor counts("counts", given_.counts, kCounts);
    for (const Tensor* output : {&rows, &boxes, &scores, &classes}) output->expect_dtype_of(data_);
    for (const Tensor* output : {&indices, &scores, &classes})
      output->expect_shape(data_.shape().first(2));
    rows.expect_shape(data_.shape());
    boxes.expect_shape({problem.images, problem.rows, 4});
    counts.expect_present();
    counts.conform({problem.images});
    check_memory(nms_.device->id(), {&data_, &valid_counts_, &indices_, &cap_, &threshold_},
                 {&indices, &rows, &boxes, &scores, &classes, &counts}, workspace);

    problem.data = data_.view(0);
    problem.indices = indices_.view(0);
    problem.out_indices = indices.view(0);
    problem.out_data = rows.view(0);
    problem.out_boxes = boxes.view(0);
    problem.out_scores = scores.view(0);
    problem.out_classes = classes.view(0);
    problem.counts = counts.view(0);
    (problem.soft ? problem.soft_max_output : problem.segments.live.max_output) = cap_.origin();
    problem.segments.live.iou_threshold = threshold_.origin();
    nms::Problem& engine = problem.segments.problem;
    engine.boxes.numbers = problem.data.from(2, problem.coord_start);
    engine.scores = problem.data.from(2, problem.score_index);
    engine.valid_counts = valid_counts_.view(0);
    if (problem.id_index >= 0 && nms_.options.force_suppress == 0) {
      engine.classes = problem.data.from(2, problem.id_index);
    }
    if (problem.soft) {
      nms::Problem& decaying = problem.soft->boxes;
      decaying.boxes = engine.boxes;
      decaying.scores = engine.scores;
      decaying.classes = engine.classes;
      decaying.valid_counts = engine.valid_counts;
    }
    return problem.images > 0;
  }

  dialects::TvmSuppression problem;

 private:
  void pose_soft() {
    if (threshold_) {
      fail(CULL_UNSUPPORTED, "iou_threshold: expected a number with soft_nms_sigma, got a tensor");
    }
    const cull_tvm_nms_options& options = nms_.options;
    if (options.iou_threshold <= 0) return;  // rows pass through in either mode
    nms::Segments& listing = problem.segments;
    soft_nms::Problem& soft = problem.soft.emplace();
    soft.boxes = listing.problem;
    soft.boxes.options = {};
    soft.boxes.options.score_threshold = options.score_threshold;
    soft.gaussian = true;
    soft.sigma = 2 * options.soft_nms_sigma;
    soft.drops_from = options.iou_threshold;

    listing.live.any = listing.wants_ranks = false;
    listing.problem.options.iou_threshold = 2;  // over 1, so that nothing is dropped
    listing.problem.max_kept = listing.problem.max_candidates;
  }

  const cull_tvm_nms& nms_;
  cull_tvm_nms_tensors given_;
  Tensor data_, valid_counts_, indices_, cap_, threshold_;
};

}  // namespace

cull_status cull_tvm_nms_options_init(cull_tvm_nms_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_tvm_nms_create(const cull_context* context, const cull_tvm_nms_options* options,
                                cull_tvm_nms** nms) {
  return entry::create(context, options, kDefaults, check, nms, "nms");
}

void cull_tvm_nms_destroy(cull_tvm_nms* nms) { delete nms; }

cull_status cull_tvm_nms_output_shape(const cull_tvm_nms* nms, const cull_tvm_nms_tensors* tensors,
                                      int32_t* ndim, int64_t* shape) {
  return entry::output_shape<Call>(nms, tensors, ndim, shape);
}

cull_status cull_tvm_nms_workspace_size(const cull_tvm_nms* nms,
                                        const cull_tvm_nms_tensors* tensors, size_t* bytes) {
  return entry::workspace_size<Call>(nms, tensors, bytes);
}

cull_status cull_tvm_nms_run(const cull_tvm_nms* nms, const cull_tvm_nms_tensors* tensors,
                             void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<Call>(nms, tensors, {workspace, workspace_bytes}, stream);
}
