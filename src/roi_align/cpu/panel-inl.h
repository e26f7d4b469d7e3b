// Moves a panel from and to a tensor of any layout. Compiled once for each SIMD target.
#if defined(CULL_ROI_ALIGN_CPU_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_ROI_ALIGN_CPU_PANEL_INL_H
#undef CULL_ROI_ALIGN_CPU_PANEL_INL_H
#else
#define CULL_ROI_ALIGN_CPU_PANEL_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "core/cpu/reals-inl.h"
#include "roi_align/cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace cull::roi_align::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using simd::HWY_NAMESPACE::kLanes;
using simd::HWY_NAMESPACE::load_reals;
using simd::HWY_NAMESPACE::store_reals;
using simd::HWY_NAMESPACE::Tag;
using simd::HWY_NAMESPACE::Vector;

template <class Real>
HWY_INLINE void transpose([[maybe_unused]] Vector<Real> (&rows)[kLanes<Real>]) {
#if HWY_TARGET != HWY_SCALAR
  constexpr int64_t kSide = kLanes<Real>;
  constexpr int64_t kInBlock = 16 / sizeof(Real);
  const Tag<Real> tag;
  // Within blocks of 16 bytes, by perfect shuffles.
  for (int64_t round = 1; round < kInBlock; round *= 2) {
    Vector<Real> mixed[kSide];
    for (int64_t i = 0; i < kSide; i += 2) {
      const int64_t first = i / kInBlock * kInBlock + i % kInBlock / 2;
      mixed[i] = hn::InterleaveLower(tag, rows[first], rows[first + kInBlock / 2]);
      mixed[i + 1] = hn::InterleaveUpper(tag, rows[first], rows[first + kInBlock / 2]);
    }
    for (int64_t i = 0; i < kSide; ++i) rows[i] = mixed[i];
  }
  for (int64_t i = 0; i + kInBlock < kSide; ++i) {
    const auto lower = hn::ConcatLowerLower(tag, rows[i + kInBlock], rows[i]);
    rows[i + kInBlock] = hn::ConcatUpperUpper(tag, rows[i + kInBlock], rows[i]);
    rows[i] = lower;
  }
#endif
}

// Moves a vector's worth of channels of one row, whose columns are neighbours, a square at a time.
// The last square overlaps the one before it.
template <class T, bool kStores>
HWY_INLINE void move_squares(char* row, int64_t channel_step, int64_t channels, int64_t columns,
                             RealOf<T>* panel, int64_t pitch) {
  using Real = RealOf<T>;
  constexpr int64_t kSide = kLanes<Real>;
  const Tag<Real> tag;
  for (int64_t next = 0; next < columns; next += kSide) {
    const int64_t column = std::min(next, columns - kSide);
    char* const first = row + column * sizeof(T);
    Vector<Real> square[kSide];
    for (int64_t i = 0; i < kSide; ++i) {
      square[i] = kStores ? hn::LoadU(tag, panel + (column + i) * pitch)
                          : load_reals<T>(first + std::min(i, channels - 1) * channel_step);
    }
    transpose<Real>(square);
    for (int64_t i = 0; i < kSide; ++i) {
      if (!kStores) hn::StoreU(square[i], tag, panel + (column + i) * pitch);
      if (kStores && i < channels) store_reals<T>(square[i], first + i * channel_step);
    }
  }
}

template <class T, bool kStores>
void move_panel(Block block, RealOf<T>* panel, int64_t pitch) {
  using Real = RealOf<T>;
  constexpr int64_t kSide = kLanes<Real>;
  const Tag<Real> tag;
  const int64_t* const step = block.view.stride;
  if (step[1] == step[2] * block.columns) block.columns *= std::exchange(block.rows, 1);
  for (int64_t row = 0; row < block.rows; ++row, panel += block.columns * pitch) {
    if (step[2] == sizeof(T) && block.columns >= kSide) {
      for (int64_t channel = 0; channel < block.channels; channel += kSide) {
        move_squares<T, kStores>(block.view(channel, row).address, step[0],
                                 block.channels - channel, block.columns, panel + channel, pitch);
      }
      continue;
    }
    const int64_t in_runs = step[0] == sizeof(T) ? block.channels / kSide * kSide : 0;
    for (int64_t column = 0; column < block.columns; ++column) {
      char* const first = block.view(0, row, column).address;
      Real* const values = panel + column * pitch;
      for (int64_t channel = 0; channel < in_runs; channel += kSide) {
        char* const run = first + channel * sizeof(T);
        kStores ? store_reals<T>(hn::LoadU(tag, values + channel), run)
                : hn::StoreU(load_reals<T>(run), tag, values + channel);
      }
      for (int64_t channel = in_runs; channel < block.channels; ++channel) {
        const Element element{first + channel * step[0], dtype_of(T{})};
        kStores ? element.set_real(values[channel]) : void(values[channel] = element.real<Real>());
      }
    }
  }
}

}  // namespace cull::roi_align::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
