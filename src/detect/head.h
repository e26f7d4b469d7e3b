// A head's numbers, wherever they lie: up to eight levels, each with its classes, boxes, objectness
// and extras in any tensors.
#pragma once

#include <cullkit/cullkit.h>

#include "core/divisor.h"
#include "core/view.h"

namespace cull::detect {

// Which box of a level.
struct Place {
  int32_t anchor, row, column;
};

// Some channels of one level.
struct Part {
  const char* data = nullptr;  // null if absent
  // In bytes.
  int64_t image_step = 0, anchor_step = 0, row_step = 0, column_step = 0, channel_step = 0;
  float scale = 0;  // 0 unless quantised
  int16_t zero_point = 0;
  Dtype dtype = Dtype::kFloat32;

  CULL_HOST_DEVICE explicit operator bool() const { return data != nullptr; }

  // The type that the values are computed in.
  [[nodiscard]] CULL_HOST_DEVICE Dtype real() const {
    return scale != 0 ? Dtype::kFloat32 : real_dtype(dtype);
  }

  // The address of a box's first channel.
  [[nodiscard]] CULL_HOST_DEVICE const char* at(int64_t image, Place place) const {
    return data + image * image_step + place.anchor * anchor_step + place.row * row_step +
           place.column * column_step;
  }

  [[nodiscard]] CULL_HOST_DEVICE float dequantised(int value) const {
    return static_cast<float>(value - zero_point) * scale;
  }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Real read(const char* first, int64_t channel = 0) const {
    const Element element{const_cast<char*>(first) + channel * channel_step, dtype};
    if (scale == 0) return element.real<Real>();
    return dequantised(dtype == Dtype::kInt8 ? element.as<int8_t>() : element.as<uint8_t>());
  }
};

// How a level's boxes are arranged and numbered. Without a grid, they are one row.
struct Cells {
  int32_t first = 0;  // the number of the level's first box
  int32_t boxes = 0;
  Divisor anchors{1}, rows{1}, columns{1};  // 1 in an empty level too
  bool anchors_last = false;
  double stride = 0;

  // Positions count by anchor, row and column, however the boxes are numbered.
  [[nodiscard]] CULL_HOST_DEVICE Place place_at(int32_t position) const {
    const int32_t column = take_digit(position, columns);
    const int32_t row = take_digit(position, rows);
    return {position, row, column};
  }

  [[nodiscard]] CULL_HOST_DEVICE Place place_of(int32_t box) const {
    int32_t rest = box - first;
    const int32_t fastest = anchors_last ? take_digit(rest, anchors) : 0;
    Place place = place_at(rest);
    place.anchor += fastest;
    return place;
  }

  [[nodiscard]] CULL_HOST_DEVICE int32_t box_at(Place place) const {
    const uint32_t cell = place.row * columns.value() + place.column;
    return first + static_cast<int32_t>(anchors_last
                                            ? cell * anchors.value() + place.anchor
                                            : place.anchor * rows.value() * columns.value() + cell);
  }
};

struct Level {
  Cells cells;
  Part classes, boxes, objectness, extras;
  int64_t box_class_step = 0;  // in bytes, if each class has its own box
};

// Any array of things that have `cells`.
template <class Each>
struct Levels {
  int32_t count = 0;
  Each each[CULL_MAX_LEVELS];

  CULL_HOST_DEVICE const Each& operator[](int level) const { return each[level]; }

  [[nodiscard]] CULL_HOST_DEVICE int level_of(int32_t box) const {
    int level = count - 1;
    CULL_NO_UNROLL
    while (box < each[level].cells.first) --level;
    return level;
  }
};

using Head = Levels<Level>;

}  // namespace cull::detect
