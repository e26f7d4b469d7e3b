#include "pool/cpu/tiling.h"

#include <algorithm>
#include <array>
#include <utility>

namespace cull::pool {
namespace {

constexpr int64_t kStates = 4096;
constexpr int64_t kLongestSkip = 4;
constexpr int64_t kWidestSliding = 64;
constexpr int64_t kChannelsSummedAlike = 256;
constexpr int64_t kChannelsForAVector = 8;

bool can_slide(const Axis<int64_t>& width, int64_t longest_stride) {
  return !width.adaptive && width.output() > 1 && width.span() <= kWidestSliding &&
         width.stride() <= longest_stride;
}

bool can_fold_at_once(const Problem& problem) {
  constexpr int64_t kMostColumns = 5;
  const auto& [depth, height, width] = problem.axes;
  const int bytes = size_of(problem.dtype);
  return problem.channels_last && problem.full.channel_stride == bytes &&
         problem.channels >= std::max(kChannelsForAVector, kVectorBytes / bytes) &&
         !can_slide(width, 1) && depth.kernel * height.kernel <= kMostRowsAtOnce &&
         width.kernel <= kMostColumns &&
         (width.kernel <= 2 * width.stride() || width.output() == 1);
}

// Whole columns are read fastest, but overlapping windows share more of them in a narrow bundle.
Bundles bundles_of_lines(const CpuDevice& cpu, const Problem& problem) {
  if (!problem.channels_last) return {problem, 1};
  if (sums_last_channel_apart(problem)) return {problem, kChannelsSummedAlike};
  const auto& [depth, height, width] = problem.axes;
  const int64_t most = can_slide(width, 1)         ? (width.span() <= 3 ? 256 : 128)
                       : can_fold_at_once(problem) ? 1024
                                                   : 512;
  const bool has_lines_enough = depth.output() * height.output() >= cpu.threads();
  return has_lines_enough ? Bundles::evenly(problem, ceil_div(problem.channels, most))
                          : Bundles::for_threads(cpu, problem, most);
}

// Null if the input has gaps, repeats or axes that run backwards.
const char* end_of_dense_input(const Problem& problem) {
  const Operand& full = problem.full;
  std::array<std::pair<int64_t, int64_t>, 2 + kSpatialAxes> axes{
      {{full.batch_stride, problem.batch}, {full.channel_stride, problem.channels}}};
  for (int i = 0; i < kSpatialAxes; ++i) axes[2 + i] = {full.stride[i], problem.axes[i].input()};
  int64_t bytes = size_of(problem.dtype);
  for (size_t round = 0; round < axes.size(); ++round) {
    for (auto& [stride, size] : axes) {
      if (stride == bytes) bytes *= std::exchange(size, 1);
    }
  }
  const bool all_joined = std::ranges::all_of(axes, [](auto axis) { return axis.second == 1; });
  return all_joined ? full.data + bytes : nullptr;
}

int64_t elements_in_sheet(const Problem& problem, const Tiling& tiling) {
  constexpr int64_t kWidestSheet = 256;
  const auto& [depth, height, width] = problem.axes;
  const Operand& full = problem.full;
  const int64_t row_bytes = width.input() * size_of(problem.dtype);
  const bool follows_on =
      full.stride[kWidth] == size_of(problem.dtype) &&
      (height.input() == 1 || full.stride[kHeight] == row_bytes) &&
      (tiling.bundles_in_batch == 1 || full.channel_stride == height.input() * row_bytes);
  const bool has_short_lines =
      tiling.bundles.channels() == 1 && tiling.per_row == 1 && width.input() <= kWidestSheet;
  // Rows that no window has, or that make one tall window, are better read where they are.
  const bool reads_rows_apart = height.stride() > height.span() ||
                                (height.output() == 1 && height.kernel > 4 && width.input() > 16);
  // A sheet folds slices before rows, which is not the order of a sum.
  const bool keeps_order = !problem.average || depth.kernel == 1;
  const bool has_one_series = problem.channels > 1 || problem.batch == 1;
  if (!follows_on || !has_short_lines || reads_rows_apart || !keeps_order || !has_one_series)
    return 0;
  const int64_t rows =
      tiling.bundles_in_batch > 1
          ? tiling.bundles_in_batch * height.input()
          : std::min((tiling.rows_in_batch - 1) * height.stride() + height.span(), height.input());
  return rows * width.input() <= 2 * kStates ? rows * width.input() : 0;
}

}  // namespace

bool sums_last_channel_apart(const Problem& problem) {
  return problem.average && problem.channels % kChannelsSummedAlike == 1 &&
         !can_slide(problem.axes[kWidth], 1);
}

Tiling::Tiling(const CpuDevice& cpu, const Problem& problem)
    : bundles(bundles_of_lines(cpu, problem)), readable_end(end_of_dense_input(problem)) {
  const Axis<int64_t>& width = problem.axes[kWidth];
  const int64_t channels = bundles.channels();
  // Sliding computes the windows that a stride skips too, which 64-bit keys are too slow for.
  const int64_t longest_skip = problem.average || size_of(problem.dtype) < 8 ? kLongestSkip : 2;
  slides = can_slide(width, channels < kChannelsForAVector ? longest_skip : 1);
  const int64_t fewest_channels = bundles[bundles.count() - 1].channels;
  at_once = can_fold_at_once(problem) && fewest_channels * size_of(problem.dtype) >= kVectorBytes;
  // Where columns are not stored, lines may be long. Only whole rows are fetched ahead.
  const int64_t results = problem.axes[kHeight].output() >= cpu.threads() ? 8 * kStates : kStates;
  const int64_t columns = (at_once ? results * width.stride() : kStates) / channels;
  windows = std::clamp<int64_t>(columns / width.stride(), 1, width.output());
  per_row = ceil_div(width.output(), windows);
  most_columns =
      slides ? (windows - 1) * width.stride() + width.span() : std::min(2 * columns, width.input());
  pitch = at_once ? 0 : most_columns * channels;
  result_pitch = windows * channels;

  const int64_t slices = problem.axes[kDepth].output(), rows = problem.axes[kHeight].output();
  const int64_t rows_passed =
      std::min(problem.axes[kHeight].stride(), problem.axes[kHeight].input());
  const int64_t lines =
      std::max<int64_t>(kStates / std::max({2 * pitch, 2 * result_pitch, rows_passed * pitch}), 1);
  series = channels == problem.channels ? problem.batch : channels == 1 ? problem.channels : 1;
  rows_in_batch = ceil_div(rows, ceil_div(rows, lines));
  bundles_in_batch = slices > 1 ? 1 : std::clamp<int64_t>(lines / rows, 1, series);
  lines_in_batch = bundles_in_batch * rows_in_batch;
  row_batches = WideDivisor(ceil_div(rows, rows_in_batch));
  series_batches = WideDivisor(ceil_div(series, bundles_in_batch));
  all_series = WideDivisor(bundles.count() / series);
  tasks = per_row * all_series.value() * series_batches.value() * slices * row_batches.value();
  sheet = elements_in_sheet(problem, *this);
}

}  // namespace cull::pool
