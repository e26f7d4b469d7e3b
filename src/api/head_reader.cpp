#include "api/head_reader.h"

namespace cull {
namespace {

using enum LevelAxes::Axis;
using detect::Level;

constexpr LevelList::Names kLevels("levels"), kBoxLevels("box_levels"), kObjectness("objectness"),
    kExtras("extras");

constexpr uint32_t kQuantised = dtype_bits(Dtype::kInt8, Dtype::kUint8);
constexpr DtypeSet kValues{kFloats.members | kQuantised, kFloats.description};

bool is_quantised(const Tensor& tensor) { return (dtype_bits(tensor.dtype()) & kQuantised) != 0; }

}  // namespace

HeadReader::HeadReader(const cull_detect_options& options, const cull_detect_tensors& given,
                       int64_t listed_classes, detect::Problem& problem)
    : options_(options),
      problem_(problem),
      scores_(kLevels, given.levels, kValues),
      boxes_(kBoxLevels, given.box_levels, kReals),
      objectness_(kObjectness, given.objectness, kValues),
      extras_(kExtras, given.extras, kValues),
      anchors_("anchors", given.anchors, kReals),
      rotated_(boxes::is_rotated(box_format_of(options))) {
  boxes_.add_alone("boxes", given.boxes, kReals);
  if ((boxes_ ? given.head : given.scores) != nullptr ||
      (!scores_ && given.head == nullptr && given.scores == nullptr)) {
    fail(CULL_INVALID_ARGUMENT, "head, boxes, scores: expected a head alone, or the other two");
  }
  scores_.add_alone("head", given.head, kValues);
  scores_.add_alone("scores", given.scores, kValues);
  angle_is_last_ = rotated_ && options.angle_after_box == 0 && (!boxes_ || extras_);
  check_inputs();
  check_quantization();
  if (scores_.is_alone()) adopt_three_axes(listed_classes);

  const LevelLayout layout(options, scores_, boxes_, anchors_);
  if (options.decode == CULL_DECODE_DELTAS && !anchors_.adopt({layout.boxes(), 4}) &&
      !anchors_.adopt({layout.images(), layout.boxes(), 4})) {
    fail(CULL_INVALID_ARGUMENT, "anchors: expected shape [", layout.boxes(), ", 4] or [",
         layout.images(), ", ", layout.boxes(), ", 4], with an anchor for each box of ",
         scores_.name(), ", got ", to_string(anchors_.given_shape()), "; is layout right?");
  }
  read_cells(layout);
  read_classes(layout, listed_classes);
  read_boxes(layout);
  read_objectness(layout);
  read_extras(layout);
  problem.scoring.dtype = problem.head[0].classes.real();
  problem.decoding.dtype = problem.head[0].boxes.real();
  problem.extras.dtype = problem.head[0].extras.real();
}

void HeadReader::bind() const {
  for (const auto& [part, tensor, offset] : std::span(bindings_).first(bound_)) {
    if (const char* const origin = tensor->origin().data) part->data = origin + offset;
  }
  problem_.decoding.anchors = anchors_.view(anchors_.shape().size() == 2 ? 1 : 0);
}

int64_t HeadReader::box_channels() const {
  return 4 * int64_t{std::max(options_.bins, 1)} + (rotated_ && !angle_is_last_ ? 1 : 0);
}

int64_t HeadReader::first_class() const {
  return boxes_ ? 0 : box_channels() + options_.has_objectness;
}

int64_t HeadReader::keypoint_channels() const {
  return int64_t{options_.keypoint_count} * options_.keypoint_size;
}

void HeadReader::check_inputs() const {
  if (options_.has_objectness != 0 && (boxes_ || objectness_)) {
    fail(CULL_INVALID_ARGUMENT, "has_objectness: expected a head with it, got ",
         boxes_ ? "boxes and scores" : "objectness of its own");
  }
  if (has_finished_rows(options_) && (boxes_ || objectness_)) {
    fail(CULL_INVALID_ARGUMENT, boxes_ ? boxes_.name() : objectness_.name(),
         ": expected none to decode finished rows, which hold everything");
  }
  const bool has_anchors =
      options_.decode == CULL_DECODE_ANCHORS || options_.decode == CULL_DECODE_DELTAS;
  if (has_anchors) anchors_.expect_present();
  if (!has_anchors && anchors_) {
    fail(CULL_INVALID_ARGUMENT, "anchors: expected none, as this decode has no anchors");
  }
}

void HeadReader::check_quantization() {
  const size_t pairs = count_given(options_.quantization_scales);
  size_t arrays = 0;
  size_t quantised = 0;
  for_each_array([&](const Tensor& tensor) { ++arrays, quantised += is_quantised(tensor); });
  // Without a quantization, boxes of 8 bits are plain integers.
  for (const LevelList* list : {&scores_, &objectness_, &extras_}) {
    if (pairs != 0 || !*list || !is_quantised((*list)[0])) continue;
    fail(CULL_INVALID_DTYPE, (*list)[0].name(), ": expected ", kFloats.description, ", got ",
         (*list)[0].dtype() == Dtype::kInt8 ? "int8" : "uint8", " without a quantization");
  }
  if (pairs != 0 && quantised == 0) {
    fail(CULL_INVALID_ARGUMENT, "quantization_scales: expected a quantization only with int8 or ",
         "uint8 arrays, got none of those");
  }
  if (pairs > 1 && pairs != quantised && pairs != arrays) {
    fail(CULL_INVALID_ARGUMENT, "quantization_scales: expected one pair, or one for each of the ",
         arrays, " arrays, got a quantization of ", pairs, " pairs");
  }
  pair_for_every_array_ = pairs == arrays;
}

// A head may lack its batch axis or end in an axis of size 1, and scores of one class may lack
// the class axis. Only a decode makes a level of a lone tensor.
void HeadReader::adopt_three_axes(int64_t listed_classes) {
  Tensor& tensor = scores_[0];
  const bool rows = has_finished_rows(options_);
  const bool first = options_.layout == CULL_CHANNELS_FIRST && !rows;
  const bool deltas = options_.decode == CULL_DECODE_DELTAS;
  const auto adopt = [&](int64_t images, int64_t channels, int64_t boxes) {
    return first ? tensor.adopt({images, channels, boxes})
                 : tensor.adopt({images, boxes, channels});
  };
  const Shape shape = tensor.shape();
  const Shape boxes = boxes_.is_alone() ? boxes_[0].shape() : Shape();
  if (tensor.is_empty_list()) {
    const int64_t named = listed_classes != 0 ? listed_classes : options_.num_classes;
    const int64_t classes = rows ? 2 : std::clamp<int64_t>(named, 1, INT32_MAX);
    adopt(1, first_class() + classes + (extras_ ? 0 : keypoint_channels() + angle_is_last_), 0);
  } else if (shape.size() == 4 && shape[3] == 1 && !has_grid(options_) && !deltas) {
    tensor.adopt(shape.first(3));
  } else if (shape.size() >= 4 && (has_grid(options_) || deltas)) {
    return;
  } else if (shape.size() == 1 && boxes_) {
    adopt(1, 1, shape[0]);
  } else if (shape.size() == 2 && (boxes.size() != 3 || boxes[0] == 1 || deltas)) {
    // Beside boxes of [N, C, K], scores of [N, C] could as well be [B, N], and stay refused.
    const bool one_class = boxes.size() >= 2 && adopt(1, 1, boxes[boxes.size() - 2]);
    if (!one_class) tensor.adopt({1, shape[0], shape[1]});
  }
  tensor.expect_rank(3, first ? "[B, channels, N]" : "[B, N, channels]");
}

void HeadReader::read_cells(const LevelLayout& layout) {
  const auto divisor = [](int64_t size) { return Divisor(std::max<int64_t>(size, 1)); };
  problem_.head.count = static_cast<int32_t>(layout.count());
  problem_.scoring.images = static_cast<int32_t>(layout.images());
  for (size_t level = 0; level < layout.count(); ++level) {
    const LevelShape& shape = layout[level];
    problem_.head.each[level].cells = {.first = problem_.scoring.boxes,
                                       .boxes = static_cast<int32_t>(shape.boxes()),
                                       .anchors = divisor(shape.anchors),
                                       .rows = divisor(shape.rows),
                                       .columns = divisor(shape.columns),
                                       .anchors_last = options_.anchors_last != 0,
                                       .stride = options_.strides[level]};
    problem_.scoring.boxes += static_cast<int32_t>(shape.boxes());
  }
}

void HeadReader::read_classes(const LevelLayout& layout, int64_t listed_classes) {
  const Tensor& tensor = scores_[0];
  const bool rows = has_finished_rows(options_);
  const bool holds_extras = !boxes_ && !extras_;
  const int64_t angles = holds_extras && angle_is_last_ ? 1 : 0;
  const int64_t keypoints = holds_extras ? keypoint_channels() : 0;
  const int64_t rest = layout.scores()[0].size[kChannel] - first_class() - angles;
  const bool is_counted = options_.num_classes != CULL_NO_LIMIT;
  int64_t classes = is_counted ? options_.num_classes : std::max<int64_t>(rest - keypoints, 1);
  const int64_t channels = rows ? 2 : classes;
  if (rest < channels || (!holds_extras && rest != channels)) {
    fail(CULL_INVALID_ARGUMENT, tensor.name(), ": expected shape ",
         layout.channels_last() ? "[B, N, channels]" : "[B, channels, N]", " with ", first_class(),
         " channels before ", channels, rows ? " of score and class" : " of classes",
         angles != 0 ? " and an angle" : "",
         layout[0].anchors > 1 ? " for each of the anchors" : "", ", got ",
         to_string(tensor.given_shape()),
         options_.bins > 1 ? "; are bins and layout right?"
         : rows            ? ""
                           : "; is layout right?");
  }
  if (rows && !is_counted) classes = listed_classes != 0 ? listed_classes : INT32_MAX;
  if (options_.background_class >= (rows && !is_counted ? INT32_MAX : classes)) {
    fail(CULL_INVALID_ARGUMENT, "background_class: expected one of ", classes, " classes, got ",
         options_.background_class);
  }
  check_segment_limits(tensor, 1, 1, classes);
  check_segment_limits(tensor, layout.images(), 1,
                       layout.boxes() * (options_.multi_label != 0 ? classes : 1));
  problem_.scoring.classes = static_cast<int32_t>(classes);
  set_parts(&Level::classes, layout.scores(), first_class());
  if (!holds_extras) return;
  problem_.extras.channels = rest - channels;
  set_parts(&Level::extras, layout.scores(), first_class() + channels);
}

LevelAxes HeadReader::lone_boxes(const LevelLayout& layout, int64_t channels, int64_t& class_step) {
  Tensor& tensor = boxes_[0];
  const int64_t images = layout.images() / layout.images_in_a_row();
  const int64_t boxes = layout.boxes() * layout.images_in_a_row();
  const int64_t classes = problem_.scoring.classes;
  const bool plain = options_.decode == CULL_DECODE_PLAIN;
  const size_t rank = tensor.shape().size();
  if (tensor.adopt({images, boxes, channels})) return {tensor, true};
  if (!has_grid(options_) && rank > std::min<size_t>(scores_[0].given_shape().size(), 3) &&
      tensor.adopt({images, boxes, classes, channels})) {
    LevelAxes axes;
    axes.tensor = &tensor;
    axes.size = {images, 1, 1, boxes, channels};
    const auto step = [&](size_t axis) { return tensor.empty() ? 0 : tensor.byte_stride(axis); };
    axes.step = {step(0), 0, 0, step(1), step(3)};
    class_step = step(2);
    problem_.decoding.box_for_each_class = true;
    return axes;
  }
  if (!plain && !has_grid(options_) && tensor.adopt({images, boxes, classes * channels})) {
    return {tensor, true};
  }
  if (!plain && tensor.adopt({images, channels, boxes})) return {tensor, false};
  if (!plain && rank >= 4 && layout.count() == 1) return {tensor, layout.channels_last()};
  fail(CULL_INVALID_ARGUMENT, "boxes: expected shape [", images, ", ", boxes, ", ", channels, "]",
       has_grid(options_) ? "" : ", or a box for each of " + std::to_string(classes) + " classes",
       ", got ", to_string(tensor.shape()), "; layout reads the scores as ",
       layout.channels_last() ? "[B, N, C]" : "[B, C, N]");
}

void HeadReader::read_boxes(const LevelLayout& layout) {
  detect::Decoding& decoding = problem_.decoding;
  const int64_t channels = box_channels();
  decoding.angle_channel = channels - 1;
  if (!boxes_) return set_parts(&Level::boxes, layout.scores(), 0);

  Each each;
  int64_t class_step = 0;
  for (size_t level = 0; level < boxes_.size(); ++level) {
    const Tensor& tensor = boxes_[level];
    each.at(level) = boxes_.is_alone()
                         ? lone_boxes(layout, channels, class_step)
                         : LevelAxes(tensor, tensor.shape().size() == 3 || layout.channels_last());
  }
  each = layout.spread(boxes_, each);
  const int64_t given = each[0].size[kChannel];
  const bool in_channels = given != channels;
  if (in_channels && (has_grid(options_) || given != channels * problem_.scoring.classes)) {
    fail(CULL_INVALID_ARGUMENT, boxes_[0].name(), ": expected ", channels, " channels for a box",
         options_.bins > 1 ? " with these bins" : "", ", got ", given, " in shape ",
         to_string(boxes_[0].given_shape()));
  }
  decoding.box_for_each_class |= in_channels;
  set_parts(&Level::boxes, each, 0);
  for (size_t level = 0; level < layout.count(); ++level) {
    problem_.head.each[level].box_class_step =
        in_channels ? channels * each.at(level).step[kChannel] : class_step;
  }
}

void HeadReader::read_objectness(const LevelLayout& layout) {
  if (options_.has_objectness != 0) {
    return set_parts(&Level::objectness, layout.scores(), first_class() - 1);
  }
  if (!objectness_) return;
  Each each;
  for (size_t level = 0; level < objectness_.size(); ++level) {
    // The one channel's axis may be anywhere, or left out.
    Tensor& tensor = objectness_[level];
    const LevelShape& shape = layout[level];
    const int64_t boxes = objectness_.size() == 1 ? layout.boxes() : shape.boxes();
    const bool adopted =
        tensor.adopt({layout.images(), boxes, 1}) ||
        (shape.anchors == 1 && tensor.adopt({layout.images(), shape.rows, shape.columns, 1}));
    each.at(level) = LevelAxes(tensor, adopted || layout.channels_last());
  }
  each = layout.spread(objectness_, each);
  if (each[0].size[kChannel] != 1) {
    fail(CULL_INVALID_ARGUMENT, objectness_[0].name(),
         ": expected one channel for a box, got shape ", to_string(objectness_[0].given_shape()));
  }
  set_parts(&Level::objectness, each, 0);
}

void HeadReader::read_extras(const LevelLayout& layout) {
  int64_t& channels = problem_.extras.channels;
  if (extras_) {
    Each each;
    for (size_t level = 0; level < extras_.size(); ++level) {
      Tensor& tensor = extras_[level];
      if (const Shape shape = tensor.shape(); shape.size() == 2) {
        tensor.adopt({1, shape[0], shape[1]});
      }
      each.at(level) = LevelAxes(tensor, layout.channels_last());
    }
    each = layout.spread(extras_, each);
    channels = each[0].size[kChannel] - angle_is_last_;
    if (channels < 0) {
      fail(CULL_INVALID_ARGUMENT, extras_[0].name(), ": expected an angle, got no channel");
    }
    set_parts(&Level::extras, each, 0);
  }
  problem_.decoding.angle_in_extras = angle_is_last_;
  if (angle_is_last_) problem_.decoding.angle_channel = channels;
  const int64_t keypoints = keypoint_channels();
  if (keypoints != 0 && keypoints != channels) {
    fail(CULL_INVALID_ARGUMENT, "keypoint_count: expected ", keypoints, " extra channels for ",
         options_.keypoint_count, " keypoints of ", options_.keypoint_size, ", got ", channels,
         " beside ", problem_.scoring.values(), " of classes");
  }
}

void HeadReader::set_parts(detect::Part Level::* member, const Each& each, int64_t first_channel) {
  const size_t pairs = count_given(options_.quantization_scales);
  for (int level = 0; level < problem_.head.count; ++level) {
    const LevelAxes& axes = each.at(level);
    detect::Part& part = problem_.head.each[level].*member;
    part = {.image_step = axes.step[kImage],
            .anchor_step = axes.step[kAnchor],
            .row_step = axes.step[kRow],
            .column_step = axes.step[kColumn],
            .channel_step = axes.step[kChannel],
            .dtype = axes.tensor->dtype()};
    bindings_.at(bound_++) = {&part, axes.tensor, axes.offset + first_channel * part.channel_step};
    if (pairs == 0 || !is_quantised(*axes.tensor)) continue;
    size_t pair = 0;
    for_each_array([&](const Tensor& tensor) {
      if (&tensor == axes.tensor) {
        part.scale = static_cast<float>(options_.quantization_scales[pair]);
        part.zero_point = static_cast<int16_t>(options_.zero_points[pair]);
      }
      pair += pairs > 1 && (pair_for_every_array_ || is_quantised(tensor));
    });
  }
}

}  // namespace cull
