// The launches of detect. `problem.suppressing` has its boxes by the time that a stage needs them.
#pragma once

#include "core/cuda/device.cuh"
#include "detect/cuda/found.cuh"
#include "detect/detect.h"
#include "nms/cuda/segments.cuh"

namespace cull::detect {

// Where the last stage reads a candidate's score.
struct Scores {
  View values;      // by image, box and class
  View objectness;  // by image and box
  bool sigmoid = false;
  bool negated = false;

  template <class Score>
  [[nodiscard]] __device__ __forceinline__ Score of(int64_t image, nms::Candidate found) const {
    const auto activate = [&](Score value) { return sigmoid ? cull::sigmoid(value) : value; };
    const Score own = activate(values.real<Score>(image, found.box, found.label));
    if (negated) return -own;
    return objectness ? activate(objectness.real<Score>(image, found.box)) * own : own;
  }
};

// The cap's part of the workspace.
struct Capping {
  Capping(Carver& carver, const Problem& problem);

  int32_t most;       // of a group
  uint32_t capacity;  // of a list of choices
  int32_t workers;    // blocks for each image, each with two such lists
  int32_t length;     // of an image's entries
  char *choices, *entries;
  int32_t* counts;
};

// Finds and decodes the candidates of a head that has boxes. With `takes_all`, `found.negated` gets
// every box. Also clears `later_counts`, if given.
void search(const CudaDevice& device, const Problem& problem, const Found& found, bool takes_all,
            int32_t* later_counts, cudaStream_t stream);

// Lists the candidates within the cap, or else writes them into `negated`.
void apply_cap(const Problem& problem, const Found& found, const Capping& capping, char* negated,
               cudaStream_t stream);

bool picks_directly(const Problem& problem);

// Each of these four writes all the outputs. The first is the only launch that its heads need.
void pick_directly(Problem problem, cudaStream_t stream);
void pick_and_write(const CudaDevice& device, const Problem& problem, const Found& found,
                    bool all_written, const Scores& scores, const nms::Kept& kept,
                    cudaStream_t stream);
void suppress_and_write(const CudaDevice& device, const Problem& problem, const Scores& scores,
                        const nms::SegmentedNms& nms, cudaStream_t stream);
void write(const CudaDevice& device, const Problem& problem, const Scores& scores,
           const nms::Kept& kept, cudaStream_t stream);

}  // namespace cull::detect
