// Top-k of a row by one block, for k up to some thousands.
//
// The k least keys lie in the groups with the k least minima (minima.cuh). So the block sieves the
// top level of minima, then the members of the groups that it picked, and so on down to the row's
// own elements. It sorts the last picks and stores them. A short row has no minima.
#pragma once

#include "sort/cuda/bin_sort.cuh"
#include "sort/cuda/sieve.cuh"

namespace cull::sort {

struct Descent {
  static constexpr int kMostLevels = 12;

  uint32_t capacity;  // of the picks, and at most kFewItems a thread
  // In shared memory, after the histogram. The last sort takes over the keys' part.
  uint32_t keys_offset, picks_offset, starts_offset;
  int levels;
  Minima minima[kMostLevels];  // the first is of the row, and each other of the one before
};

// The members of some groups, in their order, as places in the level below.
struct Members {
  const uint32_t* starts;
  int log_group = 31;  // a whole level is one group, which starts at 0

  __device__ uint32_t operator[](uint32_t member) const {
    return starts[member >> log_group] + (member & ((1U << log_group) - 1));
  }
};

// Like for_each_fetched, but with no work for the items that a thread lacks.
template <int kInFlight, class Fetch, class Use>
__device__ __forceinline__ void for_each_of_few(uint32_t count, const Fetch& fetch,
                                                const Use& use) {
  CULL_NO_UNROLL
  for (uint32_t done = 0; done < count; done += kInFlight * blockDim.x) {
    decltype(fetch(0U)) fetched[kInFlight] = {};
#pragma unroll
    for (int slot = 0; slot < kInFlight; ++slot) {
      const uint32_t i = done + slot * blockDim.x + threadIdx.x;
      if (i >= count) break;
      fetched[slot] = fetch(i);
    }
    __syncwarp();  // or the compiler moves each load down to its use
#pragma unroll
    for (int slot = 0; slot < kInFlight; ++slot) {
      const uint32_t i = done + slot * blockDim.x + threadIdx.x;
      if (i >= count) break;
      use(i, fetched[slot], slot);
    }
  }
}

template <class Key>
__device__ __forceinline__ void put_whole_level(Sieve<Key>& sieve, const Key* keys) {
  using Quad = Pack<Key, kQuad>;
  for_each_of_few<kQuadsInFlight<Key> * 3 / 2>(
      sieve.quads(),
      [&](uint32_t number) {
        return load_aligned<Quad>(reinterpret_cast<const char*>(keys + number * kQuad));
      },
      [&](uint32_t number, const Quad& quad, int slot) { sieve.put_quad(number, quad, slot); });
}

// Takes an aligned array whose length is whole quads.
template <class Element, class Key, class Encode>
__device__ __forceinline__ void put_quads(Sieve<Key>& sieve, const Members& members,
                                          const Element* elements, uint32_t length,
                                          const Encode& encode) {
  struct Fetched {
    LoadUnits<Pack<Element, kQuad>> bits;
    Key lacking;
  };
  for_each_of_few<kQuadsInFlight<Key>>(
      sieve.quads(),
      [&](uint32_t number) {
        const uint32_t place = members[number * kQuad];
        const auto* const quad =
            reinterpret_cast<const char*>(elements + (place < length ? place : 0));
        return Fetched{load_aligned<decltype(Fetched::bits)>(quad),
                       place < length ? 0 : kNoKey<Key>};
      },
      [&](uint32_t number, const Fetched& fetched, int slot) {
        const auto bits = bit_cast<Pack<Element, kQuad>>(fetched.bits);
        Pack<Key, kQuad> keys;
#pragma unroll
        for (int i = 0; i < kQuad; ++i) keys.element[i] = encode(bits.element[i]) | fetched.lacking;
        sieve.put_quad(number, keys, slot);
      });
}

template <class Key, class Source>
__device__ __forceinline__ void put_elements(Sieve<Key>& sieve, const Members& members,
                                             const Source& source,
                                             const typename Source::Row& row) {
  const auto put_as = [&]<class Element>(Element) {
    if (source.bytes() != sizeof(Element) || !is_packed<Element, kQuad>(source, row)) return false;
    put_quads(sieve, members, reinterpret_cast<const Element*>(row.input.first_row),
              row.valid_length, [&](Key bits) { return source.encode.template of<Element>(bits); });
    return true;
  };
  if (row.valid_length % kQuad == 0) {
    if (put_as(Key{})) return;
    if constexpr (sizeof(Key) == 4) {
      if (put_as(uint16_t{}) || put_as(uint8_t{})) return;
    }
  }
  struct Fetched {
    Key bits;
    bool exists;
  };
  for_each_fetched<kSieveSlots>(
      sieve.quads() * kQuad,
      [&](uint32_t member) {
        const uint32_t place = members[member];
        const bool exists = place < row.valid_length;
        return Fetched{source.fetch(row, exists ? place : 0), exists};
      },
      [&](uint32_t member, Fetched fetched, int slot) {
        sieve.put(member, fetched.exists ? source.encode(fetched.bits) : kNoKey<Key>, slot);
      });
}

// The block's size is a power of two.
template <class Key>
__global__ void __launch_bounds__(kMaxSelectThreads, 1)
    descend(const __grid_constant__ Descent descent,
            const __grid_constant__ TensorSink<Key, false> sink) {
  using Entry = KeyedIndex<Key>;
  extern __shared__ uint4 descent_storage[];
  char* const shared = reinterpret_cast<char*>(descent_storage);
  auto* const keys = reinterpret_cast<Key*>(shared + descent.keys_offset);
  auto* const picks = reinterpret_cast<Entry*>(shared + descent.picks_offset);
  auto* const starts = reinterpret_cast<uint32_t*>(shared + descent.starts_offset);
  const Problem& problem = sink.source.problem;
  Histogram histogram(shared);
  Sieve<Key> sieve(keys, histogram, problem.k, descent.capacity);

  if (threadIdx.x == 0) starts[0] = 0;
  Members members{starts};
  const int top = descent.levels - 1;
  sieve.start(((top < 0 ? problem.length : descent.minima[top].groups) + kQuad - 1) / kQuad);
  // The kernels that this one overlaps write only the minima.
  const auto row = sink.source.row(blockIdx.x);
  await_earlier_kernels();
  uint32_t count;
  CULL_NO_UNROLL
  for (int level = top;; --level) {
    __syncthreads();
    if (level < 0) {
      put_elements(sieve, members, sink.source, row);
    } else {
      const Minima& minima = descent.minima[level];
      const Key* const own = static_cast<Key*>(minima.keys) + uint64_t{blockIdx.x} * minima.groups;
      if (level == top) {
        put_whole_level(sieve, own);
      } else {
        put_quads(sieve, members, own, minima.groups, [](Key key) { return key; });
      }
    }
    count = sieve.pick([&](uint32_t number, uint32_t member, Key key) {
      picks[number] = make_entry(key, members[member]);
    });
    __syncthreads();
    if (level < 0) break;
    members.log_group = descent.minima[level].log_group;
    sieve.start(count << (members.log_group - kLogQuad));
    CULL_NO_UNROLL
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
      starts[i] = index_of(picks[i]) << members.log_group;
    }
  }

  const Entry* const sorted =
      sort_by_bins(picks, count, sieve.range_of_picks(), histogram, reinterpret_cast<Entry*>(keys));
  __syncthreads();
  if (threadIdx.x >= problem.k) return;
  const auto target = sink.row(blockIdx.x);
  CULL_NO_UNROLL
  for (uint32_t rank = threadIdx.x; rank < problem.k; rank += blockDim.x) {
    sink.store(target, rank, sorted[rank]);
  }
}

}  // namespace cull::sort
