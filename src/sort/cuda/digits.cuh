// Radix sort of all rows at once, for keys of 8 or 16 bits: one pass for each byte, the low one
// first.
//
// A row is cut into tiles. A pass counts each tile's digits, sums the counts along the row, and
// then deals each tile's elements to their ranks. A tile is put in order on chip first, so that the
// elements of one digit are written together.
//
// No kernel lets the next one start before it ends, since blocks that come early pile up on the
// multiprocessors that are free.
#pragma once

#include "core/cuda/early.cuh"
#include "core/cuda/warp.cuh"
#include "sort/cuda/tensor_rows.cuh"

namespace cull::sort {

inline constexpr int kDigitBits = 8;
inline constexpr int kDigits = 1 << kDigitBits;  // and the threads of a tile's block
inline constexpr int kLongestDigitTile = kDigits * kDigitItems;

using NarrowSource = TensorSource<uint32_t, false>;
using NarrowSink = TensorSink<uint32_t, false>;

// Dense rows in the workspace, between two kernels.
struct NarrowPairs {
  uint16_t* keys;
  uint32_t* indices;

  __device__ KeyedIndex<uint32_t> operator[](int64_t n) const {
    return make_entry<uint32_t>(keys[n], indices[n]);
  }
};

struct DigitPass {
  Divisor tiles;         // of a row
  uint32_t tile_length;  // a multiple of kDigits
  int shift;
  // [rows, tiles + 1, kDigits]. Once summed, each tile has the count before it, and the last the
  // total.
  uint32_t* counts;
  bool summed;
  const uint32_t* indices;  // of the source's elements, or null if those are in their first order
  NarrowPairs target;       // null for the sink

  __device__ uint32_t* counts_of(uint32_t row) const {
    return counts + int64_t{row} * (tiles.value() + 1) * kDigits;
  }
};

// A block's tile. Each warp has a run of it, and takes 32 neighbours in each round.
struct DigitTile {
  uint32_t row, number, first, length, rounds;

  __device__ DigitTile(const Problem& problem, const DigitPass& pass) : row(blockIdx.x) {
    number = take_digit(row, pass.tiles);
    first = number * pass.tile_length;
    length = min(pass.tile_length, problem.length - first);
    rounds = (length + kDigits - 1) / kDigits;
  }

  __device__ uint32_t place(int round) const {
    return (threadIdx.x / kWarpSize * rounds + round) * kWarpSize + threadIdx.x % kWarpSize;
  }

