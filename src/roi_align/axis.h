// One axis of a region: where its samples lie, and which cells each bin reads with what weights.
// A sample's weight is a product of one for each axis, so both passes work an axis at a time.
#pragma once

#include <cstdint>

#include "core/portable.h"

namespace cull::roi_align {

// Cells from first to last. It is empty if last is the lower.
struct Span {
  int32_t first, last;

  [[nodiscard]] CULL_HOST_DEVICE int32_t size() const { return last - first + 1; }
  [[nodiscard]] CULL_HOST_DEVICE bool meets(Span other) const {
    return last >= other.first && first <= other.last;
  }
};

// What a bin makes of its terms. Every device adds them in one order: down each column of the bin,
// and then across.
template <bool kIsMax>
struct Reduction {
  template <class Real>
  [[nodiscard]] static CULL_HOST_DEVICE Real start(bool has_taps) {
    return kIsMax && has_taps ? -INFINITY : 0;
  }

  template <class Real>
  [[nodiscard]] static CULL_HOST_DEVICE Real add(Real so_far, Real weight, Real value) {
    const Real term = kIsMax && weight == 0 ? 0 : weight * value;
    if constexpr (kIsMax) return term > so_far ? term : so_far;
    return so_far + term;
  }
};

template <class Real>
struct Axis {
  Real start, bin_size;
  int32_t samples;  // of a bin; 0 for a region that gives zeros
  int32_t cells;

  // Samples are counted from the lowest place, so backward in a flipped region.
  [[nodiscard]] CULL_HOST_DEVICE Real place(int32_t bin, int32_t sample) const {
    const int32_t along = bin_size < 0 ? samples - 1 - sample : sample;
    return start + static_cast<Real>(bin) * bin_size +
           (static_cast<Real>(along) + Real{0.5}) * bin_size / static_cast<Real>(samples);
  }

  [[nodiscard]] CULL_HOST_DEVICE Real clamped(Real place) const {
    return lesser(greater(place, Real{0}), static_cast<Real>(cells - 1));
  }

  // Holds every tap of the bins from first to last.
  [[nodiscard]] CULL_HOST_DEVICE Span span(int32_t first, int32_t last) const {
    if (samples == 0) return {0, -1};
    const Real low = place(bin_size < 0 ? last : first, 0);
    const Real high = place(bin_size < 0 ? first : last, samples - 1);
    if (high < -1 || low > static_cast<Real>(cells)) return {0, -1};
    return {static_cast<int32_t>(clamped(low)),
            lesser(static_cast<int32_t>(clamped(high)) + 1, cells - 1)};
  }

  // Calls visit(cell, weight) by rising cell, at most twice as often as the bin has samples.
  //
  // An average has one tap for a cell, with the sum of its weights. The highest term of a cell has
  // its highest weight, or for a negative value its lowest, so a maximum has taps for both. Its
  // terms of weight 0 become one last tap.
  template <class Visit>
  CULL_HOST_DEVICE void for_each_tap(int32_t bin, bool is_max, const Visit& visit) const {
    struct Weights {
      Real main = 0, lowest = 1;
    };
    const Real share_of_sample = is_max ? 1 : 1 / static_cast<Real>(greater(samples, 1));
    int32_t sample = first_inside(bin);
    bool has_zero = sample > 0;
    int32_t cell = -1;
    Weights here, after;
    const auto add = [&](Weights& weights, Real weight) {
      weights.main = is_max ? greater(weights.main, weight) : weights.main + weight;
      if (weight > 0) weights.lowest = lesser(weights.lowest, weight);
    };
    int32_t last_tap = -1;
    CULL_NO_UNROLL
    for (bool goes_on = true; goes_on; ++sample) {
      const Real exact = sample < samples ? place(bin, sample) : INFINITY;
      goes_on = exact <= static_cast<Real>(cells);
      const Real inside = clamped(exact);
      const int32_t low = goes_on ? static_cast<int32_t>(inside) : INT32_MAX;
      has_zero = has_zero || (goes_on ? inside == static_cast<Real>(low) : sample < samples);
      // No later sample adds to a cell below this one's.
      CULL_NO_UNROLL
      for (; cell < low && here.main > 0; ++cell, here = after, after = {}) {
        const Real weight = here.main * share_of_sample;
        if (weight > 0) visit(last_tap = cell, weight);
        if (is_max && here.lowest < here.main) visit(cell, here.lowest);
      }
      cell = low;
      const Real share = inside - static_cast<Real>(low);
      add(here, 1 - share);
      add(after, share);
    }
    if (is_max && has_zero && last_tap >= 0) visit(last_tap, Real{0});
  }

 private:
  // A huge region has millions of samples outside the map.
  [[nodiscard]] CULL_HOST_DEVICE int32_t first_inside(int32_t bin) const {
    int32_t low = 0;
    int32_t high = bin_size >= 0 && start >= -1 ? 0 : samples;
    CULL_NO_UNROLL
    while (low < high) {
      const int32_t middle = (low + high) / 2;
      if (place(bin, middle) < -1) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

}  // namespace cull::roi_align
