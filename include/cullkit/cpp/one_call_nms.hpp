// From boxes and scores to each image's kept indices.
#pragma once

#include "inputs.hpp"
#include "operators.hpp"
#include "results.hpp"
#include "round_trip.hpp"

namespace cullkit::detail {

inline Batch<int64_t> run_nms(Scratch& scratch, const NmsInputs& inputs, const NmsOptions& options,
                              StreamView stream) {
  const Nms nms(scratch.context, options);
  NmsTensors tensors = tensors_of(inputs);
  const Shape shape = nms.output_shape(tensors);
  const auto images = static_cast<size_t>(shape.size() == 2 ? shape[0] : 1);

  RoundTrip trip(scratch, stream);
  const auto counts = trip.output<int32_t>(tensors.counts, {images});
  const auto indices = trip.output<int32_t>(tensors.indices, shape);
  trip.run(nms, tensors);

  Batch<int64_t> kept(images);
  for (size_t image = 0; image < images; ++image) {
    const int32_t* first = trip.read(indices) + (image * static_cast<size_t>(shape.back()));
    kept[image].assign(first, first + trip.read(counts)[image]);
  }
  return kept;
}

}  // namespace cullkit::detail