  // Places past the row's end or its valid length get the greatest key, and so stay last.
  template <class Element>
  __device__ void load(const NarrowSource& source, uint32_t (&keys)[kDigitItems]) const {
    const auto elements = source.row(row);
    const uint32_t start = first + place(0);
    const uint32_t valid = max(min(elements.valid_length, first + length), start) - start;
    const char* const own = elements.input.at(source.problem, start).data;
    const int64_t step = kWarpSize * source.problem.operands[kInput].stride[0];
    if (step == kWarpSize * sizeof(Element) && length == kLongestDigitTile &&
        first + length <= elements.valid_length) {
#pragma unroll
      for (int round = 0; round < kDigitItems; ++round) {
        keys[round] = reinterpret_cast<const Element*>(own)[round * kWarpSize];
      }
      for (uint32_t& key : keys) key = source.encode.of<Element>(key);
      return;
    }
#pragma unroll
    for (int round = 0; round < kDigitItems; ++round) {
      const bool exists = round < rounds && round * kWarpSize < valid;
      keys[round] = exists ? *reinterpret_cast<const Element*>(own + round * step) : 0;
    }
#pragma unroll
    for (int round = 0; round < kDigitItems; ++round) {
      keys[round] = round * kWarpSize < valid ? source.encode.of<Element>(keys[round])
                                              : source.codec.all_bits();
    }
  }
};

template <class Element>
__global__ void __launch_bounds__(kDigits) count_digits(const __grid_constant__ NarrowSource source,
                                                        const __grid_constant__ DigitPass pass) {
  __shared__ uint32_t counts[kDigits];
  counts[threadIdx.x] = 0;
  __syncthreads();
  await_earlier_kernels();
  const DigitTile tile(source.problem, pass);
  uint32_t keys[kDigitItems];
  tile.load<Element>(source, keys);
#pragma unroll
  for (int round = 0; round < kDigitItems; ++round) {
    if (round < tile.rounds) atomicAdd(&counts[(keys[round] >> pass.shift) % kDigits], 1);
  }
  __syncthreads();
  pass.counts_of(tile.row)[tile.number * kDigits + threadIdx.x] = counts[threadIdx.x];
}

// A block takes a sector's worth of digits in one row, and each thread a run of the tiles.
inline constexpr int kSummedDigits = 8;

static __global__ void __launch_bounds__(kDigits)
    sum_digit_counts(const __grid_constant__ DigitPass pass) {
  constexpr int kBlocksPerRow = kDigits / kSummedDigits;
  constexpr int kRuns = kDigits / kSummedDigits;
  constexpr int kInFlight = 16;
  __shared__ uint32_t of_runs[kRuns][kSummedDigits];
  await_earlier_kernels();
  const uint32_t digit = threadIdx.x % kSummedDigits;
  const uint32_t run = threadIdx.x / kSummedDigits;
  uint32_t* const counts = pass.counts_of(blockIdx.x / kBlocksPerRow) +
                           blockIdx.x % kBlocksPerRow * kSummedDigits + digit;
  const uint32_t tiles = pass.tiles.value();
  const uint32_t run_length = (tiles + kRuns - 1) / kRuns;
  const uint32_t end = min((run + 1) * run_length, tiles);
  const auto walk = [&](uint32_t sum, bool writes) {
    CULL_NO_UNROLL
    for (uint32_t first = run * run_length; first < end; first += kInFlight) {
      uint32_t own[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i)
        own[i] = first + i < end ? counts[(first + i) * kDigits] : 0;
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (writes && first + i < end) counts[(first + i) * kDigits] = sum;
        sum += own[i];
      }
    }
    return sum;
  };
  of_runs[run][digit] = walk(0, false);
  __syncthreads();
  uint32_t before = 0;
#pragma unroll
  for (int other = 0; other < kRuns; ++other) before += other < run ? of_runs[other][digit] : 0;
  const uint32_t through = walk(before, true);
  if (run == kRuns - 1) counts[tiles * kDigits] = through;
}

// Votes take the same time on any digits, which the instruction for matching does not.
__device__ __forceinline__ uint32_t lanes_with_digit(uint32_t digit) {
  uint32_t lanes = kAllLanes;
#pragma unroll
  for (int bit = 0; bit < kDigitBits; ++bit) {
    const bool set = (digit & 1 << bit) != 0;
    const uint32_t votes = __ballot_sync(kAllLanes, set);
    lanes &= set ? votes : ~votes;
  }
  return lanes;
}

