// The vectorised steps of both passes. They work on panels, which hold some channels of some places
// with the channels last, so that a tap's weight serves whole vectors.
#pragma once

#include <new>

#include "core/cpu/device.h"
#include "roi_align/cpu/taps.h"

namespace cull::roi_align {

// Starts on a cache line, so that no vector straddles two.
template <class T>
struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};

  T* allocate(size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kLine)); }
  void deallocate(T* memory, size_t /*count*/) { ::operator delete(memory, kLine); }
  bool operator==(const LineAllocator&) const = default;
};

template <class Real>
using Panel = std::vector<Real, LineAllocator<Real>>;

// A panel has this many vectors for a place, or one for a few channels.
inline constexpr int kWideVectors = 4;

// As many rows of bins go through a panel at once as have about this many bins.
inline int32_t rows_at_once(int32_t columns) { return std::max(256 / columns, 1); }

// Part of a tensor, as [channels, rows, columns].
struct Block {
  View view;
  int64_t channels, rows, columns;

  Block(const ViewOf<4>& tensor, int64_t outer, Span own_channels, Span own_rows, int64_t columns)
      : view{tensor(outer, own_channels.first, own_rows.first).address,
             {tensor.stride[1], tensor.stride[2], tensor.stride[3]},
             tensor.dtype},
        channels(own_channels.size()),
        rows(own_rows.size()),
        columns(columns) {}
};

// `pitch` is the numbers that a panel has for a place.
template <class Real>
struct Kernels {
  using Taps = std::span<const Tap<Real>>;
  using Columns = std::span<const int32_t>;
  using FoldDown = void(const Block& map, Taps rows, Columns columns, Real* panel, int64_t pitch);
  using Move = void(Block block, Real* panel, int64_t pitch);

  int32_t lanes;
  Move *load, *store;
  FoldDown* fold_runs_down;  // each column starts a vector of neighbours
  FoldDown* fold_columns_down;
  void (*fold_across)(const AxisTaps<Real>& x, const Real* columns, Real* bins, int64_t pitch);
  // Spreads a row of bins across into `line`, which it clears first, and that down into `sums`,
  // whose rows have `row_pitch` numbers each.
  void (*spread)(const AxisTaps<Real>& x, const Real* bins, Real* line, Taps rows, Real* sums,
                 int32_t first_row, int64_t row_pitch, int64_t pitch);

  [[nodiscard]] int32_t widest() const { return kWideVectors * lanes; }
  [[nodiscard]] int64_t pitch_for(int64_t channels) const {
    return channels > lanes ? widest() : lanes;
  }
};

void choose_kernels(Isa isa, const Problem& problem, Kernels<float>& kernels);
void choose_kernels(Isa isa, const Problem& problem, Kernels<double>& kernels);

}  // namespace cull::roi_align
