// Pooling's backward pass on the GPU.
#include "pool/cuda/gather.cuh"
#include "pool/cuda/scatter.cuh"
#include "pool/cuda/small_gather.cuh"
#include "pool/cuda/spread.cuh"

namespace cull::pool {
namespace {

template <bool kAverage, class T>
class Backward {
 public:
  static void run(const Problem& given, const Tuning& tuning, cudaStream_t stream) {
    const Problem problem = given.channels_last ? given : with_whole_axes_joined(given);
    if (!fits_slabs(problem)) {
      using Group = ChannelGroup<kHugeGather.channels, true, int64_t>;
      return launch_gather<kAverage, T, Group, kHugeGather.rows>(problem, stream);
    }
    for_each_slab(problem, [&](const Slab& slab) { run_slab(slab, tuning, stream); });
  }

 private:
  using Packed = ChannelGroup<kWideChannels<T>, true>;

  static void run_slab(const Slab& slab, const Tuning& tuning, cudaStream_t stream) {
    if (can_spread(slab)) return launch_spread<kAverage, T>(slab, stream);
    if constexpr (sizeof(T) <= 4) {
      if (try_small_windows<2, 2>(slab, stream) || try_small_windows<3, 2>(slab, stream) ||
          try_small_windows<3, 1>(slab, stream)) {
        return;
      }
    }
    if (const auto bands = kAverage ? std::nullopt : bands_of<T>(slab, tuning)) {
      launch_scatter<T>(slab, *bands, stream);
    } else if (can_pack(slab, Packed::kCount)) {
      launch_gather<kAverage, T, Packed, kPackedGatherRows>(with_lone_axis_upright(slab), stream);
    } else if (slab.axes[kHeight].input() > 1) {
      using Group = ChannelGroup<kPlaneGather.channels, false>;
      launch_gather<kAverage, T, Group, kPlaneGather.rows>(slab, stream);
    } else {
      using Group = ChannelGroup<kLineGather.channels, false>;
      launch_gather<kAverage, T, Group, kLineGather.rows>(slab, stream);
    }
  }

  template <int kSize, int kStride>
  static bool try_small_windows(const Slab& slab, cudaStream_t stream) {
    if (!has_small_windows_to_gather(slab, kSize, kStride)) return false;
    can_pack(slab, Packed::kCount) ? cells<kSize, kStride, Packed>(slab, stream)
                                   : cells<kSize, kStride, ChannelGroup<1, true>>(slab, stream);
    return true;
  }

  template <int kSize, int kStride, class Group>
  static void cells(const Slab& slab, cudaStream_t stream) {
    if (slab.axes[kDepth].slides(1, 1)) {
      launch_small_gather<kAverage, T, Group, Cell<Group, kSize, kStride, false>>(slab, stream);
    } else {
      launch_small_gather<kAverage, T, Group, Cell<Group, kSize, kStride, true>>(slab, stream);
    }
  }
};

}  // namespace

void run_cuda(const Device& device, const PoolingBackward& problem, Workspace /*workspace*/,
              void* stream) {
  const DeviceScope scope(device);
  const Tuning& tuning = static_cast<const CudaDevice&>(device).tuning(kTunings);
  with_float_or<>(problem.dtype, [&]<class T>(T) {
    (problem.average ? Backward<true, T>::run : Backward<false, T>::run)(
        problem, tuning, static_cast<cudaStream_t>(stream));
  });
}

}  // namespace cull::pool
