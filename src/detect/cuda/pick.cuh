// One block picks the best k of some candidates that the search has found. If multi_label, those
// lie in the k boxes that have the best candidates.
#pragma once

#include "core/divisor.h"
#include "detect/cuda/found.cuh"
#include "nms/cuda/keyed_score.cuh"
#include "sort/cuda/select.cuh"

namespace cull::detect {

// The candidates of some consecutive boxes of an image, or of those only one class's.
struct Group {
  int64_t image;
  int32_t first_box, boxes;
  int32_t label = -1;
};

struct Picking {
  Found found;
  int32_t boxes;  // in an image
  Divisor labels;
  bool multi_label;
  bool all_written;  // `negated` has every box
};

template <class Score>
class Picker {
 public:
  using Entry = nms::KeyedScore<Score>;
  using Select = sort::BlockSelect<Entry, true>;
  using Result = typename Select::Result;

  __device__ Picker(const Picking& picking, Select select, uint32_t k, uint32_t capacity)
      : picking_(picking), select_(select), k_(k), capacity_(capacity) {}

  // Leaves the best k in `chosen`, or all there are, and perhaps more within the capacity.
  __device__ __forceinline__ Result pick(Group group, Entry* best_boxes, Entry* chosen) {
    const Found& found = picking_.found;
    const int64_t first = group.image * picking_.boxes + group.first_box;
    const uint32_t labels = picking_.labels.value();
    const Score* const best = reinterpret_cast<const Score*>(found.best) + first;
    const Score* const negated =
        reinterpret_cast<const Score*>(found.negated) + group.image * picking_.boxes * labels;
    if (group.label >= 0) {
      const auto index = [&](uint32_t i) {
        return (group.first_box + i) * labels + (picking_.multi_label ? group.label : 0);
      };
      const auto score = [&](uint32_t i) -> Score {
        if (picking_.multi_label) return isnan(best[i]) ? NAN : -negated[index(i)];
        return found.labels[first + i] == group.label ? best[i] : NAN;
      };
      return choose(group.boxes, score, index, kNoBound, chosen);
    }

    const bool direct = picking_.all_written;
    const bool in_two_steps = picking_.multi_label && !direct;
    const uint32_t start = direct ? group.first_box * labels : group.first_box;
    const Score* const scores = direct ? negated + start : best;
    const Score sign = direct ? -1 : 1;
    const Result boxes = choose(
        direct ? group.boxes * labels : group.boxes, [&](uint32_t i) { return sign * scores[i]; },
        [&](uint32_t i) { return start + i; }, kNoBound, in_two_steps ? best_boxes : chosen);
    if (!in_two_steps) return boxes;

    const auto index = [&](uint32_t item) {
      const uint32_t place = picking_.labels.divide(item);
      return item + (sort::index_of(best_boxes[place]) - place) * labels;
    };
    // Every candidate of a box within the bound is within this one.
    const uint32_t last_box = min(sort::index_of(boxes.bound), picking_.boxes - 1);
    const Entry bound = boxes.bound >= kAll ? kNoBound
                                            : sort::make_entry(sort::key_of(boxes.bound),
                                                               last_box * labels + labels - 1);
    return choose(
        boxes.count * labels, [&](uint32_t item) { return -negated[index(item)]; }, index, bound,
        chosen);
  }

 private:
  static constexpr Entry kNoBound = Select::kNoBound;
  static constexpr Entry kAll = kNoBound - 1;

  // Takes the best score that each slot of this thread has fetched, or NaN.
  __device__ __forceinline__ Entry bound_of_tops(const Score (&tops)[Select::kSlots]) {
    if constexpr (sizeof(Score) == 4) {
      if (2 * k_ <= blockDim.x) {
        Score top = -INFINITY;
        for (const Score own : tops) top = greater(top, own);
        const Score reached = select_.reached_by_threads(top);
        return reached == -INFINITY ? kNoBound : nms::entry_of(reached, UINT32_MAX);
      }
    }
    const auto each_top = [&](const auto& use) {
#pragma unroll
      for (int slot = 0; slot < Select::kSlots; ++slot) {
        if (!isnan(tops[slot]))
          use(nms::entry_of(tops[slot], threadIdx.x * Select::kSlots + slot), slot);
      }
    };
    const Entry bound = select_.tighten(each_top, kNoBound);
    return bound == kNoBound ? kNoBound : bound | UINT32_MAX;
  }

  // Scores are compared as floats, and only the few within a bound become entries. The first
  // bound is that of the threads' best scores.
  template <class Fetch, class Index>
  __device__ __forceinline__ Result choose(uint32_t count, const Fetch& fetch, const Index& index,
                                           Entry bound, Entry* chosen) {
    constexpr int kSlots = Select::kSlots;
    if (bound == kNoBound && count > capacity_) {
      Score tops[kSlots];
      for (Score& top : tops) top = NAN;
      sort::for_each_fetched<kSlots>(count, fetch, [&](uint32_t, Score score, int slot) {
        tops[slot] = greater(tops[slot], score);
      });
      bound = bound_of_tops(tops);
    }
    const Score floor = bound >= kAll ? static_cast<Score>(-INFINITY)
                                      : sort::of_descending_key<Score>(sort::key_of(bound));
    const auto each = [&](const auto& use) {
      sort::for_each_fetched<kSlots>(count, fetch, [&](uint32_t i, Score score, int slot) {
        if (score >= floor) use(nms::entry_of(score, index(i)), slot);
      });
    };
    return select_.choose(each, bound >= kAll ? kAll : bound, chosen);
  }

  const Picking& picking_;
  Select select_;
  uint32_t k_, capacity_;
};

}  // namespace cull::detect
