#include "roi_align/roi_align.h"

#include <numbers>

#include "api/boxes.h"
#include "api/entry.h"
#include "api/level_tensors.h"

using namespace cull;

struct cull_roi_align {
  std::shared_ptr<const Device> device;
  cull_roi_align_options options;
};

namespace {

constexpr cull_roi_align_options kDefaults{
    .struct_size = sizeof(cull_roi_align_options),
    .output_height = 1,
    .output_width = 1,
    .sampling_ratio = 0,
    .spatial_scales = {1},
    .canonical_size = 224,
    .canonical_level = 4,
    .aligned = 0,
    .reduction = CULL_POOL_AVERAGE,
};

constexpr int64_t kMostBinsOrSamples = 1 << 15;
constexpr double kMostElements = 0x1p40;

void check_positive(double value, const char* name) {
  if (!(value > 0) || std::isinf(value)) {
    fail(CULL_INVALID_ARGUMENT, name, ": expected a finite number above 0, got ", value);
  }
}

size_t count_scales(const cull_roi_align_options& options) {
  return std::ranges::find(options.spatial_scales, 0) - options.spatial_scales;
}

void check(const cull_roi_align_options& options) {
  check_range(options.output_height, 1, kMostBinsOrSamples, "output_height");
  check_range(options.output_width, 1, kMostBinsOrSamples, "output_width");
  check_range(std::max<int64_t>(options.sampling_ratio, 0), 0, kMostBinsOrSamples,
              "sampling_ratio");
  const double* const scales = options.spatial_scales;
  check_positive(scales[0], "spatial_scales");
  for (size_t level = 1; level < CULL_MAX_LEVELS; ++level) {
    if (scales[level] == 0 || (scales[level] > 0 && scales[level] < scales[level - 1])) continue;
    fail(CULL_INVALID_ARGUMENT, "spatial_scales: expected falling numbers above 0, the finest ",
         "level's first, got ", scales[level], " after ", scales[level - 1]);
  }
  check_positive(options.canonical_size, "canonical_size");
  if (options.canonical_level < -30 || options.canonical_level > 30) {
    fail(CULL_INVALID_ARGUMENT, "canonical_level: expected -30 to 30, got ",
         options.canonical_level);
  }
  check_flag(options.aligned, "aligned");
  check_choice(options.reduction, CULL_POOL_AVERAGE, "reduction", "a CULL_POOL_ constant");
}

void check_elements(const char* name, Shape shape) {
  double elements = 1;
  for (const int64_t size : shape) elements *= static_cast<double>(std::max<int64_t>(size, 1));
  if (elements > kMostElements || shape[0] > INT32_MAX || shape[1] > INT32_MAX ||
      std::max(shape[2], shape[3]) > kLongestSide) {
    fail(CULL_UNSUPPORTED, name, ": expected the first two sizes under 2^31, sides of at most ",
         "2^20, and at most 2^40 elements, got shape ", to_string(shape));
  }
}

// What both passes have: maps or their gradients, and regions.
template <class Pass>
class Call {
 public:
  [[nodiscard]] std::array<int64_t, 4> output_shape() const {
    return {problem.regions, problem.channels, problem.bin_rows, problem.bin_columns};
  }

  Pass problem;

 protected:
  template <class Tensors>
  Call(const cull_roi_align& handle, const Tensors& given, const LevelList::Names& names,
       LevelList::Given& levels, const char* alone_name, const DLTensor* alone)
      : device_(*handle.device),
        maps_(names, levels, kFloats),
        rois_("rois", given.rois, kReals),
        batch_indices_("batch_indices", given.batch_indices, kIntegers),
        image_ends_("image_ends", given.image_ends, kIntegers),
        counts_("counts", given.counts, kIntegers) {
    maps_.add_alone(alone_name, alone, kFloats);
    if (!maps_) {
      fail(CULL_INVALID_ARGUMENT, alone_name, ", ", names.list, ": expected one, got neither");
    }
    const cull_roi_align_options& options = handle.options;
    problem.bin_rows = static_cast<int32_t>(options.output_height);
    problem.bin_columns = static_cast<int32_t>(options.output_width);
    problem.samples = static_cast<int32_t>(std::max<int64_t>(options.sampling_ratio, 0));
    problem.aligned = options.aligned != 0;
    problem.is_max = options.reduction == CULL_POOL_MAX;
    check_maps(options);
    check_regions();
    check_elements("rois", output_shape());
  }

