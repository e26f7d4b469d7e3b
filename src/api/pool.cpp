#include "pool/pool.h"

#include "api/entry.h"
#include "api/pool_tensors.h"

using namespace cull;

struct cull_pool {
  std::shared_ptr<const Device> device;
  cull_pool_options options;
};

namespace {

constexpr cull_pool_options kDefaults{
    .struct_size = sizeof(cull_pool_options),
    .kernel = {1, 1, 1},
    .stride = {0, 0, 0},
    .dilation = {1, 1, 1},
    .pad_begin = {0, 0, 0},
    .pad_end = {0, 0, 0},
    .output_size = {1, 1, 1},
    .divisor = 0,
    .spatial_axes = 2,
    .reduction = CULL_POOL_MAX,
    .adaptive = 0,
    .auto_pad = CULL_PAD_EXPLICIT,
    .ceil_mode = 0,
    .count_include_pad = 1,
    .index_scope = CULL_INDEX_IN_PLANE,
    .column_major_indices = 0,
};

void check(const cull_pool_options& options) {
  check_spatial_axes(options.spatial_axes);
  check_choice(options.reduction, CULL_POOL_AVERAGE, "reduction", "a CULL_POOL_ constant");
  check_flag(options.adaptive, "adaptive");
  check_choice(options.auto_pad, CULL_PAD_VALID, "auto_pad", "a CULL_PAD_ constant");
  check_flag(options.ceil_mode, "ceil_mode");
  check_flag(options.count_include_pad, "count_include_pad");
  check_choice(options.index_scope, CULL_INDEX_IN_TENSOR, "index_scope", "a CULL_INDEX_ constant");
  check_flag(options.column_major_indices, "column_major_indices");

  const auto check_each = [&](const int64_t* values, const char* name, int64_t least) {
    for (int axis = 0; axis < options.spatial_axes; ++axis) {
      check_axis_option(values, axis, name, least);
    }
  };
  if (options.adaptive != 0) {
    check_each(options.output_size, "output_size", 1);
    return;
  }
  check_each(options.kernel, "kernel", 1);
  check_each(options.stride, "stride", 0);
  check_each(options.dilation, "dilation", 1);
  check_each(options.pad_begin, "pad_begin", 0);
  check_each(options.pad_end, "pad_end", 0);
  for (int axis = 0; axis < options.spatial_axes; ++axis) {
    if (options.auto_pad != CULL_PAD_EXPLICIT &&
        (options.pad_begin[axis] != 0 || options.pad_end[axis] != 0)) {
      fail(CULL_INVALID_ARGUMENT, "auto_pad: expected no explicit padding with it, got some on ",
           "spatial axis ", axis);
    }
  }
}

// What the forward input's shape, or its gradient's, settles.
class Geometry {
 public:
  Geometry(const cull_pool_options& options, const Tensor& full, pool::Problem& problem)
      : problem_(problem), rank_(pool::kLeadingAxes + options.spatial_axes) {
    full.expect_present();
    const Shape shape = full.shape();
    pool::check_rank(full, options.spatial_axes);
    pool::check_element_limit(full.name(), shape);
    problem.batch = shape[0];
    problem.channels = shape[1];
    for (int axis = 0; axis < options.spatial_axes; ++axis) {
      problem.axes[axis + pool::kSpatialAxes - options.spatial_axes] =
          pool::make_axis(options, axis, shape[pool::kLeadingAxes + axis]);
    }
    pool::check_element_limit("output", pooled());
    problem.average = options.reduction == CULL_POOL_AVERAGE;
    problem.divisor = static_cast<double>(options.divisor);
    if (problem.average) return;
    problem.numbering.column_major = options.column_major_indices != 0;
    if (options.index_scope == CULL_INDEX_IN_TENSOR) {
      problem.numbering.channel_step = problem.full_plane();
      problem.numbering.batch_step = problem.channels * problem.full_plane();
    }
  }

  [[nodiscard]] pool::PlanesShape pooled() const { return {problem_, rank_, pool::Side::kPooled}; }

