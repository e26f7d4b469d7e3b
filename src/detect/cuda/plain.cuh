// A plain head has one row of boxes that need no decoding, and none of the options that sift or cap
// them. Its candidates take one read of the class values, and NMS reads their boxes where they lie.
#pragma once

#include "detect/cuda/plain_decode.cuh"
#include "detect/cuda/plain_score.cuh"
#include "detect/cuda/stages.cuh"

namespace cull::detect {

inline bool is_plain(const Problem& problem) {
  const Level& level = problem.head[0];
  const Scoring& scoring = problem.scoring;
  const Decoding& decoding = problem.decoding;
  const bool has_own_angles =
      decoding.angle_in_extras && (decoding.box_for_each_class || level.extras.scale != 0);
  return problem.head.count == 1 && level.cells.rows.value() * level.cells.anchors.value() == 1 &&
         level.classes.scale == 0 && level.boxes.scale == 0 && level.objectness.scale == 0 &&
         !scoring.finished && !scoring.softmax && !scoring.has_thresholds &&
         decoding.kind == CULL_DECODE_PLAIN && decoding.angle_coding == CULL_ANGLE_RADIANS &&
         !has_own_angles && !problem.cap && !problem.writing.frame.sifts &&
         !problem.writing.clip_first &&
         problem.suppressing.problem.options.suppression == CULL_SUPPRESSION_GREEDY;
}

class PlainRun {
 public:
  PlainRun(const CudaDevice& device, Carver& carver, const Problem& problem)
      : device_(device),
        nms_(device, carver, segments_of(problem)),
        scored_(carver, problem.scoring),
        decoded_(carver, problem, nms_) {}

  void run(Problem problem, cudaStream_t stream) const {
    const Level& level = problem.head[0];
    const Decoding& decoding = problem.decoding;
    nms::Segments& segments = problem.suppressing = segments_of(problem);
    segments.problem.boxes.numbers = view_of_part(level.boxes);
    if (decoding.rotated()) {
      segments.problem.boxes.angles =
          view_of_part(decoding.angle_in_extras ? level.extras : level.boxes)
              .from(2, decoding.angle_channel);
    }
    segments.label_stride = level.box_class_step;
    const Scores scores{view_of_part(level.classes), view_of_part(level.objectness),
                        problem.scoring.sigmoid};
    score(device_, {problem.scoring, scores.values, scores.objectness}, scored_, segments, stream);
    decode(decoded_, segments, stream);
    suppress_and_write(device_, problem, scores, nms_, stream);
  }

 private:
  // By image, box and channel.
  static View view_of_part(const Part& part) {
    return {const_cast<char*>(part.data),
            {part.image_step, part.column_step, part.channel_step},
            part.dtype};
  }

  static nms::Segments segments_of(const Problem& problem) {
    nms::Segments segments = problem.suppressing;
    segments.has_entries = problem.scoring.multi_label;
    segments.problem.options.box_format = problem.decoding.format;
    return segments;
  }

  const CudaDevice& device_;
  nms::SegmentedNms nms_;
  Scored scored_;
  Decoded decoded_;
};

}  // namespace cull::detect
