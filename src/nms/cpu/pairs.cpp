// Pairwise overlaps on the CPU, a strip of columns at a time.
#include "nms/pairs.h"

#include <algorithm>
#include <array>

#include "core/cpu/device.h"

namespace cull::nms {
namespace {

constexpr int64_t kStrip = 512;
constexpr int64_t kPairsWorthAThread = 1 << 16;

template <class Shape>
void fill_rows(const Shape shape, const Pairs pairs, int64_t image, int64_t first, int64_t end) {
  std::array<typename Shape::Box, kStrip> strip;
  std::array<Core, kStrip> cores;
  for (int64_t left = 0; left < pairs.columns; left += kStrip) {
    const int64_t width = std::min(kStrip, pairs.columns - left);
    for (int64_t i = 0; i < width; ++i) {
      strip[i] = shape.load(pairs.column_boxes, image, left + i);
      cores[i] = shape.core(strip[i]);
    }
    for (int64_t row = first; row < end; ++row) {
      const auto box = shape.load(pairs.row_boxes, image, row);
      const Core core = shape.core(box);
      std::array<int32_t, kStrip> near;
      for (int64_t i = 0; i < width; ++i) near[i] = core.touches_unbranched(cores[i]);
      for (int64_t i = 0; i < width; ++i) {
        pairs.overlaps.set_real(
            image, row, left + i,
            pairs.skips_apart() && near[i] == 0 ? 0 : shape.overlap(box, strip[i]));
      }
    }
  }
}

}  // namespace

void run_cpu(const Device& device, const Pairs& pairs) {
  const int64_t rows = int64_t{pairs.images} * pairs.rows;
  pairs.with_shape([&](const auto& shape) {
    static_cast<const CpuDevice&>(device).parallel_for(
        rows, rows * pairs.columns / kPairsWorthAThread, [&](int64_t first, int64_t end) {
          while (first < end) {
            const int64_t row = first % pairs.rows;
            const int64_t count = std::min(end - first, pairs.rows - row);
            fill_rows(shape, pairs, first / pairs.rows, row, row + count);
            first += count;
          }
        });
  });
}

}  // namespace cull::nms
