// Maxima of centred windows at a stride of 1, in small dense planes, as in YOLO's SPP layers. A
// thread holds a whole column in registers, and then, through shared memory, a whole row. It works
// on 32-bit words, so on two 16-bit neighbours at once.
#pragma once

#include "pool/cuda/launch.cuh"
#include "pool/cuda/reductions.cuh"

namespace cull::pool {

struct SmallPlanes {
  uint32_t* full;
  uint32_t* pooled;
  int count;
  int per_block;
  int rows;
  Divisor words;  // of a row
  int radius_down, radius_across;
};

template <class T>
__device__ __forceinline__ uint32_t max_of_words(uint32_t a, uint32_t b) {
  if constexpr (sizeof(T) == 4) {
    return bit_cast<uint32_t>(max_or_nan(bit_cast<T>(a), bit_cast<T>(b)));
  } else {
    return max_of_packed<T>(a, b);
  }
}

template <class T, int kWords>
struct WordLine {
  uint32_t word[kWords];

  static __device__ __forceinline__ uint32_t padding() {
    return bit_cast<uint32_t>(Max<T, 4 / sizeof(T), int>::before(0));
  }

  // Replaces each element by the maximum of those within `radius`. With kInPairs, the line runs
  // through both halves of each word.
  template <bool kInPairs>
  __device__ __forceinline__ void spread(int radius) {
#pragma unroll 1
    for (; radius >= 2; radius -= 2) *this = spread_by<2, kInPairs>();
    if (radius == 1) *this = spread_by<1, kInPairs>();
  }

 private:
  [[nodiscard]] __device__ __forceinline__ uint32_t at(int i) const {
    return i >= 0 && i < kWords ? word[i] : padding();
  }

  // The last half of the word before, and the first half of this one.
  [[nodiscard]] __device__ __forceinline__ uint32_t straddling(int i) const {
    return __byte_perm(at(i - 1), at(i), 0x5432);
  }

  // The maxima are grouped so that neighbours have most of them in common.
  template <int kRadius, bool kInPairs>
  [[nodiscard]] __device__ __forceinline__ WordLine spread_by() const {
    constexpr auto larger = max_of_words<T>;
    WordLine made;
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const int even = i & ~1;
      if constexpr (kInPairs && kRadius == 1) {
        made.word[i] = larger(larger(straddling(i), at(i)), straddling(i + 1));
      } else if constexpr (kInPairs) {
        made.word[i] = larger(
            larger(larger(at(i - 1), straddling(i)), larger(at(i), straddling(i + 1))), at(i + 1));
      } else {
        const uint32_t common = kRadius == 1 ? larger(at(even), at(even + 1))
                                             : larger(larger(at(even - 1), at(even)),
                                                      larger(at(even + 1), at(even + 2)));
        made.word[i] = larger(common, at(i == even ? i - kRadius : i + kRadius));
      }
    }
    return made;
  }
};

// The words of a row in shared memory. An odd number keeps rows in different banks.
template <class T>
CULL_HOST_DEVICE constexpr int pitch_of(int side) {
  return side * sizeof(T) / 4 + 1;
}

