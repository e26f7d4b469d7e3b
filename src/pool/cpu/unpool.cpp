// Max unpooling and its backward pass on the CPU, with threads across bundles of channels.
#include "pool/cpu/lines.h"

namespace cull::pool {
namespace {

// Calls visit(pooled element, the full one at its index or null), in row-major order in each plane.
template <class Bits, class Visit>
void for_each_pair(const Problem& shared, const Bundle& bundle, const Visit& visit) {
  const Problem problem = shared;  // a copy, which the stores cannot alias
  const bool linear = problem.has_linear_planes();
  const uint64_t plane = problem.full_plane();
  const Operand &full = problem.full, &pooled = problem.pooled, &indices = problem.indices;
  for (int64_t slice = 0; slice < problem.axes[kDepth].output(); ++slice) {
    for (int64_t row = 0; row < problem.axes[kHeight].output(); ++row) {
      for (int64_t channel = bundle.channel; channel < bundle.channel + bundle.channels;
           ++channel) {
        for (int64_t column = 0; column < problem.axes[kWidth].output(); ++column) {
          const int64_t index =
              problem.read_index(indices.at(bundle.item, channel, slice, row, column));
          Bits* other = nullptr;
          if (static_cast<uint64_t>(index) < plane) {
            other = &element_at<Bits>(
                full.at(bundle.item, channel) +
                (linear ? index * full.stride[kWidth] : problem.weigh(index, full.stride)));
          }
          visit(element_at<Bits>(pooled.at(bundle.item, channel, slice, row, column)), other);
        }
      }
    }
  }
}

// Calls body with each bundle, and a value as wide as the elements.
template <class Body>
void for_each_bundle(const Device& device, const Problem& problem, const Body& body) {
  constexpr int64_t kMostChannels = 32;
  const Bundles bundles(problem, kMostChannels);
  with_bits_of(problem.dtype, [&](auto bits) {
    static_cast<const CpuDevice&>(device).parallel_for(bundles.count(), useful_threads(problem),
                                                       [&](int64_t first, int64_t end) {
                                                         for (; first < end; ++first)
                                                           body(bundles[first], bits);
                                                       });
  });
}

}  // namespace

void run_cpu(const Device& device, const Unpooling& problem) {
  for_each_bundle(device, problem, [&]<class Bits>(const Bundle& bundle, Bits) {
    Spare spare;
    for (int64_t slice = 0; slice < problem.axes[kDepth].input(); ++slice) {
      for (int64_t row = 0; row < problem.axes[kHeight].input(); ++row) {
        const Line line(problem.full, bundle, slice, row, {0, problem.axes[kWidth].input()});
        line.write<Bits>(spare, [](int64_t) { return Bits{}; });
      }
    }
    for_each_pair<Bits>(problem, bundle, [](Bits value, Bits* place) {
      if (place != nullptr) *place = value;
    });
  });
}

void run_cpu(const Device& device, const UnpoolingBackward& problem) {
  for_each_bundle(device, problem, [&]<class Bits>(const Bundle& bundle, Bits) {
    for_each_pair<Bits>(problem, bundle, [](Bits& gradient, const Bits* place) {
      gradient = place == nullptr ? 0 : *place;
    });
  });
}

}  // namespace cull::pool
