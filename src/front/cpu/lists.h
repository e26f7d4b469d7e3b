// NMS of lists of plain scores on the CPU, with threads across them.
#pragma once

#include <memory>

#include "core/cpu/device.h"
#include "nms/lists.h"

namespace cull::front {

inline constexpr int64_t kScoresWorthAThread = 1 << 15;

class KeptLists {
 public:
  KeptLists(const Device& device, const nms::Lists& lists) {
    const nms::Settings settings = lists.settings();
    const int64_t slots = lists.count() * settings.max_kept;
    memory_ = std::make_unique_for_overwrite<int32_t[]>(slots * (lists.wants_ranks ? 2 : 1) +
                                                        lists.count());
    kept.pitch = settings.max_kept;
    kept.counts = memory_.get();
    kept.indices = kept.counts + lists.count();
    if (lists.wants_ranks) kept.ranks = kept.indices + slots;
    static_cast<const CpuDevice&>(device).parallel_for(
        lists.count(), lists.count() * lists.problem.boxes_per_image / kScoresWorthAThread,
        [&](int64_t first, int64_t end) {
          for (int64_t i = first; i < end; ++i) {
            const auto list = static_cast<int32_t>(i % lists.per_image);
            nms::run_cpu(device, only_image(plain_problem(lists, settings, list, kept),
                                            i / lists.per_image));
          }
        });
  }

  nms::Kept kept;

 private:
  std::unique_ptr<int32_t[]> memory_;
};

}  // namespace cull::front
