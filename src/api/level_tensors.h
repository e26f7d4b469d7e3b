// The tensors that hold a head's levels, and their axes as image, anchor, row, column and channel.
#pragma once

#include <array>
#include <optional>

#include "api/segment_limits.h"

namespace cull {

// A level's boxes. Without a grid they are one row.
struct LevelShape {
  int64_t anchors = 1, rows = 1, columns = 1;

  [[nodiscard]] int64_t cells() const { return rows * columns; }
  [[nodiscard]] int64_t boxes() const { return anchors * cells(); }
};

// Part or all of one tensor.
struct LevelAxes {
  enum Axis : uint8_t { kImage, kAnchor, kRow, kColumn, kChannel };

  const Tensor* tensor = nullptr;
  std::array<int64_t, 5> size{1, 1, 1, 1, 1};
  std::array<int64_t, 5> step{};  // in bytes, like the offset
  int64_t offset = 0;
  bool is_flat = true;  // its boxes are all along kColumn

  LevelAxes() = default;

  // Takes three to five axes.
  LevelAxes(const Tensor& given, bool channels_last)
      : tensor(&given), is_flat(given.shape().size() == 3) {
    const Shape shape = given.shape();
    if (shape.size() < 3 || shape.size() > 5) {
      given.expect_rank(3, channels_last ? "[B, N, channels] or [B, H, W, channels]"
                                         : "[B, channels, N] or [B, channels, H, W]");
    }
    std::array<Axis, 5> order{kImage};
    size_t next = 1;
    if (shape.size() == 5) order.at(next++) = kAnchor;
    if (!channels_last) order.at(next++) = kChannel;
    if (!is_flat) order.at(next++) = kRow;
    order.at(next++) = kColumn;
    if (channels_last) order.at(next) = kChannel;
    for (size_t axis = 0; axis < shape.size(); ++axis) size.at(order.at(axis)) = shape[axis];

    check_segment_limits(given, 1, size[kRow], size[kColumn]);
    check_segment_limits(given, 1, size[kAnchor], shape_given().cells());
    check_segment_limits(given, size[kImage], 1, shape_given().boxes());
    for (size_t axis = 0; axis < shape.size() && !given.empty(); ++axis) {
      step.at(order.at(axis)) = given.byte_stride(axis);
    }
  }

  [[nodiscard]] LevelShape shape_given() const {
    return {size[kAnchor], size[kRow], size[kColumn]};
  }

  // Some of an axis.
  [[nodiscard]] LevelAxes stretch(Axis axis, int64_t first, int64_t count) const {
    LevelAxes part = *this;
    part.offset += first * step.at(axis);
    part.size.at(axis) = count;
    return part;
  }

  // Makes one axis two, of which `outer` is the slower. One of them is the axis itself.
  void split(Axis axis, Axis outer, int64_t outer_size, Axis inner, int64_t inner_size) {
    const int64_t unit = step.at(axis);
    size.at(outer) = outer_size, step.at(outer) = unit * inner_size;
    size.at(inner) = inner_size, step.at(inner) = unit;
  }
};

// The tensors of one input: a list of levels, or one tensor.
class LevelList {
 public:
  using Given = const DLTensor* const[CULL_MAX_LEVELS];

  // Each entry's name is the list's with its number, as in "levels[1]".
  struct Names {
    const char* list;
    char entries[CULL_MAX_LEVELS][16] = {};

    constexpr explicit Names(const char* name) : list(name) {
      for (int level = 0; level < CULL_MAX_LEVELS; ++level) {
        char* end = std::ranges::copy(std::string_view(name), entries[level]).out;
        for (const char letter : {'[', static_cast<char>('0' + level), ']'}) *end++ = letter;
      }
    }
  };

  LevelList(const Names& names, Given& given, DtypeSet accepted) : name_(names.list) {
    for (size_t level = 0; level < CULL_MAX_LEVELS; ++level) {
      if (given[level] == nullptr) continue;
      if (level != count_) {
        fail(CULL_INVALID_ARGUMENT, names.entries[count_],
             ": expected a tensor, as a later level has one, got NULL");
      }
      tensors_.at(count_++).emplace(names.entries[level], given[level], accepted);
      (*this)[level].expect_dtype_of((*this)[0]);
    }
  }

  // The input in its form of one tensor, if it is given so.
  void add_alone(const char* name, const DLTensor* tensor, DtypeSet accepted) {
    if (tensor == nullptr) return;
    if (count_ != 0) {
      fail(CULL_INVALID_ARGUMENT, name, ", ", name_, ": expected at most one, got both");
    }
    tensors_.at(count_++).emplace(name, tensor, accepted);
    name_ = name;
    is_alone_ = true;
  }

  explicit operator bool() const { return count_ != 0; }
  [[nodiscard]] size_t size() const { return count_; }
  [[nodiscard]] bool is_alone() const { return is_alone_; }
  [[nodiscard]] const char* name() const { return name_; }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): the first size() are there
  Tensor& operator[](size_t level) { return *tensors_.at(level); }
  const Tensor& operator[](size_t level) const { return *tensors_.at(level); }
  // NOLINTEND(bugprone-unchecked-optional-access)

 private:
  const char* name_;
  size_t count_ = 0;
  bool is_alone_ = false;
  std::array<std::optional<Tensor>, CULL_MAX_LEVELS> tensors_;
};

}  // namespace cull
