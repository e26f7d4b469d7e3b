// A checked detection problem, and the back ends that solve it in four stages: score, decode,
// suppress and write. Each stage has its own part of the problem.
#pragma once

#include "detect/decode.h"
#include "detect/head.h"
#include "detect/score.h"
#include "detect/write.h"
#include "nms/segments.h"

namespace cull::detect {

// A cap on the candidates of each group: a level, or a class.
struct Cap {
  int32_t most = 0;  // 0 for none
  bool by_class = false;
  bool before_sifting = false;

  explicit operator bool() const { return most != 0; }
};

// For a query, the head and the views have no addresses.
struct Problem {
  Head head;
  Scoring scoring;
  Decoding decoding;
  Cap cap;
  // A segment for each image, with sizes, dtypes and options. The first two stages give it scores
  // and boxes.
  nms::Segments suppressing;
  int32_t most_detections = 0;  // that the options allow, however short the outputs are
  bool within_levels = false;
  Writing writing;
  Extras extras;

  [[nodiscard]] bool suppresses() const {
    return suppressing.problem.options.suppression != CULL_SUPPRESSION_NONE;
  }
};

// The back ends take problems with at least one image.
void run_cpu(const Device& device, const Problem& problem);

size_t cuda_workspace_size(const Device& device, const Problem& problem);
void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream);

}  // namespace cull::detect
