// NMS of segments on the CPU, with threads across the segments. Each box is one candidate.
#pragma once

#include <memory>

#include "nms/cpu/images.h"
#include "nms/segments.h"

namespace cull::nms {

inline constexpr int64_t kScoresWorthAThread = 1 << 15;

class SegmentedNms {
 public:
  SegmentedNms(const Device& device, const Segments& segments) {
    const Settings settings = segments.settings();
    const int64_t slots = segments.count() * settings.max_kept;
    memory_ = std::make_unique_for_overwrite<int32_t[]>(slots * (segments.wants_ranks ? 2 : 1) +
                                                        segments.count());
    kept.pitch = settings.max_kept;
    kept.counts = memory_.get();
    kept.indices = kept.counts + segments.count();
    if (segments.wants_ranks) kept.ranks = kept.indices + slots;
    suppress_images(
        static_cast<const CpuDevice&>(device), segments.count(),
        segments.count() * segments.problem.boxes_per_image / kScoresWorthAThread, [&](int64_t i) {
          const auto segment = static_cast<int32_t>(i % segments.per_image);
          return Image{plain_problem(segments, settings, segment, kept), i / segments.per_image};
        });
  }

  Kept kept;

 private:
  std::unique_ptr<int32_t[]> memory_;
};

}  // namespace cull::nms
