// Detection on the CPU, with threads across images, and in each if those are few. Only the
// candidates' boxes are decoded, and they go to NMS as plain arrays.
#include "detect/detect.h"

#include <algorithm>
#include <vector>

#include "detect/cpu/finder.h"

namespace cull::detect {
namespace {

// Keeps its memory from one image to the next.
template <class Real, class Score>
class ImageDetector {
 public:
  ImageDetector(const CpuDevice& cpu, const Problem& problem)
      : cpu_(cpu),
        problem_(problem),
        finder_(cpu, problem, ceil_div(cpu.threads(), int64_t{problem.scoring.images})) {}

  void run(int64_t image) {
    const nms::Problem& engine = problem_.suppressing.problem;
    const int32_t first_try = likely_enough();
    detect_among(image, first_try);
    if (first_try < engine.max_candidates && finder_.left_some_out() &&
        std::ssize(kept_) < engine.max_kept) {
      detect_among(image, engine.max_candidates);
    }
    write(image);
    if (problem_.extras.wanted() != 0) write_extras(image);
  }

 private:
  // Under a low threshold, the best few candidates mostly fill the result.
  [[nodiscard]] int32_t likely_enough() const {
    constexpr int64_t kCandidatesPerKept = 16;
    const nms::Problem& engine = problem_.suppressing.problem;
    if (problem_.cap || !problem_.suppresses()) return engine.max_candidates;
    const bool drops_none = engine.options.iou_threshold == 1 && engine.options.iou_inclusive == 0;
    return std::min<int64_t>(engine.max_candidates,
                             engine.max_kept * (drops_none ? 1 : kCandidatesPerKept));
  }

  void detect_among(int64_t image, int32_t most) {
    finder_.run(image, most);
    if (problem_.writing.clip_first) move_to_image(image);
    if (!problem_.suppresses()) return rank(cpu_.isa(), candidates_, kept_);
    suppress(finder_.left_some_out() ? most : problem_.suppressing.problem.max_candidates);
  }

  void move_to_image(int64_t image) {
    const Frame frame = problem_.writing.frame;  // a copy, which the stores cannot alias
    const auto axes = frame.axes_of<Real>(image);
    for (size_t i = 0; i < candidates_.size(); ++i) {
      Real* const row = &finder_.rows[4 * i];
      frame.to_image(axes, false, Row<Real>::load(row, false)).store(row, false);
    }
  }

  // What two candidates must share for one to drop the other.
  View rivalries() {
    const bool by_label = !problem_.suppressing.labels_compete;
    if (!problem_.within_levels) {
      if (!by_label) return {};
      View labels = view_of(&candidates_.found[0].label, 0);
      labels.stride[1] = sizeof(nms::Candidate);
      return labels;
    }
    rivalries_.clear();
    for (const auto& [box, label] : candidates_.found) {
      rivalries_.push_back((by_label ? label : 0) * CULL_MAX_LEVELS + problem_.head.level_of(box));
    }
    return view_of(rivalries_.data(), 0, 1);
  }

  void suppress(int32_t most_candidates) {
    const auto count = static_cast<int32_t>(candidates_.size());
    nms::Problem image = problem_.suppressing.problem;
    image.images = 1;
    image.boxes_per_image = count;
    image.max_candidates = std::min(count, most_candidates);
    image.slots = image.max_kept = std::min(count, image.max_kept);
    kept_.resize(image.max_kept);
    if (kept_.empty()) return;

    image.boxes = boxes::BoxTensor::of_rows(
        view_of(finder_.rows.data(), 0, problem_.decoding.columns(), 1), image.options.box_format);
    image.scores = view_of(candidates_.scores.data(), 0, 1);
    image.classes = rivalries();
    int32_t kept = 0;
    image.indices = view_of(kept_.data(), 0, 1);
    image.counts = view_of(&kept, 0);
    nms::run_cpu(cpu_, image);
    kept_.resize(kept);
  }

  void write(int64_t image) const {
    const Writing writing = problem_.writing;  // a copy, which the stores cannot alias
    const auto count = static_cast<int32_t>(kept_.size());
    const size_t columns = problem_.decoding.columns();
    const auto axes = writing.frame.axes_of<Real>(image);
    writing.counts.at<int32_t>(image) = count;
    for (int64_t slot = 0; slot < std::min<int64_t>(count, writing.slots); ++slot) {
      const size_t place = kept_[slot];
      auto row = Row<Real>::load(&finder_.rows[place * columns], writing.rotated);
      if (!writing.clip_first) row = writing.frame.to_image(axes, writing.rotated, row);
      writing.store(image, slot, candidates_.found[place], candidates_.scores[place], row);
    }
    for (int64_t slot = count; slot < writing.slots; ++slot) {
      writing.store(image, slot, no_candidate(), Score{0}, Row<Real>{});
    }
  }

  void write_extras(int64_t image) const {
    const Extras extras = problem_.extras;  // copies, which the stores cannot alias
    const Frame frame = problem_.writing.frame;
    for (int64_t slot = 0; slot < problem_.writing.slots; ++slot) {
      const Level* level = nullptr;
      Place place{};
      if (slot < std::ssize(kept_)) {
        const int32_t box = candidates_.found[kept_[slot]].box;
        level = &problem_.head[problem_.head.level_of(box)];
        place = level->cells.place_of(box);
      }
      for (int64_t channel = 0; channel < extras.channels; ++channel) {
        extras.write(frame, level, place, image, slot, channel);
      }
    }
  }

  const CpuDevice& cpu_;
  const Problem& problem_;
  Finder<Real, Score> finder_;
  Candidates<Score>& candidates_ = finder_.candidates;
  std::vector<int64_t> rivalries_;
  std::vector<int32_t> kept_;  // places among the candidates
};

}  // namespace

void run_cpu(const Device& device, const Problem& problem) {
  constexpr int64_t kValuesLikeADetection = 128;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const Scoring& scoring = problem.scoring;
  const int64_t values =
      scoring.images * (int64_t{scoring.boxes} * std::min(scoring.values(), 1 << 20) +
                        problem.suppressing.problem.max_kept * kValuesLikeADetection);
  cpu.parallel_for(scoring.images, values / kValuesWorthAThread, [&](int64_t first, int64_t end) {
    nms::with_reals(problem.decoding.dtype, scoring.dtype,
                    [&]<class Real, class Score>(Real, Score) {
                      ImageDetector<Real, Score> detector(cpu, problem);
                      for (int64_t image = first; image < end; ++image) detector.run(image);
                    });
  });
}

}  // namespace cull::detect
