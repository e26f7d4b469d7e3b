// Chooses the kernel for a reduction. Each reduction is compiled in a file of its own.
//
// Kernels are told how many blocks should share a multiprocessor: the most that leave registers for
// all of a thread's loads to be in flight. Left alone, the compiler trades those for more threads.
#pragma once

#include "pool/cuda/large_windows.cuh"
#include "pool/cuda/separable.cuh"
#include "pool/cuda/small_windows.cuh"
#include "pool/cuda/whole_planes.cuh"

namespace cull::pool {

struct Launch {
  int multiprocessors;
  void* parts;  // of large windows
  cudaStream_t stream;

  [[nodiscard]] int64_t resident_threads(int blocks = 8) const {
    return int64_t{multiprocessors} * blocks * kBlockSize;
  }
};

void launch_max(const Problem& problem, const Launch& on);
void launch_argmax(const Problem& problem, const Launch& on);
void launch_average(const Problem& problem, const Launch& on);

// Whether a team for each window beats a thread for each column.
inline bool wants_teams(const Problem& problem, const Launch& on, bool has_whole_planes) {
  constexpr int64_t kLargeWindow = 1024;
  constexpr int64_t kLargePlane = 256;
  constexpr int64_t kThreadsPerWindowIfFew = 32;
  int64_t taps = 1;
  for (const Axis<int64_t>& axis : problem.axes) taps *= std::min(axis.kernel, axis.input());
  const int64_t windows = problem.batch * problem.channels * problem.pooled_plane();
  if (taps > kLargeWindow && windows < on.resident_threads() / kThreadsPerWindowIfFew) return true;
  return !has_whole_planes && problem.pooled_plane() == 1 &&
         (problem.channels_last || taps >= kLargePlane);
}

template <template <class, int, class> class Reduce, class T>
class Forward {
 public:
  static void run(const Problem& problem, const Launch& on) {
    const Problem joined = with_whole_axes_joined(problem);
    const WholePlanes planes = how_to_read_planes(joined);
    if (!fits_slabs(joined) || wants_teams(joined, on, planes != WholePlanes::kNo)) {
      large_windows(joined, on);
    } else if (planes != WholePlanes::kNo) {
      for_each_slab(joined, [&](const Slab& slab) {
        launch_whole_planes<Reduce<T, 1, int>>(slab, planes, on.stream);
      });
    } else if (fits_slabs(problem) && plan_lines(problem, 1)) {
      for_each_slab(problem, [&](const Slab& slab) { run_slab(slab, on); });
    } else {
      large_windows(joined, on);
    }
  }

 private:
  static constexpr int kPacked = Reduce<T, 1, int>::kPackedLanes;
  static constexpr bool kIndexed = Reduce<T, 1, int>::kIndexed;
  static constexpr bool kSums = !Reduce<T, 1, int>::kRepeatable;

  static void large_windows(const Problem& problem, const Launch& on) {
    const auto run = [&]<int kLanes, bool kArePacked>() {
      launch_large_windows<Reduce<T, kLanes, int64_t>, Lanes<kLanes, kArePacked, int64_t>>(
          problem, on.resident_threads(), on.parts, on.stream);
    };
    constexpr int kVector = kIndexed ? kPacked : kVectorBytes / sizeof(T);
    if (can_pack(problem, kVector)) return run.template operator()<kVector, true>();
    run.template operator()<4, false>();
  }

  static void run_slab(const Slab& slab, const Launch& on) {
    // The rare types are left to the separable kernel, which keeps the library small.
    if constexpr (sizeof(T) <= 4 && (sizeof(T) > 1 || !kIndexed)) {
      if (try_small_windows<2, 2>(slab, on) || try_small_windows<3, 2>(slab, on) ||
          try_small_windows<3, 1>(slab, on)) {
        return;
      }
    }
    if (can_pack(slab, kPacked)) return separable<true>(with_lone_axis_upright(slab), on);
    // Along a lone axis, a thread reads a short window whole: its neighbours' reads are close by.
    constexpr int kShortWindow = 8;
    const Axis<int>& width = slab.axes[kWidth];
    if (!slab.channels_last && has_lone_axis(slab) && width.kernel <= kShortWindow &&
        width.stride() * sizeof(T) <= kVectorBytes) {
      return separable<false, kWideLanes<T>, AnyRows<1, 4>>(with_lone_axis_upright(slab), on);
    }
    separable<false>(slab, on);
  }

