// Stable sort of entries that are too many for counting.
#pragma once

#include <span>

#include "core/cpu/device.h"
#include "core/cpu/scratch.h"
#include "sort/cpu/radix.h"

namespace cull::sort {

// More entries than this are first dealt into parts, each of which is likely to fit a network of
// 4096.
inline constexpr size_t kRadixSortsUpTo = 1 << 17, kEntriesInPart = 3400;

// A Sorter keeps its memory from one call to the next.
template <class Key>
struct Sorter {
  // The result is either in place or in `spare`.
  std::span<Entry<Key>> sort(Isa isa, std::span<Entry<Key>> entries);

  Scratch<Key> keys;
  Scratch<uint32_t> words;
  Scratch<Entry<Key>> spare;
};

}  // namespace cull::sort
