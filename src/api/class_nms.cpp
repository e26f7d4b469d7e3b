#include "dialects/class_nms.h"

#include <array>
#include <limits>
#include <utility>

#include "api/boxes.h"
#include "api/segment_limits.h"

using namespace cull;

struct cull_class_nms {
  std::shared_ptr<const Device> device;
  cull_class_nms_options options;
};

namespace {

constexpr cull_class_nms_options kDefaults{
    .struct_size = sizeof(cull_class_nms_options),
    .iou_threshold = 0,
    .score_threshold = -std::numeric_limits<double>::infinity(),
    .max_output_per_class = 0,
    .box_format = CULL_BOX_XYXY,
    .dialect = CULL_DIALECT_ONNX,
    .skip_padding = 0,
};

void check(const cull_class_nms_options& options) {
  check_choice(options.dialect, CULL_DIALECT_TVM, "dialect", "a CULL_DIALECT_ constant");
  check_number(options.iou_threshold, "iou_threshold");
  if (options.dialect == CULL_DIALECT_ONNX) check_iou_threshold(options.iou_threshold);
  check_number(options.score_threshold, "score_threshold");
  check_flag(options.skip_padding, "skip_padding");
  check_geometry(options.box_format, CULL_METRIC_IOU);
  if (boxes::columns_of(options.box_format) != 4) {
    fail(CULL_UNSUPPORTED, "box_format: expected upright boxes in two dimensions, got ",
         options.box_format);
  }
}

class Call {
 public:
  Call(const cull_class_nms* handle, const cull_class_nms_tensors* tensors)
      : nms_(required(handle, "class_nms")),
        given_(entry::read_tensors(tensors)),
        boxes_("boxes", given_.boxes, kRealsFrom8Bits),
        scores_("scores", given_.scores, kRealsFrom8Bits),
        cap_("max_output_per_class", given_.max_output_per_class, kIntegers),
        iou_("iou_threshold", given_.iou_threshold, kRealsFrom8Bits),
        least_("score_threshold", given_.score_threshold, kRealsFrom8Bits) {
    read_shapes();
    const Shape shape = scores_.shape();
    check_segment_limits(scores_, shape[0], shape[1], shape[2]);
    for (const Tensor* scalar : {&cap_, &iou_, &least_}) scalar->expect_one_element();

    const cull_class_nms_options& options = nms_.options;
    problem.pads = options.skip_padding == 0;
    nms::Segments& segments = problem.segments;
    segments.per_image = static_cast<int32_t>(shape[1]);
    const bool is_tvm = options.dialect == CULL_DIALECT_TVM;
    if (is_tvm) dialects::follow_tvm(segments);
    segments.live.any = cap_ || iou_ || least_;
    nms::Problem& engine = segments.problem;
    engine.options.iou_threshold = options.iou_threshold;
    engine.options.score_threshold = options.score_threshold;
    engine.options.box_format = options.box_format;

    engine.images = static_cast<int32_t>(shape[0]);
    engine.boxes_per_image = engine.max_candidates = static_cast<int32_t>(shape[2]);
    const int64_t without_cap = cap_ || is_tvm ? shape[2] : 0;
    engine.max_kept =
        capped(engine.boxes_per_image,
               options.max_output_per_class > 0 ? options.max_output_per_class : without_cap);
    engine.boxes.numbers.dtype = boxes_.dtype();
    engine.scores.dtype = scores_.dtype();
  }

  [[nodiscard]] std::array<int64_t, 2> output_shape() const {
    return {problem.segments.count() * problem.segments.problem.max_kept, 3};
  }

