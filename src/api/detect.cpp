#include "detect/detect.h"

#include <array>
#include <tuple>

#include "api/boxes.h"
#include "api/head_reader.h"

using namespace cull;

struct cull_detect {
  std::shared_ptr<const Device> device;
  cull_detect_options options;
};

namespace {

// The fields that are left out are 0.
constexpr cull_detect_options kDefaults = [] {
  cull_detect_options options{};
  options.struct_size = sizeof options;
  options.iou_threshold = 0.45;
  options.score_threshold = 0.25;
  options.max_candidates = CULL_NO_LIMIT;
  options.max_detections = 300;
  options.num_classes = CULL_NO_LIMIT;
  options.background_class = -1;
  options.box_format = CULL_BOX_CXCYWH;
  return options;
}();

class Call {
 public:
  Call(const cull_detect* handle, const cull_detect_tensors* tensors)
      : options_(required(handle, "detect").options),
        device_(*handle->device),
        given_(entry::read_tensors(tensors)),
        filter_("class_filter", given_.class_filter, kMasks),
        thresholds_("score_thresholds", given_.score_thresholds, kReals),
        scale_("scale", given_.scale, kReals),
        offset_("offset", given_.offset, kReals),
        clip_("clip", given_.clip, kReals),
        head_(options_, given_, listed_classes(), problem) {
    pose_scoring();
    pose_decoding();
    pose_segments();
    pose_writing();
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
    const Tensor keypoints("out_keypoints", given_.out_keypoints, kFloats);
    Tensor counts("counts", given_.counts, kCounts);
    nms::Problem& engine = problem.suppressing.problem;
    detect::Writing& writing = problem.writing;
    const int64_t images = engine.images;
    for (const Tensor* output : {&keypoints, &extras, &indices, &classes, &scores, &boxes}) {
      if (output->shape().size() < 2) continue;
      writing.slots = output->shape()[1];
      engine.max_kept = capped(engine.max_kept, writing.slots);
    }
    boxes.expect_shape({images, writing.slots, problem.decoding.columns()});
    for (const Tensor* output : {&scores, &classes, &indices})
      output->expect_shape({images, writing.slots});
    extras.expect_shape({images, writing.slots, problem.extras.channels});
    keypoints.expect_shape(
        {images, writing.slots, options_.keypoint_count, options_.keypoint_size});
    counts.expect_present();
    counts.conform({images});

    constexpr size_t kOthers = 6;
    std::array<const Tensor*, kOthers + CULL_MAX_HEAD_ARRAYS> inputs{};
    size_t count = 0;
    head_.for_each_array([&](const Tensor& tensor) { inputs.at(count++) = &tensor; });
    inputs.at(count++) = &head_.anchors();
    for (const Tensor* input : {&filter_, &thresholds_, &scale_, &offset_, &clip_}) {
      inputs.at(count++) = input;
    }
    check_memory(device_.id(), std::span(inputs).first(count),
                 {&boxes, &scores, &classes, &indices, &extras, &keypoints, &counts}, workspace);

    head_.bind();
    problem.scoring.class_filter = filter_.view(0);
    problem.scoring.thresholds = thresholds_.view(0);
    writing.frame.scale = scale_.view(0);
    writing.frame.offset = offset_.view(0);
    writing.frame.clip = clip_.view(0);
    writing.out_boxes = boxes.view(0);
    writing.out_scores = scores.view(0);
    writing.out_classes = classes.view(0);
    writing.out_indices = indices.view(0);
    writing.counts = counts.view(0);
    problem.extras.out_extras = extras.view(0);
    problem.extras.out_keypoints = keypoints.view<4>(0);
    return images > 0;
  }

  detect::Problem problem;

 private:
  [[nodiscard]] int64_t listed_classes() const {
    const Shape shape = (filter_ ? filter_ : thresholds_).shape();
    return shape.empty() ? 0 : std::ranges::max(shape);
  }

  void pose_scoring() {
    detect::Scoring& scoring = problem.scoring;
    filter_.conform({scoring.classes});
    thresholds_.conform({scoring.classes});
    scoring.background = options_.background_is_last != 0
                             ? scoring.classes - 1
                             : static_cast<int32_t>(options_.background_class);
    scoring.sigmoid = options_.sigmoid != 0;
    scoring.softmax = options_.softmax != 0;
    scoring.multi_label = options_.multi_label != 0;
    scoring.finished = has_finished_rows(options_);
    scoring.has_thresholds = static_cast<bool>(thresholds_);
    scoring.inclusive = options_.score_inclusive != 0;
    problem.cap = {
        .most = capped(INT32_MAX, std::max(options_.max_per_level, options_.max_per_class)),
        .by_class = options_.max_per_class != 0,
        .before_sifting = options_.caps_first != 0};
  }

