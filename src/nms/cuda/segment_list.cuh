// A segment's candidates as a list: its scores where they lie, or entries that a kernel has listed.
#pragma once

#include <cuda_fp16.h>

#include "nms/cuda/keyed_score.cuh"
#include "nms/cuda/tuning.cuh"
#include "nms/segments.h"

namespace cull::nms {

// Score may be wider than the segment's scores.
template <class Score>
struct SegmentList {
  using Entry = KeyedScore<Score>;

  const char* data;
  int64_t stride;  // of scores
  Dtype dtype;
  bool has_entries;
  uint32_t length;
  Score least;

  __device__ __forceinline__ static SegmentList of(const Segments& segments, uint32_t segment,
                                                   Score least) {
    const Problem& problem = segments.problem;
    const View& scores = problem.scores;
    const uint32_t image = segments.image_of(segment);
    SegmentList list{nullptr,
                     scores.stride[1],
                     scores.dtype,
                     segments.has_entries,
                     static_cast<uint32_t>(problem.boxes_per_image),
                     least};
    list.data = segments.has_entries
                    ? segments.entries + int64_t{segment} * list.length * list.entry_bytes()
                    : scores(image, 0, segment - image * segments.per_image).address;
    if (problem.valid_counts) list.length = problem.valid_counts(image).count(list.length);
    return list;
  }

  [[nodiscard]] __device__ bool is_wide() const {
    return sizeof(Score) == 8 && real_dtype(dtype) == Dtype::kFloat64;
  }

  [[nodiscard]] __device__ int entry_bytes() const {
    return is_wide() ? kEntryBytes<double> : kEntryBytes<float>;
  }

  [[nodiscard]] __device__ __forceinline__ Score score(uint32_t i) const {
    return Element{const_cast<char*>(data) + i * stride, dtype}.real<Score>();
  }

  // Gives sort::kPadding for a score that does not pass.
  [[nodiscard]] __device__ __forceinline__ Entry entry(uint32_t i) const {
    if (has_entries) return is_wide() ? read_entry<Score>(data, i) : read_entry<float>(data, i);
    const Score own = score(i);
    return own >= least ? entry_of(own, i) : sort::kPadding<Entry>;
  }

  // Gives a bit for each of kCount elements, from `first` on and a block's size apart, that may be
  // a candidate with an entry under `end`. Only keys are compared.
  template <int kCount>
  [[nodiscard]] __device__ __forceinline__ uint32_t sift(uint32_t first, Entry end) const {
    const auto bits_for = [&]<class T>(T, const char* address, int64_t step, const auto& passes) {
      T values[kCount];
      address += first * step;
      const int left = (length - 1 - first) >> (__ffs(blockDim.x) - 1);
#pragma unroll
      for (int i = 0; i < kCount; ++i, address += blockDim.x * step) {
        values[i] = i <= left ? *reinterpret_cast<const T*>(address) : T{};
      }
      uint32_t bits = 0;
#pragma unroll
      for (int i = 0; i < kCount; ++i) bits |= passes(values[i]) ? 1U << i : 0;
      return bits;
    };
    uint32_t bits = 0;
    if (end != sort::kPadding<Entry>) --end;
    if (has_entries) {
      const auto top = static_cast<uint32_t>(end >> (is_wide() ? 8 * sizeof(Score) : 32));
      bits = bits_for(uint32_t{}, data + entry_bytes() - sizeof(uint32_t), entry_bytes(),
                      [&](uint32_t key) { return key <= top || end == sort::kPadding<Entry>; });
    } else {
      // Padding has the key of a NaN, which fmax passes over.
      const Score bound = fmax(least, sort::of_descending_key<Score>(sort::key_of(end)));
      const auto passes = [&](auto score) { return static_cast<Score>(score) >= bound; };
      if (least != least) return 0;
      if (dtype == Dtype::kFloat32) {
        bits = bits_for(float{}, data, stride, passes);
      } else if (dtype == Dtype::kFloat16) {
        bits =
            bits_for(__half{}, data, stride, [&](__half own) { return passes(__half2float(own)); });
      } else if (dtype == Dtype::kBfloat16) {
        bits = bits_for(uint16_t{}, data, stride,
                        [&](uint32_t own) { return passes(__uint_as_float(own << 16)); });
      } else if (sizeof(Score) == 8 && dtype == Dtype::kFloat64) {
        bits = bits_for(Score{}, data, stride, passes);
      } else {
#pragma unroll 1
        for (int i = 0; i < kCount; ++i) {
          if (passes(score(min(first + i * blockDim.x, length - 1)))) bits |= 1U << i;
        }
      }
    }
    const uint32_t rest = (length - 1 - first) >> (__ffs(blockDim.x) - 1);
    return rest < kCount ? bits & ((2U << rest) - 1) : bits;
  }

  // The same bits, for exactly the entries from `begin` up to `end`.
  template <int kCount>
  [[nodiscard]] __device__ __forceinline__ uint32_t choose(uint32_t first, Entry begin,
                                                           Entry end) const {
    uint32_t bits = sift<kCount>(first, end);
    // A bound between two keys needs no second look.
    if (begin == 0 &&
        (end == sort::kPadding<Entry> || (sizeof(Score) == 4 && sort::index_of(end) == 0)))
      return bits;
    for (uint32_t rest = bits; rest != 0; rest &= rest - 1) {
      const Entry own = entry(first + (__ffs(rest) - 1) * blockDim.x);
      if (own < begin || own >= end) bits ^= rest & -rest;
    }
    return bits;
  }
};

// A run's options, in the forms that the kernels want.
template <boxes::BoxRule Rule, class Score>
struct Terms {
  Rule rule;
  Score least;
  int32_t max_kept;

  CULL_HOST_DEVICE Terms(const Segments& segments, const Settings& settings)
      : rule(segments.problem.geometry(settings.options)),
        least(least_passing_score<Score>(settings.options, segments.problem.scores.dtype)),
        max_kept(settings.max_kept) {}

  // If any option is on the device, a kernel must make its own.
  static Terms on_host(Segments segments) {
    segments.live = {};
    return {segments, segments.settings()};
  }

  [[nodiscard]] __device__ __forceinline__ Terms of_run(const Segments& segments) const {
    return segments.live.any ? Terms(segments, segments.settings()) : *this;
  }
};

}  // namespace cull::nms
