// The geometry of an average's backward pass: which windows hold each input, and how the work is
// cut.
#pragma once

#include <vector>

#include "pool/cpu/lines.h"

namespace cull::pool {

// Neighbouring inputs that are in the same windows.
struct Stretch {
  int64_t length, first_window, windows;
};

class Holders {
 public:
  explicit Holders(const Axis<int64_t>& axis);

  // How far apart the windows of one input are.
  [[nodiscard]] int64_t step() const { return step_; }
  // The longest stretch from `input` on that stops by `end`.
  [[nodiscard]] Stretch from(int64_t input, int64_t end) const;
  void list(Range<int64_t> inputs, std::vector<Stretch>& stretches) const;

 private:
  const Axis<int64_t>& axis_;
  int64_t step_;
  int64_t inverse_stride_;  // modulo the step, without the factors that it shares with the dilation
};

// A task is a band of input rows, in one slice of a bundle.
struct Banding {
  Banding(const CpuDevice& cpu, const Problem& problem);

  Holders depth, height, width;
  // Whether lines are too narrow in channels for a vector, and all columns take each tap together.
  bool slides;
  int64_t columns;  // in a line of spread gradients
  Bundles bundles;
  int64_t rows;
  WideDivisor bands;
  int64_t tasks;
  std::vector<Stretch> across;  // unless it slides
};

}  // namespace cull::pool
