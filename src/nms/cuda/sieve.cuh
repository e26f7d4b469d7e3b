// A long image goes down the pipeline in stages. Before each, a thread for each of its candidates
// searches the boxes kept so far, and the survivors close up behind the stage before. The pipeline
// spends some microseconds on any tile, so it gains by every box that is dropped here.
#pragma once

#include "core/cuda/early.cuh"
#include "nms/cuda/framing.cuh"
#include "nms/cuda/kept_grid.cuh"

namespace cull::nms {

// The stage's number, its positions, and the blocks that each image has had in earlier sieves.
struct Sieving {
  int stage;
  int32_t first, end;  // `first` is a multiple of the block's size
  uint32_t earlier_blocks;

  [[nodiscard]] CULL_HOST_DEVICE uint32_t blocks() const {
    return ceil_div(end - first, kSieveThreads);
  }
};

// Blocks take their parts by ticket. Each has read its part before a later one may overwrite it.
template <boxes::BoxRule Rule>
__global__ void __launch_bounds__(kSieveThreads, kMaxThreads / kSieveThreads)
    sieve(const __grid_constant__ Rule given,
          const __grid_constant__ Candidates<typename Rule::Box> all, const Sieving sieving) {
  using Image = Candidates<typename Rule::Box>;
  __shared__ Image own;
  __shared__ uint32_t ticket;
  const int64_t image = blockIdx.x / sieving.blocks();
  ImageState& state = all.state[image];
  await_earlier_kernels();
  const bool is_leader = blockIdx.x % sieving.blocks() == 0 && threadIdx.x == 0;
  if (state.is_finished) {
    if (is_leader) state.ends[sieving.stage % 2] = 0;
    return;
  }
  const int32_t filled = sieving.stage == 1 ? sieving.first : state.ends[(sieving.stage - 1) % 2];
  const int32_t tiles = decided_in_stage(filled) / kTileRows;
  const int32_t total = all.count(image);
  const int32_t end = min(total, sieving.end);
  // Where nearly all were kept so far, a search would only cost time.
  if (filled == sieving.first &&
      all.kept_through[image * all.tiles() + tiles - 1] > filled / 16 * 15) {
    if (!is_leader) return;
    state.ends[sieving.stage % 2] = end;
    state.next_tile = tiles;
    state.next_sieved += sieving.blocks();
    return;
  }

  if (threadIdx.x == 0) ticket = atomicAdd(&state.next_sieved, 1) - sieving.earlier_blocks;
  if (threadIdx.x == kWarpSize) own = all.of_image(image, total);
  __syncthreads();
  const uint32_t first = sieving.first + ticket * kSieveThreads;
  if (first >= end) return;
  const Rule& rule = framed(given, true, [&] { return own.box_at(threadIdx.x); });
  const uint32_t position = min(first + threadIdx.x, end - 1);
  const auto box = own.box_at(position);
  const int64_t class_id = own.class_at(position);
  const int32_t index = own.indices[position];
  const KeptGrid<Rule, Image> grid(rule, own);
  SearchArea area;
  for (int axis = 0; axis < 2; ++axis) grid.plan_search(box, axis, area);
  bool survives = first + threadIdx.x < end;
  survives &= grid.search(survives, area, box, class_id, 1, kMostSieveSteps,
                          [](int32_t) { return true; }) != Finding::kDropped;

  const auto [ahead, count] = block_sums<int>(survives);
  int32_t* const counts = own.survivors + sieving.first / kSieveThreads;
  if (threadIdx.x == 0) live(counts[ticket]).store(count, cuda::memory_order_release);
  int32_t earlier = 0;
  for (uint32_t block = threadIdx.x; block < ticket; block += kSieveThreads) {
    int32_t seen;
    while ((seen = live(counts[block]).load(cuda::memory_order_relaxed)) == kNotYet) continue;
    earlier += seen;
  }
  __threadfence();
  const int32_t start = filled + block_sums(earlier).total;
  if (survives) {
    own.boxes[start + ahead] = box;
    own.indices[start + ahead] = index;
    if (own.classes != nullptr) own.classes[start + ahead] = class_id;
  }
  if (threadIdx.x == 0 && end - first <= kSieveThreads) {
    state.ends[sieving.stage % 2] = start + count;
    state.next_tile = tiles;
  }
}

}  // namespace cull::nms
