// How a head is cut into tiles, a block for each, and how a block reads its tile's class values
// once, for the highest of each box.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/cuda/warp.cuh"
#include "detect/cuda/tuning.cuh"
#include "detect/detect.h"

namespace cull::detect {

inline constexpr int kLogThreads = std::countr_zero<unsigned>(kThreads);
inline constexpr int kMostTileBoxes = kThreads * kVectorWidth;

// Several threads share a box's classes. Whichever of box and class is closer in memory varies
// faster among threads, and is what vectors run along.
struct LevelTiles {
  uint32_t first = UINT32_MAX;  // the number of the level's first tile
  uint8_t log_boxes, log_sharers;
  bool classes_faster, in_vectors;
};

struct Tiles {
  uint32_t per_image;
  Divisor images;
  int log_lanes;   // that then score one box
  bool takes_all;  // every box is scored, so no peaks are read
  LevelTiles levels[CULL_MAX_LEVELS];
};

CULL_HOST_DEVICE constexpr int loads_in_flight(int vector_bytes) {
  return kBytesInFlight / (vector_bytes < 4 ? 4 : vector_bytes);
}

inline int log_ceiling(int64_t count) { return std::bit_width<uint64_t>(count - 1); }

inline bool has_vectors(const Level& level, bool along_classes) {
  const Part& part = level.classes;
  const int64_t size = size_of(part.dtype);
  const int64_t columns = level.cells.columns.value();
  const bool rows_join = !along_classes && part.row_step == columns * size;
  const int64_t steps = reinterpret_cast<intptr_t>(part.data) | part.image_step | part.anchor_step |
                        (rows_join ? 0 : part.row_step) |
                        (along_classes ? part.column_step : part.channel_step);
  if (size == sizeof(double) || steps % (kVectorWidth * size) != 0) return false;
  if (along_classes) return part.channel_step == size;
  return part.column_step == size &&
         (rows_join ? columns * level.cells.rows.value() : columns) % kVectorWidth == 0;
}

inline LevelTiles plan_level(const Scoring& scoring, const Level& level, const Tuning& tuning) {
  constexpr int kLogWidth = std::countr_zero<unsigned>(kVectorWidth);
  const Part& part = level.classes;
  const bool classes_faster =
      scoring.values() > 1 && std::abs(part.channel_step) < std::abs(part.column_step);
  const bool in_vectors = has_vectors(level, classes_faster);
  const int width = in_vectors ? kVectorWidth : 1;
  const int64_t loads = ceil_div(scoring.values(), classes_faster ? width : 1);
  const int64_t boxes = int64_t{scoring.images} * scoring.boxes;
  const int in_flight = loads_in_flight(width * size_of(part.dtype));
  const auto log_sharers_for = [&](int each) { return log_ceiling(ceil_div(loads, each)); };
  int log_sharers = std::min(log_sharers_for(std::min(in_flight, kLoadsInFlight)), 5);
  int log_own_boxes = 0;
  if (!classes_faster) {
    const int64_t threads = tuning.enough_tile_threads * std::min<int64_t>(size_of(part.dtype), 2);
    log_sharers = std::min({log_ceiling(ceil_div(threads * width, boxes)),
                            log_sharers_for(loads_in_flight(16)), tuning.most_log_tile_sharers});
    log_own_boxes = in_vectors ? kLogWidth : 0;
  }
  while (log_own_boxes < kLogWidth &&
         boxes << log_sharers >> (log_own_boxes + 1) >= tuning.enough_tile_threads) {
    ++log_own_boxes;
  }
  return {.log_boxes = static_cast<uint8_t>(kLogThreads - log_sharers + log_own_boxes),
          .log_sharers = static_cast<uint8_t>(log_sharers),
          .classes_faster = classes_faster,
          .in_vectors = in_vectors};
}

inline Tiles plan_tiles(const Problem& problem, bool takes_all, const Tuning& tuning) {
  const Scoring& scoring = problem.scoring;
  const int each_lane = scoring.multi_label ? kValuesAtOnce : 2 * kValuesAtOnce;
  const int64_t lanes = scoring.softmax
                            ? std::min(scoring.values(), scoring.parts_of_sum())
                            : std::min<int64_t>(ceil_div(scoring.values(), each_lane), kWarpSize);
  Tiles tiles{
      .images = Divisor(scoring.images), .log_lanes = log_ceiling(lanes), .takes_all = takes_all};
  for (int level = 0; level < problem.head.count; ++level) {
    LevelTiles& own = tiles.levels[level] = plan_level(scoring, problem.head[level], tuning);
    if (takes_all && !scoring.softmax) own.log_boxes = kLogThreads - tiles.log_lanes;
    own.first = tiles.per_image;
    tiles.per_image += ceil_div(problem.head[level].cells.boxes, 1 << own.log_boxes);
  }
  return tiles;
}

// The highest value so far in each place of a vector, passing over NaNs.
template <class T, int kWidth, class Score>
struct Peaks {
  struct alignas(kWidth * sizeof(T)) Vector {
    T at[kWidth];
  };

