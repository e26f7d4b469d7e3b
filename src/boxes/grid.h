// The geometry of the hashed grid in which both back ends file their kept boxes.
//
// Each axis has levels, whose cells grow fourfold. A search rectangle is filed once: on each axis,
// at the level of its size and in the cell of its low edge. Kept boxes of like size cannot crowd a
// cell, or they would have dropped each other, and only a few levels can hold a box that matters.
// So a search is short whatever the scene's density, and needs no knowledge of its scale.
#pragma once

#include <cmath>
#include <cstdint>

#include "boxes/search_rect.h"

namespace cull::boxes::grid {

using LevelSet = uint64_t;

// The floors keep cell numbers within 32 bits and bound the share of rounding in a size.
CULL_HOST_DEVICE float filed_size(float low, float high) {
  const float rounding_floor = greater(fabsf(low), fabsf(high)) * 0x1p-19F;
  return greater(greater(high - low, rounding_floor), 0x1p-48F);
}

// With those floors, the ratio of two filed sizes is off by less than this factor.
inline constexpr float kSizeRatioSlack = 1.15F;

// Level l holds sizes under 2^(2l + kLevelZeroExponent).
inline constexpr int kLevelZeroExponent = -47;
inline constexpr int kLastLevel = 63;

CULL_HOST_DEVICE int level_of(float size) {
  const int exponent = static_cast<int>(bit_cast<uint32_t>(size) >> 23) - 127;
  return lesser(greater((exponent - kLevelZeroExponent + 2) >> 1, 0), int{kLastLevel});
}

CULL_HOST_DEVICE float power_of_two(int exponent) {
  return bit_cast<float>(static_cast<uint32_t>(exponent + 127) << 23);
}

CULL_HOST_DEVICE uint32_t slot(int level, int32_t cell) {
  return static_cast<uint32_t>(cell) * (kLastLevel + 1) + level;
}

CULL_HOST_DEVICE uint32_t hash_class(int64_t id) {
  const auto bits = static_cast<uint64_t>(id);
  return static_cast<uint32_t>((bits ^ bits >> 32) * 0x9e3779b97f4a7c15ULL >> 32);
}

CULL_HOST_DEVICE uint32_t bucket(uint32_t x_slot, uint32_t y_slot, uint32_t class_hash,
                                 uint32_t buckets) {
  uint32_t hash = x_slot * 0x9e3779b1U + y_slot * 0x7feb352dU + class_hash;
  hash = (hash ^ hash >> 15) * 0x846ca68bU;
  return static_cast<uint32_t>(uint64_t{hash} * buckets >> 32);
}

// One axis of a grid whose cells are 2^kCellShift times their level's largest size.
template <int kCellShift>
struct Axis {
  CULL_HOST_DEVICE static int32_t cell(float position, int level) {
    const float scaled = position * power_of_two(-(2 * level + kLevelZeroExponent + kCellShift));
    return static_cast<int32_t>(floorf(lesser(greater(scaled, -0x1p29F), 0x1p29F)));
  }

  // Where a search rectangle is filed.
  struct Home {
    int level;
    uint32_t slot;

    CULL_HOST_DEVICE Home(float low, float high)
        : level(level_of(filed_size(low, high))), slot(grid::slot(level, cell(low, level))) {}
  };

  // Lists the slots that may hold a box that drops the one whose search rectangle runs from `low`
  // to `high`, and returns their count. If the count exceeds kCapacity, the list is incomplete.
  template <int kCapacity>
  CULL_HOST_DEVICE static int list_slots(float low, float high, float least_size_ratio,
                                         LevelSet occupied, uint32_t (&slots)[kCapacity + 1]) {
    const float size = filed_size(low, high);
    const float ratio = least_size_ratio * (1 / kSizeRatioSlack);
    const float largest = size / ratio;
    const LevelSet from_smallest = ~LevelSet{0} << level_of(size * ratio);
    const LevelSet to_largest = ~LevelSet{0} >> (kLastLevel - level_of(largest));
    int count = 0;
    for (LevelSet rest = occupied & from_smallest & to_largest; rest != 0; rest &= rest - 1) {
      const int level = lowest_bit(rest);
      const float reach = lesser(largest, power_of_two(2 * level + kLevelZeroExponent));
      const int32_t first = cell(low - reach, level);
      const int32_t cells = cell(high, level) - first + 1;
      if (count + cells > kCapacity) return kCapacity + 1;
      // Mostly one or two cells: writing two spares a branch that cannot be predicted.
      slots[count] = slot(level, first);
      slots[count + 1] = slot(level, first + 1);
      for (int32_t i = 2; i < cells; ++i) slots[count + i] = slot(level, first + i);
      count += cells;
    }
    return count;
  }
};

}  // namespace cull::boxes::grid
