// Detection on the CPU, with threads across images. Only the candidates' boxes are decoded, and
// they go to NMS as plain arrays.
#include "detect/detect.h"

#include <algorithm>
#include <vector>

#include "detect/cpu/score.h"

namespace cull::detect {
namespace {

// Keeps its memory from one image to the next.
template <class Real, class Score>
class ImageDetector {
 public:
  ImageDetector(const CpuDevice& cpu, const Problem& problem)
      : cpu_(cpu),
        problem_(problem),
        least_(nms::least_passing_score<Score>(problem.suppressing.problem.options)) {}

  void run(int64_t image) {
    score(cpu_.isa(), problem_.scoring, least_, image, candidates_);
    decode(image);
    suppress();
    write(image);
  }

 private:
  void decode(int64_t image) {
    const Decoding decoding = problem_.decoding;  // a copy, which the stores cannot alias
    rows_.resize(candidates_.found.size() * decoding.columns());
    Real* row = rows_.data();
    for (const nms::Candidate& candidate : candidates_.found) {
      decoding.decode(image, candidate, row);
      row += decoding.columns();
    }
  }

  void suppress() {
    const auto count = static_cast<int32_t>(candidates_.found.size());
    nms::Problem image = problem_.suppressing.problem;
    image.images = 1;
    image.boxes_per_image = count;
    image.max_candidates = std::min(count, image.max_candidates);
    image.slots = image.max_kept = std::min(count, image.max_kept);
    kept_.resize(image.max_kept);
    if (kept_.empty()) return;

    const Decoding& decoding = problem_.decoding;
    image.boxes =
        boxes::BoxTensor::of_rows(view_of(rows_.data(), 0, decoding.columns(), 1), decoding.format);
    image.scores = view_of(candidates_.scores.data(), 0, 1);
    if (!problem_.suppressing.labels_compete) {
      image.classes = view_of(&candidates_.found[0].label, 0);
      image.classes.stride[1] = sizeof(nms::Candidate);
    }
    int32_t kept = 0;
    image.indices = view_of(kept_.data(), 0, 1);
    image.counts = view_of(&kept, 0);
    nms::run_cpu(cpu_, image);
    kept_.resize(kept);
  }

  void write(int64_t image) const {
    const Writing writing = problem_.writing;  // a copy, which the stores cannot alias
    writing.counts.at<int32_t>(image) = static_cast<int32_t>(kept_.size());
    for (int64_t slot = 0; slot < writing.slots; ++slot) {
      const nms::Candidate* const found =
          slot < std::ssize(kept_) ? &candidates_.found[kept_[slot]] : nullptr;
      writing.write<Real, Score>(problem_.scoring, problem_.decoding, image, slot, found);
      for (int64_t channel = 0; channel < writing.extras_wanted(); ++channel) {
        writing.write_extra<Score>(image, slot, channel, found);
      }
    }
  }

  const CpuDevice& cpu_;
  const Problem& problem_;
  const Score least_;
  Candidates<Score> candidates_;
  std::vector<Real> rows_;     // each candidate's box
  std::vector<int32_t> kept_;  // places among the candidates
};

}  // namespace

void run_cpu(const Device& device, const Problem& problem) {
  constexpr int64_t kValuesWorthAThread = 1 << 19;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const Scoring& scoring = problem.scoring;
  const int64_t values =
      int64_t{scoring.images} * scoring.boxes * std::min(scoring.classes, 1 << 20);
  cpu.parallel_for(scoring.images, values / kValuesWorthAThread, [&](int64_t first, int64_t end) {
    nms::with_reals(problem.decoding.boxes.dtype(), scoring.score_dtype(),
                    [&]<class Real, class Score>(Real, Score) {
                      ImageDetector<Real, Score> detector(cpu, problem);
                      for (int64_t image = first; image < end; ++image) detector.run(image);
                    });
  });
}

}  // namespace cull::detect
