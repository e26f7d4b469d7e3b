// From rows of values to each row's first k.
#pragma once

#include "operators.hpp"
#include "results.hpp"
#include "round_trip.hpp"

namespace cullkit {

enum class Order { kLargest, kSmallest };

namespace detail {

template <class T>
Batch<Ranked<T>> run_topk(Scratch& scratch, const View& input, int64_t k, Order order,
                          StreamView stream) {
  SortOptions options;
  options.k = k;
  options.descending = order == Order::kLargest;
  const Sort sort(scratch.context, options);
  SortTensors tensors;
  tensors.input = input;
  const Shape shape = sort.output_shape(tensors);
  if (const DLDataType dtype = input.get()->dtype;
      dtype.code != kDtype<T>.code || dtype.bits != kDtype<T>.bits) {
    refuse("input", "elements of topk<T>'s type, which is float by default", "another dtype",
           StatusCode::kInvalidDtype);
  }

  RoundTrip trip(scratch, stream);
  const auto values = trip.output<T>(tensors.values, shape);
  const auto indices = trip.output<int32_t>(tensors.indices, shape);
  trip.run(sort, tensors);

  Batch<Ranked<T>> rows(Shape(shape.data(), &shape.back()).elements());
  size_t next = 0;
  for (std::vector<Ranked<T>>& row : rows) {
    row.resize(static_cast<size_t>(shape.back()));
    for (Ranked<T>& entry : row) {
      entry = {trip.read(values)[next], trip.read(indices)[next]};
      ++next;
    }
  }
  return rows;
}

}  // namespace detail
}  // namespace cullkit
