#pragma once

#include <cstdint>

namespace cull {

inline constexpr int64_t kCacheLine = 64;  // bytes

}  // namespace cull
