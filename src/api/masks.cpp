#include "api/mask_call.h"

using namespace cull;

struct cull_masks {
  std::shared_ptr<const Device> device;
  cull_masks_options options;
};

namespace {

constexpr cull_masks_options kDefaults{
    .struct_size = sizeof(cull_masks_options),
    .threshold = 0,
    .height = 0,
    .width = 0,
    .network_height = 0,
    .network_width = 0,
    .format = CULL_MASKS_DENSE,
};

void check(const cull_masks_options& options) {
  check_mask_options(options);
  check_range(options.network_height, 0, kLongestSide, "network_height");
  check_range(options.network_width, 0, kLongestSide, "network_width");
}

float cells_to_a_pixel(int32_t cells, int64_t network_side, int64_t output_side) {
  const int64_t pixels = network_side != 0 ? network_side : std::max<int64_t>(output_side, 1);
  return static_cast<float>(cells) / static_cast<float>(pixels);
}

class Call : public MaskCall {
 public:
  Call(const cull_masks* handle, const cull_masks_tensors* tensors)
      : Call(required(handle, "masks"), entry::read_tensors(tensors)) {}

  bool bind(Workspace workspace) {
    const bool has_work = bind_output(
        {&prototypes_, &coefficients_, &boxes_, &counts_, &scale_, &offset_, &clip_}, workspace);
    problem.source = prototypes_.view<4>(0);
    problem.coefficients = coefficients_.view(boxes_.first_axis());
    problem.scale = scale_.view(0);
    problem.offset = offset_.view(0);
    problem.clip = clip_.view(0);
    return has_work;
  }

 private:
  Call(const cull_masks& handle, const cull_masks_tensors& given)
      : MaskCall(handle, given),
        prototypes_("prototypes", given.prototypes, kFloats),
        coefficients_("coefficients", given.coefficients, kFloats),
        scale_("scale", given.scale, kReals),
        offset_("offset", given.offset, kReals),
        clip_("clip", given.clip, kReals) {
    check_prototypes();
    coefficients_.expect_present();
    coefficients_.conform(boxes_.batch_and({problem.masks, problem.channels}));
    for (Tensor* pair : {&scale_, &offset_, &clip_}) {
      if (boxes_.batch().empty() && pair->adopt({1, 2})) continue;
      conform_pairs(*pair, problem.images);
    }
    const cull_masks_options& options = handle.options;
    problem.ratios[0] =
        cells_to_a_pixel(problem.source_columns, options.network_width, options.width);
    problem.ratios[1] =
        cells_to_a_pixel(problem.source_rows, options.network_height, options.height);
  }

  void check_prototypes() {
    prototypes_.expect_present();
    const Shape given = prototypes_.given_shape();
    if (given.size() != 3) prototypes_.expect_rank(4, "[E, h, w] or [B, E, h, w]");
    const Shape planes = given.last(3);
    if (!prototypes_.adopt({problem.images, planes[0], planes[1], planes[2]}) ||
        (given.size() == 4 && given[0] != problem.images)) {
      fail(CULL_INVALID_ARGUMENT, "prototypes: expected as many images as in boxes of ",
           to_string(boxes_.shape()), ", got ", to_string(given));
    }
    if (planes[0] > masks::kMostChannels) {
      fail(CULL_UNSUPPORTED, "prototypes: expected E of at most ", masks::kMostChannels,
           ", got shape ", to_string(given));
    }
    problem.channels = static_cast<int32_t>(planes[0]);
    take_source_sides(prototypes_);
  }

  Tensor prototypes_, coefficients_, scale_, offset_, clip_;
};

}  // namespace

cull_status cull_masks_options_init(cull_masks_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_masks_create(const cull_context* context, const cull_masks_options* options,
                              cull_masks** masks) {
  return entry::create(context, options, kDefaults, check, masks, "masks");
}

void cull_masks_destroy(cull_masks* masks) { delete masks; }

cull_status cull_masks_output_shape(const cull_masks* masks, const cull_masks_tensors* tensors,
                                    int32_t* ndim, int64_t* shape) {
  return entry::output_shape<Call>(masks, tensors, ndim, shape);
}

cull_status cull_masks_workspace_size(const cull_masks* masks, const cull_masks_tensors* tensors,
                                      size_t* bytes) {
  return entry::workspace_size<Call>(masks, tensors, bytes);
}

cull_status cull_masks_run(const cull_masks* masks, const cull_masks_tensors* tensors,
                           void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<Call>(masks, tensors, {workspace, workspace_bytes}, stream);
}
