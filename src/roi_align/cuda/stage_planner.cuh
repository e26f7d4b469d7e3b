// Chooses the tiles of stages.cuh. They start small, which spreads a small job over the whole GPU.
#pragma once

#include <algorithm>
#include <optional>

#include "core/cuda/floats.cuh"
#include "roi_align/cuda/offsets.cuh"
#include "roi_align/cuda/stage_plan.cuh"

namespace cull::roi_align {

template <class Real>
class StagePlanner {
 public:
  StagePlanner(const CudaDevice& gpu, const Problem& problem)
      : problem_(problem),
        blocks_(gpu.multiprocessors() * kStageBlocksInFlight<Real>),
        quads_(ceil_div(problem.channels, kStagedChannels)),
        bins_(std::max(problem.bin_rows, problem.bin_columns)) {
    // A block counts its visitors' bins in 16 bits.
    least_.visitors = std::min({problem.regions, kStageThreads, UINT16_MAX / bins_});
    least_.has_notes = problem.regions > least_.visitors;
    least_.stores_packets = problem.channels % kStagedChannels == 0;
    for (int32_t number = 0; number < problem.level_count; ++number) {
      const Level& level = problem.levels[number];
      least_.stores_packets &= has_packets(level.map, 1, problem.channels);
      rows_ = std::max(rows_, level.rows), columns_ = std::max(columns_, level.columns);
    }
  }

  // For blocks that write every tile. Tiles grow until the GPU holds them in that many waves.
  [[nodiscard]] std::optional<StagePlan> for_all_tiles(int waves) const {
    StagePlan plan = least_;
    for (const char* side = kGrowthOfAllTiles; *side != 0 && tasks(plan) > waves * blocks_; ++side)
      grow(plan, *side);
    plan.blocks = blocks_for(tasks(plan), 1);
    return settled(plan);
  }

  // For a cleared map. Tiles grow until a block can mark them all, and then take many channels.
  [[nodiscard]] std::optional<StagePlan> for_reached_tiles(bool has_large_tiles) const {
    StagePlan plan = least_;
    const char* side = has_large_tiles && quads_ > 1   ? "xyxy"
                       : quads_ < kQuadsForNarrowTiles ? "xyx"
                                                       : "xy";
    while (*side != 0) grow(plan, *side++);
    while (count_tiles(plan) > kMostMarkedTiles) {
      const bool is_wide = plan.row_bits < plan.column_bits;
      if (!grow(plan, is_wide ? 'y' : 'x') && !grow(plan, is_wide ? 'x' : 'y')) return {};
    }
    while (grow(plan, 'c')) {
    }
    plan.is_cleared = true;
    plan.blocks = blocks_;
    return plan.has_notes ? std::nullopt : settled(plan);
  }

 private:
  // With the kernel's own, a block then stays within what every card gives unasked.
  static constexpr int kMostSharedBytes = 47 << 10;
  static constexpr int64_t kMostTasks = 1 << 30;

  // Doubles the columns ('x'), rows ('y') or channels ('c') of a tile, if that can be done.
  bool grow(StagePlan& plan, char side) const {
    StagePlan grown = plan;
    int& bits = side == 'x' ? grown.column_bits : side == 'y' ? grown.row_bits : grown.quad_bits;
    if (1 << bits++ >= (side == 'x' ? columns_ : side == 'y' ? rows_ : quads_)) return false;
    const int most_bits = quads_ == 1 ? kMostBitsOfAFlatTile : kMostBitsOfATile;
    if (grown.row_bits + grown.column_bits + grown.quad_bits > most_bits || !size_memory(grown))
      return false;
    plan = grown;
    return true;
  }

  // Tells whether a row of bins can be gathered at once, and the marks of tiles fit there too.
  bool size_memory(StagePlan& plan) const {
    constexpr int kQuadBytes = sizeof(StagedQuad<Real>);
    const int sides = (1 << plan.row_bits) + (1 << plan.column_bits);
    const int64_t wanted = int64_t{problem_.regions} * bins_;
    plan.slots = std::max<int64_t>(
        bins_, std::min<int64_t>(kBytesOfStageWeights / sizeof(Real) / sides, wanted));
    plan.staged_quads = 0;
    const int room = kMostSharedBytes - static_cast<int>(StageMemory<Real>(plan, nullptr).bytes);
    plan.staged_quads = std::min(room, kMostStagedBytes) / kQuadBytes;
    return plan.staged_quads >=
           std::max(1 << plan.column_bits << plan.quad_bits, kMostMarkedTiles / 8 / kQuadBytes);
  }

  int64_t count_tiles(StagePlan& plan) const {
    int64_t tiles = 0;
    for (int32_t number = 0; number < problem_.level_count; ++number) {
      const Level& level = problem_.levels[number];
      tiles += problem_.images * ceil_div(level.rows, 1 << plan.row_bits) *
               ceil_div(level.columns, 1 << plan.column_bits);
      plan.ends[number] = static_cast<uint32_t>(tiles);
    }
    return tiles;
  }

  int64_t tasks(StagePlan& plan) const {
    return count_tiles(plan) * ceil_div(quads_, 1 << plan.quad_bits);
  }

  [[nodiscard]] std::optional<StagePlan> settled(StagePlan plan) const {
    if (tasks(plan) > kMostTasks || !size_memory(plan)) return {};
    const int64_t bytes = gapless_bytes(problem_.bins, {problem_.regions, problem_.channels,
                                                        problem_.bin_rows, problem_.bin_columns});
    plan.prefetched_lines = std::min(ceil_div(bytes, kLineBytes), blocks_ * kStageThreads);
    return plan;
  }

  const Problem& problem_;
  int64_t blocks_;  // that the GPU holds
  int64_t quads_;
  int32_t bins_, rows_ = 0, columns_ = 0;
  StagePlan least_{.row_bits = 1, .column_bits = 1};
};

}  // namespace cull::roi_align
