#include "detect/detect.h"

#include <array>
#include <utility>

#include "api/segment_limits.h"

using namespace cull;

struct cull_detect {
  std::shared_ptr<const Device> device;
  cull_detect_options options;
};

namespace {

constexpr cull_detect_options kDefaults{
    .struct_size = sizeof(cull_detect_options),
    .iou_threshold = 0.45,
    .score_threshold = 0.25,
    .max_candidates = CULL_NO_LIMIT,
    .max_detections = 300,
    .num_classes = CULL_NO_LIMIT,
    .background_class = -1,
    .layout = CULL_CHANNELS_FIRST,
    .box_format = CULL_BOX_CXCYWH,
    .has_objectness = 0,
    .sigmoid = 0,
    .multi_label = 0,
    .class_agnostic = 0,
    .iou_inclusive = 0,
    .score_inclusive = 0,
    .metric = CULL_METRIC_IOU,
    .angle_after_box = 0,
};

void check(const cull_detect_options& options) {
  check_iou_threshold(options.iou_threshold);
  check_number(options.score_threshold, "score_threshold");
  check_cap(options.max_candidates, "max_candidates");
  check_cap(options.max_detections, "max_detections");
  if (options.num_classes < 1 && options.num_classes != CULL_NO_LIMIT) {
    fail(CULL_INVALID_ARGUMENT, "num_classes: expected 1 or more, got ", options.num_classes);
  }
  if (options.background_class < -1) {
    fail(CULL_INVALID_ARGUMENT, "background_class: expected a class or -1, got ",
         options.background_class);
  }
  check_choice(options.layout, CULL_CHANNELS_LAST, "layout", "a CULL_CHANNELS_ constant");
  check_geometry(options.box_format, options.metric);
  if (boxes::columns_of(options.box_format) > detect::Decoding::kMostColumns) {
    fail(CULL_UNSUPPORTED, "box_format: expected boxes in two dimensions, got 3D or LiDAR ones");
  }
  check_flag(options.angle_after_box, "angle_after_box");
  check_flag(options.has_objectness, "has_objectness");
  check_flag(options.sigmoid, "sigmoid");
  check_flag(options.multi_label, "multi_label");
  check_flag(options.class_agnostic, "class_agnostic");
  check_flag(options.iou_inclusive, "iou_inclusive");
  check_flag(options.score_inclusive, "score_inclusive");
}

class Call {
 public:
  Call(const cull_detect* handle, const cull_detect_tensors* tensors)
      : options_(required(handle, "detect").options),
        device_(*handle->device),
        given_(entry::read_tensors(tensors)),
        head_("head", given_.head, kFloats),
        boxes_("boxes", given_.boxes, kReals),
        scores_("scores", given_.scores, kFloats),
        filter_("class_filter", given_.class_filter, kMasks),
        scale_("scale", given_.scale, kReals),
        offset_("offset", given_.offset, kReals),
        clip_("clip", given_.clip, kReals) {
    read_sizes();
    const detect::Scoring& scoring = problem.scoring;
    const int64_t images = scoring.images;
    read_boxes();
    filter_.conform({scoring.classes});
    for (Tensor* pair : {&scale_, &offset_, &clip_}) {
      // The first axis is the batch's, so that a pair is never taken for two images.
      if (const Shape shape = pair->shape(); !shape.empty() && shape[0] != images) {
        shape.size() == 1 ? pair->expect_shape({images}) : pair->expect_shape({images, 2});
      }
      if (!pair->adopt({images})) pair->conform({images, 2});
    }

    if (rotated() && scale_.shape().size() == 2) {
      fail(CULL_INVALID_ARGUMENT, "scale: expected one for each image of rotated boxes, got pairs");
    }
    if (rotated() && clip_) {
      fail(CULL_INVALID_ARGUMENT, "clip: expected none for rotated boxes, got one");
    }

    problem.scoring.background = static_cast<int32_t>(options_.background_class);
    problem.scoring.sigmoid = options_.sigmoid != 0;
    problem.scoring.multi_label = options_.multi_label != 0;
    problem.scoring.class_values.dtype = channels().dtype();
    problem.decoding.format = options_.box_format;
    problem.decoding.boxes.numbers.dtype = (head_ ? head_ : boxes_).dtype();
    pose_segments();
  }

  [[nodiscard]] std::array<int64_t, 2> output_shape() const {
    return {problem.scoring.images, problem.suppressing.problem.max_kept};
  }

