// Soft-NMS on the CPU. All candidates are filed by place, so that a kept box meets only those near
// it. They wait in a heap, where a score that has fallen is put right when it reaches the top.
#include "nms/soft.h"

#include <algorithm>
#include <vector>

#include "core/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nms/cpu/soft.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "nms/cpu/box_set-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::nms::HWY_NAMESPACE {
namespace {

template <class Score>
class Queue {
 public:
  struct Candidate {
    Score score;  // NaN once kept
    int32_t index;
    int32_t decayed_by = -1;  // the latest slot, since a search may meet a box twice
  };

  Queue(const ScoreKeys<Score>& keys, int64_t image) : keys_(keys) {
    for (int32_t index = 0, length = keys.length(image); index < length; ++index) {
      const Score score = keys.score(image, index);
      if (!keys.passes(score) || keys.masked_out(image, index)) continue;
      heap_.push_back({score, static_cast<int32_t>(candidates.size())});
      candidates.push_back({score, index});
    }
    std::ranges::make_heap(heap_, Later{});
  }

  // Gives null if none passes any more.
  Candidate* take_best() {
    while (!heap_.empty()) {
      std::ranges::pop_heap(heap_, Later{});
      Waiting& top = heap_.back();
      Candidate& candidate = candidates[top.number];
      if (candidate.score < top.score && keys_.passes(candidate.score)) {
        top.score = candidate.score;
        std::ranges::push_heap(heap_, Later{});
        continue;
      }
      heap_.pop_back();
      if (keys_.passes(candidate.score)) return &candidate;
    }
    return nullptr;
  }

  std::vector<Candidate> candidates;  // in order of index

 private:
  struct Waiting {
    Score score;
    int32_t number;
  };

  struct Later {
    bool operator()(const Waiting& a, const Waiting& b) const {
      return a.score < b.score || (a.score == b.score && a.number > b.number);
    }
  };

  const ScoreKeys<Score>& keys_;
  std::vector<Waiting> heap_;
};

// Returns how many boxes were kept.
template <class Shape, class Score>
HWY_NOINLINE int32_t decay_image(const SoftProblem& soft, const Decay<Shape>& decay,
                                 const ScoreKeys<Score>& keys, int64_t image) {
  const Problem& problem = soft.boxes;
  Queue<Score> queue(keys, image);
  const auto passing = static_cast<int32_t>(queue.candidates.size());
  BoxSet<Shape> boxes(decay.shape, passing, static_cast<bool>(problem.classes));
  for (int32_t number = 0; number < passing; ++number) {
    const int32_t index = queue.candidates[number].index;
    boxes.add(decay.shape.load(problem.boxes, image, index),
              class_id(problem.classes, image, index), number);
  }
  int32_t slot = 0;
  for (; slot < problem.max_kept; ++slot) {
    auto* const best = queue.take_best();
    if (best == nullptr) break;
    soft.write(image, slot, best->index, best->score);
    best->score = NAN;
    const auto box = decay.shape.load(problem.boxes, image, best->index);
    boxes.for_each_near(box, class_id(problem.classes, image, best->index),
                        [&](const auto& other, int32_t number) {
                          auto& candidate = queue.candidates[number];
                          if (!keys.passes(candidate.score) || candidate.decayed_by == slot) return;
                          candidate.decayed_by = slot;
                          candidate.score *= static_cast<Score>(decay.weight(box, other));
                        });
  }
  return slot;
}

void decay_images(const SoftProblem& soft, int64_t first, int64_t end) {
  soft.with_rules([&](const auto& decay, const auto& keys) {
    for (int64_t image = first; image < end; ++image) {
      const int32_t count = decay_image(soft, decay, keys, image);
      for (int64_t slot = count; slot < soft.boxes.slots; ++slot) soft.write(image, slot, -1, 0.F);
      soft.boxes.counts.at<int32_t>(image) = count;
    }
  });
}

}  // namespace
}  // namespace cull::nms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::nms {

void run_cpu(const Device& device, const SoftProblem& problem) {
  constexpr int64_t kBoxesWorthAThread = 1024;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const auto run = CULL_FOR_ISA(cpu.isa(), decay_images);
  const int64_t images = problem.boxes.images;
  cpu.parallel_for(images, images * problem.boxes.boxes_per_image / kBoxesWorthAThread,
                   [&](int64_t first, int64_t end) { run(problem, first, end); });
}

}  // namespace cull::nms
#endif
