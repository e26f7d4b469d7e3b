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

int64_t checked_size(const cull_unpool_options& options, int axis) {
  const int64_t size = options.output_size[axis];
  if (size < 1) {
    fail(CULL_INVALID_ARGUMENT, "output_size: expected 1 or more on spatial axis ", axis, ", got ",
         size);
  }
  return size;
}

// How many of the sizes count is known only from the input.
void check(const cull_unpool_options& options) { checked_size(options, 0); }

// What the input's shape, or its gradient's, settles. `full` is the output or its gradient.
class Geometry {
 public:
  Geometry(const cull_unpool_options& options, const Tensor& pooled, const Tensor& indices,
           pool::Problem& problem)
      : problem_(problem), pooled_(pooled) {
    pool::check_unpooled(pooled, indices);
    const Shape shape = pooled.shape();
    const auto axes = static_cast<int>(shape.size() - pool::kLeadingAxes);
    problem.batch = shape[0];
    problem.channels = shape[1];
    for (int axis = 0; axis < axes; ++axis) {
      pool::Axis<int64_t>& made = problem.axes[axis + pool::kSpatialAxes - axes];
      made.by_input = WideDivisor(checked_size(options, axis));
      made.by_output = WideDivisor(shape[pool::kLeadingAxes + axis]);
    }
    pool::check_element_limit("output", full_shape());
  }

  [[nodiscard]] pool::PlanesShape full_shape() const {
    return {problem_, pooled_.shape().size(), pool::Side::kFull};
  }

  void check_full(const Tensor& full) const {
    full.expect_present();
    full.expect_dtype_of(pooled_);
    full.expect_shape(full_shape());
  }

 private:
  const pool::Problem& problem_;
  const Tensor& pooled_;
};

class ForwardCall {
 public:
  ForwardCall(const cull_unpool* handle, const cull_unpool_tensors* tensors)
      : unpool_(required(handle, "unpool")),
        given_(entry::read_tensors(tensors)),
        input_("input", given_.input, pool::kMaxDtypes),
        indices_("indices", given_.indices, kIndices),
        geometry_(unpool_.options, input_, indices_, problem) {}

  [[nodiscard]] pool::PlanesShape output_shape() const { return geometry_.full_shape(); }

  bool bind(Workspace workspace) {
    const Tensor output("output", given_.output, kNumbers);
    geometry_.check_full(output);
    check_memory(unpool_.device->id(), {&input_, &indices_}, {&output}, workspace);
    return pool::bind(problem, output, input_, indices_);
  }

  pool::Unpooling problem;

 private:
  const cull_unpool& unpool_;
  cull_unpool_tensors given_;
  Tensor input_, indices_;
  Geometry geometry_;
};

class BackwardCall {
 public:
  BackwardCall(const cull_unpool* handle, const cull_pool_backward_tensors* tensors)
      : unpool_(required(handle, "unpool")),
        given_(entry::read_tensors(tensors)),
        grad_input_("grad_input", given_.grad_input, kFloats),
        indices_("indices", given_.indices, kIndices),
        geometry_(unpool_.options, grad_input_, indices_, problem) {}

  bool bind(Workspace workspace) {
    const Tensor grad_output("grad_output", given_.grad_output, kFloats);
    geometry_.check_full(grad_output);
    check_memory(unpool_.device->id(), {&grad_output, &indices_}, {&grad_input_}, workspace);
    return pool::bind(problem, grad_output, grad_input_, indices_);
  }

  pool::UnpoolingBackward problem;

 private:
  const cull_unpool& unpool_;
  cull_pool_backward_tensors given_;
  Tensor grad_input_, indices_;
  Geometry geometry_;
};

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
  return entry::output_shape<ForwardCall>(unpool, tensors, ndim, shape);
}

cull_status cull_unpool_workspace_size(const cull_unpool* unpool,
                                       const cull_unpool_tensors* tensors, size_t* bytes) {
  return entry::workspace_size<ForwardCall>(unpool, tensors, bytes);
}

cull_status cull_unpool_run(const cull_unpool* unpool, const cull_unpool_tensors* tensors,
                            void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<ForwardCall>(unpool, tensors, {workspace, workspace_bytes}, stream);
}

cull_status cull_unpool_backward_workspace_size(const cull_unpool* unpool,
                                                const cull_pool_backward_tensors* tensors,
                                                size_t* bytes) {
  return entry::workspace_size<BackwardCall>(unpool, tensors, bytes);
}

cull_status cull_unpool_backward_run(const cull_unpool* unpool,
                                     const cull_pool_backward_tensors* tensors, void* workspace,
                                     size_t workspace_bytes, void* stream) {
  return entry::run<BackwardCall>(unpool, tensors, {workspace, workspace_bytes}, stream);
}