  void check_pooled(const Tensor& full, const Tensor& values, const Tensor& indices) const {
    values.expect_present();
    values.expect_dtype_of(full);
    values.expect_shape(pooled());
    if (!indices) return;
    if (problem_.average) {
      fail(CULL_INVALID_ARGUMENT, "indices: expected NULL for an average, got a tensor");
    }
    indices.expect_shape(values.shape());
    const int64_t last =
        problem_.first_index(problem_.batch - 1, problem_.channels - 1) + problem_.full_plane() - 1;
    if (indices.dtype() == Dtype::kInt32 && last > INT32_MAX) {
      fail(CULL_UNSUPPORTED, "indices: expected int64 for indices up to ", last, ", got int32");
    }
  }

 private:
  const pool::Problem& problem_;
  size_t rank_;
};

class ForwardCall {
 public:
  ForwardCall(const cull_pool* handle, const cull_pool_tensors* tensors)
      : pool_(required(handle, "pool")),
        given_(entry::read_tensors(tensors)),
        input_("input", given_.input,
               pool_.options.reduction == CULL_POOL_MAX ? pool::kMaxDtypes : kFloats),
        geometry_(pool_.options, input_, problem) {}

  [[nodiscard]] pool::PlanesShape output_shape() const { return geometry_.pooled(); }

  bool bind(Workspace workspace) {
    const Tensor output("output", given_.output, kNumbers);
    const Tensor indices("indices", given_.indices, kIndices);
    geometry_.check_pooled(input_, output, indices);
    check_memory(pool_.device->id(), {&input_}, {&output, &indices}, workspace);
    return pool::bind(problem, input_, output, indices);
  }

  pool::Pooling problem;

 private:
  const cull_pool& pool_;
  cull_pool_tensors given_;
  Tensor input_;
  Geometry geometry_;
};

class BackwardCall {
 public:
  BackwardCall(const cull_pool* handle, const cull_pool_backward_tensors* tensors)
      : pool_(required(handle, "pool")),
        given_(entry::read_tensors(tensors)),
        grad_output_("grad_output", given_.grad_output, kFloats),
        indices_("indices", given_.indices, kIndices),
        grad_input_("grad_input", given_.grad_input, kFloats),
        geometry_(pool_.options, grad_input_, problem) {
    if (!problem.average) indices_.expect_present();
    geometry_.check_pooled(grad_input_, grad_output_, indices_);
  }

  bool bind(Workspace workspace) {
    check_memory(pool_.device->id(), {&grad_output_, &indices_}, {&grad_input_}, workspace);
    return pool::bind(problem, grad_input_, grad_output_, indices_);
  }

  pool::PoolingBackward problem;

 private:
  const cull_pool& pool_;
  cull_pool_backward_tensors given_;
  Tensor grad_output_, indices_, grad_input_;
  Geometry geometry_;
};

}  // namespace

cull_status cull_pool_options_init(cull_pool_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_pool_create(const cull_context* context, const cull_pool_options* options,
                             cull_pool** pool) {
  return entry::create(context, options, kDefaults, check, pool, "pool");
}

void cull_pool_destroy(cull_pool* pool) { delete pool; }

cull_status cull_pool_output_shape(const cull_pool* pool, const cull_pool_tensors* tensors,
                                   int32_t* ndim, int64_t* shape) {
  return entry::output_shape<ForwardCall>(pool, tensors, ndim, shape);
}

cull_status cull_pool_workspace_size(const cull_pool* pool, const cull_pool_tensors* tensors,
                                     size_t* bytes) {
  return entry::workspace_size<ForwardCall>(pool, tensors, bytes);
}

cull_status cull_pool_run(const cull_pool* pool, const cull_pool_tensors* tensors, void* workspace,
                          size_t workspace_bytes, void* stream) {
  return entry::run<ForwardCall>(pool, tensors, {workspace, workspace_bytes}, stream);
}

cull_status cull_pool_backward_workspace_size(const cull_pool* pool,
                                              const cull_pool_backward_tensors* tensors,
                                              size_t* bytes) {
  return entry::workspace_size<BackwardCall>(pool, tensors, bytes);
}

cull_status cull_pool_backward_run(const cull_pool* pool, const cull_pool_backward_tensors* tensors,
                                   void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<BackwardCall>(pool, tensors, {workspace, workspace_bytes}, stream);
}
