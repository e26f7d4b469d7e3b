#include "peaks/peaks.h"

#include <array>
#include <limits>

#include "api/entry.h"

using namespace cull;

struct cull_peaks {
  std::shared_ptr<const Device> device;
  cull_peaks_options options;
};

namespace {

constexpr cull_peaks_options kDefaults{
    .struct_size = sizeof(cull_peaks_options),
    .score_threshold = -std::numeric_limits<double>::infinity(),
    .k = 100,
    .kernel = 3,
};

constexpr double kMostCells = 0x1p34;

void check(const cull_peaks_options& options) {
  check_number(options.score_threshold, "score_threshold");
  check_cap(options.k, "k");
  if (options.kernel < 1 || options.kernel % 2 == 0) {
    fail(CULL_INVALID_ARGUMENT, "kernel: expected an odd number, 1 or more, got ", options.kernel);
  }
}

class Call {
 public:
  Call(const cull_peaks* handle, const cull_peaks_tensors* tensors)
      : device_(*required(handle, "peaks").device),
        given_(entry::read_tensors(tensors)),
        heat_("heat", given_.heat, kFloats) {
    heat_.expect_rank(4, "[B, C, H, W]");
    const Shape shape = heat_.shape();
    double cells = 1;
    for (const int64_t size : shape.subspan(1)) cells *= std::max(static_cast<double>(size), 1.0);
    if (shape[0] > INT32_MAX || cells > INT32_MAX ||
        cells * static_cast<double>(shape[0]) > kMostCells) {
      fail(CULL_UNSUPPORTED, "heat: expected B and C * H * W under 2^31, and at most 2^34 cells ",
           "in all, got shape ", to_string(shape));
    }
    problem.images = static_cast<int32_t>(shape[0]);
    problem.channels = static_cast<int32_t>(shape[1]);
    problem.rows = static_cast<int32_t>(shape[2]);
    problem.columns = static_cast<int32_t>(shape[3]);
    problem.reach = capped(std::max(problem.rows, problem.columns), handle->options.kernel / 2);
    problem.k = problem.most_k = capped(problem.cells(), handle->options.k);
    problem.threshold = handle->options.score_threshold;
    problem.heat.dtype = heat_.dtype();
  }

  [[nodiscard]] std::array<int64_t, 2> output_shape() const { return {problem.images, problem.k}; }

  bool bind(Workspace workspace) {
    const Tensor scores("out_scores", given_.out_scores, kFloats);
    const Tensor indices("indices", given_.indices, kIndices);
    Tensor counts("counts", given_.counts, kCounts);
    indices.expect_rank(2, "[B, M]");
    problem.slots = indices.shape()[1];
    for (const Tensor* output : {&indices, &scores}) {
      output->expect_shape({problem.images, problem.slots});
    }
    counts.expect_present();
    counts.conform({problem.images});
    check_memory(device_.id(), {&heat_}, {&scores, &indices, &counts}, workspace);
    problem.k = capped(problem.k, problem.slots);
    problem.heat = heat_.view<4>(0);
    problem.out_scores = scores.view(0);
    problem.indices = indices.view(0);
    problem.counts = counts.view(0);
    return problem.images > 0;
  }

  peaks::Problem problem;

 private:
  const Device& device_;
  cull_peaks_tensors given_;
  Tensor heat_;
};

}  // namespace

cull_status cull_peaks_options_init(cull_peaks_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_peaks_create(const cull_context* context, const cull_peaks_options* options,
                              cull_peaks** peaks) {
  return entry::create(context, options, kDefaults, check, peaks, "peaks");
}

void cull_peaks_destroy(cull_peaks* peaks) { delete peaks; }

cull_status cull_peaks_output_shape(const cull_peaks* peaks, const cull_peaks_tensors* tensors,
                                    int32_t* ndim, int64_t* shape) {
  return entry::output_shape<Call>(peaks, tensors, ndim, shape);
}

cull_status cull_peaks_workspace_size(const cull_peaks* peaks, const cull_peaks_tensors* tensors,
                                      size_t* bytes) {
  return entry::workspace_size<Call>(peaks, tensors, bytes);
}

cull_status cull_peaks_run(const cull_peaks* peaks, const cull_peaks_tensors* tensors,
                           void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<Call>(peaks, tensors, {workspace, workspace_bytes}, stream);
}