  bool bind(Workspace workspace) {
    const Tensor boxes("out_boxes", given_.out_boxes, kFloats);
    const Tensor scores("out_scores", given_.out_scores, kFloats);
    const Tensor classes("out_classes", given_.out_classes, kIndices);
    const Tensor indices("out_indices", given_.out_indices, kIndices);
    const Tensor extras("out_extras", given_.out_extras, kFloats);
    Tensor counts("counts", given_.counts, kCounts);
    nms::Problem& engine = problem.suppressing.problem;
    detect::Writing& writing = problem.writing;
    const int64_t images = engine.images;
    for (const Tensor* output : {&extras, &indices, &classes, &scores, &boxes}) {
      if (output->shape().size() < 2) continue;
      writing.slots = output->shape()[1];
      engine.max_kept = capped(engine.max_kept, writing.slots);
    }
    boxes.expect_shape({images, writing.slots, columns()});
    for (const Tensor* output : {&scores, &classes, &indices})
      output->expect_shape({images, writing.slots});
    extras.expect_shape({images, writing.slots, writing.extra_channels});
    counts.expect_present();
    counts.conform({images});
    check_memory(device_.id(), {&head_, &boxes_, &scores_, &filter_, &scale_, &offset_, &clip_},
                 {&boxes, &scores, &classes, &indices, &extras, &counts}, workspace);

    bind_inputs();
    writing.out_boxes = boxes.view(0);
    writing.out_scores = scores.view(0);
    writing.out_classes = classes.view(0);
    writing.out_indices = indices.view(0);
    writing.out_extras = extras.view(0);
    writing.counts = counts.view(0);
    return images > 0;
  }

  detect::Problem problem;

 private:
  [[nodiscard]] const Tensor& channels() const { return head_ ? head_ : scores_; }
  [[nodiscard]] bool channels_first() const { return options_.layout == CULL_CHANNELS_FIRST; }
  [[nodiscard]] int columns() const { return boxes::columns_of(options_.box_format); }
  [[nodiscard]] bool rotated() const { return boxes::is_rotated(options_.box_format); }
  [[nodiscard]] int angles_at_end() const {
    return head_ && rotated() && options_.angle_after_box == 0 ? 1 : 0;
  }
  [[nodiscard]] int64_t first_class() const {
    return head_ ? columns() - angles_at_end() + options_.has_objectness : 0;
  }

  // A head may lack its batch axis or end in an axis of size 1, and scores of one class may lack
  // the class axis.
  void adopt_three_axes(Tensor& tensor) const {
    const auto adopt = [&](int64_t images, int64_t channels, int64_t boxes) {
      return channels_first() ? tensor.adopt({images, channels, boxes})
                              : tensor.adopt({images, boxes, channels});
    };
    const Shape shape = tensor.shape();
    const Shape boxes = boxes_.shape();
    if (tensor.is_empty_list()) {
      const int64_t named = filter_.shape().empty() ? options_.num_classes : filter_.shape()[0];
      const int64_t classes = std::clamp<int64_t>(named, 1, INT32_MAX);
      adopt(1, first_class() + classes + angles_at_end(), 0);
    } else if (shape.size() == 4 && shape[3] == 1) {
      tensor.adopt(shape.first(3));
    } else if (shape.size() == 1 && !head_) {
      adopt(1, 1, shape[0]);
    } else if (shape.size() == 2) {
      // Beside boxes of [N, C, K], scores of [N, C] could as well be [B, N], and stay refused.
      if (boxes.size() == 3 && boxes[0] != 1) return;
      const bool one_class = boxes.size() >= 2 && adopt(1, 1, boxes[boxes.size() - 2]);
      if (!one_class) tensor.adopt({1, shape[0], shape[1]});
    }
  }

  void read_boxes() {
    const detect::Scoring& scoring = problem.scoring;
    if (boxes_.adopt({scoring.images, scoring.boxes, columns()})) return;
    problem.decoding.box_for_each_class = true;
    if (boxes_.shape().size() > std::min<size_t>(scores_.given_shape().size(), 3) &&
        boxes_.adopt({scoring.images, scoring.boxes, scoring.classes, columns()})) {
      return;
    }
    fail(CULL_INVALID_ARGUMENT, "boxes: expected shape [", scoring.images, ", ", scoring.boxes,
         ", ", columns(), "], or a box for each of ", scoring.classes, " classes, got ",
         to_string(boxes_.shape()), "; layout reads the scores as ",
         channels_first() ? "[B, C, N]" : "[B, N, C]");
  }

