// What a call for masks from prototypes and one for pasted masks check alike.
#pragma once

#include "api/boxes.h"
#include "api/entry.h"
#include "masks/masks.h"

namespace cull {

template <class Options>
void check_mask_options(const Options& options) {
  check_number(options.threshold, "threshold");
  check_range(options.height, 0, kLongestSide, "height");
  check_range(options.width, 0, kLongestSide, "width");
  check_choice(options.format, CULL_MASKS_LABELS, "format", "a CULL_MASKS_ constant");
}

class MaskCall {
 public:
  [[nodiscard]] std::vector<int64_t> output_shape() const {
    if (problem.format == CULL_MASKS_LABELS)
      return boxes_.batch_and({problem.rows, problem.columns});
    return boxes_.batch_and({problem.masks, problem.rows, problem.out_columns()});
  }

  masks::Problem problem;

 protected:
  template <class Handle, class Tensors>
  MaskCall(const Handle& handle, const Tensors& given)
      : boxes_("boxes", given.boxes, CULL_BOX_XYXY),
        counts_("counts", given.counts, kIntegers),
        device_(*handle.device),
        out_(given.out_masks) {
    problem.images = boxes_.images();
    problem.masks = boxes_.per_image();
    problem.rows = static_cast<int32_t>(handle.options.height);
    problem.columns = static_cast<int32_t>(handle.options.width);
    problem.format = static_cast<int32_t>(handle.options.format);
    problem.threshold = static_cast<float>(handle.options.threshold);
    if (int64_t{problem.images} * std::max(problem.masks, 1) * problem.rows > INT32_MAX) {
      fail(CULL_UNSUPPORTED, "boxes: expected B * M * height under 2^31, got shape ",
           to_string(boxes_.shape()), " and a height of ", problem.rows);
    }
    counts_.conform({problem.images});
  }

  // Takes the tensor whose last two axes are resampled.
  void take_source_sides(const Tensor& source) {
    const Shape sides = source.shape().last(2);
    const bool too_long = std::ranges::max(sides) > kLongestSide;
    if (too_long || std::ranges::min(sides) == 0) {
      fail(too_long ? CULL_UNSUPPORTED : CULL_INVALID_ARGUMENT, source.name(),
           ": expected h and w from 1 to 2^20, got shape ", to_string(source.given_shape()));
    }
    problem.source_rows = static_cast<int32_t>(sides[0]);
    problem.source_columns = static_cast<int32_t>(sides[1]);
    problem.source.dtype = source.dtype();
  }

  bool bind_output(std::initializer_list<const Tensor*> inputs, Workspace workspace) {
    constexpr std::array kDtypes{DtypeSet{dtype_bits(Dtype::kBool, Dtype::kUint8), "bool or uint8"},
                                 DtypeSet{dtype_bits(Dtype::kUint8), "uint8 for bits"},
                                 DtypeSet{dtype_bits(Dtype::kInt32), "int32 for labels"}};
    Tensor out("out_masks", out_, kDtypes.at(problem.format));
    out.expect_present();
    out.expect_shape(output_shape());
    check_memory(device_.id(), inputs, {&out}, workspace);
    const int64_t planes = problem.format == CULL_MASKS_LABELS ? 1 : problem.masks;
    out.conform({problem.images, planes, problem.rows, problem.out_columns()});
    problem.out = out.view<4>(0);
    problem.boxes = boxes_.view(boxes_.first_axis());
    problem.counts = counts_.view(0);
    return !out.empty();
  }

  Boxes boxes_;
  Tensor counts_;

 private:
  const Device& device_;
  const DLTensor* out_;
};

}  // namespace cull
