#include "roi_align/cpu/kernels.h"

#include <utility>

#include "core/cpu/floats.h"
#include "core/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "roi_align/cpu/kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "roi_align/cpu/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::roi_align::HWY_NAMESPACE {
namespace {

template <class Real>
using Taps = std::span<const Tap<Real>>;
using Columns = std::span<const int32_t>;

// Reduction's steps, for the vectors that read(at, i) gives at each tap.
template <bool kIsMax, class Real, int kCount, class Read>
HWY_INLINE void fold(Taps<Real> taps, Vector<Real> (&folded)[kCount], const Read& read) {
  const Tag<Real> tag;
  const auto start = hn::Set(tag, Reduction<kIsMax>::template start<Real>(!taps.empty()));
  for (auto& vector : folded) vector = start;
  for (const Tap<Real>& tap : taps) {
    const auto weight = hn::Set(tag, tap.weight);
    for (int64_t i = 0; i < kCount; ++i) {
      auto term = hn::Mul(weight, read(tap.at, i));
      if constexpr (kIsMax) {
        term = hn::IfThenZeroElse(hn::Eq(weight, hn::Zero(tag)), term);
        folded[i] = hn::IfThenElse(hn::Gt(term, folded[i]), term, folded[i]);
      } else {
        folded[i] = hn::Add(folded[i], term);
      }
    }
  }
}

template <class T, bool kIsMax, class Real = RealOf<T>>
void fold_runs_down(const Block& map, Taps<Real> rows, Columns columns, Real* panel,
                    int64_t pitch) {
  constexpr int64_t kSide = kLanes<Real>;
  const int64_t row_step = map.view.stride[1];
  for (int64_t first = 0; first < map.channels; first += kSide) {
    int64_t planes[kSide];
    for (int64_t i = 0; i < kSide; ++i)
      planes[i] = std::min(first + i, map.channels - 1) * map.view.stride[0];
    Real* place = panel;  // null if there are no columns
    for (const int64_t column : columns) {
      const char* const top = map.view.data + column * sizeof(T);
      Vector<Real> square[kSide];
      fold<kIsMax>(rows, square, [&](int64_t row, int64_t i) HWY_ATTR {
        return load_reals<T>(top + row * row_step + planes[i]);
      });
      transpose<Real>(square);
      for (int64_t i = 0; i < kSide; ++i, place += pitch)
        hn::StoreU(square[i], Tag<Real>(), place + first);
    }
  }
}

template <class T, bool kIsMax, class Real = RealOf<T>>
void fold_columns_down(const Block& map, Taps<Real> rows, Columns columns, Real* panel,
                       int64_t pitch) {
  using Fold = Reduction<kIsMax>;
  constexpr int64_t kSide = kLanes<Real>;
  const View view = map.view;
  const int64_t channels = map.channels;
  const int64_t in_vectors = view.stride[0] == sizeof(T) ? channels : 0;
  for (const int32_t column : columns) {
    int64_t channel = 0;
    const auto fold_vectors = [&]<int kCount>() HWY_ATTR {
      for (; channel + kCount * kSide <= in_vectors; channel += kCount * kSide) {
        const char* const top = view(channel, 0, column).address;
        Vector<Real> folded[kCount];
        fold<kIsMax>(rows, folded, [&](int64_t row, int64_t i) HWY_ATTR {
          return load_reals<T>(top + row * view.stride[1] + i * kSide * sizeof(T));
        });
        for (int64_t i = 0; i < kCount; ++i)
          hn::StoreU(folded[i], Tag<Real>(), panel + channel + i * kSide);
      }
    };
    fold_vectors.template operator()<kWideVectors>();
    fold_vectors.template operator()<1>();
    for (; channel < channels; ++channel) {
      auto folded = Fold::template start<Real>(!rows.empty());
      for (const Tap<Real>& tap : rows)
        folded = Fold::add(folded, tap.weight, widen(view.at<T>(channel, tap.at, column)));
      panel[channel] = folded;
    }
    panel += pitch;
  }
}

// Calls body with the number of vectors in a pitch, as a constant.
template <class Real, class Body>
HWY_INLINE void with_vectors(int64_t pitch, const Body& body) {
  pitch == kLanes<Real> ? body(std::integral_constant<int, 1>())
                        : body(std::integral_constant<int, kWideVectors>());
}

template <class Real, bool kIsMax>
void fold_across(const AxisTaps<Real>& x, const Real* columns, Real* bins, int64_t pitch) {
  with_vectors<Real>(pitch, [&](auto vectors) HWY_ATTR {
    constexpr int64_t kPitch = decltype(vectors)::value * kLanes<Real>;
    const Tag<Real> tag;
    for (int32_t bin = 0; bin < x.bins(); ++bin, bins += kPitch) {
      Vector<Real> folded[decltype(vectors)::value];
      fold<kIsMax>(x.of(bin), folded, [&](int64_t at, int64_t i) HWY_ATTR {
        return hn::LoadU(tag, columns + at * kPitch + i * kLanes<Real>);
      });
      for (int64_t i = 0; i < vectors; ++i) hn::StoreU(folded[i], tag, bins + i * kLanes<Real>);
    }
  });
}

template <class Real>
void spread(const AxisTaps<Real>& x, const Real* bins, Real* line, Taps<Real> rows, Real* sums,
            int32_t first_row, int64_t row_pitch, int64_t pitch) {
  const Columns columns = x.runs();
  std::fill_n(line, columns.size() * pitch, 0);
  with_vectors<Real>(pitch, [&](auto vectors) HWY_ATTR {
    constexpr int64_t kPitch = decltype(vectors)::value * kLanes<Real>;
    const auto add = [](Real weight, const Real* values, Real* to) HWY_ATTR {
      const Tag<Real> tag;
      for (int64_t i = 0; i < kPitch; i += kLanes<Real>) {
        const auto term = hn::Mul(hn::Set(tag, weight), hn::LoadU(tag, values + i));
        hn::StoreU(hn::Add(hn::LoadU(tag, to + i), term), tag, to + i);
      }
    };
    for (int32_t bin = 0; bin < x.bins(); ++bin) {
      for (const Tap<Real> tap : x.of(bin))
        add(tap.weight, bins + bin * kPitch, line + tap.at * kPitch);
    }
    for (const Tap<Real> tap : rows) {
      Real* const row = sums + (tap.at - first_row) * row_pitch;
      for (size_t i = 0; i < columns.size(); ++i)
        add(tap.weight, line + i * kPitch, row + columns[i] * kPitch);
    }
  });
}

template <class T, bool kIsMax, class Real = RealOf<T>>
constexpr Kernels<Real> kKernels{.lanes = kLanes<Real>,
                                 .load = move_panel<T, false>,
                                 .store = move_panel<T, true>,
                                 .fold_runs_down = fold_runs_down<T, kIsMax>,
                                 .fold_columns_down = fold_columns_down<T, kIsMax>,
                                 .fold_across = fold_across<Real, kIsMax>,
                                 .spread = spread<Real>};

void choose_narrow(const Problem& problem, Kernels<float>& kernels) {
  with_type<Half, Bfloat, float>(problem.bins.dtype, [&]<class T>(T) {
    kernels = problem.is_max ? kKernels<T, true> : kKernels<T, false>;
  });
}

void choose_wide(const Problem& problem, Kernels<double>& kernels) {
  kernels = problem.is_max ? kKernels<double, true> : kKernels<double, false>;
}

}  // namespace
}  // namespace cull::roi_align::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::roi_align {

void choose_kernels([[maybe_unused]] Isa isa, const Problem& problem, Kernels<float>& kernels) {
  const auto choose = CULL_FOR_ISA(isa, choose_narrow);
  choose(problem, kernels);
}

void choose_kernels([[maybe_unused]] Isa isa, const Problem& problem, Kernels<double>& kernels) {
  const auto choose = CULL_FOR_ISA(isa, choose_wide);
  choose(problem, kernels);
}

}  // namespace cull::roi_align
#endif
