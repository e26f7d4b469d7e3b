#include "api/entry.h"
#include "api/pool_tensors.h"

using namespace cull;

struct cull_unpool {
  std::shared_ptr<const Device> device;
  cull_unpool_options options;
};

namespace {

constexpr cull_unpool_options kDefaults{
    .struct_size = sizeof(cull_unpool_options),
    .output_size = {0, 0, 0},
};

// How many of the sizes count is known only from the input.
void check(const cull_unpool_options& options) {
  if (options.output_size[0] < 1) {
    fail(CULL_INVALID_ARGUMENT, "output_size: expected 1 or more on spatial axis 0, got ",
         options.output_size[0]);
  }
}

// One call's tensors. `pooled` is the input or its gradient, and `full` the output or its gradient.
class Call {
 public:
  Call(const cull_unpool& unpool, const Tensor& pooled, const DLTensor* indices)
      : device_(*unpool.device), pooled_(pooled), indices_("indices", indices, kIndices) {
    pooled.expect_present();
    const Shape shape = pooled.shape();
    const auto axes = static_cast<int>(shape.size() - pool::kLeadingAxes);
    if (axes < 1 || axes > pool::kSpatialAxes) {
      fail(CULL_INVALID_ARGUMENT, pooled.name(),
           ": expected N, C and 1 to 3 spatial axes, got shape ", to_string(shape));
    }
    indices_.expect_present();
    indices_.expect_shape(shape);
    problem_.batch = shape[0];
    problem_.channels = shape[1];
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t size = unpool.options.output_size[axis];
      if (size < 1) {
        fail(CULL_INVALID_ARGUMENT, "output_size: expected 1 or more on spatial axis ", axis,
             ", got ", size);
      }
      pool::Axis<int64_t>& made = problem_.axes[axis + pool::kSpatialAxes - axes];
      made.by_input = WideDivisor(size);
      made.by_output = WideDivisor(shape[pool::kLeadingAxes + axis]);
      if (made.output() == 0) {
        fail(CULL_INVALID_ARGUMENT, pooled.name(), ": expected an element on spatial axis ", axis,
             ", got shape ", to_string(shape));
      }
    }
    pool::check_element_limit(pooled.name(), shape);
    pool::check_element_limit("output", full_shape().shape());
    if (problem_.pooled_plane() > UINT32_MAX) {
      fail(CULL_UNSUPPORTED, pooled.name(), ": expected planes of under 2^32 elements, got shape ",
           to_string(shape));
    }
  }

  [[nodiscard]] pool::PlanesShape full_shape() const {
    return {problem_, pooled_.shape().size(), pool::Side::kFull};
  }

  [[nodiscard]] size_t workspace_size() const {
    if constexpr (kWithCuda) {
      if (device_.is_cuda() && !pooled_.empty()) return pool::unpool_cuda_workspace_size(problem_);
    }
    return 0;
  }

  void run_forward(const Tensor& output, Workspace workspace, void* stream) {
    check_full(output);
    check_memory(device_.id(), {&pooled_, &indices_}, {&output}, workspace);
    if (pooled_.empty()) return;
    pool::bind(problem_, output, pooled_, indices_);
    if constexpr (kWithCuda) {
      if (device_.is_cuda()) return pool::unpool_cuda(device_, problem_, workspace, stream);
    }
    pool::unpool_cpu(device_, problem_);
  }

  void run_backward(const Tensor& grad_output, Workspace workspace, void* stream) {
    check_full(grad_output);
    check_memory(device_.id(), {&grad_output, &indices_}, {&pooled_}, workspace);
    if (pooled_.empty()) return;
    pool::bind(problem_, grad_output, pooled_, indices_);
    if constexpr (kWithCuda) {
      if (device_.is_cuda()) return pool::unpool_backward_cuda(device_, problem_, stream);
    }
    pool::unpool_backward_cpu(device_, problem_);
  }

 private:
  void check_full(const Tensor& full) const {
    full.expect_present();
    full.expect_dtype_of(pooled_);
    full.expect_shape(full_shape().shape());
  }

  const Device& device_;
  Tensor pooled_, indices_;
  pool::Problem problem_;
};

Call call_of(const cull_unpool* unpool, const cull_unpool_tensors& given) {
  return {required(unpool, "unpool"), {"input", given.input, pool::kMaxDtypes}, given.indices};
}

Call call_of(const cull_unpool* unpool, const cull_pool_backward_tensors& given) {
  return {required(unpool, "unpool"), {"grad_input", given.grad_input, kFloats}, given.indices};
}

}  // namespace

cull_status cull_unpool_options_init(cull_unpool_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_unpool_create(const cull_context* context, const cull_unpool_options* options,
                               cull_unpool** unpool) {
  return entry::create(context, options, kDefaults, check, unpool, "unpool");
}

void cull_unpool_destroy(cull_unpool* unpool) { delete unpool; }

cull_status cull_unpool_output_shape(const cull_unpool* unpool, const cull_unpool_tensors* tensors,
                                     int32_t* ndim, int64_t* shape) {
  return guarded([&] {
    entry::write_shape(call_of(unpool, entry::read_tensors(tensors)).full_shape().shape(), ndim,
                       shape);
  });
}

cull_status cull_unpool_workspace_size(const cull_unpool* unpool,
                                       const cull_unpool_tensors* tensors, size_t* bytes) {
  return guarded([&] {
    required(bytes, "bytes") = call_of(unpool, entry::read_tensors(tensors)).workspace_size();
  });
}

cull_status cull_unpool_run(const cull_unpool* unpool, const cull_unpool_tensors* tensors,
                            void* workspace, size_t workspace_bytes, void* stream) {
  return guarded([&] {
    const cull_unpool_tensors given = entry::read_tensors(tensors);
    call_of(unpool, given)
        .run_forward({"output", given.output, kNumbers}, {workspace, workspace_bytes}, stream);
  });
}

cull_status cull_unpool_backward_workspace_size(const cull_unpool* unpool,
                                                const cull_pool_backward_tensors* tensors,
                                                size_t* bytes) {
  return guarded([&] {
    call_of(unpool, entry::read_tensors(tensors));
    required(bytes, "bytes") = 0;
  });
}

cull_status cull_unpool_backward_run(const cull_unpool* unpool,
                                     const cull_pool_backward_tensors* tensors, void* workspace,
                                     size_t workspace_bytes, void* stream) {
  return guarded([&] {
    const cull_pool_backward_tensors given = entry::read_tensors(tensors);
    call_of(unpool, given)
        .run_backward({"grad_output", given.grad_output, kFloats}, {workspace, workspace_bytes},
                      stream);
  });
}
