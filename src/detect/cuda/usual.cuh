// The usual one-stage detector has kernels of its own, from the same source. They read the settings
// through `known`, whose constants remove the code of every other option. That code would cost time
// even so: after a network has run, each jump over it misses the instruction cache.
#pragma once

#include "detect/detect.h"

namespace cull::detect {

// T is the type of a head's numbers, where an int8 stands for uint8 too.
template <class T>
struct Usual {
  static bool serves(const Problem& problem) {
    const Scoring& scoring = problem.scoring;
    const auto has_type = [](const Part& part) {
      return !part || (sizeof(T) == 1 ? part.scale != 0 : part.dtype == dtype_of(T{}));
    };
    for (int number = 0; number < problem.head.count; ++number) {
      const Level& level = problem.head[number];
      if (!has_type(level.classes) || !has_type(level.boxes) || !has_type(level.objectness)) {
        return false;
      }
    }
    return !scoring.softmax && !scoring.finished && !scoring.has_thresholds &&
           scoring.background < 0 && problem.decoding.dtype == Dtype::kFloat32 &&
           !problem.decoding.box_for_each_class && problem.decoding.kind != CULL_DECODE_DELTAS &&
           !problem.writing.frame.sifts && !problem.writing.clip_first;
  }

  static constexpr bool kMayFrame = false;

  static __device__ __forceinline__ Scoring known(Scoring scoring) {
    scoring.softmax = scoring.finished = scoring.has_thresholds = false;
    scoring.background = -1;
    return scoring;
  }

  static __device__ __forceinline__ Decoding known(Decoding decoding) {
    decoding.box_for_each_class = false;
    return decoding;
  }

  static __device__ __forceinline__ Level known(Level level) {
    settle(level.classes), settle(level.boxes), settle(level.objectness);
    return level;
  }

 private:
  static __device__ __forceinline__ void settle(Part& part) {
    if constexpr (sizeof(T) == 1) {
      part.dtype = part.dtype == Dtype::kInt8 ? Dtype::kInt8 : Dtype::kUint8;
    } else {
      part.dtype = dtype_of(T{}), part.scale = 0;
    }
  }
};

struct AnyHead {
  static constexpr bool kMayFrame = true;

  template <class Settings>
  static __device__ __forceinline__ const Settings& known(const Settings& settings) {
    return settings;
  }
};

}  // namespace cull::detect
