// What operators' entry points do alike.
#pragma once

#include <algorithm>
#include <concepts>

#include "api/barrier.h"
#include "api/context.h"
#include "api/options.h"
#include "api/sized_struct.h"
#include "core/tensor.h"

namespace cull::entry {

// One call of an operator. The constructor checks the inputs and sets the problem's sizes, dtypes
// and flags, which is all that a query needs. The problem's own namespace has its run_cpu, run_cuda
// and cuda_workspace_size.
template <class Call, class Handle, class Tensors>
concept CallOf = std::constructible_from<Call, const Handle*, const Tensors*> &&
                 requires(Call call, const Device& device, Workspace workspace) {
                   // Checks the outputs and the memory, finishes the problem, and says whether
                   // there is any work.
                   { call.bind(workspace) } -> std::same_as<bool>;
                   run_cpu(device, call.problem);
                 };

template <class Tensors>
Tensors read_tensors(const Tensors* tensors) {
  return read_struct(&required(tensors, "tensors"), {}, "tensors");
}

template <class Handle, class Options, class Check>
cull_status create(const cull_context* context, const Options* given, const Options& defaults,
                   const Check& check, Handle** handle, const char* name) {
  return guarded([&] {
    required(handle, name) = nullptr;
    const auto& device = required(context, "context").device;
    const Options options = read_struct(given, defaults, "options");
    check(options);
    *handle = new Handle{device, options};
  });
}

template <class Call, class Handle, class Tensors>
  requires CallOf<Call, Handle, Tensors>
cull_status output_shape(const Handle* handle, const Tensors* tensors, int32_t* ndim,
                         int64_t* shape) {
  return guarded([&] {
    const Call call(handle, tensors);
    const auto sizes = call.output_shape();
    int32_t& rank = required(ndim, "ndim");
    std::ranges::copy(sizes, &required(shape, "shape"));
    rank = static_cast<int32_t>(std::ranges::size(sizes));
  });
}

template <class Call, class Handle, class Tensors>
  requires CallOf<Call, Handle, Tensors>
cull_status workspace_size(const Handle* handle, const Tensors* tensors, size_t* bytes) {
  return guarded([&] {
    const Call call(handle, tensors);
    size_t needed = 0;
    if constexpr (kWithCuda) {
      if (handle->device->is_cuda()) needed = cuda_workspace_size(*handle->device, call.problem);
    }
    required(bytes, "bytes") = needed;
  });
}

template <class Call, class Handle, class Tensors>
  requires CallOf<Call, Handle, Tensors>
cull_status run(const Handle* handle, const Tensors* tensors, Workspace workspace, void* stream) {
  return guarded([&] {
    Call call(handle, tensors);
    if (!call.bind(workspace)) return;
    if constexpr (kWithCuda) {
      if (handle->device->is_cuda())
        return run_cuda(*handle->device, call.problem, workspace, stream);
    }
    run_cpu(*handle->device, call.problem);
  });
}

}  // namespace cull::entry
