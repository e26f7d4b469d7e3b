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
  static void run(const Problem& given, cudaStream_t stream) {
    const Problem problem = given.channels_last ? given : with_whole_axes_joined(given);
    if (!fits_slabs(problem)) {
      return launch_gather<kAverage, T, Lanes<1, true, int64_t>, 4>(problem, stream);
    }
    for_each_slab(problem, [&](const Slab& slab) { run_slab(slab, stream); });
  }

 private:
  using Packed = Lanes<kWideLanes<T>, true>;

  static void run_slab(const Slab& slab, cudaStream_t stream) {
    if (can_spread(slab)) return launch_spread<kAverage, T>(slab, stream);
    if constexpr (sizeof(T) <= 4) {
      if (try_small_windows<2, 2>(slab, stream) || try_small_windows<3, 2>(slab, stream) ||
          try_small_windows<3, 1>(slab, stream)) {
        return;
      }
    }
    if (const auto bands = kAverage ? std::nullopt : bands_of<T>(slab)) {
      launch_scatter<T>(slab, *bands, stream);
    } else if (can_pack(slab, Packed::kCount)) {
      launch_gather<kAverage, T, Packed, 8>(with_lone_axis_upright(slab), stream);
    } else if (slab.axes[kHeight].input() > 1) {
      launch_gather<kAverage, T, Lanes<4, false>, 4>(slab, stream);
    } else {
      launch_gather<kAverage, T, Lanes<8, false>, 1>(slab, stream);
    }
  }

  // The counts of blocks are the most that leave enough registers for a cell.
  template <int kSize, int kStride>
  static bool try_small_windows(const Slab& slab, cudaStream_t stream) {
    if (!has_small_windows_to_gather(slab, kSize, kStride)) return false;
    constexpr bool kDense = kStride == 1;
    if (can_pack(slab, Packed::kCount)) {
      small_windows<Packed, Cell<kSize, kStride, 2, 1, kDense ? 2 : 3>,
                    Cell<kSize, kStride, kDense ? 2 : 1, kStride, 2>>(slab, stream);
    } else {
      small_windows<Lanes<1, true>, Cell<kSize, kStride, 4, 1, kDense ? 3 : 4>,
                    Cell<kSize, kStride, 4, kStride, 3>>(slab, stream);
    }
    return true;
  }

  template <class Access, class Flat, class Deep>
  static void small_windows(const Slab& slab, cudaStream_t stream) {
    if (slab.axes[kDepth].slides(1, 1)) {
      launch_small_gather<kAverage, T, Access, Flat, false>(slab, stream);
    } else {
      launch_small_gather<kAverage, T, Access, Deep, true>(slab, stream);
    }
  }
};

}  // namespace

void run_cuda(const Device& device, const PoolingBackward& problem, Workspace /*workspace*/,
              void* stream) {
  const DeviceScope scope(device);
  with_float_type(problem.dtype, [&]<class T>(T) {
    (problem.average ? Backward<true, T>::run : Backward<false, T>::run)(
        problem, static_cast<cudaStream_t>(stream));
  });
}

}  // namespace cull::pool
