// Pooling's backward pass on the GPU.
#include "pool/cuda/gather.cuh"
#include "pool/cuda/small_gather.cuh"

namespace cull::pool {
namespace {

template <template <class, class, class> class Gradient, class T>
class Backward {
 public:
  static void run(const Problem& problem, cudaStream_t stream) {
    if (!fits_slabs(problem)) return gather<Lanes<1, true, int64_t>>(problem, stream);
    for_each_slab(problem, [&](const Slab& slab) {
      if constexpr (sizeof(T) <= 4) {
        if (try_small_windows<2, 2>(slab, stream) || try_small_windows<3, 2>(slab, stream) ||
            try_small_windows<3, 1>(slab, stream)) {
          return;
        }
      }
      if (can_pack(slab, Packed::kCount)) return gather<Packed>(slab, stream);
      gather<Lanes<8, false>>(slab, stream);
    });
  }

 private:
  using Packed = Lanes<kWideLanes<T>, true>;

  template <class Access, class Int>
  static void gather(const ProblemOf<Int>& problem, cudaStream_t stream) {
    launch_gather<Gradient<T, Access, Int>, Access>(problem, stream);
  }

  template <int kSize, int kStride>
  static bool try_small_windows(const Slab& slab, cudaStream_t stream) {
    if (!has_small_windows_to_gather(slab, kSize, kStride)) return false;
    if (can_pack(slab, Packed::kCount)) {
      small_windows<Packed, kSize, kStride, kSize == kStride ? 2 : 1>(slab, stream);
    } else {
      small_windows<Lanes<1, true>, kSize, kStride, 4>(slab, stream);
    }
    return true;
  }

  template <class Access, int kSize, int kStride, int kStridesDown>
  static void small_windows(const Slab& slab, cudaStream_t stream) {
    const auto run = [&]<class Shape>(Shape) {
      launch_small_gather<Gradient<T, Access, int>, Access, Shape>(slab, stream);
    };
    if (slab.axes[kDepth].kernel > 1) return run(Owned<kSize, kStride, kStridesDown, kStride>{});
    run(Owned<kSize, kStride, kStridesDown, 1>{});
  }
};

}  // namespace

void backward_cuda(const Device& device, const Problem& problem, void* stream) {
  const DeviceScope scope(device);
  with_float_type(problem.dtype, [&]<class T>(T) {
    (problem.average ? Backward<AverageGradient, T>::run : Backward<MaxGradient, T>::run)(
        with_whole_axes_joined(problem), static_cast<cudaStream_t>(stream));
  });
}

}  // namespace cull::pool
