// The tuning of sort and top-k (see core/cuda/tuning.cuh). Measured on an H200, but for the
// sizes of TensorTuning's blocks and tiles, which were measured on an H100.
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

namespace cull::sort {

// Sorting on chip. Entries a thread: few for the shortest rows and for low latency, many for fewer
// rounds of merging. Each is odd, so that threads' stretches start in different banks.
inline constexpr int kMaxTileThreads = 1024;
inline constexpr int kFewItems = 5;
template <class Key>
inline constexpr int kSomeItems = sizeof(Key) == 8 ? 5 : 9;
template <class Key>
inline constexpr int kManyItems = sizeof(Key) == 8 ? 9 : 17;
inline constexpr int kMostPlacesInFlight = 9;  // each holds three registers

// Merging across blocks.
inline constexpr int kMergeThreads = 256;
template <class Key>
inline constexpr int kMergeItems = sizeof(Key) == 4 ? 15 : 7;

// Ranking by counting.
inline constexpr int kCountingThreads = 1024;
inline constexpr int kCountingGaps = 256;
inline constexpr int kCountedInFlight = 4;

// The passes before and after CUB's radix sort.
inline constexpr int kPairThreads = 256;
inline constexpr int kPairItems = 4;

// Selection, and the pass that finds the minima of groups.
inline constexpr int kMaxSelectThreads = 1024;
template <class Entry>
inline constexpr int kSelectedInFlight = sizeof(Entry) == 8 ? 8 : 4;
inline constexpr int kMinimaThreads = 256;
inline constexpr int kMinimaRounds = 4;

// Top-k in one block. A quad is four neighbouring keys.
template <class Key>
inline constexpr int kQuadsInFlight = sizeof(Key) == 4 ? 4 : 2;
// Its last sort needs no bins for a few entries. Merging is quicker than this many comparisons.
inline constexpr uint32_t kMostInOneBin = 48;
inline constexpr uint32_t kMostComparisons = 1 << 19;

// Sorting by digits, and the transposes around it.
inline constexpr int kDigitItems = 16;
inline constexpr int kTransposeThreads = 256;
inline constexpr int kTransposeItems = 8;

struct Tuning {
  // A row that is split has runs for about this many threads, so that two blocks share a
  // multiprocessor and one's loads overlap the other's merging.
  int run_threads;
  // Short rows share a block of about this size.
  int shared_tile_threads;
  // A block takes this many rows of an inner axis if it can, which makes whole sectors of floats.
  int rows_across;
  // When too few rows fill the GPU, runs longer than this are halved. At least kNeverSplitUpTo.
  int64_t split_when_idle_over;
  // One block sorts a shorter row as quickly as counting would.
  int64_t counting_from;
  // The length from which a lone row goes to CUB. Several rows share each pass of merging, so for
  // them the length is twice this.
  int64_t radix_from;
  // The cost of sorting on chip: a round's search as a count of entries, and how many threads a
  // multiprocessor takes at no cost.
  int search_in_entries;
  int64_t free_threads;

  // Up to this length, a block reads a row twice sooner than a second launch reads it once.
  int64_t without_groups_up_to;
  // A selecting block has a thread for about this many entries. With few rows, threads are free.
  int64_t selected_per_thread;
  int64_t selected_per_thread_if_few_rows;
  // When too few rows fill the GPU, each part of a long row gets a block. The parts' choices are
  // sorted together, so a part must also be part_share times as long as k.
  int64_t shortest_part;
  int64_t part_share;
  int64_t most_parts;
  // In nanoseconds. Sorting uses the whole GPU, and selection one block a row.
  double launch_time;
  double time_to_select_an_entry;
  double time_to_sort_an_entry;
};

inline constexpr Tuned<Tuning> kTunings[] = {
    {90,
     "H200",
     {.run_threads = 512,
      .shared_tile_threads = 128,
      .rows_across = 8,
      .split_when_idle_over = 4096,
      .counting_from = 512,
      .radix_from = 750'000,
      .search_in_entries = 6,
      .free_threads = 384,
      .without_groups_up_to = 16384,
      .selected_per_thread = 32,
      .selected_per_thread_if_few_rows = 4,
      .shortest_part = 1 << 17,
      .part_share = 64,
      .most_parts = 64,
      .launch_time = 6000,
      .time_to_select_an_entry = 0.8,
      .time_to_sort_an_entry = 0.02}},
};

// For the strategies that take tensors, and not any source. Rows are few if each has a
// multiprocessor.
struct TensorTuning {
  struct Length {
    int64_t fixed, per_k;
  };

