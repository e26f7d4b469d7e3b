// Sort keys: unsigned integers whose rising order is the order wanted.
//
// Sorts read a row through a key source, which has
//   Key                       uint32_t or uint64_t
//   length(row)               how many elements of the row to look at
//   with_row(row, body)       calls body(key_at); key_at(index) gives a Key, or kAbsent to leave
//                             the element out of the result. No key is kAbsent - 1.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/portable.h"

namespace cull::sort {

template <class Real>
using KeyOf = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

template <class Key>
inline constexpr Key kAbsent = ~Key{0};

// For any value but NaN. The two zeros get one key.
template <class Real>
CULL_SHARED KeyOf<Real> descending_key(Real value) {
  using Key = KeyOf<Real>;
  const Key bits = bit_cast<Key>(value + Real{0});
  constexpr Key kMagnitude = ~Key{0} >> 1;
  return bits > kMagnitude ? bits : bits ^ kMagnitude;
}

}  // namespace cull::sort