  // The bins are written by the forward pass, and the maps by the backward one.
  void bind_with(const Tensor& bins, Workspace workspace) {
    std::array<const Tensor*, CULL_MAX_LEVELS + 5> tensors{&rois_, &batch_indices_, &image_ends_,
                                                           &counts_};
    constexpr bool kIsForward = std::is_same_v<Pass, roi_align::Forward>;
    size_t count = 4;
    if (!kIsForward) tensors.at(count++) = &bins;
    for (size_t level = 0; level < maps_.size(); ++level) tensors.at(count++) = &maps_[level];
    if (kIsForward) tensors.at(count++) = &bins;
    const size_t inputs = count - (kIsForward ? 1 : maps_.size());
    check_memory(device_.id(), std::span(tensors).first(inputs),
                 std::span(tensors).subspan(inputs, count - inputs), workspace);

    for (size_t level = 0; level < maps_.size(); ++level) {
      problem.levels[level].map = maps_[level].view<4>(0);
    }
    problem.bins = bins.view<4>(0);
    problem.rois = rois_.view(rois_.shape().size() == 3 ? 0 : 1);
    problem.image_ids = batch_indices_.view(0);
    problem.image_ends = image_ends_.view(0);
    problem.counts = counts_.view(0);
    if (rois_.shape().back() == 5) {
      problem.image_ids = {problem.rois.data, {problem.rois.stride[1]}, rois_.dtype()};
      problem.rois = problem.rois.from(2, 1);
    }
  }

  void check_bins(const Tensor& bins) const {
    bins.expect_present();
    bins.expect_dtype_of(maps_[0]);
    bins.expect_shape(output_shape());
  }

  const Device& device_;
  LevelList maps_;

 private:
  void check_maps(const cull_roi_align_options& options) {
    if (count_scales(options) != maps_.size()) {
      fail(CULL_INVALID_ARGUMENT, "spatial_scales: expected one for each level, so ", maps_.size(),
           ", got ", count_scales(options));
    }
    // torchvision adds 1e-6 to the logarithm, so that a size on the boundary takes the later level.
    const double least_cells = std::ldexp(options.canonical_size * (1 - 1e-6 * std::numbers::ln2),
                                          -static_cast<int>(options.canonical_level));
    for (size_t level = 0; level < maps_.size(); ++level) {
      const Tensor& map = maps_[level];
      map.expect_rank(4, "[B, C, H, W]");
      const Shape shape = map.shape();
      check_elements(map.name(), shape);
      map.expect_shape({maps_[0].shape()[0], maps_[0].shape()[1], shape[2], shape[3]});
      const double scale = options.spatial_scales[level];
      problem.levels[level] = {.map = {.dtype = map.dtype()},
                               .rows = static_cast<int32_t>(shape[2]),
                               .columns = static_cast<int32_t>(shape[3]),
                               .scale = scale,
                               .least_root = least_cells / scale};
    }
    problem.level_count = static_cast<int32_t>(maps_.size());
    problem.images = static_cast<int32_t>(maps_[0].shape()[0]);
    problem.channels = static_cast<int32_t>(maps_[0].shape()[1]);
    problem.bins.dtype = maps_[0].dtype();
  }

  void check_regions() {
    rois_.expect_present();
    const bool is_listed = batch_indices_ || image_ends_;
    adopt_plain_boxes(rois_, 4);
    const Shape shape = rois_.shape();
    const bool is_padded = shape.size() == 3 && shape[0] == problem.images && shape[2] == 4;
    const bool is_flat = shape.size() == 2 && (shape[1] == 4 || shape[1] == 5);
    if (!is_padded && !is_flat) {
      fail(CULL_INVALID_ARGUMENT, "rois: expected shape [K, 5], [K, 4] or [", problem.images,
           ", M, 4], got ", to_string(rois_.given_shape()));
    }
    if (batch_indices_ && image_ends_) {
      fail(CULL_INVALID_ARGUMENT, "batch_indices, image_ends: expected at most one, got both");
    }
    const bool names_images = is_padded || shape[1] == 5;
    if (names_images && is_listed) {
      fail(CULL_INVALID_ARGUMENT, batch_indices_ ? "batch_indices" : "image_ends",
           ": expected rois of [K, 4] with it, got ", to_string(shape));
    }
    if (!names_images && !is_listed && problem.images > 1 && shape[0] > 0) {
      fail(CULL_INVALID_ARGUMENT, "rois: expected shape [K, 5] or [B, M, 4], or batch_indices, ",
           "for a batch of ", problem.images, ", got ", to_string(shape), " alone");
    }
    if (counts_ && !is_padded && (names_images || is_listed || problem.images != 1)) {
      fail(CULL_INVALID_ARGUMENT, "counts: expected rois of [B, M, 4] with it, got ",
           to_string(shape));
    }
    const int64_t per_image = shape[shape.size() - 2];
    if (per_image > INT32_MAX || (is_padded && per_image * shape[0] > INT32_MAX)) {
      fail(CULL_UNSUPPORTED, "rois: expected under 2^31 regions, got shape ", to_string(shape));
    }
    problem.regions = static_cast<int32_t>(is_padded ? per_image * shape[0] : per_image);
    problem.per_image = is_padded || counts_ ? static_cast<int32_t>(per_image) : 0;
    batch_indices_.conform({problem.regions});
    image_ends_.conform({problem.images});
    counts_.conform({problem.images});
  }

