// A vector of columns on its way down their rows, for each kind of pooling. Compiled once for each
// SIMD target.
#if defined(CULL_POOL_CPU_DESCENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_POOL_CPU_DESCENTS_INL_H
#undef CULL_POOL_CPU_DESCENTS_INL_H
#else
#define CULL_POOL_CPU_DESCENTS_INL_H
#endif

#include "core/cpu/reals-inl.h"
#include "pool/cpu/states-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {

template <class Key>
inline constexpr Key kNanKey = std::numeric_limits<Key>::max();

// What a maximum needs of a dtype, so that its code is compiled only for each width. Elements are
// read as signed integers, and bytes as unsigned ones.
template <class Key>
struct Coding {
  explicit Coding(Dtype dtype)
      : flip(dtype == Dtype::kInt8 ? 0x80 : 0),
        infinity(static_cast<Key>(dtype == Dtype::kFloat16    ? 0x7c00
                                  : dtype == Dtype::kBfloat16 ? 0x7f80
                                  : dtype == Dtype::kFloat32  ? 0x7f800000
                                  : dtype == Dtype::kFloat64  ? 0x7ffLL << 52
                                                              : 0xff)) {}

  Key flip;  // puts signed bytes in order
  Key infinity;
};

template <class Bits, class Key>
HWY_INLINE auto load_bits(const char* address, const Coding<Key>& coding) {
  const typename States<Key>::Tag tag;
  const auto* const elements = reinterpret_cast<const Bits*>(address);
  auto bits = hn::Zero(tag);
  if constexpr (sizeof(Bits) == sizeof(Key)) {
    bits = hn::LoadU(tag, elements);
  } else if constexpr (sizeof(Key) < 8) {
    bits = hn::PromoteTo(tag, hn::LoadU(hn::Rebind<Bits, decltype(tag)>(), elements));
  } else {
    Key wide[States<Key>::kLanes];
    std::copy_n(elements, States<Key>::kLanes, wide);
    bits = hn::LoadU(tag, wide);
  }
  return sizeof(Bits) == 1 ? hn::Xor(bits, hn::Set(tag, coding.flip)) : bits;
}

// Each descent has `start` for the first row, `take` for the others, and then `states`.

template <class T>
struct SumDescent {
  using Element = T;
  using States = HWY_NAMESPACE::States<RealOf<T>>;
  struct Constants {
    explicit Constants(Dtype /*dtype*/) {}
  };

  States sums;

  static constexpr int kUnrolled = 4;

  HWY_INLINE void start(const char* elements, int64_t /*position*/, const Constants& /*none*/) {
    sums = {simd::HWY_NAMESPACE::load_reals<T>(elements)};
  }
  HWY_INLINE void take(const char* elements, int64_t /*position*/, const Constants& /*none*/) {
    sums.join({simd::HWY_NAMESPACE::load_reals<T>(elements)});
  }
  HWY_INLINE States states(const RealOf<T>* /*columns*/, const Constants& /*none*/) const {
    return sums;
  }
};

// Three extremes of the raw bits cost less than a key for every element.
template <class Bits>
struct MaxDescent {
  using Element = Bits;
  using Key = std::conditional_t<sizeof(Bits) == 1, int16_t, Bits>;
  using States = HWY_NAMESPACE::States<Key>;
  using Constants = Coding<Key>;
  using Tag = typename States::Tag;
  using Unsigned = hn::RebindToUnsigned<Tag>;

  typename States::Vector highest;
  // If all are negative, the first is the maximum. The second shows a negative NaN.
  hn::Vec<Unsigned> least_bits, most_bits;

  static constexpr int kUnrolled = 2;

  HWY_INLINE void start(const char* elements, int64_t /*position*/, const Constants& coding) {
    highest = load_bits<Bits>(elements, coding);
    least_bits = most_bits = hn::BitCast(Unsigned(), highest);
  }

  HWY_INLINE void take(const char* elements, int64_t /*position*/, const Constants& coding) {
    const auto bits = load_bits<Bits>(elements, coding);
    highest = hn::Max(highest, bits);
    least_bits = hn::Min(least_bits, hn::BitCast(Unsigned(), bits));
    most_bits = hn::Max(most_bits, hn::BitCast(Unsigned(), bits));
  }

