// The backward pass of a maximum on the CPU, with threads across bundles of channels.
#include "pool/cpu/backward.h"
#include "pool/cpu/block.h"
#include "pool/cpu/pairs.h"

namespace cull::pool {
namespace {

// A block's dense form as an operand.
Operand dense_operand(const Problem& problem, Plane plane, float* values) {
  Operand dense{reinterpret_cast<char*>(values)};
  int64_t stride = sizeof(float) * (problem.channels_last ? problem.channels : 1);
  for (int axis = kWidth; axis >= 0; --axis) {
    dense.stride[axis] = stride;
    stride *= plane == Plane::kFull ? problem.axes[axis].input() : problem.axes[axis].output();
  }
  dense.channel_stride = problem.channels_last ? sizeof(float) : stride;
  return dense;
}

template <class Real>
void add_at_indices(const Pairs& pairs, const Bundle& bundle) {
  pairs.for_each<Real, Real>(bundle, [](Real gradient, Real& sum) { sum += gradient; });
}

template <class T>
class MaximaSums {
 public:
  MaximaSums(const CpuDevice& cpu, const Problem& problem, bool cleared)
      : isa_(cpu.isa()), problem_(problem), pairs_(problem), cleared_(cleared) {}

  // 16-bit gradients go straight to the result if few windows share an input.
  static bool is_in_place(const Problem& problem) {
    constexpr int64_t kSparse = 64, kStridePerShared = 8;
    return sizeof(T) > 2 || problem.pooled_plane() * kSparse <= problem.full_plane() ||
           std::ranges::all_of(problem.axes, [](const Axis<int64_t>& axis) {
             const int64_t shared = axis.span() - axis.stride() + (axis.adaptive ? 1 : 0);
             return axis.output() == 1 || shared <= axis.stride() / kStridePerShared;
           });
  }

  void run(const Bundle& bundle) {
    if (in_place_ && !cleared_) Block(problem_, bundle).clear();
    if constexpr (sizeof(T) > 2) {
      add_at_indices<T>(pairs_, bundle);
    } else {
      in_place_ ? sum_in_place(bundle) : sum_apart(bundle);
    }
  }

 private:
  struct Latecomer {
    T* place;
    size_t turn;
    T gradient;
  };

  // An input's first gradient needs no rounding. Any others wait, to be summed and rounded once.
  void sum_in_place(const Bundle& bundle) {
    late_.clear();
    pairs_.for_each<T, T>(bundle, [this](T gradient, T& place) {
      constexpr int kInfinity = std::is_same_v<T, Half> ? 0x7c00 : 0x7f80;
      const int size = static_cast<uint16_t>(gradient) & 0x7fff;
      if (place == T{} && size <= kInfinity) [[likely]] {
        place = size == 0 ? T{} : gradient;
      } else {
        add_rarely(gradient, place);
      }
    });
    std::ranges::sort(late_, {},
                      [](const Latecomer& own) { return std::pair(own.place, own.turn); });
    for (auto next = late_.begin(); next != late_.end();) {
      T* const place = next->place;
      float sum = widen(*place);
      for (; next != late_.end() && next->place == place; ++next) sum += widen(next->gradient);
      *place = narrow<T>(sum);
    }
  }

  [[gnu::noinline]] void add_rarely(T gradient, T& place) {
    if (place != T{}) return late_.push_back({&place, late_.size(), gradient});
    place = narrow<T>(widen(gradient));
  }

  void sum_apart(const Bundle& bundle) {
    sums_.assign(problem_.full_plane() * bundle.channels, 0);
    gradients_.resize(problem_.pooled_plane() * bundle.channels);
    Block(problem_, Plane::kPooled, bundle, {0, problem_.axes[kDepth].output()},
          {0, problem_.axes[kHeight].output()})
        .read(isa_, gradients_.data());
    Problem widened = problem_;
    widened.channels = bundle.channels;
    widened.full = dense_operand(widened, Plane::kFull, sums_.data());
    widened.pooled = dense_operand(widened, Plane::kPooled, gradients_.data());
    widened.indices.data = problem_.indices.at(bundle.item, bundle.channel);
    widened.numbering.origin = problem_.first_index(bundle.item, bundle.channel);
    add_at_indices<float>(Pairs(widened), {0, 0, bundle.channels});
    Block(problem_, bundle).write(isa_, sums_.data());
  }

  const Isa isa_;
  const Problem& problem_;
  const Pairs pairs_;
  const bool cleared_;
  const bool in_place_ = is_in_place(problem_);
  std::vector<float> gradients_, sums_;
  std::vector<Latecomer> late_;
};

}  // namespace

void give_to_maxima(const CpuDevice& cpu, const Problem& problem) {
  with_host_float_or<>(problem.dtype, [&]<class T>(T) {
    // Whole rows are read fastest, if their sums still fit in the cache.
    constexpr int64_t kCachedSums = 1 << 20;
    const bool in_place = MaximaSums<T>::is_in_place(problem);
    const Bundles bundles =
        problem.channels_last && !in_place
            ? Bundles::for_threads(cpu, problem,
                                   std::max<int64_t>(kCachedSums / problem.full_plane(), 16))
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
