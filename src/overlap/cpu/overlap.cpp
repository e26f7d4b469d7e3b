// Pairwise overlaps on the CPU, a strip of columns at a time.
#include "overlap/overlap.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/cpu/device.h"

namespace cull::overlap {
namespace {

constexpr int64_t kStrip = 512;
constexpr int64_t kPairsWorthAThread = 1 << 16;

template <boxes::MeasuringRule Rule>
void fill_rows(const Rule rule, const Problem pairs, int64_t image, int64_t first, int64_t end) {
  std::array<typename Rule::Box, kStrip> strip;
  std::array<boxes::SearchRect, kStrip> rects;
  for (int64_t left = 0; left < pairs.columns; left += kStrip) {
    const int64_t width = std::min(kStrip, pairs.columns - left);
    for (int64_t i = 0; i < width; ++i) {
      strip[i] = rule.load(pairs.column_boxes, image, left + i);
      rects[i] = rule.search_rect(strip[i]);
    }
    for (int64_t row = first; row < end; ++row) {
      const auto box = rule.load(pairs.row_boxes, image, row);
      const boxes::SearchRect rect = rule.search_rect(box);
      std::array<int32_t, kStrip> near;
      for (int64_t i = 0; i < width; ++i) near[i] = rect.touches_unbranched(rects[i]);
      const auto measure = [&](int64_t i) {
        pairs.overlaps(image, row, left + i)
            .set_real(pairs.skips_apart() && near[i] == 0 ? 0 : rule.overlap(box, strip[i]));
      };
      int64_t done = 0;
      if (pairs.skips_apart() && pairs.overlaps.stride[2] == size_of(pairs.overlaps.dtype)) {
        std::memset(&pairs.overlaps.at<char>(image, row, left), 0,
                    width * pairs.overlaps.stride[2]);
        // Most pairs are apart, and two of their flags are read at once.
        for (uint64_t both = 0; done + 2 <= width; done += 2) {
          std::memcpy(&both, &near[done], sizeof both);
          if (both != 0) measure(done), measure(done + 1);
        }
      }
      for (; done < width; ++done) measure(done);
    }
  }
}

}  // namespace

void run_cpu(const Device& device, const Problem& pairs) {
  const int64_t rows = int64_t{pairs.images} * pairs.rows;
  pairs.with_rule([&](const auto& rule) {
    static_cast<const CpuDevice&>(device).parallel_for(
        rows, rows * pairs.columns / kPairsWorthAThread, [&](int64_t first, int64_t end) {
          while (first < end) {
            const int64_t row = first % pairs.rows;
            const int64_t count = std::min(end - first, pairs.rows - row);
            fill_rows(rule, pairs, first / pairs.rows, row, row + count);
            first += count;
          }
        });
  });
}

}  // namespace cull::overlap