  void pose_decoding() {
    detect::Decoding& decoding = problem.decoding;
    decoding.kind = has_finished_rows(options_) ? CULL_DECODE_PLAIN : options_.decode;
    decoding.format = box_format_of(options_);
    decoding.bins = std::max(options_.bins, 1);
    decoding.angle_coding = options_.angle_coding;
    if (options_.delta_weights[0] != 0) std::ranges::copy(options_.delta_weights, decoding.weights);
  }

  void pose_segments() {
    const detect::Scoring& scoring = problem.scoring;
    nms::Segments& segments = problem.suppressing;
    segments.labels = Divisor(scoring.labels());
    segments.labels_compete = options_.class_agnostic != 0;
    problem.within_levels = options_.within_levels != 0 && problem.head.count > 1;
    nms::Problem& engine = segments.problem;
    engine.options.iou_threshold = options_.iou_threshold;
    engine.options.score_threshold = thresholds_ ? -INFINITY : options_.score_threshold;
    engine.options.box_format = problem.decoding.decoded_format();
    engine.options.metric = options_.metric;
    engine.options.iou_inclusive = options_.iou_inclusive;
    engine.options.score_inclusive = options_.score_inclusive;
    engine.options.suppression = options_.suppression;
    engine.images = scoring.images;
    engine.boxes_per_image = scoring.boxes * scoring.labels();
    engine.max_candidates = capped(engine.boxes_per_image, options_.max_candidates);
    engine.max_kept = capped(engine.max_candidates, options_.max_detections);
    problem.most_detections = engine.max_kept;
    engine.boxes.numbers.dtype = problem.decoding.dtype;
    engine.scores.dtype = scoring.dtype;
  }

  void pose_writing() {
    for (Tensor* pairs : {&scale_, &offset_, &clip_}) conform_pairs(*pairs, problem.scoring.images);
    detect::Writing& writing = problem.writing;
    writing.rotated = problem.decoding.rotated();
    if (writing.rotated && clip_) {
      fail(CULL_INVALID_ARGUMENT, "clip: expected none for rotated boxes, got one");
    }
    writing.clip_first = options_.clip_first != 0;
    if (writing.clip_first && !clip_) {
      fail(CULL_INVALID_ARGUMENT, "clip_first: expected a clip with it, got none");
    }
    writing.frame.min_size = options_.min_size;
    writing.frame.sifts = options_.finite_only != 0 || options_.min_size > 0;
    problem.extras.keypoint_size = options_.keypoint_size;
    problem.extras.keypoint_coding = options_.keypoint_coding;
  }

  const cull_detect_options& options_;
  const Device& device_;
  cull_detect_tensors given_;
  Tensor filter_, thresholds_, scale_, offset_, clip_;
  HeadReader head_;
};

}  // namespace

cull_status cull_detect_options_init(cull_detect_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_detect_create(const cull_context* context, const cull_detect_options* options,
                               cull_detect** detect) {
  return entry::create(context, options, kDefaults, check_detect_options, detect, "detect");
}

void cull_detect_destroy(cull_detect* detect) { delete detect; }

cull_status cull_detect_output_shape(const cull_detect* detect, const cull_detect_tensors* tensors,
                                     int32_t* ndim, int64_t* shape) {
  return entry::output_shape<Call>(detect, tensors, ndim, shape);
}

cull_status cull_detect_head_sizes(const cull_detect* detect, const cull_detect_tensors* tensors,
                                   int64_t* images, int64_t* box_columns, int64_t* extras) {
  return guarded([&] {
    cull_detect unclipped = required(detect, "detect");
    unclipped.options.clip_first = 0;
    cull_detect_tensors head = entry::read_tensors(tensors);
    head.struct_size = sizeof head;
    head.scale = head.offset = head.clip = nullptr;
    const Call call(&unclipped, &head);
    const detect::Problem& problem = call.problem;
    std::tie(required(images, "images"), required(box_columns, "box_columns"),
             required(extras, "extras")) =
        std::tuple(problem.scoring.images, problem.decoding.columns(), problem.extras.channels);
  });
}

cull_status cull_detect_workspace_size(const cull_detect* detect,
                                       const cull_detect_tensors* tensors, size_t* bytes) {
  return entry::workspace_size<Call>(detect, tensors, bytes);
}

cull_status cull_detect_run(const cull_detect* detect, const cull_detect_tensors* tensors,
                            void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<Call>(detect, tensors, {workspace, workspace_bytes}, stream);
}
