// The walk over pooled elements and the inputs at their indices, which unpooling and the backward
// pass of a maximum share.
#pragma once

#include "pool/cpu/lines.h"

namespace cull::pool {

// Small planes go several at a time, within the first-level cache.
Bundles bundles_of_pairs(const CpuDevice& cpu, const Problem& problem);

// Zeroes all of `full` and says so, if it is large and its bundles are too few for the threads.
bool clear_ahead(const CpuDevice& cpu, const Problem& problem, const Bundles& bundles);

class Pairs {
 public:
  explicit Pairs(const Problem& problem);

  // Calls visit(a pooled element, the full one at its index), row by row in each plane. An index
  // outside the plane gets a zero that is then thrown away.
  template <class T, class Full, class Visit>
  void for_each(const Bundle& bundle, const Visit& visit) const {
    problem_.int64_indices ? walk<int64_t, T, Full>(bundle, visit)
                           : walk<int32_t, T, Full>(bundle, visit);
  }

 private:
  struct Loop {
    int64_t count, pooled, indices, full;  // the last three are strides
    uint64_t numbers;                      // how far the first index moves
  };

  struct Numbers {
    uint64_t first, count;
    int64_t stride;  // in elements
  };

  static constexpr int kTogether = 4;

  // Visits neighbouring columns or channels until an index is out of range, and says how many. A
  // few indices are read before any store, for the reason in core/cpu/batches.h.
  template <int kChannelStep, class Index, class T, class Full, class Visit>
  [[gnu::noinline]] static int64_t walk_dense(const Index* indices, T* pooled, Full* full,
                                              int64_t count, Numbers numbers, Visit visit) {
    const uint64_t first = numbers.first, plane = numbers.count;
    const int64_t stride = kChannelStep == 0 ? 1 : numbers.stride;
    int64_t i = 0;
    for (; i + kTogether <= count; i += kTogether) {
      uint64_t own[kTogether];
      for (int j = 0; j < kTogether; ++j) own[j] = indices[i + j] - first;
      if (own[0] >= plane || own[1] >= plane || own[2] >= plane || own[3] >= plane) break;
      for (int j = 0; j < kTogether; ++j) {
        Full& other = full[static_cast<int64_t>(own[j]) * stride + (i + j) * kChannelStep];
        visit(pooled[i + j], other);
      }
    }
    return i;
  }

  template <class Index, class T, class Full, class Visit>
  [[gnu::noinline]] void walk(const Bundle& bundle, const Visit& visit) const {
    Loop channels = channels_;
    channels.count = bundle.channels;
    const Loop inner = channels_inside_ ? channels : columns_;
    const Loop outer = channels_inside_ ? columns_ : channels;
    const uint64_t plane = problem_.full_plane();
    const uint64_t first_index = problem_.first_index(bundle.item, bundle.channel);
    char* const planes = problem_.full.at(bundle.item, bundle.channel);
    const int64_t stride = problem_.full.stride[kWidth];
    const uint64_t linear_under = is_linear_ ? plane : 0;
    const bool is_dense = is_linear_ && inner.count >= kTogether && inner.numbers == 0 &&
                          inner.pooled == sizeof(T) && inner.indices == sizeof(Index) &&
                          (channels_inside_ ? inner.full : stride) == sizeof(Full);
    for (int64_t slice = 0; slice < slices_; ++slice) {
      for (int64_t row = 0; row < rows_; ++row) {
        char* const pooled_row = problem_.pooled.at(bundle.item, bundle.channel, slice, row);
        char* const index_row = problem_.indices.at(bundle.item, bundle.channel, slice, row);
        for (int64_t j = 0; j < outer.count; ++j) {
          char *pooled = pooled_row + j * outer.pooled, *index = index_row + j * outer.indices;
          char* full = planes + j * outer.full;
          uint64_t first = first_index + j * outer.numbers;
          int64_t done = 0;
          if (is_dense) {
            const auto run = channels_inside_ ? walk_dense<1, Index, T, Full, Visit>
                                              : walk_dense<0, Index, T, Full, Visit>;
            done = run(&element_at<Index>(index), &element_at<T>(pooled), &element_at<Full>(full),
                       inner.count, {first, plane, stride / int64_t{sizeof(Full)}}, visit);
            pooled += done * inner.pooled, index += done * inner.indices, full += done * inner.full;
          }
          for (; done < inner.count; ++done) {
            const uint64_t number = element_at<Index>(index) - first;
            if (number < linear_under) [[likely]] {
              visit(element_at<T>(pooled),
                    element_at<Full>(full + static_cast<int64_t>(number) * stride));
            } else {
              Full none{};
              visit(element_at<T>(pooled),
                    number < plane ? element_at<Full>(full + offset_of(number)) : none);
            }
            pooled += inner.pooled, index += inner.indices;
            full += inner.full, first += inner.numbers;
          }
        }
      }
    }
  }

  // In bytes, of the input with this number in its plane.
  [[nodiscard, gnu::cold]] int64_t offset_of(int64_t number) const;

  const Problem& problem_;
  bool is_linear_, channels_inside_;
  int64_t slices_, rows_;  // 1 if they are a part of `columns_`
  Loop columns_, channels_;
};

}  // namespace cull::pool
