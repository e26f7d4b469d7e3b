// Stage 4 of detect: the kept candidates go into the caller's tensors, in the image's coordinates.
#pragma once

#include "boxes/upright.h"
#include "detect/decode.h"
#include "detect/score.h"

namespace cull::detect {

struct Writing {
  View scale, offset, clip;
  View extras;  // by image, box and channel
  int64_t extra_channels = 0;

  int64_t slots = 0;
  View out_boxes, out_scores, out_classes, out_indices, out_extras, counts;

  [[nodiscard]] CULL_HOST_DEVICE int64_t extras_wanted() const {
    return out_extras ? extra_channels : 0;
  }

  // `found` is null for an unused slot.
  template <class Real, class Score>
  CULL_HOST_DEVICE void write(const Scoring& scoring, const Decoding& decoding, int64_t image,
                              int64_t slot, const nms::Candidate* found) const {
    if (out_classes) out_classes(image, slot).set_integer(found ? found->label : -1);
    if (out_indices) out_indices(image, slot).set_integer(found ? found->box : -1);
    Score score = 0;
    Real row[Decoding::kMostColumns] = {};
    if (found != nullptr) {
      score = scoring.score_of<Score>(image, found->box, found->label);
      decoding.decode(image, *found, row);
      to_image(decoding.format, image, row);
    }
    if (out_scores) out_scores(image, slot).set_real(score);
    if (!out_boxes) return;
    for (int i = 0; i < 4; ++i) out_boxes(image, slot, i).set_real(row[i]);
    if (boxes::is_rotated(decoding.format)) out_boxes(image, slot, 4).set_real(row[4]);
  }

  template <class Score>
  CULL_HOST_DEVICE void write_extra(int64_t image, int64_t slot, int64_t channel,
                                    const nms::Candidate* found) const {
    out_extras(image, slot, channel)
        .set_real(found ? extras.real<Score>(image, found->box, channel) : Score{0});
  }

 private:
  // A frame may be given in integers, whatever the boxes are computed in.
  template <class Real>
  static CULL_HOST_DEVICE Real number(Element element) {
    return static_cast<Real>(element.real<double>());
  }

  // An upright box also becomes ordered corners.
  template <class Real>
  CULL_HOST_DEVICE void to_image(int32_t format, int64_t image,
                                 Real (&row)[Decoding::kMostColumns]) const {
    if (boxes::is_rotated(format)) {
      for (int axis = 0; axis < 2; ++axis) {
        row[axis] = unletterbox(image, axis, row[axis]);
        if (scale) row[2 + axis] /= number<Real>(scale(image));
      }
      return;
    }
    const auto corners = boxes::Upright<Real>::from_numbers(format, row[0], row[1], row[2], row[3]);
    row[0] = unletterbox(image, 0, corners.x1), row[1] = unletterbox(image, 1, corners.y1);
    row[2] = unletterbox(image, 0, corners.x2), row[3] = unletterbox(image, 1, corners.y2);
  }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Real unletterbox(int64_t image, int axis, Real corner) const {
    if (offset) corner -= number<Real>(offset(image, axis));
    if (scale) corner /= number<Real>(scale(image, axis));
    if (!clip) return corner;
    const Real most = number<Real>(clip(image, axis));
    return corner < 0 ? 0 : corner > most ? most : corner;
  }
};

}  // namespace cull::detect
