// The backward pass of an average on the CPU. Each line of gradients is divided, and spread across
// a line of inputs. An input row is then the sum of the lines whose windows hold it.
#include <span>
#include <utility>

#include "core/cpu/simd.h"
#include "pool/cpu/backward.h"
#include "pool/cpu/block.h"
#include "pool/cpu/shares.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pool/cpu/average_backward.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "core/cpu/reals-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Loops run in whole vectors. What they store past a column or a line, the next one overwrites.
template <class Sum>
class BandSums {
 public:
  BandSums(Isa isa, const Problem& problem, const Banding& banding)
      : isa_(isa), problem_(problem), banding_(banding), width_(problem.axes[kWidth]) {
    for (int64_t i = 0; problem.divisor == 0 && i < width_.output(); ++i) {
      counted_.push_back(static_cast<Sum>(width_.window(i).counted));
    }
  }

  void run(int64_t task) {
    const Axis<int64_t>&depth = problem_.axes[kDepth], &height = problem_.axes[kHeight];
    const int64_t first_row = take_digit(task, banding_.bands) * banding_.rows;
    slice_ = take_digit(task, depth.by_input);
    bundle_ = banding_.bundles[task];
    const int64_t channels = problem_.channels_last ? bundle_.channels : 1;
    if (std::exchange(channels_, channels) != channels) spaced_.clear();
    planes_ = problem_.channels_last ? 1 : bundle_.channels;
    if (first_row != rows_.first) {
      rows_ = {first_row, std::min(first_row + banding_.rows, height.input())};
      banding_.height.list(rows_, down_);
      lines_ = height.reaching(rows_.first, rows_.end - 1);
      lines_.end = std::max(lines_.first, lines_.end);
    }
    const Stretch slices = banding_.depth.from(slice_, slice_ + 1);
    if (slices.windows * line_count() > std::max(kMostSpread / pitch(), kLeastLines)) {
      return add_line_by_line(slices);
    }
    Sum* const lines = room(spread_, slices.windows * line_count() * pitch());
    for (int64_t i = 0; i < slices.windows && line_count() > 0; ++i) {
      spread(slices.first_window + i * banding_.depth.step(), lines + i * line_count() * pitch());
    }
    add_down(slices.windows);
  }

 private:
  static constexpr int64_t kMostSpread = 1 << 20, kLeastLines = 4;

  using Tag = simd::HWY_NAMESPACE::Tag<Sum>;
  static constexpr int64_t kLanes = simd::HWY_NAMESPACE::kLanes<Sum>;
  static constexpr int kUnrolled = 4;

  // Evenly spaced runs to add up.
  struct Terms {
    int64_t count, step;
  };

  [[nodiscard]] int64_t line_count() const { return planes_ * (lines_.end - lines_.first); }
  [[nodiscard]] int64_t pitch() const { return banding_.columns * channels_; }

  // New room holds zeros.
  static Sum* room(std::vector<Sum>& sums, int64_t count) {
    if (std::ssize(sums) < count + kUnrolled * kLanes) sums.resize(count + kUnrolled * kLanes);
    return sums.data();
  }

  template <int kCount>
  static HWY_INLINE void add_vectors(const Sum* first, Terms outer, Terms inner, Sum* sums) {
    const Tag tag;
    hn::Vec<Tag> totals[kCount];
    for (auto& total : totals) total = hn::Zero(tag);
    for (int64_t z = 0; z < outer.count; ++z) {
      const Sum* term = first + z * outer.step;
      for (int64_t left = inner.count; left > 0; --left, term += inner.step) {
        for (int i = 0; i < kCount; ++i) {
          totals[i] = hn::Add(totals[i], hn::LoadU(tag, term + i * kLanes));
        }
      }
    }
    for (int i = 0; i < kCount; ++i) hn::StoreU(totals[i], tag, sums + i * kLanes);
  }

  static HWY_INLINE void add(const Sum* first, Terms outer, Terms inner, int64_t count, Sum* sums) {
    int64_t i = 0;
    for (; i + 2 * kLanes < count; i += kUnrolled * kLanes) {
      add_vectors<kUnrolled>(first + i, outer, inner, sums + i);
    }
    for (; i < count; i += kLanes) add_vectors<1>(first + i, outer, inner, sums + i);
  }

