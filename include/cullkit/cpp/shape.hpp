// A tensor's sizes, or its strides.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace cullkit {

// A vector whose braces take any mix of integer types, as in {1, mat.rows, boxes.size()}.
struct Shape : std::vector<int64_t> {
  Shape() = default;
  Shape(std::vector<int64_t> sizes) : vector(std::move(sizes)) {}

  template <class... Sizes, std::enable_if_t<(std::is_integral_v<Sizes> && ...), int> = 0>
  Shape(Sizes... sizes) : vector{static_cast<int64_t>(sizes)...} {}

  template <class Size>
  Shape(const Size* first, const Size* last) : vector(first, last) {}

  // The product of the sizes. It is SIZE_MAX if one is negative or if that overflows, which no
  // memory holds.
  [[nodiscard]] size_t elements() const {
    size_t product = 1;
    for (const int64_t size : *this) {
      if (size == 0) return 0;
      if (size < 0 || __builtin_mul_overflow(product, size, &product)) product = SIZE_MAX;
    }
    return product;
  }
};

namespace detail {

inline std::string describe(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace detail
}  // namespace cullkit
