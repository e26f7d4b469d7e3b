#include "pool/cpu/block.h"

#include <cmath>
#include <cstring>

#include "core/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pool/cpu/block.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "core/cpu/reals-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace reals = simd::HWY_NAMESPACE;

// These two take 16-bit floats.
void widen_run(Dtype dtype, const char* elements, int64_t count, float* HWY_RESTRICT values) {
  with_type<Half, Bfloat>(dtype, [&]<class T>(T) HWY_ATTR {
    int64_t i = 0;
    for (; i + reals::kLanes<float> <= count; i += reals::kLanes<float>) {
      reals::store_reals<float>(reals::load_reals<T>(elements + i * sizeof(T)),
                                reinterpret_cast<char*>(values + i));
    }
    for (; i < count; ++i) values[i] = widen(reinterpret_cast<const T*>(elements)[i]);
  });
}

void narrow_run(Dtype dtype, const float* values, int64_t count, char* elements) {
  with_type<Half, Bfloat>(dtype, [&]<class T>(T) HWY_ATTR {
    int64_t i = 0;
    for (; i + reals::kLanes<float> <= count; i += reals::kLanes<float>) {
      // A NaN loses its payload, as in the loop below.
      const auto run = reals::load_reals<float>(reinterpret_cast<const char*>(values + i));
      const auto nan = hn::CopySign(hn::Set(reals::Tag<float>(), NAN), run);
      reals::store_reals<T>(hn::IfThenElse(hn::Eq(run, run), run, nan), elements + i * sizeof(T));
    }
    for (; i < count; ++i) reinterpret_cast<T*>(elements)[i] = narrow<T>(values[i]);
  });
}

}  // namespace
}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::pool {

Block::Block(const Problem& problem, Plane plane, const Bundle& bundle, Range<int64_t> slices,
             Range<int64_t> rows)
    : dtype_(problem.dtype) {
  const bool is_full = plane == Plane::kFull;
  const Operand& operand = is_full ? problem.full : problem.pooled;
  const Axis<int64_t>& width = problem.axes[kWidth];
  data_ = operand.at(bundle.item, bundle.channel, slices.first, rows.first);
  std::array<Extent, 1 + kSpatialAxes> given{
      {{bundle.channels, operand.channel_stride},
       {is_full ? width.input() : width.output(), operand.stride[kWidth]},
       {rows.end - rows.first, operand.stride[kHeight]},
       {slices.end - slices.first, operand.stride[kDepth]}}};
  if (!problem.channels_last) std::rotate(given.begin(), given.begin() + 1, given.end());
  axes_.fill({1, size_of(dtype_)});
  Extent* last = axes_.data();
  for (const Extent axis : given) {
    if (axis.size == 1) continue;
    if (axis.stride == last->size * last->stride) {
      last->size *= axis.size;
    } else {
      *(last->size == 1 ? last : ++last) = axis;
    }
  }
}

Block::Block(const Problem& problem, const Bundle& bundle)
    : Block(problem, Plane::kFull, bundle, {0, problem.axes[kDepth].input()},
            {0, problem.axes[kHeight].input()}) {}

int64_t Block::size() const {
  int64_t size = 1;
  for (const Extent axis : axes_) size *= axis.size;
  return size;
}

template <class Visit>
void Block::for_each_run(const Visit& visit) const {
  const auto [run, inner, middle, outer] = axes_;
  int64_t place = 0;
  for (int64_t z = 0; z < outer.size; ++z) {
    for (int64_t y = 0; y < middle.size; ++y) {
      char* const first = data_ + z * outer.stride + y * middle.stride;
      for (int64_t x = 0; x < inner.size; ++x, place += run.size) {
        visit(first + x * inner.stride, place);
      }
    }
  }
}

void Block::clear() const {
  const Extent run = axes_[0];
  with_bits_of(dtype_, [&]<class Bits>(Bits) {
    for_each_run([&](char* first, int64_t /*place*/) {
      if (run.stride == sizeof(Bits)) return void(std::memset(first, 0, run.size * sizeof(Bits)));
      for (int64_t i = 0; i < run.size; ++i) element_at<Bits>(first + i * run.stride) = 0;
    });
  });
}

void Block::read([[maybe_unused]] Isa isa, void* dense) const {
  const Extent run = axes_[0];
  with_host_float_or<>(dtype_, [&]<class T>(T) {
    for_each_run([&](char* first, int64_t place) {
      RealOf<T>* const values = static_cast<RealOf<T>*>(dense) + place;
      if (run.stride != sizeof(T)) {
        for (int64_t i = 0; i < run.size; ++i) {
          values[i] = widen(element_at<T>(first + i * run.stride));
        }
      } else if constexpr (sizeof(T) == 2) {
        CULL_FOR_ISA(isa, widen_run)(dtype_, first, run.size, values);
      } else {
        std::memcpy(values, first, run.size * sizeof(T));
      }
    });
  });
}

void Block::write([[maybe_unused]] Isa isa, const void* dense) const {
  const Extent run = axes_[0];
  with_host_float_or<>(dtype_, [&]<class T>(T) {
    for_each_run([&](char* first, int64_t place) {
      const RealOf<T>* const values = static_cast<const RealOf<T>*>(dense) + place;
      if (run.stride != sizeof(T)) {
        for (int64_t i = 0; i < run.size; ++i) {
          element_at<T>(first + i * run.stride) = narrow<T>(values[i]);
        }
      } else if constexpr (sizeof(T) == 2) {
        CULL_FOR_ISA(isa, narrow_run)(dtype_, values, run.size, first);
      } else {
        std::memcpy(first, values, run.size * sizeof(T));
      }
    });
  });
}

}  // namespace cull::pool
#endif