  // The band's gradients in one slice of windows, each over its divisor.
  HWY_NOINLINE const Sum* divided(int64_t slice) {
    const Block block(problem_, Plane::kPooled, bundle_, {slice, slice + 1}, lines_);
    const int64_t size = block.size(), channels = channels_, windows = width_.output();
    Sum* const parts = room(parts_, size);
    block.read(isa_, parts);
    if (problem_.divisor != 0) {
      const auto divisor = static_cast<Sum>(problem_.divisor);
      if (has_exact_inverse(divisor)) {
        for (int64_t i = 0; divisor > 1 && i < size; ++i) parts[i] *= 1 / divisor;
      } else {
        for (int64_t i = 0; i < size; ++i) parts[i] /= divisor;
      }
      return parts;
    }
    const int64_t slices = problem_.axes[kDepth].window(slice).counted;
    const Sum* const HWY_RESTRICT counted = counted_.data();
    for (int64_t row = lines_.first; row < lines_.end; ++row) {
      const auto outer =
          problem_.divisor_of<Sum>(slices, problem_.axes[kHeight].window(row).counted, 1);
      for (int64_t start = (row - lines_.first) * windows * channels; start < size;
           start += size / planes_) {
        Sum* HWY_RESTRICT own = parts + start;
        for (int64_t i = 0; channels == 1 && i < windows; ++i) own[i] /= outer * counted[i];
        for (int64_t i = 0; channels > 1 && i < windows; ++i, own += channels) {
          for (int64_t j = 0; j < channels; ++j) own[j] /= outer * counted[i];
        }
      }
    }
    return parts;
  }

  // Puts each part at its window's last column, among zeros, and sums all lines as one.
  HWY_NOINLINE void slide(const Sum* parts, Sum* lines) {
    const int64_t size = line_count() * pitch(), channels = channels_, windows = width_.output();
    const int64_t skip = width_.stride() * channels, last = (width_.span() - 1) * channels;
    Sum* const spaced = room(spaced_, size + last);
    for (int64_t start = 0, step = pitch(); start < size;
         start += step, parts += windows * channels) {
      Sum* const HWY_RESTRICT line = spaced + start + last - width_.pad_begin * channels;
      if (skip == channels) {
        for (int64_t i = 0; i < windows * channels; ++i) line[i] = parts[i];
      } else if (skip == 2) {
        for (int64_t i = 0; i < windows; ++i) line[2 * i] = parts[i], line[2 * i + 1] = 0;
      } else {
        for (int64_t j = 0; j < channels; ++j) {
          for (int64_t i = 0; i < windows; ++i) line[i * skip + j] = parts[i * channels + j];
        }
      }
    }
    add(spaced, {1, 0}, {width_.kernel, width_.dilation() * channels}, size, lines);
  }

  HWY_NOINLINE void spread_by_stretches(const Sum* parts, Sum* lines) const {
    const Tag tag;
    const int64_t channels = channels_, step = banding_.width.step() * channels;
    const int64_t parts_in_line = width_.output() * channels;
    const std::span<const Stretch> across = banding_.across;
    for (int64_t left = line_count(); left > 0; --left, parts += parts_in_line) {
      for (const auto [length, first, windows] : across) {
        if (channels == 1) {
          Sum sum = 0;
          for (int64_t i = 0; i < windows; ++i) sum += parts[first + i * step];
          for (int64_t i = 0; i < length; i += kLanes)
            hn::StoreU(hn::Set(tag, sum), tag, lines + i);
          lines += length;
          continue;
        }
        for (int64_t i = 0; i < length; ++i, lines += channels) {
          add(parts + first * channels, {1, 0}, {windows, step}, channels, lines);
        }
      }
    }
  }

  void spread(int64_t slice, Sum* lines) {
    const Sum* const parts = divided(slice);
    banding_.slides ? slide(parts, lines) : spread_by_stretches(parts, lines);
  }

