// Soft-NMS on the CPU. All candidates are filed by place, so that a kept box meets only its
// neighbours.
#include "soft_nms/soft_nms.h"

#include <memory>
#include <span>
#include <utility>

#include "boxes/cpu/centred.h"
#include "core/cpu/scratch.h"
#include "core/cpu/simd.h"
#include "soft_nms/cpu/queue.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "soft_nms/cpu/soft_nms.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "boxes/cpu/box_set-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::soft_nms::HWY_NAMESPACE {
namespace {

// The candidates that still pass, and some that no longer do.
template <boxes::MeasuringRule Rule, class Score>
class Neighbourhood {
 public:
  using Candidates = std::span<typename Queue<Score>::Candidate>;

  Neighbourhood(const nms::Problem& problem, const Decay<Rule>& decay,
                const nms::ScoreKeys<Score>& keys, int64_t image, Candidates candidates)
      : problem_(problem), decay_(decay), keys_(keys), image_(image), candidates_(candidates) {
    file();
  }

  // Decays the scores around the box that was kept in this slot.
  HWY_NOINLINE void decay_around(int32_t index, int32_t slot) {
    constexpr size_t kVisitsLikeFiling = 8;
    if (visits_in_vain_ > kVisitsLikeFiling * filed_ + candidates_.size()) file();
    const auto box = decay_.rule.load(problem_.boxes, image_, index);
    Near* const near = near_.room_for(candidates_.size() + 1);
    size_t count = 0;
    boxes_->for_each_near(box, nms::class_id(problem_.classes, image_, index),
                          [&](const auto& other, int32_t number) {
                            auto& candidate = candidates_[number];
                            const bool is_new = std::exchange(candidate.decayed_by, slot) != slot;
                            near[count] = {&other, &candidate.score};
                            count += is_new & keys_.passes(candidate.score);
                            ++visits_in_vain_;
                          });
    visits_in_vain_ -= count;
    auto* const weights = weights_.room_for(candidates_.size());
    for (size_t i = 0; i < count; ++i) weights[i] = decay_.rule.overlap(box, *near[i].box);
    decay_.weigh(weights, count);
    for (size_t i = 0; i < count; ++i) *near[i].score *= static_cast<Score>(weights[i]);
  }

 private:
  using BoxSet = boxes::HWY_NAMESPACE::BoxSet<Rule>;

  struct Near {
    const typename Rule::Box* box;
    Score* score;
  };

  HWY_NOINLINE void file() {
    const auto passes = [&](const auto& candidate) { return keys_.passes(candidate.score); };
    filed_ = std::ranges::count_if(candidates_, passes);
    visits_in_vain_ = 0;
    boxes_ = std::make_unique<BoxSet>(
        boxes::centred(decay_.rule, problem_.boxes, image_, keys_.length(image_)), filed_,
        static_cast<bool>(problem_.classes));
    for (int32_t number = 0; number < std::ssize(candidates_); ++number) {
      if (!passes(candidates_[number])) continue;
      const int32_t index = candidates_[number].index;
      boxes_->add(decay_.rule.load(problem_.boxes, image_, index),
                  nms::class_id(problem_.classes, image_, index), number);
    }
  }

  const nms::Problem& problem_;
  const Decay<Rule>& decay_;
  const nms::ScoreKeys<Score>& keys_;
  const int64_t image_;
  const Candidates candidates_;
  std::unique_ptr<BoxSet> boxes_;
  size_t filed_ = 0, visits_in_vain_ = 0;
  Scratch<Near> near_;
  Scratch<typename Rule::Real> weights_;
};

// Returns how many boxes were kept.
template <boxes::MeasuringRule Rule, class Score>
HWY_NOINLINE int32_t decay_image(const Problem& soft, const Decay<Rule>& decay,
                                 const nms::ScoreKeys<Score>& keys, int64_t image) {
  Queue<Score> queue(keys, image);
  Neighbourhood<Rule, Score> neighbourhood(soft.boxes, decay, keys, image, queue.candidates);
  int32_t slot = 0;
  for (; slot < soft.boxes.max_kept; ++slot) {
    auto* const best = queue.take_best();
    if (best == nullptr) break;
    soft.write(image, slot, best->index, best->score);
    best->score = NAN;
    neighbourhood.decay_around(best->index, slot);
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
