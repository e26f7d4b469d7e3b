// Fits a rule's search to a scene, from a sample of its boxes: to where float64 boxes lie, and to
// the direction of long rotated ones.
#pragma once

#include "boxes/rules.h"
#include "core/cuda/warp.cuh"

namespace cull::nms {

template <class Rule>
inline constexpr bool kMayTurn = std::is_same_v<Rule, boxes::Rotated<typename Rule::Real>>;

template <class Rule>
inline constexpr bool kIsFramed = kMayTurn<Rule> || sizeof(typename Rule::Real) == 8;

// The middle one of these lanes' values.
template <class Real>
__device__ __forceinline__ Real median_of(uint32_t lanes, Real value) {
  const int lane = threadIdx.x % kWarpSize;
  int rank = 0;
#pragma unroll 4
  for (int other = 0; other < kWarpSize; ++other) {
    const Real its = __shfl_sync(kAllLanes, value, other);
    rank += (lanes >> other & 1) & (its < value || (its == value && other < lane));
  }
  const uint32_t middle = __ballot_sync(kAllLanes, rank == __popc(lanes) / 2) & lanes;
  return __shfl_sync(kAllLanes, value, __ffs(middle) - 1);
}

// Finds the lane in whose direction the sample's hulls waste least, or -1 if upright ones will do.
template <class Real>
__device__ __forceinline__ int lane_to_follow(bool counts, const boxes::Rectangle<Real>& box) {
  constexpr float kMostAspect = 64;  // so that one sliver does not decide
  constexpr int kWorthTurning = 2;   // times a box's own area
  const auto ratio = static_cast<float>(box.half_width) / static_cast<float>(box.half_height);
  const float aspect = counts ? fminf(ratio + 1 / ratio, kMostAspect) : 0;
  const auto cosine = static_cast<float>(box.cosine), sine = static_cast<float>(box.sine);
  const int upright_waste = warp_sum(static_cast<int>(aspect * fabsf(cosine * sine)));
  if (upright_waste < kWorthTurning * warp_sum(counts)) return -1;
  float waste = 0;
#pragma unroll 4
  for (int other = 0; other < kWarpSize; ++other) {
    const float its_cosine = __shfl_sync(kAllLanes, counts ? cosine : 0, other);
    const float its_sine = __shfl_sync(kAllLanes, counts ? sine : 0, other);
    waste += __shfl_sync(kAllLanes, aspect, other) * fabsf((its_cosine * cosine + its_sine * sine) *
                                                           (its_sine * cosine - its_cosine * sine));
  }
  const uint32_t least =
      warp_min(counts ? static_cast<uint32_t>(waste) * kWarpSize + threadIdx.x : UINT32_MAX);
  return 2 * (least / kWarpSize) < upright_waste ? static_cast<int>(least % kWarpSize) : -1;
}

// Call from the whole block. Each thread of the first warp for which `has_box` holds gives a box of
// the sample, by calling box(). The result lasts until the next call.
template <boxes::BoxRule Rule, class GiveBox>
__device__ __forceinline__ const Rule& framed(const Rule& given, bool has_box, const GiveBox& box) {
  if constexpr (kIsFramed<Rule>) {
    __shared__ alignas(Rule) char storage[sizeof(Rule)];
    Rule& rule = *reinterpret_cast<Rule*>(storage);
    __syncthreads();
    if (threadIdx.x < kWarpSize) {
      const typename Rule::Box own = has_box ? box() : typename Rule::Box{};
      const boxes::SearchRect rect = given.search_rect(own);
      const bool counts = fabsf(rect.x1) + fabsf(rect.y1) < INFINITY;
      const uint32_t lanes = __ballot_sync(kAllLanes, counts);
      Rule fitted = given;
      int leader = -1;
      if constexpr (kMayTurn<Rule>) {
        if (lanes != 0) leader = lane_to_follow(counts, own);
        if (leader >= 0) {
          fitted.search_along(__shfl_sync(kAllLanes, own.cosine, leader),
                              __shfl_sync(kAllLanes, own.sine, leader));
        }
      }
      if (lanes != 0 && (leader >= 0 || sizeof(typename Rule::Real) == 8)) {
        const auto [x, y] = Rule::place_of(own);
        fitted.search_from({median_of(lanes, x), median_of(lanes, y)});
      }
      if (threadIdx.x == 0) rule = fitted;
    }
    __syncthreads();
    return rule;
  } else {
    return given;
  }
}

}  // namespace cull::nms
