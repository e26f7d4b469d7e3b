// The only code that knows which channel of which tensor holds what of a head.
#pragma once

#include "api/level_layout.h"
#include "detect/detect.h"

namespace cull {

class HeadReader {
 public:
  // Gives the problem its head, and the sizes and dtypes that follow from it. `listed_classes` is
  // the length of an argument that has an entry for each class, or 0.
  HeadReader(const cull_detect_options& options, const cull_detect_tensors& given,
             int64_t listed_classes, detect::Problem& problem);

  // Calls visit(tensor) for each, in the order of the quantization's pairs.
  template <class Visit>
  void for_each_array(const Visit& visit) const {
    for (const LevelList* list : {&scores_, &boxes_, &objectness_, &extras_}) {
      for (size_t level = 0; level < list->size(); ++level) visit((*list)[level]);
    }
  }

  [[nodiscard]] const Tensor& anchors() const { return anchors_; }

  // Gives the problem its addresses, once they have been checked.
  void bind() const;

 private:
  using Each = LevelLayout::Each;

  struct Binding {
    detect::Part* part;
    const Tensor* tensor;
    int64_t offset;
  };

  [[nodiscard]] int64_t box_channels() const;
  [[nodiscard]] int64_t first_class() const;
  [[nodiscard]] int64_t keypoint_channels() const;

  void check_inputs() const;
  void check_quantization();
  void adopt_three_axes(int64_t listed_classes);
  void read_classes(const LevelLayout& layout, int64_t listed_classes);
  void read_cells(const LevelLayout& layout);
  void read_boxes(const LevelLayout& layout);
  [[nodiscard]] LevelAxes lone_boxes(const LevelLayout& layout, int64_t channels,
                                     int64_t& class_step);
  void read_objectness(const LevelLayout& layout);
  void read_extras(const LevelLayout& layout);
  void set_parts(detect::Part detect::Level::* member, const Each& each, int64_t first_channel);

  const cull_detect_options& options_;
  detect::Problem& problem_;
  LevelList scores_, boxes_, objectness_, extras_;  // the scores may be a whole head
  Tensor anchors_;
  bool rotated_;
  bool angle_is_last_;  // and not with the box
  bool pair_for_every_array_ = false;
  size_t bound_ = 0;
  std::array<Binding, CULL_MAX_HEAD_ARRAYS> bindings_;
};

}  // namespace cull
