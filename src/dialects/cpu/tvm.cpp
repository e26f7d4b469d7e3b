#include "dialects/tvm.h"

#include <algorithm>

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

void run_cpu(const Device& device, const TvmNms& problem) {
  const nms::SegmentedNms found(device, problem.segments);
  for_each_image(device, problem, [&](int64_t image) {
    const TvmNms own = problem;  // a copy, which the stores cannot alias
    for (int32_t slot = 0; slot < std::max(own.rows, 1); ++slot) own.write(image, slot, found.kept);
  });
}

}  // namespace cull::dialects
