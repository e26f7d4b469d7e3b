#include "overlap/overlap.h"

#include <vector>

#include "api/boxes.h"
#include "api/entry.h"

using namespace cull;

struct cull_overlap {
  std::shared_ptr<const Device> device;
  cull_overlap_options options;
};

namespace {

constexpr cull_overlap_options kDefaults{
    .struct_size = sizeof(cull_overlap_options),
    .box_format = CULL_BOX_XYXY,
    .metric = CULL_METRIC_IOU,
};

constexpr double kMostPairs = 0x1p40;

void check(const cull_overlap_options& options) {
  check_geometry(options.box_format, options.metric);
}

class Call {
 public:
  Call(const cull_overlap* handle, const cull_overlap_tensors* tensors)
      : device_(*required(handle, "overlap").device),
        given_(entry::read_tensors(tensors)),
        rows_("boxes", given_.boxes, handle->options.box_format),
        columns_("others", given_.others, handle->options.box_format) {
    if (!std::ranges::equal(rows_.batch(), columns_.batch())) {
      fail(CULL_INVALID_ARGUMENT, "others: expected as many images as in boxes of ",
           to_string(rows_.shape()), ", got ", to_string(columns_.shape()));
    }
    if (1.0 * rows_.images() * rows_.per_image() * columns_.per_image() > kMostPairs) {
      fail(CULL_UNSUPPORTED, "boxes, others: expected at most 2^40 pairs, got ",
           to_string(rows_.shape()), " and ", to_string(columns_.shape()));
    }
    problem.geometry = {.format = handle->options.box_format, .metric = handle->options.metric};
    problem.images = rows_.images();
    problem.rows = rows_.per_image();
    problem.columns = columns_.per_image();
  }

  [[nodiscard]] std::vector<int64_t> output_shape() const {
    return rows_.batch_and({problem.rows, problem.columns});
  }

  bool bind(Workspace workspace) {
    const Tensor overlaps("overlaps", given_.overlaps, kFloats);
    overlaps.expect_present();
    overlaps.expect_shape(output_shape());
    check_memory(device_.id(), {&rows_, &columns_}, {&overlaps}, workspace);
    problem.row_boxes = rows_.rows();
    problem.column_boxes = columns_.rows();
    problem.overlaps = overlaps.view(rows_.first_axis());
    return !overlaps.empty();
  }

  overlap::Problem problem;

 private:
  const Device& device_;
  cull_overlap_tensors given_;
  Boxes rows_, columns_;
};

}  // namespace

cull_status cull_overlap_options_init(cull_overlap_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_overlap_create(const cull_context* context, const cull_overlap_options* options,
                                cull_overlap** overlap) {
  return entry::create(context, options, kDefaults, check, overlap, "overlap");
}

void cull_overlap_destroy(cull_overlap* overlap) { delete overlap; }

cull_status cull_overlap_output_shape(const cull_overlap* overlap,
                                      const cull_overlap_tensors* tensors, int32_t* ndim,
                                      int64_t* shape) {
  return entry::output_shape<Call>(overlap, tensors, ndim, shape);
}

cull_status cull_overlap_workspace_size(const cull_overlap* overlap,
                                        const cull_overlap_tensors* tensors, size_t* bytes) {
  return entry::workspace_size<Call>(overlap, tensors, bytes);
}

cull_status cull_overlap_run(const cull_overlap* overlap, const cull_overlap_tensors* tensors,
                             void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<Call>(overlap, tensors, {workspace, workspace_bytes}, stream);
}