  Score highest[kWidth];

  __device__ explicit Peaks(const Part&) {
    for (Score& peak : highest) peak = -INFINITY;
  }
  __device__ Vector lowest() const {
    Vector vector;
    for (T& value : vector.at) value = static_cast<T>(-INFINITY);
    return vector;
  }
  __device__ void raise(Vector vector) {
    for (int i = 0; i < kWidth; ++i)
      highest[i] = greater(highest[i], static_cast<Score>(vector.at[i]));
  }
  __device__ Score at(const Part&, int i) const { return highest[i]; }
};

// 16-bit floats are compared in pairs.
template <class T>
  requires(sizeof(T) == 2)
struct Peaks<T, kVectorWidth, float> {
  using Vector = uint2;
  using Pair = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;

  Pair highest[2];

  __device__ explicit Peaks(const Part&) {
    for (Pair& pair : highest) pair.x = pair.y = static_cast<T>(-INFINITY);
  }
  __device__ Vector lowest() const { return {UINT32_MAX, UINT32_MAX}; }  // NaNs
  __device__ void raise(Vector vector) {
    highest[0] = __hmax2(highest[0], bit_cast<Pair>(vector.x));
    highest[1] = __hmax2(highest[1], bit_cast<Pair>(vector.y));
  }
  __device__ float at(const Part&, int i) const {
    return static_cast<float>(i % 2 == 0 ? highest[i / 2].x : highest[i / 2].y);
  }
};

// Bytes are compared as the high halves of 16-bit integers, in pairs too.
template <int kWidth>
struct Peaks<int8_t, kWidth, float> {
  using Vector = std::conditional_t<kWidth == 1, uint8_t, uint32_t>;

  uint32_t flip;             // with its top bit flipped, an int8 reads as a uint8 that is 128 more
  uint32_t highest[2] = {};  // of the even bytes, and of the odd

