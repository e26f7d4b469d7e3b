// An argument of [B, N, K] or [N, K] boxes.
#pragma once

#include <vector>

#include "core/error.h"
#include "core/tensor.h"
#include "nms/nms.h"

namespace cull {

// Gives boxes that are written as an empty list, or as [B, N, 1, K], their plain shape.
inline void adopt_plain_boxes(Tensor& boxes, int columns) {
  const Shape given = boxes.shape();
  if (boxes.is_empty_list()) {
    boxes.adopt({0, columns});
  } else if (given.size() == 4 && given[2] == 1) {
    boxes.adopt({given[0], given[1], given[3]});
  }
}

// Only one image's scores may lack the batch axis. Boxes of [N, 1, K] with scores of [N] are meant
// as one image, and must not pass for a batch of N.
inline bool starts_with_batch(const Tensor& scores, int64_t images) {
  return images == 1 || (scores.shape().size() >= 2 && scores.shape()[0] == images);
}

// A letterbox's scale, offset or clip: [B, 2], or [B]. The first axis is the batch's, so that a
// pair is never taken for two images.
inline void conform_pairs(Tensor& pairs, int64_t images) {
  if (const Shape shape = pairs.shape(); !shape.empty() && shape[0] != images) {
    shape.size() == 1 ? pairs.expect_shape({images}) : pairs.expect_shape({images, 2});
  }
  if (!pairs.adopt({images})) pairs.conform({images, 2});
}

class Boxes : public Tensor {
 public:
  Boxes(const char* name, const DLTensor* tensor, int32_t format)
      : Tensor(name, tensor, kReals), format_(format) {
    expect_present();
    const int columns = boxes::columns_of(format);
    adopt_plain_boxes(*this, columns);
    const Shape given = shape();
    const bool takes_more = format == CULL_BOX_LIDAR;
    if ((given.size() != 2 && given.size() != 3) ||
        (takes_more ? given.back() < columns : given.back() != columns)) {
      const char* const end = takes_more ? " or more]" : "]";
      fail(CULL_INVALID_ARGUMENT, name, ": expected shape [N, ", columns, end, " or [B, N, ",
           columns, end, ", got ", to_string(given_shape()));
    }
    if (given[0] > INT32_MAX || given[given.size() - 2] > INT32_MAX ||
        int64_t{images()} * per_image() > nms::kMaxBoxesInCall) {
      fail(CULL_UNSUPPORTED, name, ": expected B and N under 2^31 and B * N at most 2^34, got ",
           to_string(given));
    }
  }

  // [B] or [].
  [[nodiscard]] Shape batch() const { return shape().first(shape().size() - 2); }

  [[nodiscard]] std::vector<int64_t> batch_and(std::initializer_list<int64_t> sizes) const {
    std::vector<int64_t> whole(sizes);
    whole.insert(whole.begin(), batch().begin(), batch().end());
    return whole;
  }

  [[nodiscard]] int32_t images() const {
    return batch().empty() ? 1 : static_cast<int32_t>(shape()[0]);
  }
  [[nodiscard]] int32_t per_image() const { return static_cast<int32_t>(shape()[batch().size()]); }

  // The first_axis for a view of the boxes or of a tensor that goes with them: axis 0 is the image.
  [[nodiscard]] int first_axis() const { return batch().empty() ? 1 : 0; }

  [[nodiscard]] boxes::BoxTensor rows() const {
    return boxes::BoxTensor::of_rows(view(first_axis()), format_);
  }

 private:
  int32_t format_;
};

}  // namespace cull
