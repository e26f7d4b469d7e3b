// How many cores this process may use.
#pragma once

#include <cstdint>
#include <string>

namespace cull {

// More threads than this would serve no machine.
inline constexpr int64_t kMostThreads = 1024;

// The tightest CPU quota of the control groups in `groups_file` and of their parents, in cores and
// rounded up, or else kMostThreads. The groups are mounted in `root`.
int64_t cores_in_quota(const std::string& groups_file, const std::string& root);

// Within the calling thread's affinity mask and a container's quota.
int64_t usable_cores();

}  // namespace cull
