// The backward pass of a maximum on the CPU, with threads across bundles of channels.
#include "pool/cpu/backward.h"
#include "pool/cpu/block.h"
#include "pool/cpu/pairs.h"

namespace cull::pool {
namespace {

// Of a bundle's sums in a block's dense form.
Operand strides_of_sums(const Problem& problem, int64_t channels) {
  Operand sums;
  int64_t stride = sizeof(float) * (problem.channels_last ? channels : 1);
  for (int axis = kWidth; axis >= 0; --axis) {
    sums.stride[axis] = stride;
    stride *= problem.axes[axis].input();
  }
  sums.channel_stride = problem.channels_last ? sizeof(float) : stride;
  return sums;
}

template <class T>
class MaximaSums {
 public:
  MaximaSums(const CpuDevice& cpu, const Problem& problem, bool cleared)
      : isa_(cpu.isa()), problem_(problem), pairs_(problem, problem.full), cleared_(cleared) {}

  // 16-bit gradients can go straight to the result until two of them meet.
  static bool starts_in_place(const Problem& problem) {
    return sizeof(T) > 2 || std::ranges::all_of(problem.axes, [](const Axis<int64_t>& axis) {
             return axis.output() == 1 || axis.span() <= axis.stride();
           });
  }

  void run(const Bundle& bundle) {
    char* const planes = problem_.full.at(bundle.item, bundle.channel);
    if (in_place_ && !cleared_) Block(problem_, bundle).clear();
    if constexpr (sizeof(T) > 2) {
      pairs_.for_each<T, T>(bundle, planes, kAdd);
    } else {
      if (in_place_) in_place_ = place_alone(bundle, planes);
      if (!in_place_) sum_apart(bundle);
    }
  }

 private:
  static constexpr auto kAdd = [](T gradient, RealOf<T>* sum) {
    if (sum != nullptr) *sum += widen(gradient);
  };

  // Says whether no two met. A NaN counts as a meeting, which leaves its bits to the usual rounding.
  bool place_alone(const Bundle& bundle, char* planes) const {
    constexpr int kInfinity = std::is_same_v<T, Half> ? 0x7c00 : 0x7f80;
    int met = 0;
    pairs_.for_each<uint16_t, uint16_t>(bundle, planes, [&met](uint16_t gradient, uint16_t* place) {
      if (place == nullptr) return;
      const int size = gradient & 0x7fff;
      if (*place != 0 || size > kInfinity) met = 1;
      *place = size == 0 ? 0 : gradient;
    });
    return met == 0;
  }

  void sum_apart(const Bundle& bundle) {
    sums_.assign(problem_.full_plane() * bundle.channels, 0);
    Pairs(problem_, strides_of_sums(problem_, bundle.channels))
        .for_each<T, float>(bundle, reinterpret_cast<char*>(sums_.data()), kAdd);
    Block(problem_, bundle).write(isa_, sums_.data());
  }

  const Isa isa_;
  const Problem& problem_;
  const Pairs pairs_;
  const bool cleared_;
  bool in_place_ = starts_in_place(problem_);
  std::vector<float> sums_;
};

}  // namespace

void give_to_maxima(const CpuDevice& cpu, const Problem& problem) {
  with_host_float_or<>(problem.dtype, [&]<class T>(T) {
    // Whole rows are read fastest, if their sums still fit in the cache.
    constexpr int64_t kCachedSums = 1 << 20;
    const bool in_place = MaximaSums<T>::starts_in_place(problem);
    const Bundles bundles =
        problem.channels_last && !in_place
            ? Bundles::for_threads(cpu, problem, std::max<int64_t>(kCachedSums / problem.full_plane(), 16))
            : bundles_of_pairs(cpu, problem);
    const bool cleared = in_place && clear_ahead(cpu, problem, bundles);
    cpu.parallel_for(bundles.count(), useful_threads(problem), [&](int64_t first, int64_t end) {
      MaximaSums<T> sums(cpu, problem, cleared);
      for (; first < end; ++first) sums.run(bundles[first]);
    });
  });
}

void run_cpu(const Device& device, const PoolingBackward& problem) {
  const auto& cpu = static_cast<const CpuDevice&>(device);
  problem.average ? share_evenly(cpu, problem) : give_to_maxima(cpu, problem);
}

}  // namespace cull::pool
