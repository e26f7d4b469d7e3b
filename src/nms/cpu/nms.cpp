// NMS on the CPU: each image offers its boxes, best first, to a set of kept boxes.
#include "nms/nms.h"

#include <algorithm>

#include "core/cpu/simd.h"
#include "nms/inputs.h"
#include "sort/cpu/lazy_sort.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nms/cpu/nms.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "nms/cpu/kept_set-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::nms::HWY_NAMESPACE {
namespace {

// Returns how many boxes were kept.
template <class Shape, class Keys>
HWY_NOINLINE int32_t suppress(const Problem& problem, const Shape& shape, const Keys& keys,
                              int64_t image) {
  constexpr size_t kSortedPerKept = 4;  // a first guess, which grows by as much when it runs out
  constexpr size_t kPrefetchAhead = 8;

  sort::LazySort<typename Keys::Key> order(keys, image);
  size_t unvisited = std::min<size_t>(order.remaining(), problem.max_candidates);
  const auto most_kept = static_cast<int32_t>(std::min<size_t>(unvisited, problem.max_kept));
  KeptSet<Shape> kept(shape, most_kept, static_cast<bool>(problem.classes));
  int32_t count = 0;
  for (size_t wanted = most_kept; unvisited > 0 && count < most_kept;) {
    wanted = std::min(wanted * kSortedPerKept, unvisited);
    auto batch = order.next(wanted);
    batch = batch.first(std::min(batch.size(), unvisited));
    unvisited -= batch.size();
    for (size_t i = 0; i < batch.size() && count < most_kept; ++i) {
      const int32_t soon = batch[std::min(i + kPrefetchAhead, batch.size() - 1)].index;
      __builtin_prefetch(&problem.boxes.at<char>(image, soon));
      const int32_t index = batch[i].index;
      if (kept.offer(shape.load(problem.boxes, image, index),
                     class_id(problem.classes, image, index))) {
        problem.indices.set_index(image, count++, index);
      }
    }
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
                   [&](int64_t image) { run(problem, image); });
}

}  // namespace cull::nms
#endif
