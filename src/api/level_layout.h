// How many levels a head has, and their anchors, rows and columns; and any input cut to fit them.
#pragma once

#include "api/detect_options.h"
#include "api/level_tensors.h"

namespace cull {

class LevelLayout {
 public:
  using Each = std::array<LevelAxes, CULL_MAX_LEVELS>;

  // `scores` is the head, or its class scores.
  LevelLayout(const cull_detect_options& options, const LevelList& scores, const LevelList& boxes,
              const Tensor& anchors);

  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] const LevelShape& operator[](size_t level) const { return shapes_.at(level); }
  [[nodiscard]] int64_t images() const { return images_; }
  [[nodiscard]] int64_t boxes() const { return boxes_; }
  [[nodiscard]] bool channels_last() const { return channels_last_; }

  // A two-stage detector's tensors have no batch axis, and hold one image after another.
  [[nodiscard]] int64_t images_in_a_row() const { return images_in_a_row_; }

  // Gives each level its part of an input, with one anchor's channels. `given` has an entry for
  // each tensor.
  [[nodiscard]] Each spread(const LevelList& list, const Each& given) const;
  [[nodiscard]] const Each& scores() const { return scores_; }

 private:
  void find_grid(const LevelList& scores, const Tensor& anchors);
  [[nodiscard]] bool try_network_shape(size_t given, int64_t anchors, bool rounds_up);
  void refuse_reversed_strides() const;
  void count_anchors(const LevelList& boxes, const Tensor& anchors);
  [[nodiscard]] LevelAxes by_image(LevelAxes axes) const;
  [[nodiscard]] LevelAxes fitted(LevelAxes axes, size_t level) const;

  const cull_detect_options& options_;
  const char* scores_name_;
  bool channels_last_;
  size_t count_;
  int64_t images_ = 0, images_in_a_row_ = 1, boxes_ = 0, cells_ = 0;
  std::array<LevelShape, CULL_MAX_LEVELS> shapes_;
  Each scores_;
};

}  // namespace cull