  HWY_INLINE States states(const Key* /*columns*/, const Constants& coding) const {
    if constexpr (sizeof(Bits) == 1) return {highest};
    const Tag tag;
    const auto sign = hn::Set(tag, States::kNone);
    const auto key = hn::IfThenElse(hn::Lt(highest, hn::Zero(tag)),
                                    hn::Sub(sign, hn::BitCast(tag, least_bits)), highest);
    const auto largest = hn::Max(highest, hn::Xor(hn::BitCast(tag, most_bits), sign));
    const auto is_nan = hn::Gt(largest, hn::Set(tag, coding.infinity));
    return {hn::IfThenElse(is_nan, hn::Set(tag, kNanKey<Key>), key)};
  }
};

// Most processors have a maximum of doubles, but none of 64-bit integers.
template <>
struct MaxDescent<int64_t> {
  using Element = int64_t;
  using Key = int64_t;
  using States = HWY_NAMESPACE::States<Key>;
  using Constants = Coding<Key>;
  using Tag = States::Tag;
  using Reals = simd::HWY_NAMESPACE::Tag<double>;

  hn::Vec<Reals> highest;
  hn::Mask<Reals> has_no_nan;

  static constexpr int kUnrolled = 4;

  HWY_INLINE void start(const char* elements, int64_t /*position*/, const Constants& /*coding*/) {
    highest = simd::HWY_NAMESPACE::load_reals<double>(elements);
    has_no_nan = hn::Eq(highest, highest);
  }

  HWY_INLINE void take(const char* elements, int64_t /*position*/, const Constants& /*coding*/) {
    const auto values = simd::HWY_NAMESPACE::load_reals<double>(elements);
    highest = hn::Max(highest, values);
    has_no_nan = hn::And(has_no_nan, hn::Eq(values, values));
  }

  HWY_INLINE States states(const Key* /*columns*/, const Constants& /*coding*/) const {
    const Tag tag;
    const auto bits = hn::BitCast(tag, highest);
    const auto key = hn::IfThenElse(hn::Lt(bits, hn::Zero(tag)),
                                    hn::Sub(hn::Set(tag, States::kNone), bits), bits);
    return {hn::IfThenElse(hn::RebindMask(tag, has_no_nan), key, hn::Set(tag, kNanKey<Key>))};
  }
};

// A rank favours the first of equal numbers and the last of NaNs. Its lowest bit is the element's
// sign, which the key of a zero has lost.
template <class Bits, class Key>
struct ArgMaxDescent {
  using Element = Bits;
  using States = HWY_NAMESPACE::States<Key, 2>;
  using Constants = Coding<Key>;
  using Tag = typename States::Tag;

  typename States::Vector best, best_bits, best_row;

  static constexpr int kUnrolled = 2;

  HWY_INLINE void start(const char* elements, int64_t position, const Constants& coding) {
    best_bits = load_bits<Bits>(elements, coding);
    best = key_of(best_bits, coding);
    best_row = hn::Set(Tag(), static_cast<Key>(position));
  }

  HWY_INLINE void take(const char* elements, int64_t position, const Constants& coding) {
    const Tag tag;
    const auto bits = load_bits<Bits>(elements, coding);
    const auto key = key_of(bits, coding);
    const auto wins = hn::Or(hn::Eq(key, hn::Set(tag, kNanKey<Key>)), hn::Gt(key, best));
    best = hn::Max(best, key);
    best_bits = hn::IfThenElse(wins, bits, best_bits);
    best_row = hn::IfThenElse(wins, hn::Set(tag, static_cast<Key>(position)), best_row);
  }

  HWY_INLINE States states(const Key* columns, const Constants& /*coding*/) const {
    const Tag tag;
    const auto position = hn::Add(best_row, hn::LoadU(tag, columns));
    const auto order =
        hn::IfThenElse(hn::Eq(best, hn::Set(tag, kNanKey<Key>)), position, hn::Not(position));
    const auto minus_sign = hn::VecFromMask(tag, hn::Lt(best_bits, hn::Zero(tag)));
    return {best, hn::Sub(hn::Add(order, order), minus_sign)};
  }

  static HWY_INLINE auto key_of(typename States::Vector bits, const Constants& coding) {
    const Tag tag;
    const auto size = hn::And(bits, hn::Set(tag, std::numeric_limits<Bits>::max()));
    return hn::IfThenElse(hn::Gt(size, hn::Set(tag, coding.infinity)), hn::Set(tag, kNanKey<Key>),
                          hn::IfThenElse(hn::Lt(bits, hn::Zero(tag)), hn::Neg(size), size));
  }

  static HWY_INLINE Key position_of(Key key, Key rank) {
    return key == kNanKey<Key> ? rank >> 1 : ~(rank >> 1);
  }
};

}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
