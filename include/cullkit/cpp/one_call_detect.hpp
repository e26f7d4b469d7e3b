// From a head to each image's detections.
#pragma once

#include "head_sizes.hpp"
#include "inputs.hpp"
#include "results.hpp"
#include "round_trip.hpp"

namespace cullkit::detail {

// Six numbers for each letterbox.
inline std::vector<double> numbers_of(const std::vector<Letterbox>& letterboxes) {
  std::vector<double> numbers;
  for (const Letterbox& each : letterboxes) {
    for (const auto& pair : {each.scale, each.offset, each.clip}) {
      for (const double number : pair) numbers.push_back(number);
    }
  }
  return numbers;
}

// Points scale, offset and clip at one upload of those numbers.
inline void give_letterboxes(const std::vector<double>& numbers, int64_t images, bool rotated,
                             RoundTrip& trip, DetectTensors& tensors) {
  const size_t count = numbers.size() / 6;
  if (tensors.scale || tensors.offset || tensors.clip) {
    refuse("letterboxes", "these or else scale, offset and clip", "both");
  }
  if (count != 1 && count != static_cast<size_t>(images)) {
    refuse("letterboxes", "one, or one for each of " + std::to_string(images) + " images",
           std::to_string(count));
  }
  View all = numbers;
  trip.bring(all);
  const auto pairs = [&](int first) {
    return View(static_cast<const double*>(all.get()->data) + first, {images, 2},
                {count == 1 ? 0 : 6, 1}, all.get()->device);
  };
  tensors.scale = pairs(0);
  tensors.offset = pairs(2);
  if (!rotated) tensors.clip = pairs(4);
}

inline std::vector<float> row_of(const float* rows, int64_t row, int64_t length) {
  return {rows + (row * length), rows + ((row + 1) * length)};
}

inline std::vector<Keypoint> keypoints_of(const float* rows, int64_t row, int64_t count,
                                          int64_t size) {
  std::vector<Keypoint> keypoints(static_cast<size_t>(count));
  const float* numbers = rows + (row * count * size);
  for (Keypoint& keypoint : keypoints) {
    keypoint = {numbers[0], numbers[1], size == 3 ? numbers[2] : 1};
    numbers += size;
  }
  return keypoints;
}

inline Batch<Detection> run_detect(Scratch& scratch, const DetectInputs& inputs,
                                   const DetectOptions& options, StreamView stream) {
  const Detect detect(scratch.context, options);
  DetectTensors tensors = tensors_of(inputs);
  const HeadSizes sizes = head_sizes(detect, tensors);
  const int64_t images = sizes.images;
  const int64_t columns = sizes.box_columns;
  const int64_t points = options.keypoint_count;
  const int64_t extras = points > 0 ? 0 : sizes.extras;
  const std::vector<double> undo = numbers_of(inputs.letterboxes);

  RoundTrip trip(scratch, stream);
  if (!undo.empty()) give_letterboxes(undo, images, columns == 5, trip, tensors);
  const Shape shape = detect.output_shape(tensors);
  const int64_t slots = shape[1];
  const auto counts = trip.output<int32_t>(tensors.counts, {images});
  const auto boxes = trip.output<float>(tensors.out_boxes, {images, slots, columns});
  const auto scores = trip.output<float>(tensors.out_scores, shape);
  const auto classes = trip.output<int32_t>(tensors.out_classes, shape);
  const auto indices = trip.output<int32_t>(tensors.out_indices, shape);
  Result<float> more;
  if (points > 0) {
    more =
        trip.output<float>(tensors.out_keypoints, {images, slots, points, options.keypoint_size});
  } else if (extras > 0) {
    more = trip.output<float>(tensors.out_extras, {images, slots, extras});
  }
  trip.run(detect, tensors);

  Batch<Detection> found(static_cast<size_t>(images));
  for (int64_t image = 0; image < images; ++image) {
    std::vector<Detection>& detections = found[static_cast<size_t>(image)];
    detections.resize(static_cast<size_t>(trip.read(counts)[image]));
    int64_t row = image * slots;
    for (Detection& detection : detections) {
      detection.box = row_of(trip.read(boxes), row, columns);
      detection.score = trip.read(scores)[row];
      detection.class_id = trip.read(classes)[row];
      detection.index = trip.read(indices)[row];
      detection.extras = row_of(trip.read(more), row, extras);
      detection.keypoints = keypoints_of(trip.read(more), row, points, options.keypoint_size);
      ++row;
    }
  }
  return found;
}

}  // namespace cullkit::detail