  template <bool kArePacked>
  static void separable(const Slab& slab, const Launch& on) {
    constexpr int kTallWindow = 8;
    constexpr int kLanes = kArePacked ? kPacked : kWideLanes<T>;
    const Axis<int>& height = slab.axes[kHeight];
    if (SlidingRows<4, 4>::suits(height)) {
      separable<kArePacked, kLanes, SlidingRows<4, 4>>(slab, on);
    } else if (height.kernel >= kTallWindow) {
      separable<kArePacked, kArePacked || !kIndexed ? kLanes : 2, AnyRows<1, 8>>(slab, on);
    } else if (height.dilation() == 1 && height.output() > 1) {
      separable<kArePacked, kLanes, AnyRows<2, 4>>(slab, on);
    } else if (kArePacked || height.kernel > 1) {
      separable<kArePacked, kLanes, AnyRows<1, 4>>(slab, on);
    } else {
      separable<false, kIndexed ? kLanes : 2 * kLanes, AnyRows<1, 1>>(slab, on);
    }
  }

  template <bool kArePacked, int kLanes, class Rows>
  static void separable(const Slab& slab, const Launch& on) {
    using Reduction = Reduce<T, kLanes, int>;
    constexpr int kBlocks = !kIndexed || Rows::kRows == 1 ? 4 : Rows::kRows == 2 ? 3 : 2;
    launch_separable<Reduction, Lanes<kLanes, kArePacked>, Rows, kBlocks>(slab, on.stream);
  }

  template <int kSize, int kStride>
  static bool try_small_windows(const Slab& slab, const Launch& on) {
    if (!has_small_windows(slab, kSize, kStride)) return false;
    if (can_pack(slab, kPacked)) {
      small_windows<kPacked, Column<kSize, kStride, 2, kIndexed ? 3 : 4>,
                    Column<kSize, kStride, 2, 2>>(slab, on);
    } else if constexpr (kStride == 1) {
      small_windows<1, Column<kSize, 1, 7, 3>, Column<kSize, 1, 7, kIndexed ? 2 : 3>>(slab, on);
    } else if constexpr (sizeof(T) == 2 && !kIndexed && !kSums) {
      small_windows<1, Column<kSize, kStride, 7, 3>, Column<kSize, kStride, 7, 2>>(slab, on);
    } else {
      small_windows<1, Column<kSize, kStride, 4, kSize == 2 ? 5 : 4>, Column<kSize, kStride, 4, 3>>(
          slab, on);
    }
    return true;
  }

  template <int kLanes, class Flat, class Deep>
  static void small_windows(const Slab& slab, const Launch& on) {
    using Reduction = Reduce<T, kLanes, int>;
    using Access = Lanes<kLanes, true>;
    const Axis<int>& depth = slab.axes[kDepth];
    if (depth.kernel == 1) {
      return launch_small_windows<Reduction, Access, Flat, false>(slab, 1, on.stream);
    }
    // A longer walk reads fewer slices twice, but leaves fewer threads.
    constexpr int64_t kWaves = 2;
    const int64_t longest = depth.kernel == depth.stride() ? 1 : 8;
    const int64_t columns =
        int64_t{slab.batch} * slab.channels * slab.pooled_plane() / (kLanes * Deep::kWindows);
    const int64_t walk =
        std::clamp<int64_t>(columns / (kWaves * on.resident_threads(Deep::kBlocks)), 1, longest);
    const int64_t balanced = ceil_div(depth.output(), ceil_div(depth.output(), walk));
    launch_small_windows<Reduction, Access, Deep, true>(slab, balanced, on.stream);
  }
};

}  // namespace cull::pool
