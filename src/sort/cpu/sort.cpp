// Sort and top-k of tensors on the CPU, with threads across rows, or along each of a few long ones.
#include "sort/sort.h"

#include <algorithm>

#include "core/cpu/simd.h"
#include "sort/key.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sort/cpu/sort.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "sort/cpu/long_row-inl.h"
#include "sort/cpu/short_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {
namespace {

// `threads` are for each row.
template <class Bits>
void sort_rows_of(const CpuDevice& cpu, const Problem& problem, int64_t threads, int64_t first,
                  int64_t end) {
  using Key = KeyOf<Bits>;
  const Codec<Key> codec(problem.operands[kInput].dtype, problem.descending);
  if (ShortRows<Bits>::serve(problem)) return ShortRows<Bits>().run(problem, codec, first, end);
  const size_t length = problem.length, k = problem.k;
  const size_t pieces = std::min<size_t>(threads, length / (2 * kSelectShare * k));
  const bool deals = length < kSelectShare * k * (threads > 1 ? 4 : 1) &&
                     length > (threads > 1 ? 4 * kEntriesInPart : kRadixSortsUpTo);
  FirstK<Key> first_k;
  LongRowSort<Bits> long_row(cpu, problem, threads);
  for (; first < end; ++first) {
    const Row<Bits> row(problem, codec, first);
    if (deals) {
      long_row.run(row);
    } else if (pieces > 1) {
      select_in_pieces(cpu, problem, row, pieces);
    } else {
      row.write(first_k.run(row, length, k), 0);
    }
  }
}

void sort_rows(const CpuDevice& cpu, const Problem& problem, int64_t threads, int64_t first,
               int64_t end) {
  with_bits_of(problem.operands[kInput].dtype,
               [&]<class Bits>(Bits) { sort_rows_of<Bits>(cpu, problem, threads, first, end); });
}

}  // namespace
}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::sort {

void run_cpu(const Device& device, const Problem& problem) {
  // Selection passes over an element in a small share of the time that sorting it takes.
  constexpr int64_t kSortedWorthAThread = 1 << 12, kPassedPerSorted = 16, kSortedLikeARow = 4;
  const int64_t work_in_row = problem.k + problem.length / kPassedPerSorted + kSortedLikeARow;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  // Threads that share a row meet several times, and each needs more to do.
  const int64_t in_row = std::clamp<int64_t>(work_in_row / (2 * kSortedWorthAThread), 1,
                                             ceil_div(cpu.threads(), int64_t{problem.rows}));
  const auto run = CULL_FOR_ISA(cpu.isa(), sort_rows);
  cpu.parallel_for(problem.rows, problem.rows * work_in_row / kSortedWorthAThread,
                   [&](int64_t first, int64_t end) { run(cpu, problem, in_row, first, end); });
}

}  // namespace cull::sort
#endif
