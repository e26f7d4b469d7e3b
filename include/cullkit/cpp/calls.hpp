// Calls the functions that every operator has.
#pragma once

#include "buffer.hpp"

namespace cullkit::detail {

template <class Handle, class Raw, class Options>
Handle* create(cull_status (*function)(const cull_context*, const Raw*, Handle**),
               const Context& context, const Options& options) {
  const Raw raw = to_c(options);
  Handle* handle = nullptr;
  check(function(context.get(), &raw, &handle));
  return handle;
}

template <class Function, class Handle, class Tensors>
Shape output_shape(Function function, const Handle* handle, const Tensors& tensors) {
  const auto raw = to_c(tensors);
  int32_t axes = 0;
  std::array<int64_t, kMaxAxes> sizes{};
  check(function(handle, &raw, &axes, sizes.data()));
  return {sizes.data(), sizes.data() + axes};
}

template <class Function, class Handle, class Tensors>
size_t workspace_size(Function function, const Handle* handle, const Tensors& tensors) {
  const auto raw = to_c(tensors);
  size_t bytes = 0;
  check(function(handle, &raw, &bytes));
  return bytes;
}

template <class Function, class Handle, class Tensors>
void run(Function function, const Handle* handle, const Tensors& tensors, StreamView stream,
         Workspace workspace) {
  const auto raw = to_c(tensors);
  check(function(handle, &raw, workspace.data, workspace.bytes, stream.get()));
}

}  // namespace cullkit::detail
