// Turns a struct of options or of tensors into its C form.
#pragma once

#include <algorithm>
#include <array>

#include "view.hpp"

namespace cullkit::detail {

// Has the C struct as Raw, and each(visit), which calls visit(name, member, C's member).
template <class Struct>
struct Fields;

template <class Raw>
const Raw& defaults(cull_status (*init)(Raw*, size_t)) {
  static const Raw options = [&] {
    Raw written{};
    check(init(&written, sizeof written));
    return written;
  }();
  return options;
}

template <class T, size_t N>
std::array<T, N> array_of(const T (&values)[N]) {
  std::array<T, N> array{};
  std::copy_n(values, N, array.begin());
  return array;
}

template <class Raw, class Option>
void set_field(const char*, Raw& raw, const Option& option) {
  raw = static_cast<Raw>(option);
}

template <class T, size_t N>
void set_field(const char*, T (&raw)[N], const std::array<T, N>& option) {
  std::copy_n(option.begin(), N, raw);
}

template <class Data>
void set_field(const char*, const DLTensor*& raw, const BasicView<Data>& view) {
  raw = view.get();
}

template <class Data, size_t N>
void set_field(const char* name, const DLTensor* (&raw)[N],
               const std::vector<BasicView<Data>>& levels) {
  if (levels.size() > N) {
    refuse(name, "at most " + std::to_string(N) + " levels", std::to_string(levels.size()),
           StatusCode::kUnsupported);
  }
  for (size_t level = 0; level < levels.size(); ++level) raw[level] = levels[level].get();
}

// The result borrows from any views.
template <class Struct>
typename Fields<Struct>::Raw to_c(const Struct& own) {
  typename Fields<Struct>::Raw raw{};
  raw.struct_size = sizeof raw;
  Fields<Struct>::each([&](const char* name, auto member, auto raw_member) {
    detail::set_field(name, raw.*raw_member, own.*member);
  });
  return raw;
}

// Calls visit(view) for each view that is present, in lists too.
template <class Tensors, class Visit>
void for_each_view(Tensors& tensors, const Visit& visit) {
  Fields<std::remove_const_t<Tensors>>::each([&](const char*, auto member, auto raw_member) {
    using Raw = typename Fields<std::remove_const_t<Tensors>>::Raw;
    if constexpr (std::is_array_v<std::remove_reference_t<decltype(Raw().*raw_member)>>) {
      for (auto& level : tensors.*member) {
        if (level) visit(level);
      }
    } else if (tensors.*member) {
      visit(tensors.*member);
    }
  });
}

}  // namespace cullkit::detail
