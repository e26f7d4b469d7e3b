// NMS on the CPU: each image offers its boxes, best first, to a set of kept boxes.
#include "nms/nms.h"

#include <algorithm>

#include "core/cpu/simd.h"
#include "nms/inputs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nms/cpu/nms.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "nms/cpu/box_set-inl.h"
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

// Most of a detector's scores fail, and seeing that is as quick as reading them.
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

// The image's first candidates, of which at least one is wanted. They last until the sorter's next
// run.
template <class Keys, class Sorter>
HWY_NOINLINE auto rank(const Keys& keys, int64_t image, size_t wanted, Sorter& sorter) {
  const auto fill = [&](size_t first, size_t count, typename Keys::Key* out) {
    fill_keys(keys, image, first, count, out);
  };
  const auto skips = [&, scores = keys.plain_scores(image)](size_t first, size_t count) {
    return scores != nullptr && none_passes(keys, scores + first, count);
  };
  return sorter.run(fill, keys.length(image), wanted, Keys::kLeftOut - 1, skips);
}

// The kept boxes are numbered by their places in the order.
template <class Shape, class Order>
HWY_NOINLINE void write_suppressors(const Problem& problem, const Shape& shape, int64_t image,
                                    BoxSet<Shape>& kept, int32_t count, const Order& order) {
  int32_t slot = 0;
  for (size_t place = 0; place < order.size(); ++place) {
    const int32_t index = order[place].index;
    if (slot < count && problem.indices.integer(image, slot) == index) {
      problem.suppressors.set_index(image, index, index);
      ++slot;
      continue;
    }
    const auto box = shape.load(problem.boxes, image, index);
    size_t best = place;
    kept.for_each_near(box, class_id(problem.classes, image, index),
                       [&](const auto& other, size_t its_place) {
                         if (its_place < best && shape.drops(other, box)) best = its_place;
                       });
    if (best != place) problem.suppressors.set_index(image, index, order[best].index);
  }
}

// Returns how many boxes were kept.
template <class Shape, class Keys>
HWY_NOINLINE int32_t suppress(const Problem& problem, const Shape& shape, const Keys& keys,
                              int64_t image) {
  constexpr size_t kSortedPerKept = 3;  // a first guess, which grows by kGrowth when it runs out
  constexpr size_t kGrowth = 8;
  constexpr size_t kPrefetchAhead = 8;

  const int32_t length = keys.length(image);
  const size_t most_visited = std::min(length, problem.max_candidates);
  const int32_t most_kept = std::min(length, problem.max_kept);
  sort::HWY_NAMESPACE::FirstK<typename Keys::Key> sorter;
  typename decltype(sorter)::Entries order;
  BoxSet<Shape> kept(shape, most_kept, static_cast<bool>(problem.classes));
  int32_t count = 0;
  size_t visited = 0;
  size_t wanted = problem.suppressors ? most_visited + 1 : most_kept * kSortedPerKept;
  for (; count < most_kept; wanted *= kGrowth) {
    order = rank(keys, image, std::min(wanted, most_visited), sorter);
    for (; visited < order.size() && count < most_kept; ++visited) {
      const int32_t soon = order[std::min(visited + kPrefetchAhead, order.size() - 1)].index;
      __builtin_prefetch(&problem.boxes.at<char>(image, soon));
      const int32_t index = order[visited].index;
      const auto place = static_cast<int32_t>(visited);
      if (kept.offer(shape.load(problem.boxes, image, index),
                     class_id(problem.classes, image, index), place)) {
        if (problem.ranks) problem.ranks.at<int32_t>(image, count) = place;
        problem.indices.set_index(image, count++, index);
      }
    }
    if (order.size() < wanted) break;
  }
  if (problem.suppressors) write_suppressors(problem, shape, image, kept, count, order);
  return count;
}

void run_image(const Problem& problem, int64_t image) {
  for (int32_t index = 0; problem.suppressors && index < problem.boxes_per_image; ++index) {
    problem.suppressors.set_index(image, index, -1);
  }
  int32_t count = 0;
  with_rules(problem, [&](const auto& shape, const auto& keys) {
    count = suppress(problem, shape, keys, image);
  });
  const View indices = problem.indices;  // a copy, which the stores cannot alias
  for (int64_t slot = count, end = problem.slots; slot < end; ++slot) {
    indices.set_index(image, slot, -1);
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