  Tensor rois_, batch_indices_, image_ends_, counts_;
};

class ForwardCall : public Call<roi_align::Forward> {
 public:
  ForwardCall(const cull_roi_align* handle, const cull_roi_align_tensors* tensors)
      : ForwardCall(required(handle, "roi_align"), entry::read_tensors(tensors)) {}

  bool bind(Workspace workspace) {
    const Tensor output("output", output_, kFloats);
    check_bins(output);
    bind_with(output, workspace);
    return !output.empty();
  }

 private:
  static constexpr LevelList::Names kNames{"levels"};

  ForwardCall(const cull_roi_align& handle, const cull_roi_align_tensors& given)
      : Call(handle, given, kNames, given.levels, "input", given.input), output_(given.output) {}

  const DLTensor* output_;
};

class BackwardCall : public Call<roi_align::Backward> {
 public:
  BackwardCall(const cull_roi_align* handle, const cull_roi_align_backward_tensors* tensors)
      : BackwardCall(required(handle, "roi_align"), entry::read_tensors(tensors)) {}

  bool bind(Workspace workspace) {
    bind_with(grad_output_, workspace);
    bool has_work = false;
    for (size_t level = 0; level < maps_.size(); ++level) has_work |= !maps_[level].empty();
    return has_work;
  }

 private:
  static constexpr LevelList::Names kNames{"grad_levels"};

  BackwardCall(const cull_roi_align& handle, const cull_roi_align_backward_tensors& given)
      : Call(handle, given, kNames, given.grad_levels, "grad_input", given.grad_input),
        grad_output_("grad_output", given.grad_output, kFloats) {
    if (problem.is_max) {
      fail(CULL_UNSUPPORTED, "reduction: expected an average for the backward pass, got a maximum");
    }
    check_bins(grad_output_);
  }

  Tensor grad_output_;
};

}  // namespace

cull_status cull_roi_align_options_init(cull_roi_align_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_roi_align_create(const cull_context* context,
                                  const cull_roi_align_options* options,
                                  cull_roi_align** roi_align) {
  return entry::create(context, options, kDefaults, check, roi_align, "roi_align");
}

void cull_roi_align_destroy(cull_roi_align* roi_align) { delete roi_align; }

cull_status cull_roi_align_output_shape(const cull_roi_align* roi_align,
                                        const cull_roi_align_tensors* tensors, int32_t* ndim,
                                        int64_t* shape) {
  return entry::output_shape<ForwardCall>(roi_align, tensors, ndim, shape);
}

cull_status cull_roi_align_workspace_size(const cull_roi_align* roi_align,
                                          const cull_roi_align_tensors* tensors, size_t* bytes) {
  return entry::workspace_size<ForwardCall>(roi_align, tensors, bytes);
}

cull_status cull_roi_align_run(const cull_roi_align* roi_align,
                               const cull_roi_align_tensors* tensors, void* workspace,
                               size_t workspace_bytes, void* stream) {
  return entry::run<ForwardCall>(roi_align, tensors, {workspace, workspace_bytes}, stream);
}

cull_status cull_roi_align_backward_workspace_size(const cull_roi_align* roi_align,
                                                   const cull_roi_align_backward_tensors* tensors,
                                                   size_t* bytes) {
  return entry::workspace_size<BackwardCall>(roi_align, tensors, bytes);
}

cull_status cull_roi_align_backward_run(const cull_roi_align* roi_align,
                                        const cull_roi_align_backward_tensors* tensors,
                                        void* workspace, size_t workspace_bytes, void* stream) {
  return entry::run<BackwardCall>(roi_align, tensors, {workspace, workspace_bytes}, stream);
}
