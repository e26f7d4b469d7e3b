// Loops that store at computed addresses. Many processors, and most virtual machines, hold back a
// load until all earlier stores have addresses. So a few turns do all their loads first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "core/portable.h"

namespace cull {

// Calls finish(middle(start(i))) for each i under `count`. Each of the three sees the i in order.
template <class Start, class Middle, class Finish>
CULL_HOST_DEVICE void in_batches(size_t count, const Start& start, const Middle& middle,
                                 const Finish& finish) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const auto a = start(i), b = start(i + 1), c = start(i + 2), d = start(i + 3);
    const auto w = middle(a), x = middle(b), y = middle(c), z = middle(d);
    finish(w), finish(x), finish(y), finish(z);
  }
  for (; i < count; ++i) finish(middle(start(i)));
}

template <class Start, class Finish>
CULL_HOST_DEVICE void in_batches(size_t count, const Start& start, const Finish& finish) {
  in_batches(count, start, [](auto same) { return same; }, finish);
}

// Adds 1 to counts[bucket_of(i)] for each i.
template <class Count, class BucketOf>
CULL_HOST_DEVICE void count_into(Count* counts, size_t count, const BucketOf& bucket_of) {
  in_batches(count, bucket_of, [counts](size_t bucket) { ++counts[bucket]; });
}

// Calls put(i, ends[bucket_of(i)]++) for each i.
template <class Count, class BucketOf, class Put>
CULL_HOST_DEVICE void deal(Count* ends, size_t count, const BucketOf& bucket_of, const Put& put) {
  struct Turn {
    size_t i, place;
  };
  in_batches(
      count, [&](size_t i) { return Turn{i, static_cast<size_t>(bucket_of(i))}; },
      [ends](Turn turn) { return Turn{turn.i, ends[turn.place]++}; },
      [&](Turn turn) { put(turn.i, turn.place); });
}

// Calls put(i, its place in the stable order by bucket) for each i, and leaves each bucket's end.
template <class Count, class BucketOf, class Put>
CULL_HOST_DEVICE void sort_by_bucket(Count* ends, size_t buckets, size_t count,
                                     const BucketOf& bucket_of, const Put& put) {
  std::fill_n(ends, buckets, 0);
  count_into(ends, count, bucket_of);
  std::exclusive_scan(ends, ends + buckets, ends, Count{0});
  deal(ends, count, bucket_of, put);
}

}  // namespace cull
