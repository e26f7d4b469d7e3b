// Pooling's backward pass on the GPU.
#include "pool/cuda/choices.cuh"
#include "pool/cuda/from_indices.cuh"
#include "pool/cuda/gather.cuh"
#include "pool/cuda/plain_gather.cuh"
#include "pool/cuda/scatter.cuh"
#include "pool/cuda/small_gather.cuh"
#include "pool/cuda/spread.cuh"

namespace cull::pool {
namespace {

// Whether the gradients are channels-first, and read so often that threads should go in their order
// whatever the result's layout.
bool follows_gradients(const Slab& slab) {
  const int64_t between_channels = std::abs(slab.pooled.channel_stride);
  return between_channels >
             std::max<int64_t>(std::abs(slab.pooled.stride[kWidth]), size_of(slab.dtype)) &&
         windows_at_input(slab) >= 4 && 2 * slab.pooled_plane() >= slab.full_plane();
}

template <bool kAverage, class T>
class Backward {
 public:
  static void run(const Problem& given, const CudaDevice& gpu, cudaStream_t stream) {
    const Problem problem = given.channels_last ? given : with_whole_axes_joined(given);
    if (!fits_slabs(problem)) {
      using Group = ChannelGroup<kHugeGather.channels, true, int64_t>;
      return launch_gather<kAverage, T, Group, kHugeGather.rows>(problem, stream);
    }
    for_each_slab(problem, [&](const Slab& slab) { run_slab(slab, gpu, stream); });
  }

 private:
  using Packed = ChannelGroup<kWideChannels<T>, true>;

  static bool try_instead(const Slab& slab, BackwardRival rival, const CudaDevice& gpu,
                          cudaStream_t stream) {
    switch (choose_backward(slab, rival, can_pack(slab, Packed::kCount), gpu.tuning(kTunings))) {
      case BackwardKernel::kPlain: return try_plain_gather<kAverage, T>(slab, stream);
      case BackwardKernel::kSparse: return try_sparse_scatter(gpu, slab, stream);
      case BackwardKernel::kClaims: return try_claims(gpu, slab, stream);
      case BackwardKernel::kBricks: return try_bricks(gpu, slab, stream);
      default: return false;
    }
  }

  static void run_slab(Slab slab, const CudaDevice& gpu, cudaStream_t stream) {
    if (can_spread(slab)) return launch_spread<kAverage, T>(slab, stream);
    if (kAverage && follows_gradients(slab)) slab.channels_last = false;
    const Tuning& tuning = gpu.tuning(kTunings);
    const bool small = sizeof(T) <= 4 && (has_small_windows_to_gather(slab, 2, 2) ||
                                          has_small_windows_to_gather(slab, 3, 2) ||
                                          has_small_windows_to_gather(slab, 3, 1));
    const auto bands = kAverage || small ? std::nullopt : bands_of<T>(slab, tuning);
    const BackwardRival rival = small   ? BackwardRival::kSmallWindows
                                : bands ? BackwardRival::kBands
                                        : BackwardRival::kGather;
    if (try_instead(slab, rival, gpu, stream)) return;
    if constexpr (sizeof(T) <= 4) {
      if (try_small_windows<2, 2>(slab, stream) || try_small_windows<3, 2>(slab, stream) ||
          try_small_windows<3, 1>(slab, stream)) {
        return;
      }
    }
    if (bands) {
      launch_scatter<T>(slab, *bands, tuning, stream);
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
  with_float_or<>(problem.dtype, [&]<class T>(T) {
    (problem.average ? Backward<true, T>::run : Backward<false, T>::run)(
        problem, static_cast<const CudaDevice&>(device), static_cast<cudaStream_t>(stream));
  });
}

}  // namespace cull::pool
