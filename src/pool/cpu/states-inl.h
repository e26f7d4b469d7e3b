// What windows are folded into on the CPU, a vector at a time. Compiled once for each SIMD target.
#if defined(CULL_POOL_CPU_STATES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_POOL_CPU_STATES_INL_H
#undef CULL_POOL_CPU_STATES_INL_H
#else
#define CULL_POOL_CPU_STATES_INL_H
#endif

#include <hwy/highway.h>

#include <limits>
#include <type_traits>

#include "core/portable.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A float is a sum. A signed integer is a maximum's key, which is in the order of the elements:
// both zeros are equal, and all NaNs are the greatest. A second part is a rank, the greater of
// which wins among equal keys. In memory the parts are `gap` lanes apart.
template <class Number, int kPartCount = 1>
struct States {
  using Lane = Number;
  using Tag = hn::CappedTag<Lane, 32 / sizeof(Lane)>;
  using Vector = hn::Vec<Tag>;
  static constexpr int kParts = kPartCount;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());
  static constexpr bool kSums = std::is_floating_point_v<Lane>;
  static constexpr Lane kNone = kSums ? 0 : std::numeric_limits<Lane>::min();  // of padding
  // Changes nothing that it is joined with, not even a zero's sign.
  static constexpr Lane kNeutral = kSums ? static_cast<Lane>(-0.0) : kNone;
  // How many to work on together, within the registers.
  static constexpr int kUnrolled = 4 / kParts;

  Vector part[kParts];

  static HWY_INLINE States all(Lane value) {
    States made;
    for (Vector& own : made.part) own = hn::Set(Tag(), value);
    return made;
  }

  static HWY_INLINE States load(const Lane* lanes, int64_t gap) {
    States made;
    for (int i = 0; i < kParts; ++i) made.part[i] = hn::LoadU(Tag(), lanes + i * gap);
    return made;
  }

  HWY_INLINE void store(Lane* lanes, int64_t gap) const {
    for (int i = 0; i < kParts; ++i) hn::StoreU(part[i], Tag(), lanes + i * gap);
  }

  // Keeps the first `count` lanes, and takes the rest from the other.
  [[nodiscard]] HWY_INLINE States then(int64_t count, const States& other) const {
    return where(hn::FirstN(Tag(), count), other);
  }

  // The even lanes of this, and then those of the next.
  [[nodiscard]] HWY_INLINE States evens_with([[maybe_unused]] const States& next) const {
    States made = *this;
#if HWY_TARGET != HWY_SCALAR
    for (int i = 0; i < kParts; ++i) made.part[i] = hn::ConcatEven(Tag(), next.part[i], part[i]);
#endif
    return made;
  }

  HWY_INLINE void join(const States& other) {
    if constexpr (kParts == 2) {
      const auto tie = hn::And(hn::Eq(part[0], other.part[0]), hn::Gt(part[1], other.part[1]));
      *this = where(hn::Or(hn::Gt(part[0], other.part[0]), tie), other);
    } else {
      part[0] = kSums ? hn::Add(part[0], other.part[0]) : hn::Max(part[0], other.part[0]);
    }
  }

  // The maximum of the lanes, in all of them.
  [[nodiscard]] HWY_INLINE States best() const {
    States made;
    made.part[0] = hn::MaxOfLanes(Tag(), part[0]);
    if constexpr (kParts == 2) {
      made.part[1] =
          hn::MaxOfLanes(Tag(), where(hn::Eq(part[0], made.part[0]), all(kNone)).part[1]);
    }
    return made;
  }

 private:
  [[nodiscard]] HWY_INLINE States where(hn::Mask<Tag> own, const States& other) const {
    States made;
    for (int i = 0; i < kParts; ++i) made.part[i] = hn::IfThenElse(own, part[i], other.part[i]);
    return made;
  }
};

}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
