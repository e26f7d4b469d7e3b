// What the engines of both back ends ask of a kind of box. Compile rules without FMA contraction.
#pragma once

#include <concepts>

#include "boxes/geometry.h"
#include "boxes/search_rect.h"
#include "core/view.h"

namespace cull::boxes {

// Boxes by image and index, before a rule has loaded them.
struct BoxTensor {
  View numbers;  // axis 2 runs through a box, as its format says
  View angles;   // of rotated boxes

  // Rows that hold each number where the format puts it.
  static BoxTensor of_rows(const View& rows, int32_t format) {
    return {rows, is_rotated(format) ? rows.from(2, columns_of(format) - 1) : View{}};
  }

  [[nodiscard]] CULL_HOST_DEVICE Dtype dtype() const { return numbers.dtype; }

  // The same layout, that many bytes further on.
  [[nodiscard]] CULL_HOST_DEVICE BoxTensor shifted(int64_t bytes) const {
    BoxTensor moved = *this;
    moved.numbers.data += bytes;
    if (angles) moved.angles.data += bytes;
    return moved;
  }

  [[nodiscard]] BoxTensor from_image(int64_t image) const {
    return {numbers.from(0, image), angles.from(0, image)};
  }
};

template <class Rule>
concept BoxRule =
    std::constructible_from<Rule, const Geometry&> && std::floating_point<typename Rule::Real> &&
    requires(const Rule rule, const typename Rule::Box box, const BoxTensor tensor, int64_t place) {
      // The box at (image, index), in the form that the tests below want.
      { rule.load(tensor, place, place) } -> std::same_as<typename Rule::Box>;
      // The exact test, which is symmetric.
      { rule.drops(box, box) } -> std::same_as<bool>;
      { rule.search_rect(box) } -> std::same_as<SearchRect>;
      // Changes the search rectangles, and no decision.
      Rule(rule).search_from(Rule::place_of(box));
      // When one box drops another, no side of one search rectangle is under this share of the
      // other's side. May be 0.
      { rule.least_size_ratio() } -> std::same_as<float>;
    };

// A rule that also gives the measure itself, wherever that is above the threshold or the threshold
// is 0.
template <class Rule>
concept MeasuringRule = BoxRule<Rule> && requires(const Rule rule, const typename Rule::Box box) {
  { rule.overlap(box, box) } -> std::same_as<typename Rule::Real>;
};

}  // namespace cull::boxes