  void read_sizes() {
    if (head_ ? boxes_ || scores_ : !boxes_ || !scores_) {
      fail(CULL_INVALID_ARGUMENT, "head, boxes, scores: expected a head alone, or the other two");
    }
    if (!head_ && options_.has_objectness != 0) {
      fail(CULL_INVALID_ARGUMENT, "has_objectness: expected a head with it, got boxes and scores");
    }
    Tensor& tensor = head_ ? head_ : scores_;
    adopt_three_axes(tensor);
    const char* const axes = channels_first() ? "[B, channels, N]" : "[B, N, channels]";
    tensor.expect_rank(3, axes);
    const Shape shape = tensor.shape();
    const int64_t boxes = shape[channels_first() ? 2 : 1];
    const int64_t all_channels = shape[channels_first() ? 1 : 2];
    const int64_t rest = all_channels - first_class() - angles_at_end();

    const int64_t classes =
        options_.num_classes == CULL_NO_LIMIT ? std::max<int64_t>(rest, 1) : options_.num_classes;
    if (rest < classes || (!head_ && rest != classes)) {
      fail(CULL_INVALID_ARGUMENT, tensor.name(), ": expected shape ", axes, " with ", first_class(),
           " channels before ", classes, " of classes", angles_at_end() != 0 ? " and an angle" : "",
           ", got ", to_string(tensor.given_shape()), "; is layout right?");
    }
    if (options_.background_class >= classes) {
      fail(CULL_INVALID_ARGUMENT, "background_class: expected one of ", classes, " classes, got ",
           options_.background_class);
    }
    check_segment_limits(tensor, 1, 1, std::max(boxes, classes));
    const int64_t candidates = options_.multi_label != 0 ? boxes * classes : boxes;
    check_segment_limits(tensor, shape[0], 1, candidates);
    problem.scoring.images = static_cast<int32_t>(shape[0]);
    problem.scoring.boxes = static_cast<int32_t>(boxes);
    problem.scoring.classes = static_cast<int32_t>(classes);
    problem.writing.extra_channels = rest - classes;
  }

  void pose_segments() {
    const detect::Scoring& scoring = problem.scoring;
    nms::Segments& segments = problem.suppressing;
    const int32_t labels = scoring.multi_label ? scoring.classes : 1;
    segments.labels = Divisor(labels);
    segments.labels_compete = options_.class_agnostic != 0;
    segments.has_entries = scoring.multi_label;
    nms::Problem& engine = segments.problem;
    engine.options.iou_threshold = options_.iou_threshold;
    engine.options.score_threshold = options_.score_threshold;
    engine.options.box_format = options_.box_format;
    engine.options.metric = options_.metric;
    engine.options.iou_inclusive = options_.iou_inclusive;
    engine.options.score_inclusive = options_.score_inclusive;
    engine.images = scoring.images;
    engine.boxes_per_image = scoring.boxes * labels;
    engine.max_candidates = capped(engine.boxes_per_image, options_.max_candidates);
    engine.max_kept = capped(engine.max_candidates, options_.max_detections);
    engine.boxes.numbers.dtype = problem.decoding.boxes.dtype();
    engine.scores.dtype = scoring.score_dtype();
  }

  // The only code that knows which channel of a head holds what.
  void bind_inputs() {
    View all = channels().view(0);
    if (channels_first()) std::swap(all.stride[1], all.stride[2]);
    detect::Scoring& scoring = problem.scoring;
    scoring.class_values = all.from(2, first_class());
    if (options_.has_objectness != 0) scoring.objectness = all.from(2, first_class() - 1);
    scoring.class_filter = filter_.view(0);

    detect::Writing& writing = problem.writing;
    writing.extras = scoring.class_values.from(2, scoring.classes);
    writing.scale = scale_.view(0);
    writing.offset = offset_.view(0);
    writing.clip = clip_.view(0);

    detect::Decoding& decoding = problem.decoding;
    View rows = all;
    if (decoding.box_for_each_class) {
      const auto [data, stride, dtype] = boxes_.view<4>(0);
      rows = {data, {stride[0], stride[1], stride[3]}, dtype};
      decoding.class_stride = stride[2];
    } else if (boxes_) {
      rows = boxes_.view(0);
    }
    decoding.boxes = boxes::BoxTensor::of_rows(rows, decoding.format);
    if (angles_at_end() != 0)
      decoding.boxes.angles = writing.extras.from(2, writing.extra_channels);
  }

  const cull_detect_options& options_;
  const Device& device_;
  cull_detect_tensors given_;
  Tensor head_, boxes_, scores_, filter_, scale_, offset_, clip_;
};

}  // namespace

cull_status cull_detect_options_init(cull_detect_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_detect_create(const cull_context* context, const cull_detect_options* options,
                               cull_detect** detect) {
  return entry::create(context, options, kDefaults, check, detect, "detect");
}

void cull_detect_destroy(cull_detect* detect) { delete detect; }

cull_status cull_detect_output_shape(const cull_detect* detect, const cull_detect_tensors* tensors,
                                     int32_t* ndim, int64_t* shape) {
  return entry::output_shape<Call>(detect, tensors, ndim, shape);
}

cull_status cull_detect_workspace_size(const cull_detect* detect,
                                       const cull_detect_tensors* tensors, size_t* bytes) {
  return entry::workspace_size<Call>(detect, tensors, bytes);
}

cull_status cull_detect_run(const cull_detect* detect, const cull_detect_tensors* tensors,
                            void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<Call>(detect, tensors, {workspace, workspace_bytes}, stream);
}
