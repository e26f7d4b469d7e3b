// NMS on the CPU: each image offers its boxes, best first, to a set of kept boxes.
#include "nms/nms.h"

#include <algorithm>
#include <functional>

#include "core/cpu/simd.h"
#include "nms/inputs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nms/cpu/nms.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "boxes/cpu/box_set-inl.h"
#include "sort/cpu/first_k-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::nms::HWY_NAMESPACE {
namespace {

template <class Keys>
void fill_keys(const Keys& given, int64_t image, size_t first, size_t count,
               typename Keys::Key* out) {
  const Keys keys = given;  // a copy, which the stores cannot alias
  if (const auto* const scores = keys.plain_scores(image)) {
    for (size_t i = 0; i < count; ++i) out[i] = keys.key(scores[first + i]);
    return;
  }
  for (size_t i = 0; i < count; ++i) {
    const auto index = static_cast<int64_t>(first + i);
    out[i] = keys.masked_out(image, index) ? Keys::kLeftOut : keys.key(keys.score(image, index));
  }
}

// Most of a detector's scores fail, and this test is as quick as reading the scores.
template <class Keys, class Real>
bool none_passes(const Keys& keys, const Real* scores, size_t count) {
  constexpr size_t kLine = 64, kBytesAhead = 4096;
  for (size_t byte = 0; byte < count * sizeof(Real); byte += kLine) {
    __builtin_prefetch(reinterpret_cast<const char*>(scores) + kBytesAhead + byte);
  }
  typename Keys::Key passing = 0;
  for (size_t i = 0; i < count; ++i) passing += keys.passes(scores[i]);
  return passing == 0;
}

// Indices of candidates, best first. Hides the width of their keys, so that what follows the sort
// is compiled once for each rule.
class Order {
 public:
  Order() = default;

  template <class Key>
  explicit Order(std::span<const sort::Entry<Key>> entries)
      : first_(entries.empty() ? nullptr : reinterpret_cast<const char*>(&entries[0].index)),
        step_(sizeof entries[0]),
        size_(entries.size()) {}

  [[nodiscard]] size_t size() const { return size_; }
  int32_t operator[](size_t place) const {
    return *reinterpret_cast<const int32_t*>(first_ + place * step_);
  }

 private:
  const char* first_ = nullptr;
  size_t step_ = 0;
  size_t size_ = 0;
};

// Gives an image's first candidates, of which at least one is wanted. They last until the next
// call.
using Rank = std::function<Order(size_t wanted)>;

template <class Keys, class Sorter>
HWY_NOINLINE Order rank(const Keys& keys, int64_t image, size_t wanted, Sorter& sorter) {
  const auto fill = [&](size_t first, size_t count, typename Keys::Key* out) {
    fill_keys(keys, image, first, count, out);
  };
  const auto skips = [&, scores = keys.plain_scores(image)](size_t first, size_t count) {
    return scores != nullptr && none_passes(keys, scores + first, count);
  };
  return Order(sorter.run(fill, keys.length(image), wanted, Keys::kLeftOut - 1, skips));
}

// The kept boxes are numbered by their places in the order.
template <boxes::BoxRule Rule>
HWY_NOINLINE void write_suppressors(const Problem& problem, const Rule& rule, int64_t image,
                                    boxes::HWY_NAMESPACE::BoxSet<Rule>& kept, int32_t count,
                                    const Order& order) {
  int32_t slot = 0;
  for (size_t place = 0; place < order.size(); ++place) {
    const int32_t index = order[place];
    if (slot < count && problem.indices(image, slot).integer() == index) {
      problem.suppressors(image, index).set_index(index);
      ++slot;
      continue;
    }
    const auto box = rule.load(problem.boxes, image, index);
    size_t best = place;
    kept.for_each_near(box, class_id(problem.classes, image, index),
                       [&](const auto& other, size_t other_place) {
                         if (other_place < best && rule.drops(other, box)) best = other_place;
                       });
    if (best != place) problem.suppressors(image, index).set_index(order[best]);
  }
}

// Returns how many boxes were kept.
template <boxes::BoxRule Rule>
HWY_NOINLINE int32_t suppress(const Problem& problem, const Rule& rule, int64_t image,
                              int32_t length, const Rank& best) {
  constexpr size_t kSortedPerKept = 3;  // a first guess, which grows by kGrowth when it runs out
  constexpr size_t kGrowth = 8;
  constexpr size_t kPrefetchAhead = 8;

  const size_t most_visited = std::min(length, problem.max_candidates);
  const int32_t most_kept = std::min(length, problem.max_kept);
  Order order;
  boxes::HWY_NAMESPACE::BoxSet<Rule> kept(
      rule, problem.is_fast() ? static_cast<int32_t>(most_visited) : most_kept,
      static_cast<bool>(problem.classes));
  int32_t count = 0;
  size_t visited = 0;
  size_t wanted = problem.suppressors ? most_visited + 1 : most_kept * kSortedPerKept;
  for (; count < most_kept; wanted *= kGrowth) {
    order = best(std::min(wanted, most_visited));
    for (; visited < order.size() && count < most_kept; ++visited) {
      const int32_t soon = order[std::min(visited + kPrefetchAhead, order.size() - 1)];
      __builtin_prefetch(&problem.boxes.numbers.at<char>(image, soon));
      const int32_t index = order[visited];
      const auto place = static_cast<int32_t>(visited);
      if (kept.offer(rule.load(problem.boxes, image, index),
                     class_id(problem.classes, image, index), place, problem.is_fast())) {
        if (problem.ranks) problem.ranks.at<int32_t>(image, count) = place;
        problem.indices(image, count++).set_index(index);
      }
    }
    if (order.size() < wanted) break;
  }
  if (problem.suppressors) write_suppressors(problem, rule, image, kept, count, order);
  return count;
}

void run_image(const Problem& problem, int64_t image) {
  for (int32_t index = 0; problem.suppressors && index < problem.boxes_per_image; ++index) {
    problem.suppressors(image, index).set_index(-1);
  }
  int32_t count = 0;
  with_real(problem.scores.dtype, [&]<class Score>(Score) {
    const ScoreKeys<Score> keys(problem);
    sort::HWY_NAMESPACE::FirstK<sort::KeyOf<Score>> sorter;
    const auto best = [&](size_t wanted) { return rank(keys, image, wanted, sorter); };
    boxes::with_rule(problem.geometry(), problem.boxes.dtype(), [&](const auto& rule) {
      count = suppress(problem, rule, image, keys.length(image), std::cref(best));
    });
  });
  const View indices = problem.indices;  // a copy, which the stores cannot alias
  for (int64_t slot = count, end = problem.slots; slot < end; ++slot) {
    indices(image, slot).set_index(-1);
  }
  problem.counts.at<int32_t>(image) = count;
}

}  // namespace
}  // namespace cull::nms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::nms {

void run_cpu(const Device& device, const Problem& problem) {
  constexpr int64_t kBoxesWorthAThread = 8192;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const auto run = CULL_FOR_ISA(cpu.isa(), run_image);
  cpu.parallel_for(problem.images,
                   int64_t{problem.images} * problem.boxes_per_image / kBoxesWorthAThread,
                   [&](int64_t first, int64_t end) {
                     for (int64_t image = first; image < end; ++image) run(problem, image);
                   });
}

}  // namespace cull::nms
#endif
