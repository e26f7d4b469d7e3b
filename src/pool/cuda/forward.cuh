// Chooses the kernel for a reduction. Each reduction is compiled in a file of its own.
#pragma once

#include "pool/cuda/large_windows.cuh"
#include "pool/cuda/separable.cuh"
#include "pool/cuda/small_windows.cuh"
#include "pool/cuda/whole_planes.cuh"

namespace cull::pool {

struct Launch {
  int64_t threads_to_fill_gpu;
  void* parts;  // of large windows
  cudaStream_t stream;
};

void launch_max(const Problem& problem, const Launch& on);
void launch_argmax(const Problem& problem, const Launch& on);
void launch_average(const Problem& problem, const Launch& on);

template <template <class, int, class> class Reduce, class T>
class Forward {
 public:
  static void run(const Problem& problem, const Launch& on) {
    const Problem joined = with_whole_axes_joined(problem);
    if (fits_slabs(joined) && !are_few_and_large(joined, on)) {
      if (const WholePlanes how = how_to_read_planes(joined); how != WholePlanes::kNo) {
        return for_each_slab(joined, [&](const Slab& slab) {
          launch_whole_planes<Reduce<T, 1, int>>(slab, how, on.stream);
        });
      }
      if (!is_large_and_global(joined) && plan_lines(problem, 1)) {
        return for_each_slab(problem, [&](const Slab& slab) { run_slab(slab, on); });
      }
    }
    if (can_pack(problem, kPacked)) {
      launch_large_windows<Reduce<T, kPacked, int64_t>, Lanes<kPacked, true, int64_t>>(
          joined, on.threads_to_fill_gpu, on.parts, on.stream);
    } else {
      launch_large_windows<Reduce<T, 4, int64_t>, Lanes<4, false, int64_t>>(
          joined, on.threads_to_fill_gpu, on.parts, on.stream);
    }
  }

 private:
  static constexpr int kPacked = Reduce<T, 1, int>::kPackedLanes;
  static constexpr bool kIndexed = Reduce<T, 1, int>::kIndexed;
  // The rare types are left to the separable kernel, which keeps the library small.
  static constexpr bool kHasSmallWindows = sizeof(T) <= 4 && (sizeof(T) > 1 || !kIndexed);

  static constexpr int kLargeWindow = 256;

  static int64_t taps_of(const Problem& problem) {
    int64_t taps = 1;
    for (const Axis<int64_t>& axis : problem.axes) taps *= std::min(axis.kernel, axis.input());
    return taps;
  }

  static bool are_few_and_large(const Problem& problem, const Launch& on) {
    constexpr int kThreadsOfWindow = 8;
    const int64_t windows = problem.batch * problem.channels * problem.pooled_plane();
    return taps_of(problem) > 4 * kLargeWindow &&
           windows * kThreadsOfWindow < on.threads_to_fill_gpu / 4;
  }

  static bool is_large_and_global(const Problem& problem) {
    return problem.pooled_plane() == 1 &&
           (problem.channels_last || taps_of(problem) >= kLargeWindow);
  }

  static void run_slab(const Slab& slab, const Launch& on) {
    if constexpr (kHasSmallWindows) {
      if (try_small_windows<2, 2>(slab, on) || try_small_windows<3, 2>(slab, on) ||
          try_small_windows<3, 1>(slab, on)) {
        return;
      }
    }
    if (can_pack(slab, kPacked)) return separable<kPacked, kPacked, true>(slab, on);
    separable<std::min(kPacked, 8), sizeof(T) == 8 || kIndexed ? 4 : 8, false>(slab, on);
  }

  // A thread with one row of windows has room for more lanes.
  template <int kLanes, int kLanesOfOneRow, bool kArePacked>
  static void separable(const Slab& slab, const Launch& on) {
    const auto run = [&]<int kCount, class Rows>(Rows) {
      using Reduction = Reduce<T, kCount, int>;
      constexpr int kBlocks = sizeof(Reduction) * Rows::kRows <= 32 ? 4 : kIndexed ? 2 : 3;
      launch_separable<Reduction, Lanes<kCount, kArePacked>, Rows, kBlocks>(slab, on.stream);
    };
    constexpr int kTallWindow = 8;
    const Axis<int>& height = slab.axes[kHeight];
    using Sliding = SlidingRows<4, 2>;
    if (Sliding::suits(height)) {
      run.template operator()<kLanes>(Sliding{});
    } else if (height.dilation() == 1 && height.output() > 1 && height.kernel < kTallWindow) {
      run.template operator()<kLanes>(AnyRows<2, 4>{});
    } else {
      run.template operator()<kLanesOfOneRow>(AnyRows < 1,
                                              kArePacked || kLanesOfOneRow <= 4 ? 4 : 2 > {});
    }
  }

  template <int kSize, int kStride>
  static bool try_small_windows(const Slab& slab, const Launch& on) {
    if (!has_small_windows(slab, kSize, kStride)) return false;
    if (can_pack(slab, kPacked)) {
      small_windows<kPacked, Column<kSize, kStride, 2, kIndexed ? 3 : 4>,
                    Column<kSize, kStride, 2, 2>>(slab, on);
    } else {
      constexpr int kWindows = kStride == 1 || sizeof(T) < 4 ? 8 : 4;
      small_windows<
          1, Column<kSize, kStride, kWindows, kWindows == 4 ? 4 : 3>,
          Column<kSize, kStride, kWindows, kWindows == 4 || (kStride == 1 && !kIndexed) ? 3 : 2>>(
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
    constexpr int64_t kLongestWalk = 8;
    const int64_t columns =
        int64_t{slab.batch} * slab.channels / kLanes * slab.pooled_plane() / Deep::kWindows;
    const int64_t walk =
        depth.kernel == depth.stride()
            ? 1
            : std::clamp<int64_t>(columns / (2 * on.threads_to_fill_gpu), 1, kLongestWalk);
    const int64_t balanced = ceil_div(depth.output(), ceil_div(depth.output(), walk));
    launch_small_windows<Reduction, Access, Deep, true>(slab, balanced, on.stream);
  }
};

}  // namespace cull::pool
