#include "pool/cpu/pairs.h"

#include <cstring>

#include "pool/cpu/block.h"

namespace cull::pool {
Bundles bundles_of_pairs(const CpuDevice& cpu, const Problem& problem) {
  constexpr int64_t kCachedElements = 4096, kMostPlanes = 256;
  if (problem.channels_last) {
    // Threads that write short runs side by side take each other's lines of the cache, which only
    // many pairs make up for.
    constexpr int64_t kShortestRun = 1024;
    const bool has_many_pairs = 2 * problem.pooled_plane() > problem.full_plane();
    const int64_t most_parts =
        has_many_pairs ? problem.channels * size_of(problem.dtype) / kShortestRun : 1;
    return Bundles::evenly(
        problem,
        std::max<int64_t>(std::min(ceil_div(cpu.threads(), problem.batch), most_parts), 1));
  }
  return Bundles::for_threads(
      cpu, problem, std::clamp<int64_t>(kCachedElements / problem.full_plane(), 1, kMostPlanes));
}

bool clear_ahead(const CpuDevice& cpu, const Problem& problem, const Bundles& bundles) {
  constexpr int64_t kBytesAtOnce = 1 << 16, kBytesWorthAThread = 1 << 19, kCachedBytes = 1 << 22;
  const Block item(problem, {0, 0, problem.channels});
  const int64_t bytes = item.size() * size_of(problem.dtype);
  const bool is_sparse = problem.pooled_plane() * 64 < problem.full_plane();
  if (bundles.count() >= cpu.threads() || (bytes <= kCachedBytes && !is_sparse) ||
      !item.is_one_run())
    return false;
  const int64_t pieces = ceil_div(bytes, kBytesAtOnce);
  cpu.parallel_for(problem.batch * pieces, problem.batch * bytes / kBytesWorthAThread,
                   [&](int64_t piece, int64_t end) {
                     for (; piece < end; ++piece) {
                       const int64_t first = piece % pieces * kBytesAtOnce;
                       std::memset(problem.full.at(piece / pieces, 0) + first, 0,
                                   std::min(kBytesAtOnce, bytes - first));
                     }
                   });
  return true;
}

Pairs::Pairs(const Problem& problem)
    : problem_(problem),
      is_linear_(!problem.numbering.column_major && problem.has_linear_planes()),
      slices_(problem.axes[kDepth].output()),
      rows_(problem.axes[kHeight].output()),
      columns_{problem.axes[kWidth].output(), problem.pooled.stride[kWidth],
               problem.indices.stride[kWidth], 0, 0},
      channels_{0, problem.pooled.channel_stride, problem.indices.channel_stride,
                problem.full.channel_stride,
                static_cast<uint64_t>(problem.numbering.channel_step)} {
  constexpr int64_t kShortestLoop = 8;
  // The stride of an axis of one element means nothing.
  const int axis = columns_.count > 1 ? kWidth : rows_ > 1 ? kHeight : kDepth;
  const int64_t pooled = problem.pooled.stride[axis], indices = problem.indices.stride[axis];
  if (problem.is_linear(problem.pooled.stride, pooled, Plane::kPooled) &&
      problem.is_linear(problem.indices.stride, indices, Plane::kPooled)) {
    columns_ = {problem.pooled_plane(), pooled, indices, 0, 0};
    slices_ = rows_ = 1;
  }
  channels_inside_ = columns_.count < kShortestLoop
                         ? problem.channels > columns_.count
                         : problem.channels_last && problem.channels >= kShortestLoop;
}

int64_t Pairs::offset_of(int64_t number) const {
  const Operand& full = problem_.full;
  if (!problem_.numbering.column_major) return problem_.weigh(number, full.stride);
  const int64_t slice = take_digit(number, problem_.axes[kDepth].by_input);
  const int64_t row = take_digit(number, problem_.axes[kHeight].by_input);
  return slice * full.stride[kDepth] + row * full.stride[kHeight] + number * full.stride[kWidth];
}

}  // namespace cull::pool
