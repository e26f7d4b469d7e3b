#include "dialects/onnx_unpool.h"

#include <vector>

#include "api/entry.h"
#include "api/pool_tensors.h"

using namespace cull;

struct cull_onnx_unpool {
  std::shared_ptr<const Device> device;
  cull_onnx_unpool_options options;
};

namespace {

constexpr cull_onnx_unpool_options kDefaults{
    .struct_size = sizeof(cull_onnx_unpool_options),
    .kernel = {1, 1, 1},
    .stride = {1, 1, 1},
    .pad_begin = {0, 0, 0},
    .pad_end = {0, 0, 0},
    .output_size = {0, 0, 0},
    .spatial_axes = 2,
    .indices_in_output = 0,
};

void check(const cull_onnx_unpool_options& options) {
  check_spatial_axes(options.spatial_axes);
  for (int axis = 0; axis < options.spatial_axes; ++axis) {
    check_axis_option(options.kernel, axis, "kernel", 1);
    check_axis_option(options.stride, axis, "stride", 1);
    check_axis_option(options.pad_begin, axis, "pad_begin", 0);
    check_axis_option(options.pad_end, axis, "pad_end", 0);
    check_axis_option(options.output_size, axis, "output_size", 0);
  }
  check_flag(options.indices_in_output, "indices_in_output");
}

dialects::Sizes<int64_t> sizes_of(Shape shape) {
  dialects::Sizes<int64_t> sizes{};
  const size_t absent = dialects::kUnpoolAxes - shape.size();
  for (size_t axis = 0; axis < dialects::kUnpoolAxes; ++axis) {
    sizes.of[axis] = WideDivisor(axis < absent ? 1 : shape[axis - absent]);
  }
  return sizes;
}

bool is_row_major(const Tensor& tensor) {
  int64_t step = size_of(tensor.dtype());
  for (size_t axis = tensor.shape().size(); axis-- > 0; step *= tensor.shape()[axis]) {
    if (tensor.shape()[axis] > 1 && tensor.byte_stride(axis) != step) return false;
  }
  return true;
}

class Call {
 public:
  Call(const cull_onnx_unpool* handle, const cull_onnx_unpool_tensors* tensors)
      : unpool_(required(handle, "unpool")),
        given_(entry::read_tensors(tensors)),
        input_("input", given_.input, pool::kMaxDtypes),
        indices_("indices", given_.indices, kIndices) {
    pool::check_unpooled(input_, indices_);
    const Shape shape = input_.shape();
    pool::check_rank(input_, unpool_.options.spatial_axes);
    problem.strided.of_input = sizes_of(shape);
    if (problem.strided.of_input.count() > UINT32_MAX) {
      fail(CULL_UNSUPPORTED, "input: expected under 2^32 elements, got shape ", to_string(shape));
    }
    indexed_ = output_ = {shape[0], shape[1]};
    for (size_t axis = 0; axis < shape.size() - pool::kLeadingAxes; ++axis) add_axis(axis);
    pool::check_element_limit("output", output_);
    pool::check_element_limit("output", indexed_);
    problem.strided.indexed = sizes_of(indexed_);
    problem.strided.of_output = sizes_of(output_);
  }

  [[nodiscard]] std::vector<int64_t> output_shape() const { return output_; }

  bool bind(Workspace workspace) {
    const Tensor output("output", given_.output, kNumbers);
    output.expect_present();
    output.expect_dtype_of(input_);
    output.expect_shape(output_);
    check_memory(unpool_.device->id(), {&input_, &indices_}, {&output}, workspace);
    if (output.empty()) return false;
    const auto first_axis = static_cast<int>(dialects::kUnpoolAxes - output_.size());
    problem.first_axis = first_axis;
    problem.strided.input = input_.view<dialects::kUnpoolAxes>(first_axis);
    problem.strided.indices = indices_.view<dialects::kUnpoolAxes>(first_axis);
    problem.strided.output = output.view<dialects::kUnpoolAxes>(first_axis);
    if (indexed_ == output_ && is_row_major(input_) && is_row_major(indices_) &&
        is_row_major(output)) {
      pose_as_one_plane(output);
    }
    return true;
  }

  dialects::OnnxUnpool problem;

 private:
  void add_axis(size_t axis) {
    const cull_onnx_unpool_options& options = unpool_.options;
    const int64_t given = options.output_size[axis];
    const int64_t length = input_.shape()[pool::kLeadingAxes + axis];
    problem.input_plane *= length;
    const int64_t by_default = (length - 1) * options.stride[axis] + options.kernel[axis] -
                               options.pad_begin[axis] - options.pad_end[axis];
    indexed_.push_back(given != 0 && options.indices_in_output != 0 ? given : by_default);
    output_.push_back(given != 0 ? given : by_default);
    if (indexed_.back() < 1) {
      fail(CULL_INVALID_ARGUMENT, "pad_begin, pad_end: expected padding that leaves an element on ",
           "spatial axis ", axis, ", got a size of ", by_default);
    }
  }

  void pose_as_one_plane(const Tensor& output) {
    const auto line_of = [](const Tensor& tensor) {
      return pool::Operand{tensor.origin().data, 0, 0, {0, 0, size_of(tensor.dtype())}};
    };
    pool::Unpooling& plane = problem.as_one_plane.emplace();
    plane.batch = plane.channels = 1;
    plane.axes[pool::kWidth].by_input = WideDivisor(problem.strided.of_output.count());
    plane.axes[pool::kWidth].by_output = WideDivisor(problem.strided.of_input.count());
    plane.full = line_of(output);
    plane.pooled = line_of(input_);
    plane.indices = line_of(indices_);
    plane.dtype = input_.dtype();
    plane.int64_indices = indices_.dtype() == Dtype::kInt64;
    pool::arrange(plane);
  }

  const cull_onnx_unpool& unpool_;
  cull_onnx_unpool_tensors given_;
  Tensor input_, indices_;
  std::vector<int64_t> indexed_, output_;  // the shape that indices count in, and the output's
};

}  // namespace

cull_status cull_onnx_unpool_options_init(cull_onnx_unpool_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_onnx_unpool_create(const cull_context* context,
                                    const cull_onnx_unpool_options* options,
                                    cull_onnx_unpool** unpool) {
  return entry::create(context, options, kDefaults, check, unpool, "unpool");
}

void cull_onnx_unpool_destroy(cull_onnx_unpool* unpool) { delete unpool; }

cull_status cull_onnx_unpool_output_shape(const cull_onnx_unpool* unpool,
                                          const cull_onnx_unpool_tensors* tensors, int32_t* ndim,
                                          int64_t* shape) {
  return entry::output_shape<Call>(unpool, tensors, ndim, shape);
}

cull_status cull_onnx_unpool_workspace_size(const cull_onnx_unpool* unpool,
                                            const cull_onnx_unpool_tensors* tensors,
                                            size_t* bytes) {
  return entry::workspace_size<Call>(unpool, tensors, bytes);
}

cull_status cull_onnx_unpool_run(const cull_onnx_unpool* unpool,
                                 const cull_onnx_unpool_tensors* tensors, void* workspace,
                                 size_t workspace_bytes, void* stream) {
  return entry::run<Call>(unpool, tensors, {workspace, workspace_bytes}, stream);
}
