// The class values of a tile that reach one floor, for heads with a plain row for each class.
// Compiled once for each SIMD target.
#if defined(CULL_DETECT_CPU_TILE_SIEVE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_DETECT_CPU_TILE_SIEVE_INL_H
#undef CULL_DETECT_CPU_TILE_SIEVE_INL_H
#else
#define CULL_DETECT_CPU_TILE_SIEVE_INL_H
#endif

#include "core/cpu/batches.h"
#include "core/cpu/scratch.h"
#include "core/cpu/sieve-inl.h"
#include "detect/head.h"
#include "detect/score.h"

HWY_BEFORE_NAMESPACE();
namespace cull::detect::HWY_NAMESPACE {

template <class Score>
class TileSieve {
 public:
  struct Found {
    Score value;
    int32_t slot, label;
  };

  TileSieve(const Scoring& scoring, const Level& level)
      : serves_(!scoring.softmax && !scoring.finished && !level.objectness &&
                level.classes.dtype == dtype_of(Score{}) &&
                level.classes.column_step == sizeof(Score)),
        classes_(scoring.classes),
        background_(scoring.background),
        // A box needs only its best class, which its peak finds sooner among several.
        most_in_box_(scoring.multi_label ? 6 : 2),
        class_step_(level.classes.channel_step),
        sieve_(class_step_) {}

  // Says whether it listed the values, NaNs too. It gives up if they are many.
  HWY_NOINLINE bool find(const char* first_box, size_t count, Score floor) {
    if (!serves_ || count < Sieve::kBlock || floor == too_low_) return false;
    const size_t most = most_in_box_ * count, whole = count - count % Sieve::kBlock;
    Found* const listed = by_class_.room_for(most + count);
    size_t size = 0;
    for (int32_t label = 0; label < classes_; ++label) {
      if (label == background_) continue;
      const auto* const row = reinterpret_cast<const Score*>(first_box + label * class_step_);
      for (const int32_t slot : sieve_.sift(row, whole, true, floor, whole)) {
        listed[size++] = {row[slot], slot, label};
      }
      // The last block overlaps the one before.
      if (const size_t last = count - Sieve::kBlock; whole < count) {
        for (const size_t place : sieve_.sift(row + last, Sieve::kBlock, true, floor, whole)) {
          listed[size] = {row[last + place], static_cast<int32_t>(last + place), label};
          size += last + place >= whole;
        }
      }
      if (size < most) continue;
      too_low_ = floor;
      return false;
    }
    std::array<uint32_t, Sieve::kMostValues> ends;
    const auto slot_of = [listed](size_t i) { return listed[i].slot; };
    Found* const sorted = by_box_.room_for(most);
    sort_by_bucket(ends.data(), count, size, slot_of,
                   [=](size_t i, size_t place) { sorted[place] = listed[i]; });
    size_ = size;
    return true;
  }

  // By box, and then by class.
  [[nodiscard]] std::span<const Found> found() const { return {by_box_.data(), size_}; }

 private:
  using Sieve = simd::HWY_NAMESPACE::Sieve<Score>;

  const bool serves_;
  const int32_t classes_, background_;
  const size_t most_in_box_;
  const int64_t class_step_;
  Sieve sieve_;
  Score too_low_ = -INFINITY;  // the floor at which it last gave up
  size_t size_ = 0;
  Scratch<Found> by_class_, by_box_;
};

}  // namespace cull::detect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
