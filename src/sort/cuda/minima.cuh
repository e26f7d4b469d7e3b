// The least key of each group of neighbours in a row, found by the whole GPU in one read.
#pragma once

#include "core/cuda/access.cuh"
#include "core/cuda/early.cuh"
#include "core/cuda/warp.cuh"
#include "sort/cuda/tensor_rows.cuh"

namespace cull::sort {

// A quad is four neighbouring elements or keys, which a thread handles together.
inline constexpr int kLogQuad = 2;
inline constexpr int kQuad = 1 << kLogQuad;
inline constexpr int kLogWarpOfQuads = kLogQuad + 5;

// The key of every place past a row's valid length. Ties go to the lower place, so those come last.
template <class Key>
inline constexpr Key kNoKey = ~Key{0};

struct Minima {
  void* keys;       // [rows, groups]
  uint32_t groups;  // filled up to whole quads
  int log_group;    // from a quad to a warp of quads
};

// Whether each kCount elements of the row can be loaded at once.
template <class Element, int kCount, class Source>
__device__ __forceinline__ bool is_packed(const Source& source, const typename Source::Row& row) {
  constexpr size_t kAlignment = alignof(LoadUnits<Pack<Element, kCount>>);
  return source.problem.operands[kInput].stride[0] == sizeof(Element) &&
         reinterpret_cast<uintptr_t>(row.input.first_row) % kAlignment == 0;
}

// The neighbours that a thread reads in each round, and the stretch of a row that a block takes.
template <class Element>
inline constexpr int kOwnElements = sizeof(Element) < 4 ? kVectorBytes / sizeof(Element) : kQuad;
template <class Element>
inline constexpr int kStretchOf = kMinimaThreads * kMinimaRounds * kOwnElements<Element>;

// Writes the minima of the groups in the warp's part of a round. key_at(i) is the key i places
// after `first`.
template <int kOwn, class Key, class KeyAt>
__device__ __forceinline__ void write_minima(const Minima& minima, Key* keys, uint32_t first,
                                             bool exists, const KeyAt& key_at) {
  constexpr int kQuads = kOwn / kQuad;
  const int quads_in_group = 1 << (minima.log_group - kLogQuad);
  const uint32_t group = first >> minima.log_group;
  Key of_quads[kQuads];
  Key least = kNoKey<Key>;
#pragma unroll
  for (int quad = 0; quad < kQuads; ++quad) {
    const int i = quad * kQuad;
    of_quads[quad] = min(min(key_at(i), key_at(i + 1)), min(key_at(i + 2), key_at(i + 3)));
    if (!exists) of_quads[quad] = kNoKey<Key>;
    least = min(least, of_quads[quad]);
  }
  if (kQuads > 1 && quads_in_group < kQuads) {
    if (group >= minima.groups) return;
#pragma unroll
    for (int quad = 0; quad < kQuads; ++quad) {
      if (quads_in_group == 1) keys[group + quad] = of_quads[quad];
      if (quads_in_group == 2 && quad % 2 == 1)
        keys[group + quad / 2] = min(of_quads[quad - quad % 2], of_quads[quad]);
    }
    return;
  }
#pragma unroll
  for (int step = 1; step * kQuads < kWarpSize; step *= 2) {
    if (step * kQuads >= quads_in_group) break;
    least = min(least, __shfl_xor_sync(kAllLanes, least, step));
  }
  if (group << minima.log_group == first && group < minima.groups) keys[group] = least;
}

template <class Element>
__global__ void __launch_bounds__(kMinimaThreads,
                                  resident_blocks(sizeof(Element) == 2 || sizeof(Element) == 4 ? 5
                                                                                               : 4))
    find_minima_along(const __grid_constant__ Minima minima, Divisor blocks_per_row,
                      const __grid_constant__ TensorSource<KeyOf<Element>, false> source) {
  using Key = KeyOf<Element>;
  constexpr int kOwn = kOwnElements<Element>;
  constexpr int kRoundLength = kMinimaThreads * kOwn;
  using Own = Pack<Element, kOwn>;
  let_next_kernel_start();
  await_earlier_kernels();
  uint32_t r = blockIdx.x;
  const uint32_t stretch = take_digit(r, blocks_per_row) * kStretchOf<Element>;
  const uint32_t first = stretch + threadIdx.x * kOwn;
  const auto row = source.row(r);
  Key* const keys = static_cast<Key*>(minima.keys) + uint64_t{r} * minima.groups;
  const auto encode = [&](Key bits) { return source.encode.template of<Element>(bits); };

  if (is_packed<Element, kOwn>(source, row) && row.valid_length % kOwn == 0) {
    const char* const elements = row.input.first_row + size_t{first} * sizeof(Element);
    LoadUnits<Own> fetched[kMinimaRounds] = {};
#pragma unroll
    for (int round = 0; round < kMinimaRounds; ++round) {
      if (first + round * kRoundLength >= row.valid_length) continue;
      fetched[round] =
          load_aligned<LoadUnits<Own>>(elements + round * kRoundLength * sizeof(Element));
    }
    __syncwarp();  // or the compiler moves each load down to its use
#pragma unroll
    for (int round = 0; round < kMinimaRounds; ++round) {
      const uint32_t place = first + round * kRoundLength;
      const auto own = bit_cast<Own>(fetched[round]);
      write_minima<kOwn>(minima, keys, place, place < row.valid_length,
                         [&](int i) { return encode(own.element[i]); });
    }
    return;
  }
  // As many elements are in flight for every type.
  constexpr int kTogether = kMinimaRounds * kQuad / kOwn;
  CULL_NO_UNROLL
  for (uint32_t start = first; start < stretch + kStretchOf<Element>;
       start += kTogether * kRoundLength) {
    Key fetched[kTogether][kOwn];
#pragma unroll
    for (int i = 0; i < kTogether * kOwn; ++i) {
      // The last element stands in for those that its quad lacks.
      const uint32_t place =
          min(start + i / kOwn * kRoundLength + i % kOwn, max(row.valid_length, 1U) - 1);
      fetched[i / kOwn][i % kOwn] = row.input.at(source.problem, place).template at<Element>(0);
    }
    __syncwarp();
#pragma unroll
    for (int round = 0; round < kTogether; ++round) {
      const uint32_t place = start + round * kRoundLength;
      write_minima<kOwn>(minima, keys, place, true, [&](int i) {
        return place + i / kQuad * kQuad < row.valid_length ? encode(fetched[round][i])
                                                            : kNoKey<Key>;
      });
    }
  }
}

inline constexpr int kLogAcrossInFlight = 3;

// For an inner axis. A thread takes a group, and its neighbours the same group of the next rows.
// Where that would leave the GPU idle, each group is cut into slices, which a block's threads
// share.
template <class Element>
__global__ void __launch_bounds__(kMinimaThreads, resident_blocks(sizeof(Element) == 8 ? 4 : 5))
    find_minima_across(const __grid_constant__ TensorSource<KeyOf<Element>, false> source,
                       Minima minima, Divisor blocks_per_line, int log_slices) {
  using Key = KeyOf<Element>;
  constexpr int kInFlight = 1 << kLogAcrossInFlight;
  __shared__ Key of_threads[kMinimaThreads];
  let_next_kernel_start();
  const Divisor& rows_in_line = source.problem.row_axes[0].size;
  const uint32_t groups_in_block = kMinimaThreads >> log_slices;
  const uint32_t slice = (threadIdx.x << log_slices) / kMinimaThreads;
  uint32_t line = blockIdx.x;
  uint32_t group = (take_digit(line, blocks_per_line) - slice) * groups_in_block + threadIdx.x;
  const uint32_t r = line * rows_in_line.value() + take_digit(group, rows_in_line);
  const auto row = source.row(r);
  const uint32_t slice_length = 1U << (minima.log_group - log_slices);
  const uint32_t first = (group << minima.log_group) + slice * slice_length;
  // The last element stands in for those that a slice lacks.
  const uint32_t last = max(min(first + slice_length, row.valid_length), 1U) - 1;

  Key least = kNoKey<Key>;
  CULL_NO_UNROLL
  for (uint32_t done = 0; done < slice_length; done += kInFlight) {
    Key fetched[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const uint32_t place = min(first + done + i, last);
      fetched[i] = row.input.at(source.problem, place).template at<Element>(0);
    }
    __syncwarp();  // or the compiler moves each load down to its use
#pragma unroll
    for (const Key bits : fetched) least = min(least, source.encode.template of<Element>(bits));
  }
  if (first >= row.valid_length) least = kNoKey<Key>;
  if (log_slices > 0) {
    of_threads[threadIdx.x] = least;
    __syncthreads();
    if (slice > 0) return;
    for (uint32_t other = threadIdx.x; other < kMinimaThreads; other += groups_in_block) {
      least = min(least, of_threads[other]);
    }
  }
  if (group >= minima.groups) return;
  static_cast<Key*>(minima.keys)[int64_t{r} * minima.groups + group] = least;
}

}  // namespace cull::sort
