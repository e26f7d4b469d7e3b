// A word is a key above its element's index. No two of a row are equal, so any sort of them is
// stable, and selection has no ties to break.
//
// The kernels read rows through a source, which has
//   Key                      uint32_t or uint64_t
//   row(r)                   a handle for the next three
//   later(row, n)            a cheap row(r + n), if both are in one line (see Layout)
//   fetch(row, i)            starts a load; several are started before the first is used
//   word(row, fetched, i)    the element's word
//   kInIndexOrder            whether that word's index is i, so that keys alone sort stably
//   roomy()                  if so, whether no key is over kLastRoomyKey
//   key_bits()               if so, how many low bits of a key may be set
// and write them through a sink, which has
//   row(r), later(row, n)    likewise
//   store(row, rank, word)   called once for each rank that is wanted
#pragma once

#include <type_traits>

#include "sort/key.h"

namespace cull::sort {

template <class Key>
using Word = std::conditional_t<sizeof(Key) == 4, uint64_t, unsigned __int128>;

template <class Source>
using WordOf = Word<typename Source::Key>;

// Sorts after every element.
template <class W>
inline constexpr W kPadding = kLastRoomyKey<W>;

// What a strategy may assume of the rows' memory.
struct Layout {
  int64_t rows_in_line;  // this many consecutive rows, from each multiple on, are evenly spaced
  // Whether neighbouring rows are closer than neighbouring elements.
  bool source_across = false;
  bool sink_across = false;
};

template <class Key>
__device__ __forceinline__ Word<Key> make_word(Key key, uint32_t index) {
  return Word<Key>{key} << 32 | index;
}

__device__ __forceinline__ uint32_t key_of(uint64_t word) { return word >> 32; }
__device__ __forceinline__ uint64_t key_of(unsigned __int128 word) { return word >> 32; }

template <class W>
__device__ __forceinline__ uint32_t index_of(W word) {
  return static_cast<uint32_t>(word);
}

template <class Source, class Row>
__device__ __forceinline__ auto load_word(const Source& source, const Row& row, uint32_t i) {
  return source.word(row, source.fetch(row, i), i);
}

// Rows of words in the workspace: both a source and a sink.
template <class K>
struct WordRows {
  using Key = K;
  static constexpr bool kInIndexOrder = false;

  Word<Key>* words;
  int64_t pitch;

  [[nodiscard]] bool roomy() const { return true; }

  __device__ Word<Key>* row(uint32_t r) const { return words + r * pitch; }
  __device__ Word<Key>* later(Word<Key>* row, uint32_t n) const { return row + n * pitch; }
  __device__ Word<Key> fetch(const Word<Key>* row, uint32_t i) const { return row[i]; }
  __device__ Word<Key> word(const Word<Key>*, Word<Key> fetched, uint32_t) const { return fetched; }
  __device__ void store(Word<Key>* row, uint32_t rank, Word<Key> word) const { row[rank] = word; }
};

// Calls use(i, fetch(i), slot) for this thread's share of a block's `count` items. It starts
// kInFlight fetches at a time, and `slot` is an item's place among them.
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

// Likewise use(i, word, slot), for a row's elements from `first` on.
template <int kInFlight, class Source, class Use>
__device__ __forceinline__ void for_each_word(const Source& source, uint32_t r, uint32_t first,
                                              uint32_t count, const Use& use) {
  const auto row = source.row(r);
  for_each_fetched<kInFlight>(
      count, [&](uint32_t i) { return source.fetch(row, first + i); },
      [&](uint32_t i, auto fetched, int slot) {
        use(i, source.word(row, fetched, first + i), slot);
      });
}

}  // namespace cull::sort
