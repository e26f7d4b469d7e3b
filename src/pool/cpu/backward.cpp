// Pooling's backward pass on the CPU. A thread adds up a bundle's gradients in the order of the
// windows, and then rounds them once.
#include "core/cpu/simd.h"
#include "pool/cpu/lines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pool/cpu/backward.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {
namespace {

template <class T>
class BundleSums {
 public:
  explicit BundleSums(const Problem& problem) : problem_(problem) {
    const Axis<int64_t>& width = problem.axes[kWidth];
    for (int64_t i = 0; problem.average && i < width.output(); ++i) {
      windows_.push_back(width.window(i));
    }
  }

  void run(const Bundle& bundle) {
    const Axis<int64_t>&depth = problem_.axes[kDepth], &height = problem_.axes[kHeight];
    bundle_ = bundle;
    sums_.assign(problem_.full_plane() * bundle.lanes, 0);
    for (int64_t slice = 0; slice < depth.output(); ++slice) {
      for (int64_t row = 0; row < height.output(); ++row) {
        const T* const gradients = pooled_line(problem_.pooled, slice, row).read(spare_);
        if (problem_.average) {
          share(gradients, depth.window(slice), height.window(row));
        } else if (problem_.int64_indices) {
          add_at_indices<int64_t>(gradients, pooled_line(problem_.indices, slice, row));
        } else {
          add_at_indices<int32_t>(gradients, pooled_line(problem_.indices, slice, row));
        }
      }
    }
    for (int64_t slice = 0; slice < depth.input(); ++slice) {
      for (int64_t row = 0; row < height.input(); ++row) {
        const Sum* const sums = row_of_sums(slice, row);
        const Line line(problem_.full, problem_.full.at(bundle.item, bundle.channel, slice, row),
                        problem_.axes[kWidth].input(), bundle.lanes);
        line.write<T>([sums](int64_t i) { return narrow<T>(sums[i]); });
      }
    }
  }

 private:
  using Sum = SumOf<T>;

  [[nodiscard]] Line pooled_line(const Operand& operand, int64_t slice, int64_t row) const {
    return {operand, operand.at(bundle_.item, bundle_.channel, slice, row),
            problem_.axes[kWidth].output(), bundle_.lanes};
  }

  Sum* row_of_sums(int64_t slice, int64_t row) {
    return &sums_[problem_.position(slice, row, 0) * bundle_.lanes];
  }

  [[nodiscard]] int64_t row_major(int64_t column_major) const {
    const int64_t slice = take_digit(column_major, problem_.axes[kDepth].by_input);
    const int64_t row = take_digit(column_major, problem_.axes[kHeight].by_input);
    return problem_.position(slice, row, column_major);
  }

  template <class Index>
  void add_at_indices(const T* gradients, const Line& indices) {
    const uint64_t plane = problem_.full_plane();
    for (int64_t lane = 0; lane < indices.lanes; ++lane) {
      const uint64_t first = problem_.first_index(bundle_.item, bundle_.channel + lane);
      char* const own = indices.data + lane * indices.lane_stride;
      for (int64_t column = 0; column < indices.columns; ++column) {
        const uint64_t index = element_at<Index>(own + column * indices.column_stride) - first;
        if (index >= plane) continue;
        const int64_t position = problem_.numbering.column_major ? row_major(index) : index;
        sums_[position * indices.lanes + lane] += widen(gradients[column * indices.lanes + lane]);
      }
    }
  }

  // Spreads a row of gradients across one row of inputs, and adds that to each row in the windows.
  void share(const T* gradients, const Window<int64_t>& slices, const Window<int64_t>& rows) {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t lanes = bundle_.lanes;
    const int64_t step = width.dilation() * lanes;
    spread_.assign(width.input() * lanes, 0);
    for (const Window<int64_t>& window : windows_) {
      const auto divisor = problem_.divisor_of<Sum>(slices.counted, rows.counted, window.counted);
      for (int64_t lane = 0; lane < lanes; ++lane) {
        const Sum part = widen(*gradients++) / divisor;
        Sum* const first = &spread_[window.first * lanes + lane];
        for (int64_t tap = 0; tap < window.taps; ++tap) first[tap * step] += part;
      }
    }
    for (int64_t z = 0; z < slices.taps; ++z) {
      for (int64_t y = 0; y < rows.taps; ++y) {
        Sum* const HWY_RESTRICT sums =
            row_of_sums(slices.first + z * problem_.axes[kDepth].dilation(),
                        rows.first + y * problem_.axes[kHeight].dilation());
        for (size_t i = 0; i < spread_.size(); ++i) sums[i] += spread_[i];
      }
    }
  }

  const Problem& problem_;
  Bundle bundle_{};
  std::vector<Window<int64_t>> windows_;  // along the width
  std::vector<Sum> sums_, spread_;
  std::vector<T> spare_;
};

void sum_gradients(const CpuDevice& cpu, const Problem& problem) {
  // Whole rows are read fastest, if their sums still fit in the cache.
  constexpr int64_t kCachedSums = 1 << 20;
  const Bundles bundles(problem, std::clamp<int64_t>(kCachedSums / problem.full_plane(), 16, 256));
  with_host_float(problem.dtype, [&]<class T>(T) {
    cpu.parallel_for(bundles.count(), useful_threads(problem), [&](int64_t first, int64_t end) {
      BundleSums<T> sums(problem);
      for (; first < end; ++first) sums.run(bundles[first]);
    });
  });
}

}  // namespace
}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::pool {

void run_cpu(const Device& device, const PoolingBackward& problem) {
  const auto& cpu = static_cast<const CpuDevice&>(device);
  CULL_FOR_ISA(cpu.isa(), sum_gradients)(cpu, with_whole_axes_joined(problem));
}

}  // namespace cull::pool
#endif
