// What a kernel needs to write one slot of the outputs.
#pragma once

#include "detect/cuda/stages.cuh"

namespace cull::detect {

struct Writer {
  nms::Segments segments;
  Scores scores;
  Writing writing;

  // The index is -1 for an unused slot.
  template <class Real, class Score>
  __device__ __forceinline__ void write(int64_t image, int64_t slot, int32_t index) const {
    write<Real, Score>(image, slot, index,
                       [&](nms::Candidate found) { return scores.of<Score>(image, found); });
  }

  template <class Real, class Score, class ScoreOf>
  __device__ __forceinline__ void write(int64_t image, int64_t slot, int32_t index,
                                        const ScoreOf& score_of) const {
    nms::Candidate found = no_candidate();
    Score score = 0;
    Row<Real> row{};
    if (index >= 0) {
      found = segments.candidate(image, index);
      const boxes::BoxTensor own = segments.boxes_of(found);
      const auto read = [&] {
        for (int i = 0; i < 4; ++i) row.at[i] = own.numbers.real<Real>(image, found.box, i);
      };
      with_float32_apart(own.numbers.holds<float>(), read);
      if (writing.rotated) row.at[4] = own.angles.real<Real>(image, found.box);
      score = score_of(found);
      row = Decoding::in_order(segments.problem.options.box_format, row);
      if (!writing.clip_first) row = writing.frame.to_image(image, writing.rotated, row);
    }
    writing.store(image, slot, found, score, row);
  }
};

}  // namespace cull::detect
