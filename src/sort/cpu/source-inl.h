// What a row is to those that select from it. Compiled once for each SIMD target.
//
// A source of keys has `key(index)` and `fill(first, count, keys)`. If `plain()` gives its values
// as an array, `falls()` says which way they go and `key_of(value)` gives a key. No value with a
// key or a better one is worse than `value_of(key)`, which may be NaN.
#if defined(CULL_SORT_CPU_SOURCE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_SORT_CPU_SOURCE_INL_H
#undef CULL_SORT_CPU_SOURCE_INL_H
#else
#define CULL_SORT_CPU_SOURCE_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The type of a plain source's values.
template <class Key>
using PlainOf = std::conditional_t<sizeof(Key) == 8, double, float>;

struct Stretch {
  size_t first, end;
};

template <class Source, class Key>
HWY_NOINLINE void fill_keys(const Source& source, size_t first, size_t count, Key* keys) {
  source.fill(first, count, keys);
}

// Vectors compare signed numbers, so these flip each key's top bit.
template <class Key>
struct SignedKeys {
  using Signed = std::make_signed_t<Key>;
  using Tag = hn::CappedTag<Signed, 32 / sizeof(Key)>;
  static constexpr size_t kLanes = hn::MaxLanes(Tag());
  static constexpr Key kSign = ~(~Key{0} >> 1);

  static HWY_INLINE auto broadcast(Key key) {
    return hn::Set(Tag(), static_cast<Signed>(key ^ kSign));
  }
  static HWY_INLINE auto load(const Key* keys) {
    return hn::Xor(hn::LoadU(Tag(), reinterpret_cast<const Signed*>(keys)), broadcast(0));
  }
};

}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
