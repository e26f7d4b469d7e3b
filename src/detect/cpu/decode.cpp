// Stage 2 on the CPU. Bins are read a channel at a time for many boxes, so that their exponentials
// fill vectors and their cache misses overlap.
#include <algorithm>
#include <array>

#include "core/cpu/simd.h"
#include "detect/cpu/stages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detect/cpu/decode.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cull::detect::HWY_NAMESPACE {
namespace {

// Takes some boxes of one level.
template <class Real>
class BinAverager {
 public:
  static constexpr size_t kMostBoxes = 64;

  explicit BinAverager(int32_t bins) : bins_(bins) {}

  void clear() { count_ = 0; }
  [[nodiscard]] size_t size() const { return count_; }
  void add(const char* first_channel) { boxes_[count_++] = first_channel; }

  HWY_NOINLINE void average(const Part& part) {
    constexpr int64_t kVector = 16;
    values_.resize(bins_ * kMostBoxes);
    const int64_t lanes = ceil_div(static_cast<int64_t>(count_), kVector) * kVector;
    for (int64_t side = 0; side < 4; ++side) {
      std::array<Real, kMostBoxes> tops, sums{}, weighted{};
      tops.fill(-INFINITY);
      for (int64_t bin = 0; bin < bins_; ++bin) {
        gather(part, (side * bins_ + bin) * part.channel_step, &values_[bin * kMostBoxes]);
      }
      for (int32_t bin = 0; bin < bins_; ++bin) {
        const Real* const own = &values_[bin * kMostBoxes];
        for (int64_t i = 0; i < lanes; ++i) tops[i] = greater(own[i], tops[i]);
      }
      for (int32_t bin = 0; bin < bins_; ++bin) {
        const Real* const own = &values_[bin * kMostBoxes];
        for (int64_t i = 0; i < lanes; ++i) add_bin(bin, own[i], tops[i], sums[i], weighted[i]);
      }
      for (int64_t i = 0; i < lanes; ++i) means_[side][i] = weighted[i] / sums[i];
    }
  }

  [[nodiscard]] Row<Real> means_of(size_t box) const {
    return {{means_[0][box], means_[1][box], means_[2][box], means_[3][box], 0}};
  }

 private:
  void gather(const Part part, int64_t offset, Real* HWY_RESTRICT values) const {
    if (part.dtype == dtype_of(Real{})) {
#pragma GCC unroll 4
      for (size_t i = 0; i < count_; ++i) {
        values[i] = *reinterpret_cast<const Real*>(boxes_[i] + offset);
      }
      return;
    }
    for (size_t i = 0; i < count_; ++i) values[i] = part.read<Real>(boxes_[i] + offset);
  }

  const int32_t bins_;
  size_t count_ = 0;
  std::array<const char*, kMostBoxes> boxes_;
  std::array<std::array<Real, kMostBoxes>, 4> means_;
  std::vector<Real> values_;  // by bin and box
};

template <class Real>
void decode_all(const Problem& problem, int64_t image, std::span<const nms::Candidate> candidates,
                Real* rows) {
  const Decoding decoding = problem.decoding;  // copies, which the stores cannot alias
  BinAverager<Real> averager(decoding.bins);
  for (size_t next = 0; next < candidates.size();) {
    const int number = problem.head.level_of(candidates[next].box);
    const Level level = problem.head[number];
    const auto in_level = [&](size_t i) {
      return i < candidates.size() && candidates[i].box - level.cells.first < level.cells.boxes;
    };
    const auto starts_box = [&](size_t i) {
      return i == next || decoding.box_for_each_class || candidates[i].box != candidates[i - 1].box;
    };
    size_t end = candidates.size();
    if (decoding.bins > 1) {
      averager.clear();
      for (end = next; in_level(end); ++end) {
        if (!starts_box(end)) continue;
        if (averager.size() == averager.kMostBoxes) break;
        averager.add(level.boxes.at(image, level.cells.place_of(candidates[end].box)));
      }
      averager.average(level.boxes);
    }
    Row<Real> row{};
    size_t i = next;
    for (size_t boxes = 0; i < end && in_level(i); ++i) {
      if (starts_box(i)) {
        const Site site{image, number, candidates[i].box, level.cells.place_of(candidates[i].box)};
        const auto label = static_cast<int32_t>(candidates[i].label);
        row = decoding.decode(level, site, label,
                              decoding.bins > 1 ? averager.means_of(boxes++)
                                                : decoding.numbers<Real>(level, site, label));
      }
      row.store(rows + i * decoding.columns(), decoding.rotated());
    }
    next = i;
  }
}

}  // namespace
}  // namespace cull::detect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::detect {

template <class Real>
void decode([[maybe_unused]] Isa isa, const Problem& problem, int64_t image,
            std::span<const nms::Candidate> candidates, Real* rows) {
  CULL_FOR_ISA(isa, decode_all<Real>)(problem, image, candidates, rows);
}

template void decode(Isa, const Problem&, int64_t, std::span<const nms::Candidate>, float*);
template void decode(Isa, const Problem&, int64_t, std::span<const nms::Candidate>, double*);

}  // namespace cull::detect
#endif
