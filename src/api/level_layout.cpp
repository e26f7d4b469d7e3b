#include "api/level_layout.h"

#include <tuple>

namespace cull {

using enum LevelAxes::Axis;

LevelLayout::LevelLayout(const cull_detect_options& options, const LevelList& scores,
                         const LevelList& boxes, const Tensor& anchors)
    : options_(options),
      scores_name_(scores.name()),
      channels_last_(options.layout == CULL_CHANNELS_LAST || has_finished_rows(options)),
      count_(scores.size()) {
  const bool deltas = options.decode == CULL_DECODE_DELTAS;
  for (size_t level = 0; level < count_; ++level) {
    scores_.at(level) = LevelAxes(scores[level], channels_last_);
  }
  images_ = scores_[0].size[kImage];
  if (const Shape each = anchors.shape(); deltas && each.size() == 3 && each[0] > 1 &&
                                          scores.is_alone() &&
                                          scores[0].given_shape().size() == 2) {
    images_ = images_in_a_row_ = each[0];
  }
  for (size_t level = 0; level < count_; ++level) {
    shapes_.at(level) = by_image(scores_.at(level)).shape_given();
  }
  if (has_grid(options)) find_grid(scores, anchors);
  if (deltas) count_anchors(boxes, anchors);
  for (const LevelShape& shape : std::span(shapes_).first(count_)) {
    check_segment_limits(scores[0], 1, shape.anchors, shape.cells());
    cells_ += shape.cells();
    boxes_ += shape.boxes();
  }
  check_segment_limits(scores[0], images_, 1, boxes_);
  scores_ = spread(scores, scores_);
}

void LevelLayout::find_grid(const LevelList& scores, const Tensor& anchors) {
  const size_t given = std::exchange(count_, count_given(options_.strides));
  if (given != count_ && (given != 1 || !scores_[0].is_flat)) {
    fail(CULL_INVALID_ARGUMENT, "strides: expected a stride for each of the ", given, " levels of ",
         scores.name(), ", got ", count_, " strides");
  }
  int64_t each = 1;
  if (options_.decode == CULL_DECODE_ANCHORS) {
    const Shape shape = anchors.shape();
    if (shape.size() != 3 || std::cmp_not_equal(shape[0], count_) || shape[1] < 1 ||
        shape[1] > INT32_MAX || shape[2] != 2) {
      fail(CULL_INVALID_ARGUMENT, "anchors: expected shape [", count_, ", A, 2] for ", count_,
           " strides, got ", to_string(shape));
    }
    each = shape[1];
  }
  for (LevelShape& shape : shapes_) shape.anchors = each;
  if (options_.network_height == 0) {
    if (std::ranges::none_of(std::span(scores_).first(given), &LevelAxes::is_flat)) {
      return refuse_reversed_strides();
    }
    fail(CULL_INVALID_ARGUMENT, "network_height: expected the network's shape with the strides, ",
         "as ", scores.name(), " has no rows and columns");
  }
  if (try_network_shape(given, each, true) || try_network_shape(given, each, false)) return;
  std::ignore = try_network_shape(given, each, true);  // the shapes that the message names
  std::string expected;
  std::string got;
  for (size_t level = 0; level < count_; ++level) {
    const std::string comma = level == 0 ? "" : ", ";
    expected += comma + std::to_string((*this)[level].rows) + " x ";
    expected += std::to_string((*this)[level].columns);
    if (level < given) got += comma + to_string(scores[level].given_shape());
  }
  fail(CULL_INVALID_ARGUMENT, "strides: the strides and a network's shape of ",
       options_.network_height, " x ", options_.network_width, " give levels of ", expected,
       " cells", each > 1 ? " of " + std::to_string(each) + " anchors" : "", ", which do not fit ",
       scores.name(), " of ", got, "; is layout right?");
}

bool LevelLayout::try_network_shape(size_t given, int64_t anchors, bool rounds_up) {
  const auto holds = [&](const LevelAxes& axes, double cells) {
    const auto length = static_cast<double>(axes.size[kColumn]);
    return length == cells || length == cells * static_cast<double>(anchors);
  };
  bool fits = true;
  double all_cells = 0;
  for (size_t level = 0; level < count_; ++level) {
    const auto along = [&](int64_t side) {
      const double cells = std::min(static_cast<double>(side) / options_.strides[level], 0x1p31);
      return static_cast<int64_t>(rounds_up ? std::ceil(cells) : cells);
    };
    LevelShape& shape = shapes_.at(level);
    shape.rows = along(options_.network_height);
    shape.columns = along(options_.network_width);
    all_cells += static_cast<double>(shape.cells());
    const LevelAxes& axes = scores_.at(level);
    fits &= axes.is_flat ? holds(axes, static_cast<double>(shape.cells()))
                         : axes.size[kRow] == shape.rows && axes.size[kColumn] == shape.columns;
  }
  return given == count_ ? fits : holds(scores_[0], all_cells);
}

// Levels may have any shapes, but these could only be a mistake.
void LevelLayout::refuse_reversed_strides() const {
  const auto cover_one_image = [&](bool reversed) {
    const auto covered = [&](size_t level) {
      const double stride = options_.strides[reversed ? count_ - 1 - level : level];
      return std::pair(stride * static_cast<double>((*this)[level].rows),
                       stride * static_cast<double>((*this)[level].columns));
    };
    bool alike = true;
    for (size_t level = 1; level < count_; ++level) alike &= covered(level) == covered(0);
    return alike;
  };
  if (cover_one_image(true) && !cover_one_image(false)) {
    fail(CULL_INVALID_ARGUMENT, "strides: expected the strides in the order of the levels of ",
         scores_name_, ", but they fit the levels' sizes only in reverse");
  }
}

// Deltas name no count of anchors. The boxes' channels tell it for each level, or else the anchors
// for all levels alike.
void LevelLayout::count_anchors(const LevelList& boxes, const Tensor& anchors) {
  const Shape shape = anchors.shape();
  const int64_t total = shape.size() >= 2 ? shape[shape.size() - 2] : 0;
  const auto is_open = [&](size_t level) { return scores_.at(level).tensor->shape().size() == 4; };
  const bool has_levels = !boxes.is_alone() && boxes.size() == count_;
  int64_t open_cells = 0;
  int64_t others = 0;
  double by_channels = 0;
  std::array<int64_t, CULL_MAX_LEVELS> own{};
  for (size_t level = 0; level < count_; ++level) {
    const int64_t cells = (*this)[level].cells();
    (is_open(level) ? open_cells += cells : others += (*this)[level].boxes());
    if (!is_open(level) || !has_levels || boxes[level].shape().size() != 4) continue;
    own.at(level) = boxes[level].shape()[channels_last_ ? 3 : 1] / 4;
    by_channels += static_cast<double>(own.at(level)) * static_cast<double>(cells);
  }
  const bool channels_fit = by_channels == static_cast<double>(total - others);
  const bool divides = open_cells > 0 && total > others && (total - others) % open_cells == 0;
  for (size_t level = 0; level < count_; ++level) {
    if (!is_open(level)) continue;
    const int64_t each = !channels_fit && divides ? (total - others) / open_cells : own.at(level);
    shapes_.at(level).anchors = std::max<int64_t>(each, 1);
  }
}

LevelAxes LevelLayout::by_image(LevelAxes axes) const {
  const int64_t length = axes.size[kColumn];
  if (images_in_a_row_ > 1 && axes.is_flat && axes.size[kImage] == 1) {
    if (length % images_ != 0) {
      fail(CULL_INVALID_ARGUMENT, axes.tensor->name(), ": expected as many boxes for each of the ",
           images_, " images of anchors, got shape ", to_string(axes.tensor->given_shape()));
    }
    axes.split(kColumn, kImage, images_, kColumn, length / images_);
  }
  if (axes.size[kImage] != images_) {
    fail(CULL_INVALID_ARGUMENT, axes.tensor->name(), ": expected ", images_, " images like ",
         scores_[0].tensor->name(), ", got shape ", to_string(axes.tensor->given_shape()));
  }
  return axes;
}

LevelAxes LevelLayout::fitted(LevelAxes axes, size_t level) const {
  const LevelShape& shape = (*this)[level];
  if (axes.is_flat && axes.size[kColumn] == shape.boxes()) {
    options_.anchors_last != 0
        ? axes.split(kColumn, kColumn, shape.cells(), kAnchor, shape.anchors)
        : axes.split(kColumn, kAnchor, shape.anchors, kColumn, shape.cells());
  }
  if (axes.is_flat && axes.size[kColumn] == shape.cells()) {
    axes.split(kColumn, kRow, shape.rows, kColumn, shape.columns);
  }
  const auto refuse = [&](const auto&... expected) {
    fail(CULL_INVALID_ARGUMENT, axes.tensor->name(), ": expected ", expected..., " in level ",
         level, ", got shape ", to_string(axes.tensor->given_shape()), "; is layout right?");
  };
  if (axes.size[kRow] != shape.rows || axes.size[kColumn] != shape.columns) {
    axes.is_flat || scores_.at(level).is_flat
        ? refuse("an axis of ", shape.boxes(), " boxes like ", scores_name_)
        : refuse(shape.rows, " x ", shape.columns, " cells like ", scores_name_);
  }
  if (axes.size[kAnchor] == 1 && shape.anchors > 1 && axes.size[kChannel] % shape.anchors == 0) {
    axes.split(kChannel, kAnchor, shape.anchors, kChannel, axes.size[kChannel] / shape.anchors);
  }
  if (axes.size[kAnchor] != shape.anchors) {
    refuse("a group of channels for each of ", shape.anchors, " anchors");
  }
  return axes;
}

LevelLayout::Each LevelLayout::spread(const LevelList& list, const Each& given) const {
  const bool is_whole = list.size() == 1 && count_ > 1 && given[0].is_flat;
  if (!is_whole && list.size() != count_) {
    fail(CULL_INVALID_ARGUMENT, list.name(), ": expected ", count_, " levels like ", scores_name_,
         ", got ", list.size());
  }
  const int64_t length = by_image(given[0]).size[kColumn];
  if (is_whole && length != boxes_ && length != cells_) {
    fail(CULL_INVALID_ARGUMENT, list[0].name(), ": expected ", count_, " levels, or all their ",
         boxes_, " boxes, got shape ", to_string(list[0].given_shape()));
  }
  Each each;
  int64_t first = 0;
  for (size_t level = 0; level < count_; ++level) {
    LevelAxes axes = by_image(given.at(is_whole ? 0 : level));
    if (is_whole) {
      const int64_t own = length == boxes_ ? (*this)[level].boxes() : (*this)[level].cells();
      axes = axes.stretch(kColumn, std::exchange(first, first + own), own);
    }
    each.at(level) = axes = fitted(axes, level);
    if (axes.size[kChannel] != each[0].size[kChannel]) {
      fail(CULL_INVALID_ARGUMENT, axes.tensor->name(), ": expected ", each[0].size[kChannel],
           " channels", (*this)[level].anchors > 1 ? " an anchor" : "",
           " like the first level, got ", axes.size[kChannel], " in shape ",
           to_string(axes.tensor->given_shape()), "; is layout right?");
    }
  }
  return each;
}

}  // namespace cull
