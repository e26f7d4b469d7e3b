// Soft-NMS on the CPU. All candidates are filed by place, so that a kept box meets only its
// neighbours.
#include "soft_nms/soft_nms.h"

#include "core/cpu/simd.h"
#include "soft_nms/cpu/queue.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "soft_nms/cpu/soft_nms.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "boxes/cpu/box_set-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::soft_nms::HWY_NAMESPACE {
namespace {

// Returns how many boxes were kept.
template <boxes::MeasuringRule Rule, class Score>
HWY_NOINLINE int32_t decay_image(const Problem& soft, const Decay<Rule>& decay,
                                 const nms::ScoreKeys<Score>& keys, int64_t image) {
  const nms::Problem& problem = soft.boxes;
  Queue<Score> queue(keys, image);
  const auto passing = static_cast<int32_t>(queue.candidates.size());
  boxes::HWY_NAMESPACE::BoxSet<Rule> boxes(decay.rule, passing, static_cast<bool>(problem.classes));
  for (int32_t number = 0; number < passing; ++number) {
    const int32_t index = queue.candidates[number].index;
    boxes.add(decay.rule.load(problem.boxes, image, index),
              nms::class_id(problem.classes, image, index), number);
  }
  int32_t slot = 0;
  for (; slot < problem.max_kept; ++slot) {
    auto* const best = queue.take_best();
    if (best == nullptr) break;
    soft.write(image, slot, best->index, best->score);
    best->score = NAN;
    const auto box = decay.rule.load(problem.boxes, image, best->index);
    boxes.for_each_near(box, nms::class_id(problem.classes, image, best->index),
                        [&](const auto& other, int32_t number) {
                          auto& candidate = queue.candidates[number];
                          if (!keys.passes(candidate.score) || candidate.decayed_by == slot) return;
                          candidate.decayed_by = slot;
                          candidate.score *= static_cast<Score>(decay.weight(box, other));
                        });
  }
  return slot;
}

void decay_images(const Problem& soft, int64_t first, int64_t end) {
  soft.with_rule_and_keys([&](const auto& decay, const auto& keys) {
    for (int64_t image = first; image < end; ++image) {
      const int32_t count = decay_image(soft, decay, keys, image);
      for (int64_t slot = count; slot < soft.boxes.slots; ++slot) soft.write(image, slot, -1, 0.F);
      soft.boxes.counts.at<int32_t>(image) = count;
    }
  });
}

}  // namespace
}  // namespace cull::soft_nms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::soft_nms {

void run_cpu(const Device& device, const Problem& problem) {
  constexpr int64_t kBoxesWorthAThread = 1024;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const auto run = CULL_FOR_ISA(cpu.isa(), decay_images);
  const int64_t images = problem.boxes.images;
  cpu.parallel_for(images, images * problem.boxes.boxes_per_image / kBoxesWorthAThread,
                   [&](int64_t first, int64_t end) { run(problem, first, end); });
}

}  // namespace cull::soft_nms
#endif