  // For a band in too many windows to hold all their lines.
  HWY_NOINLINE void add_line_by_line(const Stretch& slices) {
    const Axis<int64_t>& height = problem_.axes[kHeight];
    const int64_t count = width_.input() * channels_, rows = rows_.end - rows_.first;
    Sum* const lines = room(spread_, planes_ * pitch());
    Sum* const sums = room(sums_, planes_ * rows * count);
    std::fill_n(sums, planes_ * rows * count, 0);
    const Range<int64_t> all = lines_;
    for (int64_t i = 0; i < slices.windows; ++i) {
      for (int64_t line = all.first; line < all.end; ++line) {
        lines_ = {line, line + 1};
        spread(slices.first_window + i * banding_.depth.step(), lines);
        const Window<int64_t> window = height.window(line);
        for (int64_t row = 0; row < planes_ * rows; ++row) {
          if (!height.holds(window, rows_.first + row % rows)) continue;
          const Sum* const HWY_RESTRICT own = lines + row / rows * pitch();
          for (int64_t j = 0; j < count; ++j) sums[row * count + j] += own[j];
        }
      }
    }
    lines_ = all;
    write(sums, rows_);
  }

  void write(const Sum* sums, Range<int64_t> rows) const {
    Block(problem_, Plane::kFull, bundle_, {slice_, slice_ + 1}, rows).write(isa_, sums);
  }

  HWY_NOINLINE void add_down(int64_t slices) {
    constexpr int64_t kLongRow = 512;
    const int64_t count = width_.input() * channels_, step = pitch();
    const int64_t lines_in_plane = lines_.end - lines_.first;
    const bool row_by_row = planes_ == 1 && count >= kLongRow;
    const Terms outer{slices, line_count() * step};
    const int64_t line_step = banding_.height.step() * step;
    const Range<int64_t> rows = rows_;
    // Each line is then one row's sums.
    if (slices == 1 && step == count && problem_.axes[kHeight].slides(1, 1) &&
        lines_in_plane == rows.end - rows.first) {
      return write(spread_.data(), rows);
    }
    Sum* sums = room(sums_, row_by_row ? count : planes_ * (rows.end - rows.first) * count);
    const std::span<const Stretch> down = down_;
    for (int64_t plane = 0, first_line = lines_.first; plane < planes_; ++plane) {
      const Sum* const lines = spread_.data() + plane * lines_in_plane * step;
      int64_t row = rows.first;
      for (const auto [length, first, windows] : down) {
        const Sum* const line = lines + (windows * slices > 0 ? (first - first_line) * step : 0);
        if (!row_by_row) {
          for (int64_t i = 0; i < length; ++i, sums += count) {
            add(line, outer, {windows, line_step}, count, sums);
          }
          continue;
        }
        const bool alone = slices * windows == 1;
        if (!alone) add(line, outer, {windows, line_step}, count, sums);
        for (int64_t i = 0; i < length; ++i, ++row) write(alone ? line : sums, {row, row + 1});
      }
    }
    if (!row_by_row) write(sums_.data(), rows);
  }

  const Isa isa_;
  const Problem& problem_;
  const Banding& banding_;
  const Axis<int64_t>& width_;
  std::vector<Sum> counted_;  // the width's factor of each divisor

  Bundle bundle_{};
  int64_t planes_ = 0, channels_ = 0;  // the bundle's, of which the channels are side by side
  int64_t slice_ = 0;
  Range<int64_t> rows_{-1, -1}, lines_{};  // of inputs, and of the windows that reach them
  std::vector<Stretch> down_;
  std::vector<Sum> parts_, spaced_, spread_, sums_;
};

void share_bands(Isa isa, const Problem& problem, const Banding& banding, int64_t first,
                 int64_t end) {
  with_real(problem.dtype, [&]<class Sum>(Sum) {
    BandSums<Sum> sums(isa, problem, banding);
    for (; first < end; ++first) sums.run(first);
  });
}

}  // namespace
}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::pool {

void share_evenly(const CpuDevice& cpu, const Problem& given) {
  constexpr int64_t kLongestJoined = 1 << 14;
  const bool joins = !given.channels_last && given.full_plane() <= kLongestJoined;
  const Problem problem = joins ? with_whole_axes_joined(given) : given;
  const Banding banding(cpu, problem);
  const auto run = CULL_FOR_ISA(cpu.isa(), share_bands);
  cpu.parallel_for(banding.tasks, useful_threads(problem), [&](int64_t first, int64_t end) {
    run(cpu.isa(), problem, banding, first, end);
  });
}

}  // namespace cull::pool
#endif
