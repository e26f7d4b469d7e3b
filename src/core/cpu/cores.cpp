#include "core/cpu/cores.h"

#include <sched.h>

#include <algorithm>
#include <fstream>

namespace cull {
namespace {

// Version 2 has both numbers in one file. Without a quota, it says "max" and version 1 says -1.
int64_t quota_of(const std::string& group) {
  int64_t quota = 0, period = 0;
  if (!(std::ifstream(group + "/cpu.max") >> quota >> period)) {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : kMostThreads;
}

}  // namespace

int64_t cores_in_quota(const std::string& groups_file, const std::string& root) {
  int64_t cores = kMostThreads;
  std::ifstream groups(groups_file);
  std::string number, controllers, path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = is_version_2 ? root : root + "/cpu";
    // A container may see its own group at the mount, under the host's path.
    for (size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      cores = std::min(cores, quota_of(mount + path));
    }
  }
  return cores;
}

int64_t usable_cores() {
  cpu_set_t mask;
  const int64_t cores =
      sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : kMostThreads;
  return std::min(cores, cores_in_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

}  // namespace cull
