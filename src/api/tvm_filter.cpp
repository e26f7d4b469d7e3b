#include <array>

#include "api/packed_rows.h"

using namespace cull;

struct cull_tvm_filter {
  std::shared_ptr<const Device> device;
  cull_tvm_filter_options options;
};

namespace {

constexpr cull_tvm_filter_options kDefaults{
    .struct_size = sizeof(cull_tvm_filter_options),
    .score_threshold = 0,
    .id_index = 0,
    .score_index = 1,
};

void check(const cull_tvm_filter_options& options) {
  check_number(options.score_threshold, "score_threshold");
  check_not_negative(options.score_index, "score_index");
}

class Call {
 public:
  Call(const cull_tvm_filter* handle, const cull_tvm_filter_tensors* tensors)
      : filter_(required(handle, "filter")),
        given_(entry::read_tensors(tensors)),
        data_("data", given_.data, kFloats),
        threshold_("score_threshold", given_.score_threshold, kReals) {
    const cull_tvm_filter_options& options = filter_.options;
    static_cast<dialects::PackedRows&>(problem) =
        dialects::packed_rows(data_, options.score_index, options.id_index);
    problem.threshold = options.score_threshold;
    threshold_.expect_one_element();
  }

  [[nodiscard]] std::array<int64_t, 3> output_shape() const {
    return {problem.images, problem.rows, problem.columns};
  }

  bool bind(Workspace workspace) {
    const Tensor rows("out_data", given_.out_data, kFloats);
    const Tensor indices("out_indices", given_.out_indices, kIndices);
    Tensor counts("counts", given_.counts, kCounts);
    rows.expect_shape(data_.shape());
    rows.expect_dtype_of(data_);
    indices.expect_shape(data_.shape().first(2));
    counts.expect_present();
    counts.conform({problem.images});
    check_memory(filter_.device->id(), {&data_, &threshold_}, {&rows, &indices, &counts},
                 workspace);
    problem.data = data_.view(0);
    problem.live_threshold = threshold_.origin();
    problem.out_data = rows.view(0);
    problem.out_indices = indices.view(0);
    problem.counts = counts.view(0);
    return problem.images > 0;
  }

  dialects::TvmFilter problem;

 private:
  const cull_tvm_filter& filter_;
  cull_tvm_filter_tensors given_;
  Tensor data_, threshold_;
};

}  // namespace

cull_status cull_tvm_filter_options_init(cull_tvm_filter_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_tvm_filter_create(const cull_context* context,
                                   const cull_tvm_filter_options* options,
                                   cull_tvm_filter** filter) {
  return entry::create(context, options, kDefaults, check, filter, "filter");
}

void cull_tvm_filter_destroy(cull_tvm_filter* filter) { delete filter; }

cull_status cull_tvm_filter_output_shape(const cull_tvm_filter* filter,
                                         const cull_tvm_filter_tensors* tensors, int32_t* ndim,
                                         int64_t* shape) {
  return entry::output_shape<Call>(filter, tensors, ndim, shape);
}

cull_status cull_tvm_filter_workspace_size(const cull_tvm_filter* filter,
                                           const cull_tvm_filter_tensors* tensors, size_t* bytes) {
  return entry::workspace_size<Call>(filter, tensors, bytes);
}

cull_status cull_tvm_filter_run(const cull_tvm_filter* filter,
                                const cull_tvm_filter_tensors* tensors, void* workspace,
                                size_t workspace_bytes, void* stream) {
  return entry::run<Call>(filter, tensors, {workspace, workspace_bytes}, stream);
}