  // Top-k takes rows from these lengths, for elements of up to 2 bytes, 4 and 8. A block takes some
  // time on the shortest row, which shows once a multiprocessor has more rows than run at once.
  // Sorting on chip is quicker on narrower keys, and reads an inner axis in whole sectors.
  int64_t rows_in_a_wave;
  Length selected_in_one_wave[3];
  Length selected_along[3];
  Length selected_across[3];
  Length selected_over_counting;  // where that applies
  // A block takes a row without minima up to these lengths, or under this many times k.
  int64_t alone_up_to;
  int64_t alone_up_to_if_few_rows;
  int64_t alone_up_to_across;
  int64_t alone_share;
  int64_t sieved_per_thread_if_few_rows;
  // The groups of an inner axis are sliced until a multiprocessor has about this many threads.
  int64_t threads_across;

  // Narrow keys. Counting, where it applies, is quicker on 16 bits, and on bytes up to this length.
  int64_t bytes_counted_up_to;
  // Rows that fit on chip are sorted by digits all the same, over these lengths: bytes; bytes in at
  // most 4 rows a multiprocessor; 16 bits along an inner axis; 16 bits in rows for at most a fifth
  // of the multiprocessors.
  int64_t bytes_by_digits_over;
  int64_t bytes_by_digits_over_if_idle;
  int64_t halves_by_digits_over_across;
  int64_t halves_by_digits_over_if_idle;
  // Tiles are shortened until a multiprocessor has this many.
  int64_t tiles_per_multiprocessor;
  // With more tiles in a row, a kernel sums their counts.
  int64_t most_tiles_unsummed;
  // In elements. A smaller tensor stays in the cache, whatever its strides.
  int64_t transposed_from;
  // In nanoseconds: for each digit, and what FirstK takes beside its time to select.
  double time_of_a_pass;
  double time_to_deal_an_element;
  double time_around_selection;
  // FirstK takes this many times as long among the ties of bytes, or with this many rows of an
  // inner axis side by side.
  double slow_selection;
  int64_t slow_selection_rows;

  // Wider keys are transposed from this product of the count of results and the rows that lie side
  // by side, of which only so many count.
  int64_t wide_transposed_from;
  int64_t most_rows_counted;
  // Transposed rows are merged, and CUB is quicker past this length for each row side by side.
  int64_t transposed_length_per_row;
};

inline constexpr Tuned<TensorTuning> kTensorTunings[] = {
    {90,
     "H200",
     {.rows_in_a_wave = 16,
      .selected_in_one_wave = {{64, 3}, {64, 2}, {48, 2}},
      .selected_along = {{180, 3}, {130, 2}, {72, 2}},
      .selected_across = {{220, 5}, {150, 3}, {72, 2}},
      .selected_over_counting = {2500, 10},
      .alone_up_to = 16384,
      .alone_up_to_if_few_rows = 24576,
      .alone_up_to_across = 1024,
      .alone_share = 24,
      .sieved_per_thread_if_few_rows = 12,
      .threads_across = 2048,
      .bytes_counted_up_to = 12000,
      .bytes_by_digits_over = 2048,
      .bytes_by_digits_over_if_idle = 256,
      .halves_by_digits_over_across = 7000,
      .halves_by_digits_over_if_idle = 10000,
      .tiles_per_multiprocessor = 2,
      .most_tiles_unsummed = 32,
      .transposed_from = 300'000,
      .time_of_a_pass = 10'000,
      .time_to_deal_an_element = 0.0075,
      .time_around_selection = 45'000,
      .slow_selection = 2,
      .slow_selection_rows = 32,
      .wide_transposed_from = 4'000'000,
      .most_rows_counted = 16,
      .transposed_length_per_row = 500'000}},
};

}  // namespace cull::sort