  bool bind(Workspace workspace) {
    const Tensor selected("selected", given_.selected, kIndices);
    const Tensor scores("selected_scores", given_.selected_scores, kFloats);
    Tensor counts("counts", given_.counts, kIndices);
    check_outputs(selected, scores, counts);
    check_memory(nms_.device->id(), {&boxes_, &scores_, &cap_, &iou_, &least_},
                 {&selected, &scores, &counts}, workspace);

    problem.selected = selected.view(problem.by_image ? 0 : 1);
    problem.selected_scores = scores.view(problem.by_image ? 0 : 1);
    problem.counts = problem.by_image ? counts.view(0) : counts.origin();
    problem.segments.live.max_output = cap_.origin();
    problem.segments.live.iou_threshold = iou_.origin();
    problem.segments.live.score_threshold = least_.origin();
    nms::Problem& engine = problem.segments.problem;
    engine.boxes.numbers = boxes_.view(0);
    engine.scores = scores_.view(0);
    std::swap(engine.scores.stride[1], engine.scores.stride[2]);
    return problem.groups() > 0;
  }

  dialects::ClassNms problem;

 private:
  // One image may lack its batch axis, and one class its class axis.
  void read_shapes() {
    adopt_plain_boxes(boxes_, 4);
    if (const Shape rows = boxes_.shape(); rows.size() == 2) boxes_.adopt({1, rows[0], rows[1]});
    boxes_.expect_rank(3, "[B, N, 4]");
    const int64_t images = boxes_.shape()[0], boxes = boxes_.shape()[1];
    boxes_.expect_shape({images, boxes, 4});
    scores_.expect_present();
    const Shape scores = scores_.shape();
    const bool fits = starts_with_batch(scores_, images);
    if (fits && scores_.adopt({images, 1, boxes})) return;
    if (scores.size() < 2) scores_.expect_rank(3, "[B, C, N]");
    if (scores.size() == 3 && scores[1] == boxes && scores[2] != boxes) {
      fail(CULL_INVALID_ARGUMENT, "scores: expected shape [B, C, N], with the ", boxes,
           " boxes last, got ", to_string(scores));
    }
    const std::array expected{images, scores[scores.size() == 2 ? 0 : 1], boxes};
    fits ? scores_.conform(expected) : scores_.expect_shape(expected);
  }

  void check_outputs(const Tensor& selected, const Tensor& scores, Tensor& counts) {
    selected.expect_present();
    counts.expect_present();
    const Shape shape = selected.shape();
    problem.by_image = shape.size() == 3;
    const int64_t needed = problem.segments_in_group() * problem.segments.problem.max_kept;
    problem.rows =
        std::max(problem.pads ? needed : 0, shape.size() < 2 ? 0 : shape[shape.size() - 2]);
    if (problem.by_image) {
      selected.expect_shape({problem.groups(), problem.rows, 2});
      counts.conform({problem.groups()});
    } else {
      selected.expect_shape({problem.rows, 3});
      counts.expect_one_element();
    }
    scores.expect_shape(shape.first(shape.size() - 1));
    if (counts.dtype() == Dtype::kInt32 && needed > INT32_MAX) {
      fail(CULL_UNSUPPORTED, "counts: expected int64 for up to ", needed, " rows, got int32");
    }
  }

  const cull_class_nms& nms_;
  cull_class_nms_tensors given_;
  Tensor boxes_, scores_, cap_, iou_, least_;
};

}  // namespace

cull_status cull_class_nms_options_init(cull_class_nms_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_class_nms_create(const cull_context* context,
                                  const cull_class_nms_options* options,
                                  cull_class_nms** class_nms) {
  return entry::create(context, options, kDefaults, check, class_nms, "class_nms");
}

void cull_class_nms_destroy(cull_class_nms* class_nms) { delete class_nms; }

cull_status cull_class_nms_output_shape(const cull_class_nms* class_nms,
                                        const cull_class_nms_tensors* tensors, int32_t* ndim,
                                        int64_t* shape) {
  return entry::output_shape<Call>(class_nms, tensors, ndim, shape);
}

cull_status cull_class_nms_workspace_size(const cull_class_nms* class_nms,
                                          const cull_class_nms_tensors* tensors, size_t* bytes) {
  return entry::workspace_size<Call>(class_nms, tensors, bytes);
}

cull_status cull_class_nms_run(const cull_class_nms* class_nms,
                               const cull_class_nms_tensors* tensors, void* workspace,
                               size_t workspace_bytes, void* stream) {
  return entry::run<Call>(class_nms, tensors, {workspace, workspace_bytes}, stream);
}
