// A plain head is read in place, under greedy NMS. Its candidates take one read of the class
// values.
#pragma once

#include "detect/cuda/in_place.cuh"
#include "detect/cuda/plain_score.cuh"

namespace cull::detect {

inline bool is_plain(const Problem& problem) {
  return is_read_in_place(problem) &&
         problem.suppressing.problem.options.suppression == CULL_SUPPRESSION_GREEDY;
}

class PlainRun {
 public:
  PlainRun(const CudaDevice& device, Carver& carver, const Problem& problem)
      : device_(device),
        nms_(device, carver, segments_of(problem)),
        scored_(carver, problem.scoring) {}

  void run(Problem problem, cudaStream_t stream) const {
    nms::Segments& segments = problem.suppressing = segments_of(problem);
    Scores scores = point_at_head(problem);
    score(device_, {problem.scoring, scores.values, scores.objectness}, scored_, segments, stream);
    if (!problem.scoring.multi_label) scores = {.values = segments.problem.scores};
    suppress_and_write(device_, problem, scores, nms_, stream);
  }

 private:
  static nms::Segments segments_of(const Problem& problem) {
    nms::Segments segments = problem.suppressing;
    segments.has_entries = problem.scoring.multi_label;
    segments.problem.options.box_format = problem.decoding.format;
    return segments;
  }

  const CudaDevice& device_;
  nms::SegmentedNms nms_;
  Scored scored_;
};

}  // namespace cull::detect
