// Sort and top-k of tensors on the CPU, with threads across rows.
#include "sort/sort.h"

#include <algorithm>

#include "core/cpu/simd.h"
#include "sort/key.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sort/cpu/sort.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "sort/cpu/first_k-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {
namespace {

// Bits is an unsigned type of the elements' size. Views and codecs come by value, so that stores
// cannot alias them.
template <class Bits, class Key>
HWY_INLINE void fill_keys(View input, Codec<Key> codec, size_t valid_length, size_t first,
                          size_t count, Key* HWY_RESTRICT keys) {
  if (input.stride[0] == sizeof(Bits)) {
    const Bits* const dense = &input.at<Bits>(0) + first;
    for (size_t i = 0; i < count; ++i) keys[i] = codec.encode(dense[i]);
  } else {
    for (size_t i = 0; i < count; ++i) keys[i] = codec.encode(input.at<Bits>(first + i));
  }
  // With the greatest key, the elements past the valid length stay where they are.
  for (size_t i = std::max(valid_length, first) - first; i < count; ++i) keys[i] = codec.all_bits();
}

template <class Bits, class Key>
HWY_INLINE void write_values(std::span<const Entry<Key>> sorted, View input, Codec<Key> codec,
                             View values) {
  // While a row is in the cache, reading a value again is quicker than decoding its key.
  constexpr size_t kCachedUpTo = 1 << 15;
  int64_t rank = 0;
  if (sorted.size() <= kCachedUpTo && input.stride[0] == sizeof(Bits)) {
    for (const Entry<Key> entry : sorted) values.at<Bits>(rank++) = input.at<Bits>(entry.index);
    return;
  }
  for (const Entry<Key> entry : sorted) {
    values.at<Bits>(rank++) = codec.decodes(entry.key) ? static_cast<Bits>(codec.decode(entry.key))
                                                       : input.at<Bits>(entry.index);
  }
}

template <class Bits>
void sort_rows_of(const Problem& problem, int64_t first_row, int64_t end_row) {
  using Key = KeyOf<Bits>;
  const Codec<Key> codec(problem.operands[kInput].dtype, problem.descending);
  FirstK<Key> sorter;
  for (auto row = static_cast<uint32_t>(first_row); row < end_row; ++row) {
    const View input = problem.row_of(kInput, row);
    const size_t valid_length = problem.valid_length(problem.row_of(kValidCounts, row));
    const auto fill = [&](size_t first, size_t count, Key* keys) HWY_ATTR {
      fill_keys<Bits>(input, codec, valid_length, first, count, keys);
    };
    const auto sorted = sorter.run(fill, problem.length, problem.k);
    if (problem.operands[kValues]) {
      write_values<Bits>(sorted, input, codec, problem.row_of(kValues, row));
    }
    if (problem.operands[kIndices]) {
      const View indices = problem.row_of(kIndices, row);
      int64_t rank = 0;
      for (const Entry<Key> entry : sorted) indices(rank++).set_index(entry.index);
    }
  }
}

void sort_rows(const Problem& problem, int64_t first_row, int64_t end_row) {
  with_bits_of(problem.operands[kInput].dtype,
               [&]<class Bits>(Bits) { sort_rows_of<Bits>(problem, first_row, end_row); });
}

}  // namespace
}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::sort {

void run_cpu(const Device& device, const Problem& problem) {
  // Selection passes over an element in a small share of the time that sorting it takes.
  constexpr int64_t kSortedWorthAThread = 1 << 14;
  constexpr int64_t kPassedPerSorted = 16;
  const int64_t work = int64_t{problem.rows} * (problem.k + problem.length / kPassedPerSorted);
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const auto run = CULL_FOR_ISA(cpu.isa(), sort_rows);
  cpu.parallel_for(problem.rows, work / kSortedWorthAThread,
                   [&](int64_t first, int64_t end) { run(problem, first, end); });
}

}  // namespace cull::sort
#endif
