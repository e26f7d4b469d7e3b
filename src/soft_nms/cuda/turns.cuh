// Keeps a window's rows in turn, in one warp. A turn's time is that of its chain of instructions,
// so it only finds the highest score, and multiplies a neighbour's in each lane.
#pragma once

#include "core/cuda/warp.cuh"
#include "soft_nms/cuda/entry.cuh"
#include "soft_nms/cuda/tuning.cuh"
#include "soft_nms/soft_nms.h"

namespace cull::soft_nms {

inline constexpr int kLinksInAWord = 4;

// All that a turn needs of a row, in 32 bits that order as the rows' indices do.
struct RowLabel {
  uint32_t bits;

  // `rank` is among the window's indices.
  __device__ static RowLabel of(int rank, int row, int first_link, int links) {
    static_assert(kWindowRows <= 1 << 8 && kMostNeighbours / kLinksInAWord < 1 << 4 &&
                  kBytesOfWeights / sizeof(float) / kLinksInAWord <= 1 << 10);
    const int words = links > 0 ? first_link / kLinksInAWord << 4 | links / kLinksInAWord : 0;
    return {static_cast<uint32_t>(rank << 22 | words << 8 | row)};
  }

  [[nodiscard]] __device__ int row() const { return bits & 0xff; }
  [[nodiscard]] __device__ int links() const { return (bits >> 8 & 0xf) * kLinksInAWord; }
  [[nodiscard]] __device__ int first_link() const { return (bits >> 12 & 0x3ff) * kLinksInAWord; }
};

template <class Score>
struct Turns {
  alignas(16) Score scores[kWindowRows];  // NaN for a closed row
  union {
    alignas(16) uint32_t indices[kWindowRows];  // until they are ranked
    Score kept_scores[kWindowRows];             // NaN for the others
  };
  alignas(16) RowLabel labels[kWindowRows];

  // The bound has a label in place of an index. A link's weight is the same either way round.
  __device__ __forceinline__ void take(const nms::ScoreKeys<Score>& keys, EntryOf<Score> bound,
                                       int32_t most, const uint8_t* neighbours,
                                       const Score* weights) {
    static_assert(kMostNeighbours <= kWarpSize);
    const int lane = threadIdx.x;
    uint32_t own_labels[kOwnRows];
    for (int i = 0; i < kOwnRows; ++i) own_labels[i] = labels[lane * kOwnRows + i].bits;
#pragma unroll 1
    for (; most > 0; --most) {
      Score own[kOwnRows];
      for (int i = 0; i < kOwnRows; ++i) own[i] = scores[lane * kOwnRows + i];
      const Score best =
          fold([&](int i) { return own[i]; }, [](Score a, Score b) { return fmax(a, b); });
      const uint32_t label = fold([&](int i) { return own[i] == best ? own_labels[i] : ~0U; },
                                  [](uint32_t a, uint32_t b) { return min(a, b); });
      const auto first =
          wide_warp_min(keys.passes(best) ? sort::make_entry(sort::descending_key(best), label)
                                          : kNoEntry<EntryOf<Score>>);
      if (first >= bound) return;
      const RowLabel kept{sort::index_of(first)};
      const int link = kept.first_link() + lane;
      const int row = lane < kept.links() ? neighbours[link] : kept.row();
      __syncwarp();
      if (row != kept.row()) scores[row] *= weights[link];
      if (lane == 0) kept_scores[kept.row()] = scores[kept.row()], scores[kept.row()] = NAN;
      __syncwarp();
    }
  }

 private:
  static constexpr int kOwnRows = kWindowRows / kWarpSize;  // of a lane

  // As a tree, which is a shorter chain than a loop.
  template <class At, class Join>
  __device__ __forceinline__ static auto fold(const At& at, const Join& join) {
    static_assert(kOwnRows == 8);
    return join(join(join(at(0), at(1)), join(at(2), at(3))),
                join(join(at(4), at(5)), join(at(6), at(7))));
  }
};

}  // namespace cull::soft_nms