// A row of one tile needs no counts.
template <class Element>
__global__ void __launch_bounds__(kDigits, resident_blocks(4))
    deal_by_digit(const __grid_constant__ NarrowSource source,
                  const __grid_constant__ NarrowSink sink, const __grid_constant__ DigitPass pass) {
  constexpr int kWarps = kDigits / kWarpSize;
  __shared__ uint16_t of_warps[kWarps][kDigits];
  __shared__ uint32_t to_rank[kDigits];             // what to add to a digit's places in `in_order`
  __shared__ uint32_t in_order[kLongestDigitTile];  // a key above its place in the tile
  __shared__ uint32_t indices[sizeof(Element) == 2 ? kLongestDigitTile : 1];
#pragma unroll
  for (auto& of_warp : of_warps) of_warp[threadIdx.x] = 0;
  __syncthreads();
  await_earlier_kernels();
  const DigitTile tile(source.problem, pass);
  const int64_t row_start = int64_t{tile.row} * source.problem.length;
  const auto digit_of = [&](uint32_t key) { return (key >> pass.shift) % kDigits; };

  uint32_t keys[kDigitItems];
  tile.load<Element>(source, keys);
  const bool has_indices = sizeof(Element) == 2 && pass.indices != nullptr;
  if (has_indices) {
    const uint32_t* const own = pass.indices + row_start + tile.first + threadIdx.x;
    uint32_t fetched[kDigitItems];
#pragma unroll
    for (int i = 0; i < kDigitItems; ++i) {
      fetched[i] = i * kDigits + threadIdx.x < tile.length ? own[i * kDigits] : 0;
    }
#pragma unroll
    for (int i = 0; i < kDigitItems; ++i) indices[i * kDigits + threadIdx.x] = fetched[i];
  }
  // Of this thread's digit.
  uint32_t in_earlier_tiles = 0;
  uint32_t in_row = 0;
  if (const uint32_t tiles = pass.tiles.value(); tiles > 1) {
    const uint32_t* const counts = pass.counts_of(tile.row) + threadIdx.x;
    if (pass.summed) {
      in_earlier_tiles = counts[tile.number * kDigits];
      in_row = counts[tiles * kDigits];
    } else {
#pragma unroll 16
      for (uint32_t other = 0; other < tiles; ++other) {
        const uint32_t count = counts[other * kDigits];
        in_row += count;
        if (other < tile.number) in_earlier_tiles += count;
      }
    }
  }

  // Each key gets, above it, the count of its warp's earlier keys with the same digit.
  uint16_t* const of_warp = of_warps[threadIdx.x / kWarpSize];
#pragma unroll
  for (int round = 0; round < kDigitItems; ++round) {
    if (round >= tile.rounds) break;
    const uint32_t digit = digit_of(keys[round]);
    const uint32_t lanes = lanes_with_digit(digit);
    const uint32_t earlier = of_warp[digit] + __popc(lanes & earlier_lanes());
    __syncwarp();
    if (lanes >> threadIdx.x % kWarpSize == 1) of_warp[digit] = earlier + 1;
    __syncwarp();
    keys[round] |= earlier << 16;
  }
  __syncthreads();

  uint32_t in_tile = 0;
#pragma unroll
  for (const auto& of_other : of_warps) in_tile += of_other[threadIdx.x];
  if (pass.tiles.value() == 1) in_row = in_tile;
  const uint64_t of_lower_digits = block_sums(uint64_t{in_row} << 32 | in_tile).before;
  auto next = static_cast<uint32_t>(of_lower_digits);
  to_rank[threadIdx.x] = (of_lower_digits >> 32) + in_earlier_tiles - next;
#pragma unroll
  for (auto& of_other : of_warps) {
    const uint32_t count = of_other[threadIdx.x];
    of_other[threadIdx.x] = next;
    next += count;
  }
  __syncthreads();
#pragma unroll
  for (int round = 0; round < kDigitItems; ++round) {
    if (round >= tile.rounds) break;
    in_order[of_warp[digit_of(keys[round])] + (keys[round] >> 16)] =
        make_entry<uint16_t>(keys[round], tile.place(round));
  }
  __syncthreads();

  const auto deal = [&](const auto& store) {
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < tile.length; i += kDigits) {
      const uint32_t key = key_of(in_order[i]);
      const uint32_t place = index_of(in_order[i]);
      store(to_rank[digit_of(key)] + i, key, has_indices ? indices[place] : tile.first + place);
    }
  };
  if (pass.target.keys != nullptr) {
    return deal([&](uint32_t rank, uint32_t key, uint32_t index) {
      pass.target.keys[row_start + rank] = key;
      pass.target.indices[row_start + rank] = index;
    });
  }
  const auto target = sink.row(tile.row);
  deal([&](uint32_t rank, uint32_t key, uint32_t index) {
    if (rank < sink.source.problem.k) sink.store(target, rank, make_entry(key, index));
  });
}

}  // namespace cull::sort
