#include "sort/sort.h"

#include <algorithm>
#include <array>
#include <vector>

#include "api/entry.h"

using namespace cull;

struct cull_sort {
  std::shared_ptr<const Device> device;
  cull_sort_options options;
};

namespace {

constexpr cull_sort_options kDefaults{
    .struct_size = sizeof(cull_sort_options),
    .k = CULL_NO_LIMIT,
    .axis = -1,
    .descending = 0,
};

constexpr DtypeSet kSortIndices{kIndices.members | dtype_bits(Dtype::kFloat32, Dtype::kFloat64),
                                "int32, int64, float32 or float64"};
constexpr int64_t kLongestRowForFloat32 = (int64_t{1} << 24) + 1;

void check(const cull_sort_options& options) {
  check_cap(options.k, "k");
  check_flag(options.descending, "descending");
}

// One call's tensors, checked in the order that the queries and the run need them.
class Call {
 public:
  Call(const cull_sort* handle, const cull_sort_tensors* tensors)
      : sort_(required(handle, "sort")),
        given_(entry::read_tensors(tensors)),
        input_("input", given_.input, kNumbers),
        valid_counts_("valid_counts", given_.valid_counts, kIntegers) {
    input_.expect_present();
    const Shape shape = input_.shape();
    const auto rank = static_cast<int32_t>(shape.size());
    if (sort_.options.axis < -rank || sort_.options.axis >= rank) {
      fail(CULL_INVALID_ARGUMENT, "axis: expected an axis of shape ", to_string(shape), ", got ",
           sort_.options.axis);
    }
    axis_ = (sort_.options.axis + rank) % rank;
    const int64_t length = shape[axis_];
    const int64_t k = sort_.options.k == CULL_NO_LIMIT ? length : sort_.options.k;
    if (k > length) {
      fail(CULL_INVALID_ARGUMENT, "k: expected at most the row's length, ", length, ", got ", k);
    }

    std::array<int64_t, kMaxRank> others;
    std::ranges::copy(shape.subspan(axis_ + 1),
                      std::ranges::copy(shape.first(axis_), others.begin()).out);
    const Shape row_shape(others.data(), shape.size() - 1);
    valid_counts_.conform(row_shape);
    // Saturates just past the limit, so that nothing overflows.
    constexpr int64_t kTooMany = int64_t{INT32_MAX} + 1;
    int64_t rows = input_.empty() ? 0 : 1;
    for (const int64_t size : row_shape) rows = std::min(rows * std::min(size, kTooMany), kTooMany);
    if (rows == kTooMany || length >= kTooMany || rows * length > sort::kMaxElements) {
      fail(CULL_UNSUPPORTED,
           "input: expected under 2^31 rows, of under 2^31 elements, and at most ",
           "2^34 in all, got shape ", to_string(shape), " along axis ", axis_);
    }

    problem.rows = static_cast<int32_t>(rows);
    problem.length = static_cast<int32_t>(length);
    problem.k = static_cast<int32_t>(k);
    problem.descending = sort_.options.descending != 0;
    problem.operands[sort::kInput].dtype = input_.dtype();
  }

  [[nodiscard]] std::vector<int64_t> output_shape() const {
    std::vector<int64_t> shape(input_.shape().begin(), input_.shape().end());
    shape[axis_] = problem.k;
    return shape;
  }

  bool bind(Workspace workspace) {
    const Tensor values("values", given_.values, kNumbers);
    const Tensor indices("indices", given_.indices, kSortIndices);
    check_outputs(values, indices);
    check_memory(sort_.device->id(), {&input_, &valid_counts_}, {&values, &indices}, workspace);
    if (problem.empty()) return false;
    bind_operands({&input_, &valid_counts_, &values, &indices});
    return true;
  }

  sort::Problem problem;

 private:
  void check_outputs(const Tensor& values, const Tensor& indices) const {
    if (!values && !indices) {
      fail(CULL_INVALID_ARGUMENT, "values, indices: expected at least one, got NULL for both");
    }
    const std::vector<int64_t> shape = output_shape();
    values.expect_shape(shape);
    indices.expect_shape(shape);
    values.expect_dtype_of(input_);
    if (indices && indices.dtype() == Dtype::kFloat32 && problem.length > kLongestRowForFloat32) {
      fail(CULL_UNSUPPORTED, "indices: float32 is exact only for rows of at most ",
           kLongestRowForFloat32, ", got ", problem.length);
    }
  }

  void bind_operands(const std::array<const Tensor*, sort::kOperands>& tensors) {
    const auto stride = [&](int operand, size_t axis) -> int64_t {
      if (!*tensors[operand]) return 0;
      if (operand != sort::kValidCounts) return tensors[operand]->byte_stride(axis);
      return axis == axis_ ? 0 : valid_counts_.byte_stride(axis - (axis > axis_));
    };
    for (int operand = 0; operand < sort::kOperands; ++operand) {
      problem.operands[operand] = tensors[operand]->origin();
      problem.operands[operand].stride[0] = stride(operand, axis_);
    }
    for (size_t axis = 0; axis < input_.shape().size(); ++axis) {
      if (axis == axis_ || input_.shape()[axis] == 1) continue;
      sort::RowAxis& row_axis = problem.row_axes[problem.row_axis_count++];
      row_axis.size = Divisor(input_.shape()[axis]);
      for (int operand = 0; operand < sort::kOperands; ++operand) {
        row_axis.stride[operand] = stride(operand, axis);
      }
    }
    sort::arrange_row_axes(problem);
  }

  const cull_sort& sort_;
  cull_sort_tensors given_;
  Tensor input_, valid_counts_;
  size_t axis_ = 0;
};

}  // namespace

cull_status cull_sort_options_init(cull_sort_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_sort_create(const cull_context* context, const cull_sort_options* options,
                             cull_sort** sort) {
  return entry::create(context, options, kDefaults, check, sort, "sort");
}

void cull_sort_destroy(cull_sort* sort) { delete sort; }

cull_status cull_sort_output_shape(const cull_sort* sort, const cull_sort_tensors* tensors,
                                   int32_t* ndim, int64_t* shape) {
  return entry::output_shape<Call>(sort, tensors, ndim, shape);
}

cull_status cull_sort_workspace_size(const cull_sort* sort, const cull_sort_tensors* tensors,
                                     size_t* bytes) {
  return entry::workspace_size<Call>(sort, tensors, bytes);
}

cull_status cull_sort_run(const cull_sort* sort, const cull_sort_tensors* tensors, void* workspace,
                          size_t workspace_bytes, void* stream) {
  return entry::run<Call>(sort, tensors, {workspace, workspace_bytes}, stream);
}
