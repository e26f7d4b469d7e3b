// A team of threads for each window: for windows that are very wide, or too few to fill the GPU.
// The largest are split among blocks, and a second launch merges their parts. The kernel counts in
// 64 bits, and so takes any problem.
#pragma once

#include <bit>

#include "pool/cuda/launch.cuh"
#include "pool/cuda/results.cuh"

namespace cull::pool {

// The counts are powers of two, given by their logarithms. A block holds teams; a team has members
// for each of some channel groups; and the members of all of a window's parts tile it.
struct Teams {
  int groups = 0;
  int members = 0;
  int parts = 0;
  int tile[kSpatialAxes] = {};
};

// Leaves the result with each group's first member. Call from the whole block.
template <WindowReduction Reduction>
__device__ __forceinline__ void merge_members(Reduction& reduced, const Teams& teams) {
  __shared__ Exchange<Reduction> exchange;
  const int member = threadIdx.x >> teams.groups & ((1 << teams.members) - 1);
  for (int half = (1 << teams.members) / 2; half > 0; half /= 2) {
    if (member >= half && member < 2 * half) exchange.put(threadIdx.x, reduced);
    __syncthreads();
    if (member < half) reduced.merge(exchange.get(threadIdx.x + (half << teams.groups)));
  }
  __syncthreads();
}

template <WindowReduction Reduction, class Group>
__device__ __forceinline__ Reduction reduce_share(const Problem& problem,
                                                  const Group& channel_group,
                                                  const Place<int64_t>& at, const Teams& teams,
                                                  int member) {
  using T = typename Reduction::Element;
  constexpr int kLoadsInFlight = kLargeWindowLoadsInFlight<Group::kIsPacked, Reduction::kIndexed>;
  const int64_t index[kSpatialAxes] = {at.slice, at.row, at.column};
  int64_t first[kSpatialAxes], end[kSpatialAxes], step[kSpatialAxes];
#pragma unroll
  for (int i = kWidth; i >= 0; --i) {
    const Axis<int64_t>& axis = problem.axes[i];
    const Window<int64_t> window = axis.window(index[i]);
    first[i] = window.first + (member & ((1 << teams.tile[i]) - 1)) * axis.dilation();
    end[i] = window.first + window.taps * axis.dilation();
    step[i] = axis.dilation() << teams.tile[i];
    member >>= teams.tile[i];
  }
  if (first[kDepth] >= end[kDepth] || first[kHeight] >= end[kHeight] ||
      first[kWidth] >= end[kWidth]) {
    return Reduction::before(INT64_MAX);
  }

  Reduction reduced =
      Reduction::before(problem.position(first[kDepth], first[kHeight], first[kWidth]));
  const int64_t jump = step[kWidth] * problem.full.stride[kWidth];
  for (int64_t slice = first[kDepth]; slice < end[kDepth]; slice += step[kDepth]) {
    for (int64_t row = first[kHeight]; row < end[kHeight]; row += step[kHeight]) {
      char* address = problem.full.at(at.item, at.channel, slice, row, first[kWidth]);
      int64_t position = problem.position(slice, row, first[kWidth]);
      const int64_t row_end = problem.position(slice, row, end[kWidth]);
#pragma unroll 1
      while (position < row_end) {
        // Loads past the end repeat the last.
        Pack<T, Group::kCount> loaded[kLoadsInFlight];
#pragma unroll
        for (int j = 0; j < kLoadsInFlight; ++j) {
          loaded[j] = channel_group.template load<T>(problem.full, address);
          if (position + (j + 1) * step[kWidth] < row_end) address += jump;
        }
#pragma unroll
        for (int j = 0; j < kLoadsInFlight; ++j, position += step[kWidth]) {
          const Reduction extended = joined(reduced, Reduction::of(loaded[j], position));
          reduced = position < row_end ? extended : reduced;
        }
      }
    }
  }
  return reduced;
}

// With several parts, the kernel runs twice: to write the parts, and then with `merging` set.
template <WindowReduction Reduction, class Group>
__global__ void __launch_bounds__(kBlockSize, kLargeWindowResidentBlocks)
    pool_large_windows(const __grid_constant__ Problem problem,
                       const __grid_constant__ Grid<int64_t> grid,
                       const __grid_constant__ Teams teams, Reduction* parts, bool merging) {
  const int group = threadIdx.x & ((1 << teams.groups) - 1);
  const int member = threadIdx.x >> teams.groups & ((1 << teams.members) - 1);
  const int log_team = teams.groups + teams.members;
  const int log_split = merging ? 0 : teams.parts;
  const int64_t per_block = kBlockSize >> log_team;
  for (int64_t first = blockIdx.x * per_block; first < grid.size() << log_split;
       first += gridDim.x * per_block) {
    const int64_t task = first + (threadIdx.x >> log_team);
    Place<int64_t> at = grid.place(task >> log_split);
    at.channel += group * Group::kCount;
    const bool busy = task >> log_split < grid.size() && at.channel < problem.channels;
    const Group channel_group(at.channel, problem.channels);

    Reduction reduced = Reduction::before(INT64_MAX);
    if (busy && merging) {
      for (int part = member; part < 1 << teams.parts; part += 1 << teams.members) {
        reduced.merge(parts[(((task << teams.parts) + part) << teams.groups) + group]);
      }
    } else if (busy) {
      const int part = task & ((1 << log_split) - 1);
      reduced = reduce_share<Reduction>(problem, channel_group, at, teams,
                                        (part << teams.members) + member);
    }
    merge_members(reduced, teams);
    if (!busy || member != 0) continue;
    if (log_split > 0) {
      parts[(task << teams.groups) + group] = reduced;
    } else {
      write_result(problem, channel_group, at, reduced);
    }
  }
}

inline Grid<int64_t> grid_of_windows(const Problem& problem, int channels) {
  return {problem, channels, problem.axes[kDepth].output(), problem.axes[kHeight].output(),
          problem.axes[kWidth].output()};
}

// For threads that take `channels` channels each, and whose reductions have that many bytes.
inline Teams plan_teams(const Problem& problem, const Launch& on, int channels, size_t bytes) {
  const Tuning& tuning = on.tuning;
  constexpr int kLogBlock = std::countr_zero<uint32_t>(kBlockSize);
  constexpr int kLogGroupsInCacheLine = 3;

  const auto log_of = [](int64_t count) -> int { return std::bit_width<uint64_t>(count) - 1; };

  Teams teams;
  if (problem.channels_last) {
    const int64_t groups = ceil_div(problem.channels, channels);
    teams.groups = std::min(log_of(2 * groups - 1), kLogGroupsInCacheLine);
  }
  int taps[kSpatialAxes];
  for (int i = 0; i < kSpatialAxes; ++i) {
    taps[i] = log_of(std::min(problem.axes[i].kernel, problem.axes[i].input()));
  }
  const int all_taps = taps[kDepth] + taps[kHeight] + taps[kWidth];
  const int64_t windows = grid_of_windows(problem, channels << teams.groups).size() << teams.groups;
  const int to_fill_gpu = log_of(ceil_div(on.threads_to_fill_gpu(), windows));
  const int useful = std::max(all_taps - tuning.log_fewest_taps, 0);
  teams.members = std::min(
      {std::max(all_taps - tuning.log_enough_taps, to_fill_gpu), useful, kLogBlock - teams.groups});
  if (on.parts != nullptr) {
    const int fitting = log_of(kPartsBytes / bytes / windows);
    teams.parts = std::max(std::min(std::min(to_fill_gpu, useful) - teams.members, fitting), 0);
  }

  // Enough across to read whole cache lines, then the outer axes, and the rest across again.
  int left = teams.members + teams.parts;
  const auto widen = [&](int axis, int most) {
    const int more = std::clamp(most - teams.tile[axis], 0, left);
    teams.tile[axis] += more;
    left -= more;
  };
  widen(kWidth, std::min(taps[kWidth] - 2, kLogBlock));
  for (int axis = 0; axis < kSpatialAxes; ++axis) widen(axis, taps[axis]);
  return teams;
}

template <WindowReduction Reduction, class Group>
void launch_large_windows(const Problem& problem, const Teams& teams, const Launch& on) {
  const Grid<int64_t> grid = grid_of_windows(problem, Group::kCount << teams.groups);
  const int64_t per_block = kBlockSize >> (teams.groups + teams.members);
  const auto run = [&](int64_t tasks, bool merging) {
    launch(pool_large_windows<Reduction, Group>, strided_blocks(ceil_div(tasks, per_block)),
           kBlockSize, 0, on.stream, problem, grid, teams, static_cast<Reduction*>(on.parts),
           merging);
  };
  run(grid.size() << teams.parts, false);
  if (teams.parts > 0) run(grid.size(), true);
}

}  // namespace cull::pool
