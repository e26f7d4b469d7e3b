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
  // One axis of an image's frame.
  template <class Real>
  struct Frame {
    Real offset, scale, most;
  };

  // A frame may be given in integers, whatever the boxes are computed in.
  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Frame<Real> frame_of(int64_t image, int axis) const {
    const auto read = [&](const View& view) {
      return view ? static_cast<Real>(view.real<double>(image, axis)) : Real{0};
    };
    return {read(offset), read(scale), read(clip)};
  }

  // An upright box also becomes ordered corners.
  template <class Real>
  CULL_HOST_DEVICE void to_image(int32_t format, int64_t image,
                                 Real (&row)[Decoding::kMostColumns]) const {
    const bool rotated = boxes::is_rotated(format);
    if (!rotated) {
      const auto box = boxes::Upright<Real>::from_numbers(format, row[0], row[1], row[2], row[3]);
      row[0] = box.x1, row[1] = box.y1, row[2] = box.x2, row[3] = box.y2;
    }
    if (!offset && !scale && !clip) return;
    for (int axis = 0; axis < 2; ++axis) {
      const Frame<Real> frame = frame_of<Real>(image, axis);
      row[axis] = unletterbox(frame, row[axis], true);
      row[2 + axis] = unletterbox(frame, row[2 + axis], !rotated);
    }
  }

  // A side's length does not move. Rotated boxes have no clip.
  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Real unletterbox(const Frame<Real>& frame, Real value,
                                                  bool moves) const {
    if (offset && moves) value -= frame.offset;
    if (scale) value /= frame.scale;
    if (!clip) return value;
    return value < 0 ? 0 : value > frame.most ? frame.most : value;
  }
};

}  // namespace cull::detect
