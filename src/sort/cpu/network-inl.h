// A bitonic sorting network for 32-bit words. Compiled once for each SIMD target.
//
// The words are rows of one vector each, and their order runs down each lane in turn. So nearly
// all comparisons are of whole rows, and only the last few merges move anything between lanes.
#if defined(CULL_SORT_CPU_NETWORK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_SORT_CPU_NETWORK_INL_H
#undef CULL_SORT_CPU_NETWORK_INL_H
#else
#define CULL_SORT_CPU_NETWORK_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

class Network {
  using Tag = hn::CappedTag<uint32_t, 8>;
  using Vector = hn::Vec<Tag>;

 public:
  static constexpr size_t kLanes = hn::MaxLanes(Tag()), kFewestRows = 8;
  // SSE2 has neither a minimum nor a shuffle for such words.
  static constexpr bool kIsQuick = HWY_ARCH_X86 ? kLanes == 8 : kLanes > 1;

  // The rows are a power of 2.
  static HWY_NOINLINE void sort(uint32_t* words, size_t rows) {
    for (size_t first = 0; first < rows; first += 8) sort_eight(words + first * kLanes);
    for (size_t block = 16; block <= rows; block *= 2) {
      start_merges(words, rows, block);
      finish_merges(words, rows, block / 8);
    }
    for (uint32_t group = 2; group <= kLanes; group *= 2) {
      start_merges_of_lanes(words, rows, group);
      finish_merges(words, rows, rows);
    }
  }

 private:
  static HWY_INLINE void order(Vector& low, Vector& high) {
    const Vector least = hn::Min(low, high);
    high = hn::Max(low, high);
    low = least;
  }

  // Orders each row with its mirror image in a block.
  template <int kBlock>
  static HWY_INLINE void mirror(Vector (&rows)[8]) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      if ((i & kBlock / 2) == 0) order(rows[i], rows[i ^ (kBlock - 1)]);
    }
  }

  // Orders rows that are kDistance apart, and then those at each half of that.
  template <int kDistance, int kCount>
  static HWY_INLINE void halve(Vector (&rows)[kCount]) {
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) {
      if ((i & kDistance) == 0) order(rows[i], rows[i | kDistance]);
    }
    if constexpr (kDistance > 1) halve<kDistance / 2>(rows);
  }

  // Has `change` work on the rows at address(0) to address(kCount - 1).
  template <int kCount, class Address, class Change>
  static HWY_INLINE void update(const Address& address, const Change& change) {
    Vector rows[kCount];
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) rows[i] = hn::LoadU(Tag(), address(i));
    change(rows);
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) hn::StoreU(rows[i], Tag(), address(i));
  }

  static HWY_INLINE void sort_eight(uint32_t* words) {
    update<8>([words](size_t i) { return words + i * kLanes; },
              [](Vector(&rows)[8]) HWY_ATTR {
                mirror<2>(rows);
                mirror<4>(rows), halve<1>(rows);
                mirror<8>(rows), halve<2>(rows);
              });
  }

  // The first three steps of merging the sorted halves of each block.
  static HWY_INLINE void start_merges(uint32_t* words, size_t rows, size_t block) {
    const size_t eighth = block / 8 * kLanes;
    for (uint32_t* first = words; first < words + rows * kLanes; first += 8 * eighth) {
      for (size_t j = 0; j < eighth; j += kLanes) {
        update<8>([=](size_t i) { return first + i * eighth + (i < 4 ? j : eighth - kLanes - j); },
                  [](Vector(&own)[8]) HWY_ATTR { mirror<8>(own), halve<2>(own); });
      }
    }
  }

  template <int kCount>
  static HWY_INLINE void halve_blocks(uint32_t* words, size_t rows, size_t block) {
    const size_t step = block / kCount * kLanes;
    for (uint32_t* first = words; first < words + rows * kLanes; first += kCount * step) {
      for (size_t j = 0; j < step; j += kLanes) {
        update<kCount>([=](size_t i) { return first + i * step + j; },
                       [](Vector(&own)[kCount]) HWY_ATTR { halve<kCount / 2>(own); });
      }
    }
  }

  // Sorts blocks that rise and fall only once.
  static HWY_NOINLINE void finish_merges(uint32_t* words, size_t rows, size_t block) {
    for (; block >= 8; block /= 8) halve_blocks<8>(words, rows, block);
    if (block == 4) halve_blocks<4>(words, rows, block);
    if (block == 2) halve_blocks<2>(words, rows, block);
  }

  // Lanes whose numbers differ in the bits of `change`, and which of each two is the lower.
  struct LanePairs {
    HWY_INLINE LanePairs(uint32_t change, uint32_t top_bit)
        : partners(hn::IndicesFromVec(Tag(), hn::Xor(hn::Iota(Tag(), 0), hn::Set(Tag(), change)))),
          is_higher(hn::TestBit(hn::Iota(Tag(), 0), hn::Set(Tag(), top_bit))) {}

    [[nodiscard]] HWY_INLINE Vector swapped(Vector row) const {
      return hn::TableLookupLanes(row, partners);
    }
    [[nodiscard]] HWY_INLINE Vector ordered(Vector row, Vector other) const {
      return hn::IfThenElse(is_higher, hn::Max(row, other), hn::Min(row, other));
    }

    decltype(hn::IndicesFromVec(Tag(), Vector())) partners;
    hn::Mask<Tag> is_higher;
  };

  // The steps between lanes of merging the sorted halves of each group of them.
  static HWY_INLINE void start_merges_of_lanes(uint32_t* words, size_t rows, uint32_t group) {
    const LanePairs mirrored(group - 1, group / 2), two_apart(2 % kLanes, 2),
        neighbours(1 % kLanes, 1);
    for (size_t j = 0; j < rows / 2; ++j) {
      update<2>([=](size_t i) { return words + (i == 0 ? j : rows - 1 - j) * kLanes; },
                [&](Vector(&own)[2]) HWY_ATTR {
                  const Vector first = mirrored.swapped(own[0]);
                  own[0] = mirrored.ordered(own[0], mirrored.swapped(own[1]));
                  own[1] = mirrored.ordered(own[1], first);
                  for (Vector& row : own) {
                    if (group > 4) row = two_apart.ordered(row, two_apart.swapped(row));
                    if (group > 2) row = neighbours.ordered(row, neighbours.swapped(row));
                  }
                });
    }
  }
};

}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
