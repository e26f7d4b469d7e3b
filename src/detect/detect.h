// A checked detection problem, and the back ends that solve it in four stages: score, decode,
// suppress and write. Each stage has its own part of the problem.
#pragma once

#include "detect/decode.h"
#include "detect/score.h"
#include "detect/write.h"
#include "nms/segments.h"

namespace cull::detect {

struct Problem {
  Scoring scoring;
  Decoding decoding;
  // A segment for each image, with sizes, dtypes and options. The first two stages give it scores
  // and boxes.
  nms::Segments suppressing;
  Writing writing;
};

// The back ends take problems with at least one image.
void run_cpu(const Device& device, const Problem& problem);

size_t cuda_workspace_size(const Device& device, const Problem& problem);
void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream);

}  // namespace cull::detect
