#include "dialects/tvm.h"

#include <algorithm>
#include <vector>

#include "nms/cpu/segments.h"

namespace cull::dialects {
namespace {

template <class Body>
void for_each_image(const Device& device, const PackedRows& packed, const Body& body) {
  static_cast<const CpuDevice&>(device).parallel_for(
      packed.images, int64_t{packed.images} * packed.rows / nms::kScoresWorthAThread,
      [&](int64_t first, int64_t end) {
        for (; first < end; ++first) body(first);
      });
}

void write_slots(const Device& device, const TvmNms& problem, const nms::Kept& kept) {
  for_each_image(device, problem, [&](int64_t image) {
    const TvmNms own = problem;  // a copy, which the stores cannot alias
    for (int32_t slot = 0; slot < std::max(own.rows, 1); ++slot) own.write(image, slot, kept);
  });
}

void run_soft(const Device& device, const TvmSuppression& problem) {
  const int64_t all_rows = int64_t{problem.images} * problem.rows;
  std::vector<uint8_t> in_top_k(problem.has_top_k() ? all_rows : 0);
  if (problem.has_top_k()) {
    const nms::SegmentedNms best(device, problem.segments);
    for (int64_t item = 0; item < int64_t{problem.images} * best.kept.pitch; ++item) {
      problem.mark(best.kept, item, in_top_k.data());
    }
  }
  std::vector<int32_t> indices(all_rows), counts(problem.images);
  std::vector<double> scores(all_rows);
  const nms::Kept kept{.indices = indices.data(), .counts = counts.data(), .pitch = problem.rows};
  const soft_nms::Problem soft = problem.soft_into(kept, scores.data(), in_top_k.data());
  soft_nms::run_cpu(device, soft);
  TvmNms writing = problem;
  writing.decayed = soft.out_scores;
  write_slots(device, writing, kept);
}

}  // namespace

void run_cpu(const Device& device, const TvmFilter& filter) {
  for_each_image(device, filter, [&](int64_t image) {
    const TvmFilter own = filter;  // a copy, which the stores cannot alias
    const double threshold = own.rounded_threshold();
    int32_t slot = 0;
    for (int32_t row = 0; row < own.rows; ++row) {
      if (own.passes(image, row, threshold)) own.write(image, slot++, row);
    }
    own.counts.at<int32_t>(image) = slot;
    for (; slot < own.rows; ++slot) own.write(image, slot, -1);
  });
}

void run_cpu(const Device& device, const TvmSuppression& problem) {
  if (problem.soft) return run_soft(device, problem);
  write_slots(device, problem, nms::SegmentedNms(device, problem.segments).kept);
}

}  // namespace cull::dialects