template <class T, int kSide>
__global__ void __launch_bounds__(kBlockSize, resident_blocks(small_planes_resident_blocks(kSide)))
    pool_small_planes(const __grid_constant__ SmallPlanes planes) {
  constexpr int kWords = kSide * sizeof(T) / 4;
  constexpr int kPitch = pitch_of<T>(kSide);
  extern __shared__ uint32_t plane_words[];
  const int words = planes.words.value();
  const int first_plane = blockIdx.x * planes.per_block;
  const int rows = lesser(planes.per_block, planes.count - first_plane) * planes.rows;
  const int64_t origin = int64_t{first_plane} * (planes.rows * words);

  int plane = threadIdx.x;
  const int column = take_digit(plane, planes.words);
  if (const int top = plane * planes.rows; top < rows) {
    // Rows past the end repeat the last.
    auto* const first = reinterpret_cast<char*>(planes.full + origin + (top * words + column));
    WordLine<T, kSide> line;
#pragma unroll
    for (int i = 0; i < kSide; ++i) {
      line.word[i] = load_aligned<uint32_t>(advance(first, lesser(i, planes.rows - 1), 4 * words));
    }
    line.template spread<false>(planes.radius_down);
    uint32_t* const copy = plane_words + top * kPitch + column;
#pragma unroll
    for (int i = 0; i < kSide; ++i) {
      if (i < planes.rows) copy[i * kPitch] = line.word[i];
    }
  }
  __syncthreads();

#pragma unroll 1
  for (int row = threadIdx.x; row < rows; row += kBlockSize) {
    uint32_t* const copy = plane_words + row * kPitch;
    WordLine<T, kWords> line;
#pragma unroll
    for (int i = 0; i < kWords; ++i) line.word[i] = i < words ? copy[i] : line.padding();
    line.template spread<sizeof(T) == 2>(planes.radius_across);
#pragma unroll
    for (int i = 0; i < kWords; ++i) copy[i] = line.word[i];
  }
  __syncthreads();

  uint32_t* const target = planes.pooled + origin;
#pragma unroll 4
  for (int i = threadIdx.x; i < rows * words; i += kBlockSize) {
    target[i] = plane_words[i + planes.words.divide(i) * (kPitch - words)];
  }
}

inline bool has_small_planes(const Problem& problem) {
  const int bytes = size_of(problem.dtype);
  const auto is_centred = [](const Axis<int64_t>& axis) {
    return axis.slides(2 * axis.pad_begin + 1, 1) && axis.output() == axis.input() &&
           axis.input() <= kLongSide;
  };
  const auto is_dense_words = [&](const Operand& operand) {
    return problem.is_linear(operand.stride, bytes, Plane::kFull) &&
           (problem.channels == 1 || operand.channel_stride == problem.full_plane() * bytes) &&
           reinterpret_cast<uintptr_t>(operand.data) % 4 == 0;
  };
  const Axis<int64_t>&height = problem.axes[kHeight], &width = problem.axes[kWidth];
  return problem.batch == 1 && problem.channels <= INT32_MAX / 2 &&
         problem.axes[kDepth].input() == 1 && problem.axes[kDepth].output() == 1 &&
         is_centred(height) && is_centred(width) && width.input() * bytes % 4 == 0 &&
         is_dense_words(problem.full) && is_dense_words(problem.pooled);
}

template <class T>
void launch_small_planes(const Problem& problem, const Launch& on) {
  const Axis<int64_t>&height = problem.axes[kHeight], &width = problem.axes[kWidth];
  const auto rows = static_cast<int>(height.input());
  const auto words = static_cast<int>(width.input() * sizeof(T) / 4);
  const bool is_short = std::max(height.input(), width.input()) <= kShortSide;
  const int64_t bytes = int64_t{4} * rows * pitch_of<T>(is_short ? kShortSide : kLongSide);
  const int64_t per_block =
      std::min<int64_t>({kBlockSize / words, kSmallPlanesBytes / bytes,
                         ceil_div(problem.channels, on.gpu.multiprocessors())});
  const SmallPlanes planes{.full = reinterpret_cast<uint32_t*>(problem.full.data),
                           .pooled = reinterpret_cast<uint32_t*>(problem.pooled.data),
                           .count = static_cast<int>(problem.channels),
                           .per_block = static_cast<int>(per_block),
                           .rows = rows,
                           .words = Divisor(words),
                           .radius_down = static_cast<int>(height.pad_begin),
                           .radius_across = static_cast<int>(width.pad_begin)};
  launch(is_short ? pool_small_planes<T, kShortSide> : pool_small_planes<T, kLongSide>,
         ceil_div(problem.channels, per_block), kBlockSize, per_block * bytes, on.stream, planes);
}

}  // namespace cull::pool
