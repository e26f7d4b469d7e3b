// Chooses the kernel for a reduction.
#pragma once

#include "pool/cuda/large_windows.cuh"
#include "pool/cuda/separable.cuh"
#include "pool/cuda/small_windows.cuh"
#include "pool/cuda/whole_planes.cuh"

namespace cull::pool {

// Whether a team for each window beats a thread for each column.
inline bool wants_teams(const Problem& problem, const Launch& on, bool has_whole_planes) {
  int64_t taps = 1;
  for (const Axis<int64_t>& axis : problem.axes) taps *= std::min(axis.kernel, axis.input());
  const int64_t windows = problem.batch * problem.channels * problem.pooled_plane();
  if (taps > on.tuning.large_window && windows < on.threads_to_fill_gpu() / kWarpSize) return true;
  return !has_whole_planes && problem.pooled_plane() == 1 &&
         (problem.channels_last || taps >= on.tuning.large_plane);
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
  static constexpr int kPacked = Reduce<T, 1, int>::kPackedChannels;
  static constexpr int kUnpacked = kWideChannels<T>;
  static constexpr bool kIndexed = Reduce<T, 1, int>::kIndexed;
  // Float64, and 8-bit maxima with indices, get only the general form of each kernel.
  static constexpr bool kRare = sizeof(T) == 8 || (sizeof(T) == 1 && kIndexed);

  static void large_windows(const Problem& problem, const Launch& on) {
    const auto run = [&]<int kChannels, bool kIsPacked>() {
      launch_large_windows<Reduce<T, kChannels, int64_t>,
                           ChannelGroup<kChannels, kIsPacked, int64_t>>(
          problem, on.tuning, on.threads_to_fill_gpu(), on.parts, on.stream);
    };
    constexpr int kVector = kIndexed ? kPacked : kVectorBytes / sizeof(T);
    // A sum's order follows the packing, and stays as it is for every type.
    if constexpr (!kRare || !Reduce<T, 1, int>::kRepeatable) {
      if (can_pack(problem, kVector)) return run.template operator()<kVector, true>();
    }
    run.template operator()<kLargeWindowChannels, false>();
  }

  static void run_slab(const Slab& slab, const Launch& on) {
    if constexpr (!kRare) {
      if (try_small_windows<2, 2>(slab, on) || try_small_windows<3, 2>(slab, on) ||
          try_small_windows<3, 1>(slab, on)) {
        return;
      }
    }
    if (can_pack(slab, kPacked)) return separable<!kRare>(with_lone_axis_upright(slab), on);
    // Along a lone axis, a thread reads a short window whole: its neighbours' reads are close by.
    const Axis<int>& width = slab.axes[kWidth];
    if (!slab.channels_last && has_lone_axis(slab) && width.kernel <= on.tuning.short_window &&
        width.stride() * sizeof(T) <= kVectorBytes) {
      return separable<false, kUnpacked, AnyRows<kAnyRows.windows, kAnyRows.loads_in_flight>>(
          with_lone_axis_upright(slab), on);
    }
    separable<false>(slab, on);
  }

  template <bool kIsPacked>
  static void separable(const Slab& slab, const Launch& on) {
    using Sliding = SlidingRows<kSlidingRows.windows, kSlidingRows.loads_in_flight>;
    using Tall = AnyRows<kTallRows.windows, kTallRows.loads_in_flight>;
    using Paired = AnyRows<kPairedRows.windows, kPairedRows.loads_in_flight>;
    using Any = AnyRows<kAnyRows.windows, kAnyRows.loads_in_flight>;
    using Lone = AnyRows<kLoneRow.windows, kLoneRow.loads_in_flight>;
    constexpr int kChannels = kIsPacked ? kPacked : kUnpacked;
    const Axis<int>& height = slab.axes[kHeight];
    if constexpr (!kRare || !kIndexed) {
      if (Sliding::suits(height)) return separable<kIsPacked, kChannels, Sliding>(slab, on);
    }
    if constexpr (!kRare) {
      if (height.kernel >= on.tuning.tall_window) {
        constexpr int kTallChannels = kIsPacked || !kIndexed ? kChannels : kTallIndexedChannels;
        return separable<kIsPacked, kTallChannels, Tall>(slab, on);
      }
      if (height.dilation() == 1 && height.output() > 1) {
        return separable<kIsPacked, kChannels, Paired>(slab, on);
      }
      if constexpr (!kIsPacked) {
        constexpr int kLoneChannels = kIndexed ? kChannels : 2 * kChannels;
        if (height.kernel == 1) return separable<false, kLoneChannels, Lone>(slab, on);
      }
    }
    separable<kIsPacked, kChannels, Any>(slab, on);
  }

  template <bool kIsPacked, int kChannels, class Rows>
  static void separable(const Slab& slab, const Launch& on) {
    launch_separable<Reduce<T, kChannels, int>, ChannelGroup<kChannels, kIsPacked>, Rows,
                     separable_resident_blocks(kIndexed, Rows::kRows)>(slab, on.stream);
  }

  template <int kSize, int kStride>
  static bool try_small_windows(const Slab& slab, const Launch& on) {
    if (!has_small_windows(slab, kSize, kStride)) return false;
    return can_pack(slab, kPacked) ? try_columns<kSize, kStride, kPacked>(slab, on)
                                   : try_columns<kSize, kStride, 1>(slab, on);
  }

  template <int kSize, int kStride, int kChannels>
  static bool try_columns(const Slab& slab, const Launch& on) {
    using Reduction = Reduce<T, kChannels, int>;
    using Group = ChannelGroup<kChannels, true>;
    const Axis<int>& depth = slab.axes[kDepth];
    if (depth.kernel == 1) {
      using Flat = Column<Reduction, Group, kSize, kStride, false>;
      launch_small_windows<Reduction, Group, Flat>(slab, 1, on.stream);
      return true;
    }
    // 8-bit volumes are rare, and are left to the separable kernel.
    if constexpr (sizeof(T) > 1) {
      using Deep = Column<Reduction, Group, kSize, kStride, true>;
      // A longer walk reads fewer slices twice, but leaves fewer threads.
      const int64_t longest = depth.kernel == depth.stride() ? 1 : on.tuning.longest_walk;
      const int64_t columns =
          int64_t{slab.batch} * slab.channels * slab.pooled_plane() / (kChannels * Deep::kWindows);
      const int64_t walk = std::clamp<int64_t>(
          columns / (on.tuning.least_waves * on.resident_threads(Deep::kBlocks)), 1, longest);
      const int64_t balanced = ceil_div(depth.output(), ceil_div(depth.output(), walk));
      launch_small_windows<Reduction, Group, Deep>(slab, balanced, on.stream);
    }
    return sizeof(T) > 1;
  }
};

}  // namespace cull::pool
