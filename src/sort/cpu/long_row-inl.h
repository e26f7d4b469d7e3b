// One row on many threads. Compiled once for each SIMD target.
#if defined(CULL_SORT_CPU_LONG_ROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_SORT_CPU_LONG_ROW_INL_H
#undef CULL_SORT_CPU_LONG_ROW_INL_H
#else
#define CULL_SORT_CPU_LONG_ROW_INL_H
#endif

#include <vector>

#include "sort/cpu/equaliser.h"
#include "sort/cpu/first_k-inl.h"
#include "sort/cpu/row.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {

// Threads deal pieces of the row into parts by their keys, and then sort and write the parts.
template <class Bits>
class LongRowSort {
 public:
  LongRowSort(const CpuDevice& cpu, const Problem& problem, int64_t threads)
      : cpu_(cpu),
        length_(problem.length),
        k_(problem.k),
        threads_(threads),
        pieces_(threads == 1 ? 1 : 2 * threads),
        parts_(std::min(std::max(length_ / kEntriesInPart, 2 * pieces_), kMostParts)) {}

  HWY_NOINLINE void run(const Row<Bits>& row) {
    const Equaliser<Key> equaliser(length_, parts_, [&](size_t i) { return row.key(i); });

    ends_.assign(pieces_ * parts_, 0);
    uint16_t* const part_of = part_of_.room_for(length_);
    for_each_chunk(
        row, [&](uint32_t* HWY_RESTRICT counts, size_t first, std::span<const Key> keys) HWY_ATTR {
          std::array<uint32_t, kChunk> places;
          for (size_t i = 0; i < keys.size(); ++i) places[i] = equaliser.place_of(keys[i]);
          uint16_t* const HWY_RESTRICT parts = part_of + first;
          for (size_t i = 0; i < keys.size(); ++i) parts[i] = equaliser.bucket_at(places[i]);
          count_into(counts, keys.size(), [=](size_t i) { return parts[i]; });
        });
    for (uint32_t part = 0, total = 0; part < parts_; ++part) {
      for (size_t piece = 0; piece < pieces_; ++piece) {
        total += std::exchange(ends_[piece * parts_ + part], total);
      }
    }
    Entry<Key>* const entries = entries_.room_for(length_);
    for_each_chunk(
        row, [&](uint32_t* HWY_RESTRICT ends, size_t first, std::span<const Key> keys) HWY_ATTR {
          Entry<Key>* const dealt = entries;
          const uint16_t* const parts = part_of + first;
          deal(
              ends, keys.size(), [=](size_t i) { return parts[i]; },
              [=](size_t i, size_t place) {
                dealt[place] = {keys[i], static_cast<int32_t>(first + i)};
              });
        });
    cpu_.parallel_for(parts_, threads_ > 1 ? parts_ : 1,
                      [&](int64_t first, int64_t end) { sort_parts(row, first, end); });
  }

 private:
  using Key = KeyOf<Bits>;
  static constexpr size_t kChunk = 512, kMostParts = 2048;

  // Calls visit(the piece's row of `ends_`, the first index, some keys).
  template <class Visit>
  void for_each_chunk(const Row<Bits>& row, const Visit& visit) {
    cpu_.parallel_for(pieces_, threads_, [&](size_t piece, size_t end_piece) HWY_ATTR {
      std::array<Key, kChunk> keys;
      for (; piece < end_piece; ++piece) {
        uint32_t* const shared = &ends_[piece * parts_];
        std::array<uint32_t, kMostParts> own;  // in no line of another thread's cache
        std::copy_n(shared, parts_, own.data());
        const size_t end = length_ * (piece + 1) / pieces_;
        for (size_t first = length_ * piece / pieces_; first < end; first += kChunk) {
          const size_t count = std::min(kChunk, end - first);
          fill_keys(row, first, count, keys.data());
          visit(own.data(), first, {keys.data(), count});
        }
        std::copy_n(own.data(), parts_, shared);
      }
    });
  }

  HWY_NOINLINE void sort_parts(const Row<Bits>& row, size_t part, size_t end_part) const {
    const uint32_t* const ends = &ends_[(pieces_ - 1) * parts_];
    Sorter<Key> sorter;
    for (; part < end_part; ++part) {
      const size_t first = part == 0 ? 0 : ends[part - 1];
      if (first >= k_) return;
      const auto sorted = sorter.sort(kIsa, {entries_.data() + first, ends[part] - first});
      row.write(sorted.first(std::min(sorted.size(), k_ - first)), first);
    }
  }

  const CpuDevice& cpu_;
  const size_t length_, k_, threads_, pieces_, parts_;
  std::vector<uint32_t> ends_;  // by piece and part
  Scratch<uint16_t> part_of_;
  Scratch<Entry<Key>> entries_;
};

// Threads select from pieces of the row. The best of those are then sorted and written.
template <class Bits>
HWY_NOINLINE void select_in_pieces(const CpuDevice& cpu, const Problem& problem,
                                   const Row<Bits>& row, size_t pieces) {
  using Key = KeyOf<Bits>;
  const size_t length = problem.length, k = problem.k;
  std::vector<Entry<Key>> best(pieces * k);
  cpu.parallel_for(pieces, pieces, [&](size_t piece, size_t end) {
    FirstK<Key> first_k;
    for (; piece < end; ++piece) {
      const Stretch own{length * piece / pieces, length * (piece + 1) / pieces};
      std::ranges::copy(first_k.select(row, own, k, ~Key{0}, k), &best[piece * k]);
    }
  });
  keep_best<Key>(best, k, Scratch<Key>().room_for(best.size()));
  row.write(Sorter<Key>().sort(kIsa, std::span(best).first(k)), 0);
}

}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
