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

// The gradients' type only matters as they are read and written, so all that share a Sum share
// this.
template <class Sum>
class BundleSums {
 public:
  explicit BundleSums(const Problem& problem) : problem_(problem) {
    const Axis<int64_t>& width = problem.axes[kWidth];
    for (int64_t i = 0; problem.average && i < width.output(); ++i) {
      windows_.push_back(width.window(i));
    }
  }

  void run(const Bundle& bundle) {
    bundle_ = bundle;
    sums_.assign(problem_.full_plane() * bundle.channels, 0);
    problem_.average ? share_evenly() : give_to_maxima();
    write();
  }

 private:
  template <class Body>
  void with_gradient_type(const Body& body) const {
    if constexpr (sizeof(Sum) == 8) {
      with_type<double>(problem_.dtype, body);
    } else {
      with_type<float, Half, Bfloat>(problem_.dtype, body);
    }
  }

  // Short lines vectorise badly, so rows that follow on from each other make one.
  [[nodiscard]] int64_t rows_in_line(const Operand& operand, int64_t columns) const {
    constexpr int64_t kLongLine = 1024;
    const bool follow_on = operand.stride[kHeight] == columns * operand.stride[kWidth];
    return follow_on ? ceil_div(kLongLine, columns * bundle_.channels) : 1;
  }

  // Widening has a loop of its own, which vectorises.
  HWY_NOINLINE const Sum* read_widened(const Line& line) {
    if (problem_.dtype == dtype_of(Sum{})) return line.read<Sum>(spare_);
    widened_.resize(line.size());
    if constexpr (sizeof(Sum) == 4) {
      with_type<Half, Bfloat>(problem_.dtype, [&]<class T>(T) HWY_ATTR {
        const T* const HWY_RESTRICT elements = line.read<T>(spare_);
        Sum* const HWY_RESTRICT widened = widened_.data();
        for (int64_t i = 0, count = line.size(); i < count; ++i) widened[i] = widen(elements[i]);
      });
    }
    return widened_.data();
  }

  void give_to_maxima() {
    const int64_t rows = problem_.axes[kHeight].output(), width = problem_.axes[kWidth].output();
    const int64_t step =
        std::min(rows_in_line(problem_.pooled, width), rows_in_line(problem_.indices, width));
    for (int64_t slice = 0; slice < problem_.axes[kDepth].output(); ++slice) {
      for (int64_t row = 0; row < rows; row += step) {
        const Range<int64_t> columns{0, std::min(step, rows - row) * width};
        const Sum* const gradients = read_widened({problem_.pooled, bundle_, slice, row, columns});
        const Line indices(problem_.indices, bundle_, slice, row, columns);
        problem_.int64_indices ? add_at_indices<int64_t>(gradients, indices)
                               : add_at_indices<int32_t>(gradients, indices);
      }
    }
  }

  void share_evenly() {
    const Axis<int64_t>&depth = problem_.axes[kDepth], &height = problem_.axes[kHeight];
    for (int64_t slice = 0; slice < depth.output(); ++slice) {
      for (int64_t row = 0; row < height.output(); ++row) {
        const Line line(problem_.pooled, bundle_, slice, row, {0, problem_.axes[kWidth].output()});
        share(read_widened(line), depth.window(slice), height.window(row));
      }
    }
  }

  void write() {
    const int64_t rows = problem_.axes[kHeight].input(), width = problem_.axes[kWidth].input();
    const int64_t step = rows_in_line(problem_.full, width);
    for (int64_t slice = 0; slice < problem_.axes[kDepth].input(); ++slice) {
      for (int64_t row = 0; row < rows; row += step) {
        const Sum* const sums = row_of_sums(slice, row);
        const Line line(problem_.full, bundle_, slice, row,
                        {0, std::min(step, rows - row) * width});
        with_gradient_type([&]<class T>(T) HWY_ATTR {
          line.write<T>(spare_, [sums](int64_t i) { return narrow<T>(sums[i]); });
        });
      }
    }
  }

  Sum* row_of_sums(int64_t slice, int64_t row) {
    return &sums_[problem_.position(slice, row, 0) * bundle_.channels];
  }

  [[nodiscard]] int64_t row_major(int64_t column_major) const {
    const int64_t slice = take_digit(column_major, problem_.axes[kDepth].by_input);
    const int64_t row = take_digit(column_major, problem_.axes[kHeight].by_input);
    return problem_.position(slice, row, column_major);
  }

  template <class Index>
  void add_at_indices(const Sum* gradients, const Line& indices) {
    const uint64_t plane = problem_.full_plane();
    const int64_t first = problem_.first_index(bundle_.item, bundle_.channel);
    const Numbering numbering = problem_.numbering;
    const int64_t channels = indices.channels;
    Sum* const sums = sums_.data();
    const auto add = [&](int64_t column, int64_t channel) HWY_ATTR {
      char* const own =
          indices.data + column * indices.column_stride + channel * indices.channel_stride;
      const uint64_t own_first = first + channel * numbering.channel_step;
      const uint64_t index = element_at<Index>(own) - own_first;
      if (index >= plane) return;
      const int64_t position = numbering.column_major ? row_major(index) : index;
      sums[position * channels + channel] += gradients[column * channels + channel];
    };
    if (channels == 1) {
      for (int64_t column = 0; column < indices.columns; ++column) add(column, 0);
      return;
    }
    for (int64_t column = 0; column < indices.columns; ++column) {
      for (int64_t channel = 0; channel < channels; ++channel) add(column, channel);
    }
  }

  // Spreads a row of gradients across one row of inputs, which is added to each row of the windows.
  void share(const Sum* gradients, const Window<int64_t>& slices, const Window<int64_t>& rows) {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t channels = bundle_.channels;
    const int64_t step = width.dilation() * channels;
    spread_.assign(width.input() * channels, 0);
    for (const Window<int64_t>& window : windows_) {
      const auto divisor = problem_.divisor_of<Sum>(slices.counted, rows.counted, window.counted);
      for (int64_t channel = 0; channel < channels; ++channel) {
        const Sum part = *gradients++ / divisor;
        Sum* const first = &spread_[window.first * channels + channel];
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
  std::vector<Sum> sums_, spread_, widened_;
  Spare spare_;
};

void sum_gradients(const CpuDevice& cpu, const Problem& problem) {
  // Whole rows are read fastest, if their sums still fit in the cache.
  constexpr int64_t kCachedSums = 1 << 20;
  const Bundles bundles(problem, std::clamp<int64_t>(kCachedSums / problem.full_plane(), 16, 256));
  with_real(problem.dtype, [&]<class Sum>(Sum) {
    cpu.parallel_for(bundles.count(), useful_threads(problem), [&](int64_t first, int64_t end) {
      BundleSums<Sum> sums(problem);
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
