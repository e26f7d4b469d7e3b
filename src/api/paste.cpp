#include "api/mask_call.h"

using namespace cull;

struct cull_paste {
  std::shared_ptr<const Device> device;
  cull_paste_options options;
};

namespace {

constexpr cull_paste_options kDefaults{
    .struct_size = sizeof(cull_paste_options),
    .threshold = 0.5,
    .height = 0,
    .width = 0,
    .format = CULL_MASKS_DENSE,
};

class Call : public MaskCall {
 public:
  Call(const cull_paste* handle, const cull_paste_tensors* tensors)
      : Call(required(handle, "paste"), entry::read_tensors(tensors)) {}

  bool bind(Workspace workspace) {
    const bool has_work = bind_output({&masks_, &boxes_, &counts_}, workspace);
    problem.source = masks_.view<4>(0);
    return has_work;
  }

 private:
  Call(const cull_paste& handle, const cull_paste_tensors& given)
      : MaskCall(handle, given), masks_("masks", given.masks, kFloats) {
    masks_.expect_present();
    problem.pasted = true;
    if (masks_.is_empty_list()) masks_.adopt({0, 1, 1});
    if (masks_.shape().size() < 3) masks_.expect_rank(3, "[M, h, w] or [B, M, h, w]");
    take_source_sides(masks_);
    const int64_t rows = problem.source_rows;
    const int64_t columns = problem.source_columns;
    if (!masks_.adopt({problem.images, problem.masks, rows, columns})) {
      masks_.expect_shape(boxes_.batch_and({problem.masks, rows, columns}));
    }
    problem.growth = static_cast<float>(static_cast<double>(columns + 2) / problem.source_columns);
  }

  Tensor masks_;
};

}  // namespace

cull_status cull_paste_options_init(cull_paste_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_paste_create(const cull_context* context, const cull_paste_options* options,
                              cull_paste** paste) {
  return entry::create(context, options, kDefaults, check_mask_options<cull_paste_options>, paste,
                       "paste");
}

void cull_paste_destroy(cull_paste* paste) { delete paste; }

cull_status cull_paste_output_shape(const cull_paste* paste, const cull_paste_tensors* tensors,
                                    int32_t* ndim, int64_t* shape) {
  return entry::output_shape<Call>(paste, tensors, ndim, shape);
}

cull_status cull_paste_workspace_size(const cull_paste* paste, const cull_paste_tensors* tensors,
                                      size_t* bytes) {
  return entry::workspace_size<Call>(paste, tensors, bytes);
}

cull_status cull_paste_run(const cull_paste* paste, const cull_paste_tensors* tensors,
                           void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<Call>(paste, tensors, {workspace, workspace_bytes}, stream);
}
