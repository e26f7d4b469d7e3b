// An entry is a KeyedIndex: a key above its element's index. No two entries of a row are equal, so
// any sort of them is stable, and selection has no ties to break.
#pragma once

#include <concepts>
#include <type_traits>

#include "sort/cuda/tuning.cuh"
#include "sort/key.h"

namespace cull::sort {

// A key of 16 bits has an index of 16 bits, so it serves only rows that are sorted on chip.
template <class Key>
using KeyedIndex =
    std::conditional_t<sizeof(Key) == 2, uint32_t,
                       std::conditional_t<sizeof(Key) == 4, uint64_t, unsigned __int128>>;

template <class Source>
using KeyedIndexOf = KeyedIndex<typename Source::Key>;

// What the kernels read rows through. Source::Key is an unsigned integer.
template <class Source>
concept RowSource = requires(const Source source, uint32_t n) {
  // `row` gives a handle. `later` is a cheap row(r + n), if both rows are in one line (see Layout).
  { source.later(source.row(n), n) } -> std::same_as<decltype(source.row(n))>;
  // `fetch` starts the load of element n. Several are started before the first becomes an entry.
  {
    source.entry(source.row(n), source.fetch(source.row(n), n), n)
  } -> std::same_as<KeyedIndexOf<Source>>;
  // Whether no key is over kLastRoomyKey.
  { source.roomy() } -> std::same_as<bool>;
  // Whether element n's entry has index n, so that keys alone sort stably.
  { Source::kInIndexOrder } -> std::convertible_to<bool>;
} && (!Source::kInIndexOrder || requires(const Source source) {
                      // How many low bits of a key may be set.
                      { source.key_bits() } -> std::same_as<int>;
                    });

// What the kernels write sorted rows through. `row` and `later` are like a source's.
template <class Sink, class Key>
concept RowSink = requires(const Sink sink, uint32_t n, KeyedIndex<Key> entry) {
  { sink.later(sink.row(n), n) } -> std::same_as<decltype(sink.row(n))>;
  // Called once for each rank n that is wanted.
  sink.store(sink.row(n), n, entry);
};

// An entry that sorts after every element's.
template <class Entry>
inline constexpr Entry kPadding = kLastRoomyKey<Entry>;

// What a strategy may assume of the rows' memory.
struct Layout {
  int64_t rows_in_line;  // this many consecutive rows, from each multiple on, are evenly spaced
  // Whether neighbouring rows are closer than neighbouring elements.
  bool source_across = false;
  bool sink_across = false;
};

template <class Key>
__device__ __forceinline__ KeyedIndex<Key> make_entry(Key key, uint32_t index) {
  return KeyedIndex<Key>{key} << (sizeof(Key) == 2 ? 16 : 32) | index;
}

__device__ __forceinline__ uint32_t key_of(uint32_t entry) { return entry >> 16; }
__device__ __forceinline__ uint32_t key_of(uint64_t entry) { return entry >> 32; }
__device__ __forceinline__ uint64_t key_of(unsigned __int128 entry) { return entry >> 32; }

template <class Entry>
__device__ __forceinline__ uint32_t index_of(Entry entry) {
  return sizeof(Entry) == 4 ? static_cast<uint16_t>(entry) : static_cast<uint32_t>(entry);
}

template <class Source, class Row>
__device__ __forceinline__ auto load_entry(const Source& source, const Row& row, uint32_t i) {
  return source.entry(row, source.fetch(row, i), i);
}

// Rows of entries in the workspace: both a source and a sink.
template <class K>
struct KeyedRows {
  using Key = K;
  static constexpr bool kInIndexOrder = false;

  KeyedIndex<Key>* entries;
  int64_t pitch;

  [[nodiscard]] bool roomy() const { return true; }

  __device__ KeyedIndex<Key>* row(uint32_t r) const { return entries + r * pitch; }
  __device__ KeyedIndex<Key>* later(KeyedIndex<Key>* row, uint32_t n) const {
    return row + n * pitch;
  }
  __device__ KeyedIndex<Key> fetch(const KeyedIndex<Key>* row, uint32_t i) const { return row[i]; }
  __device__ KeyedIndex<Key> entry(const KeyedIndex<Key>*, KeyedIndex<Key> fetched,
                                   uint32_t) const {
    return fetched;
  }
  __device__ void store(KeyedIndex<Key>* row, uint32_t rank, KeyedIndex<Key> entry) const {
    row[rank] = entry;
  }
};

// Calls use(i, fetch(i), slot) for this thread's share of a block's `count` items. kInFlight
// fetches start at a time, and `slot` is an item's place among them.
template <int kInFlight, class Fetch, class Use>
__device__ __forceinline__ void for_each_fetched(uint32_t count, const Fetch& fetch,
                                                 const Use& use) {
  const uint32_t threads = blockDim.x;
  for (uint32_t first = threadIdx.x; first < count; first += kInFlight * threads) {
    decltype(fetch(0U)) fetched[kInFlight];
#pragma unroll
    for (int slot = 0; slot < kInFlight; ++slot) {
      fetched[slot] = fetch(min(first + slot * threads, count - 1));
    }
    __syncwarp(__activemask());  // or the compiler moves each load down to its use
#pragma unroll
    for (int slot = 0; slot < kInFlight; ++slot) {
      if (first + slot * threads >= count) break;
      use(first + slot * threads, fetched[slot], slot);
    }
  }
}

// Likewise use(i, entry, slot), for a row's elements from `first` on.
template <int kInFlight, class Source, class Use>
__device__ __forceinline__ void for_each_entry(const Source& source, uint32_t r, uint32_t first,
                                               uint32_t count, const Use& use) {
  const auto row = source.row(r);
  for_each_fetched<kInFlight>(
      count, [&](uint32_t i) { return source.fetch(row, first + i); },
      [&](uint32_t i, auto fetched, int slot) {
        use(i, source.entry(row, fetched, first + i), slot);
      });
}

}  // namespace cull::sort
