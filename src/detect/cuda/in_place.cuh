// A head that is read in place has one row of float boxes that need no decoding, and none of the
// options that sift or cap them.
#pragma once

#include "detect/cuda/stages.cuh"

namespace cull::detect {

inline bool is_read_in_place(const Problem& problem) {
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
         !problem.writing.clip_first;
}

// Gives `problem.suppressing` the head's own boxes.
inline Scores point_at_head(Problem& problem) {
  // By image, box and channel.
  const auto view_of_part = [](const Part& part) -> View {
    return {const_cast<char*>(part.data),
            {part.image_step, part.column_step, part.channel_step},
            part.dtype};
  };
  const Level& level = problem.head[0];
  const Decoding& decoding = problem.decoding;
  nms::Problem& engine = problem.suppressing.problem;
  engine.options.box_format = decoding.format;
  engine.boxes.numbers = view_of_part(level.boxes);
  if (decoding.rotated()) {
    engine.boxes.angles = view_of_part(decoding.angle_in_extras ? level.extras : level.boxes)
                              .from(2, decoding.angle_channel);
  }
  problem.suppressing.label_stride = level.box_class_step;
  return {view_of_part(level.classes), view_of_part(level.objectness), problem.scoring.sigmoid};
}

}  // namespace cull::detect
