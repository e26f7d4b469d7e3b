// Chooses the kernel for a reduction.
#pragma once

#include "pool/cuda/choices.cuh"
#include "pool/cuda/large_windows.cuh"
#include "pool/cuda/long_runs.cuh"
#include "pool/cuda/plain.cuh"
#include "pool/cuda/separable.cuh"
#include "pool/cuda/small_planes.cuh"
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
    if (!fits_slabs(joined) || wants_teams(joined, on, planes != WholePlanes::kNo) ||
        (kAnyOrder && has_few_deep_windows(joined, on.tuning))) {
      large_windows(joined, on);
    } else if (planes != WholePlanes::kNo) {
      for_each_slab(joined, [&](const Slab& slab) {
        launch_whole_planes<Reduce<T, 1, int>>(slab, planes, on.stream);
      });
    } else if (fits_slabs(problem) && plan_lines(problem, 1)) {
      if constexpr (!kIsSum && !kIndexed && (sizeof(T) == 2 || sizeof(T) == 4)) {
        if (has_small_planes(problem)) return launch_small_planes<T>(problem, on);
      }
      for_each_slab(problem, [&](const Slab& slab) { run_slab(slab, on); });
    } else {
      large_windows(joined, on);
    }
  }

 private:
  using Sliding = SlidingRows<kSlidingRows.windows, kSlidingRows.loads_in_flight>;

  static constexpr int kPacked = Reduce<T, 1, int>::kPackedChannels;
  static constexpr int kUnpacked = kWideChannels<T>;
  static constexpr bool kIndexed = Reduce<T, 1, int>::kIndexed;
  static constexpr bool kIsSum = !Reduce<T, 1, int>::kRepeatable;
  // The order of taps shows in a sum, and in the sign of a float64 maximum of zeros.
  static constexpr bool kAnyOrder = kIndexed || (!kIsSum && sizeof(T) < 8);
  // Float64, and 8-bit maxima with indices, get only the general form of each kernel.
  static constexpr bool kRare = sizeof(T) == 8 || (sizeof(T) == 1 && kIndexed);

  static void large_windows(const Problem& problem, const Launch& on) {
    const auto run = [&]<int kChannels, bool kIsPacked>() {
      using Reduction = Reduce<T, kChannels, int64_t>;
      const Teams teams = plan_teams(problem, on, kChannels, sizeof(Reduction));
      if constexpr (kIsSum) {
        const bool wants_vectors =
            kIsPacked && sizeof(T) == 2 && problem.full_plane() >= on.tuning.packed_run &&
            problem.full_plane() * problem.batch * problem.channels >= on.tuning.packed_run_inputs;
        if (has_long_runs(problem) && !wants_vectors) {
          return launch_long_runs<T>(on.gpu, problem, teams.members, teams.parts, on.parts,
                                     on.stream);
        }
      }
      launch_large_windows<Reduction, ChannelGroup<kChannels, kIsPacked, int64_t>>(problem, teams,
                                                                                   on);
    };
    constexpr int kVector = kIndexed ? kPacked : kVectorBytes / sizeof(T);
    // A sum's order follows the packing, and stays as it is for every type.
    if constexpr (!kRare || kIsSum) {
      if (can_pack(problem, kVector)) return run.template operator()<kVector, true>();
    }
    run.template operator()<kLargeWindowChannels, false>();
  }

  // Along a lone axis, a thread reads a short window whole: its neighbours' reads are close by.
  static bool has_short_windows(const Slab& slab, const Launch& on) {
    const Axis<int>& width = slab.axes[kWidth];
    return !slab.channels_last && has_lone_axis(slab) && width.kernel <= on.tuning.short_window &&
           width.stride() * sizeof(T) <= kVectorBytes;
  }

  static bool try_plain_kernel(const Slab& slab, const Launch& on) {
    const bool small = !kRare && (has_small_windows(slab, 2, 2) || has_small_windows(slab, 3, 2) ||
                                  has_small_windows(slab, 3, 1));
    const bool packs = can_pack(slab, kPacked);
    const bool lone = has_lone_axis(slab);
    const ForwardRival rival = small                         ? ForwardRival::kSmallWindows
                               : has_short_windows(slab, on) ? ForwardRival::kUpright
                                                             : ForwardRival::kSeparable;
    // Sliding sums have an order of their own.
    const bool slides = kIsSum && Sliding::suits(slab.axes[lone && packs ? kWidth : kHeight]);
    return is_flat(slab) && !slides && suits_plain(slab, rival, packs, on.tuning) &&
           try_plain<Reduce<T, 1, int>>(
               slab, {.rows_first = lone || (small && kIsSum), .keeps_negative_zero = small},
               on.stream);
  }

  static void run_slab(const Slab& slab, const Launch& on) {
    if constexpr (sizeof(T) > 1) {
      if (try_plain_kernel(slab, on)) return;
    }
    if constexpr (!kRare) {
      if (try_small_windows<2, 2>(slab, on) || try_small_windows<3, 2>(slab, on) ||
          try_small_windows<3, 1>(slab, on)) {
        return;
      }
    }
    if (can_pack(slab, kPacked)) return separable<!kRare>(with_lone_axis_upright(slab), on);
    if (has_short_windows(slab, on)) {
      return separable<false, kUnpacked, AnyRows<kAnyRows.windows, kAnyRows.loads_in_flight>>(
          with_lone_axis_upright(slab), on);
    }
    separable<false>(slab, on);
  }

  template <bool kIsPacked>
  static void separable(const Slab& slab, const Launch& on) {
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
