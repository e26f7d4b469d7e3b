// NMS on the CPU: each image offers its boxes, best first, to a set of kept boxes.
#include "nms/nms.h"

#include <algorithm>

#include "core/cpu/simd.h"
#include "nms/inputs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nms/cpu/nms.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "nms/cpu/kept_set-inl.h"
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

// Returns how many boxes were kept.
template <class Shape, class Keys>
HWY_NOINLINE int32_t suppress(const Problem& problem, const Shape& shape, const Keys& keys,
                              int64_t image) {
  using Key = typename Keys::Key;
  constexpr size_t kSortedPerKept = 3;  // a first guess, which grows by kGrowth when it runs out
  constexpr size_t kGrowth = 8;
  constexpr size_t kPrefetchAhead = 8;

  const int32_t length = keys.length(image);
  const size_t most_visited = std::min(length, problem.max_candidates);
  const int32_t most_kept = std::min(length, problem.max_kept);
  const auto fill = [&](size_t first, size_t count, Key* out) {
    fill_keys(keys, image, first, count, out);
  };
  const auto skips = [&, scores = keys.plain_scores(image)](size_t first, size_t count) {
    return scores != nullptr && none_passes(keys, scores + first, count);
  };
  sort::HWY_NAMESPACE::FirstK<Key> sorter;
  KeptSet<Shape> kept(shape, most_kept, static_cast<bool>(problem.classes));
  int32_t count = 0;
  size_t visited = 0;
  for (size_t wanted = most_kept * kSortedPerKept; count < most_kept; wanted *= kGrowth) {
    const auto order =
        sorter.run(fill, length, std::min(wanted, most_visited), Keys::kLeftOut - 1, skips);
    for (; visited < order.size() && count < most_kept; ++visited) {
      const int32_t soon = order[std::min(visited + kPrefetchAhead, order.size() - 1)].index;
      __builtin_prefetch(&problem.boxes.at<char>(image, soon));
      const int32_t index = order[visited].index;
      if (kept.offer(shape.load(problem.boxes, image, index),
                     class_id(problem.classes, image, index))) {
        if (problem.ranks) problem.ranks.at<int32_t>(image, count) = static_cast<int32_t>(visited);
        problem.indices.set_index(image, count++, index);
      }
    }
    if (order.size() < wanted) break;
  }
  return count;
}

void run_image(const Problem& problem, int64_t image) {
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