  __device__ explicit Peaks(const Part& part)
      : flip(part.dtype == Dtype::kInt8 ? 0x80808080U : 0) {}
  __device__ Vector lowest() const { return static_cast<Vector>(flip); }
  __device__ void raise(uint32_t vector) {
    highest[0] = __vmaxu2(highest[0], (vector ^ flip) << 8);
    highest[1] = __vmaxu2(highest[1], vector ^ flip);
  }
  __device__ float at(const Part& part, int i) const {
    return part.dequantised((highest[i % 2] >> (i / 2 * 16 + 8) & 0xff) - (flip & 0x80));
  }
};

// Gives the highest value in each place of a thread's `count` vectors, but for the skipped one.
template <class T, int kWidth, class Score>
__device__ __forceinline__ void raise_peaks(const Part& part, const char* address, int64_t step,
                                            int32_t count, int32_t skipped,
                                            Score (&peaks)[kVectorWidth]) {
  Peaks<T, kWidth, Score> own(part);
  using Vector = typename Peaks<T, kWidth, Score>::Vector;
  constexpr int kInFlight = loads_in_flight(sizeof(Vector));
  CULL_NO_UNROLL
  for (int32_t first = 0; first < count; first += kInFlight) {
    uint32_t wanted = (1U << min(count - first, kInFlight)) - 1;
    if (skipped >= first && skipped - first < kInFlight) wanted &= ~(1U << (skipped - first));
    Vector loaded[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i, address += step) {
      loaded[i] = own.lowest();
      if ((wanted >> i & 1) != 0) loaded[i] = *reinterpret_cast<const Vector*>(address);
    }
    __syncwarp(__activemask());  // or the compiler moves each load down to its use
#pragma unroll
    for (const Vector vector : loaded) own.raise(vector);
  }
#pragma unroll
  for (int i = 0; i < kWidth; ++i) peaks[i] = own.at(part, i);
}

// Calls body with a value of a type that reads this part's elements. An int8 stands for uint8 too.
template <class Body>
__device__ __forceinline__ void with_element(const Part& part, const Body& body) {
  if (part.dtype == Dtype::kFloat32) return body(float{});
  if (part.dtype == Dtype::kFloat16) return body(__half{});
  if (part.dtype == Dtype::kBfloat16) return body(__nv_bfloat16{});
  body(int8_t{});
}

// Writes a peak for each sharer and box of the tile, passing over NaNs and the background.
template <class Score>
__device__ __forceinline__ void find_peaks(const Scoring& scoring, const Level& level,
                                           LevelTiles tiles, int64_t image, int32_t first_position,
                                           int boxes, Score* shares) {
  const Part& part = level.classes;
  const uint32_t sharers = 1 << tiles.log_sharers;
  const int across = kThreads >> tiles.log_sharers;
  const uint32_t sharer = tiles.classes_faster ? threadIdx.x & (sharers - 1)
                                               : threadIdx.x >> (kLogThreads - tiles.log_sharers);
  const int own =
      tiles.classes_faster ? threadIdx.x >> tiles.log_sharers : threadIdx.x & (across - 1);
  const int own_boxes = tiles.in_vectors && !tiles.classes_faster ? kVectorWidth : 1;
  const uint32_t in_load = tiles.in_vectors && tiles.classes_faster ? kVectorWidth : 1;
  const uint32_t loads = in_load == 1 ? scoring.values() : scoring.values() / kVectorWidth;
  const uint32_t background = scoring.skipped_value();
  const uint32_t skipped =
      in_load == 1 || scoring.skipped_value() < 0 ? background : background / kVectorWidth;
  const int32_t own_loads = (loads + sharers - 1 - sharer) >> tiles.log_sharers;
  const bool skips = scoring.skipped_value() >= 0 && (skipped & (sharers - 1)) == sharer;
  const int32_t own_skipped = skips ? static_cast<int32_t>(skipped >> tiles.log_sharers) : -1;
  const int64_t step = part.channel_step * in_load;
  shares += sharer << tiles.log_boxes;

  for (int slot = own * own_boxes; slot < boxes; slot += across * own_boxes) {
    const char* const address = part.at(image, level.cells.place_at(first_position + slot));
    Score peaks[kVectorWidth];
    const auto raise = [&]<class T, int kWidth>() {
      raise_peaks<T, kWidth>(part, address + sharer * step, step << tiles.log_sharers, own_loads,
                             own_skipped, peaks);
    };
    if constexpr (sizeof(Score) == 8) {
      raise.template operator()<double, 1>();
    } else {
      with_element(part, [&]<class T>(T) {
        tiles.in_vectors ? raise.template operator()<T, kVectorWidth>()
                         : raise.template operator()<T, 1>();
      });
      if (own_boxes > 1) {
        *reinterpret_cast<float4*>(&shares[slot]) = {peaks[0], peaks[1], peaks[2], peaks[3]};
        continue;
      }
      if (in_load > 1) {
        peaks[0] = greater(greater(peaks[0], peaks[1]), greater(peaks[2], peaks[3]));
        // The values past the last vector, and those in the background's.
        CULL_NO_UNROLL
        for (uint32_t i = sharer; i < 2 * kVectorWidth; i += sharers) {
          const uint32_t label =
              (i < kVectorWidth ? loads : skipped) * kVectorWidth + i % kVectorWidth;
          if (label >= scoring.values() || label == background) continue;
          peaks[0] = greater(peaks[0], part.read<Score>(address, label));
        }
      }
    }
    shares[slot] = peaks[0];
  }
}

// Reads `count` values, at least one, that are `step` bytes apart. The rest become -infinity.
template <int kMost, class Real>
__device__ __forceinline__ void read_together(const Part& part, const char* address, int64_t step,
                                              int32_t count, Real (&values)[kMost]) {
  const auto read_as = [&]<class T>(T) {
    T loaded[kMost];
#pragma unroll
    for (int i = 0; i < kMost; ++i) {
      loaded[i] = i == 0 || i < count ? *reinterpret_cast<const T*>(address) : T{};
      address += step;
    }
    const int mask = part.dtype == Dtype::kUint8 ? 0xff : -1;
#pragma unroll
    for (int i = 0; i < kMost; ++i) {
      if constexpr (sizeof(T) == 1)
        values[i] = part.dequantised(loaded[i] & mask);
      else
        values[i] = static_cast<Real>(loaded[i]);
    }
  };
  if constexpr (sizeof(Real) == 4) {
    with_element(part, read_as);
  } else if (part.dtype == Dtype::kFloat64) {
    read_as(double{});
  } else {
    CULL_NO_UNROLL
    for (int i = 0; i < min(count, kMost); ++i) {
      const Real value = part.read<Real>(address + i * step);
#pragma unroll
      for (int j = 0; j < kMost; ++j) values[j] = j == i ? value : values[j];
    }
  }
#pragma unroll
  for (int i = 1; i < kMost; ++i) values[i] = i < count ? values[i] : -INFINITY;
}

}  // namespace cull::detect
