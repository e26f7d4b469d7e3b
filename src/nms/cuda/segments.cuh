// NMS of segments on the GPU. Each segment gets a block (rounds.cuh), which leaves it to the whole
// GPU (long_segments.cuh) if it turns out to be too much work.
#pragma once

#include "core/cuda/device.cuh"
#include "nms/segments.h"

namespace cull::nms {

// The best few thousand candidates of each segment, if its scores are too many for a block to read.
struct Shortlists {
  struct Counts {
    int32_t listed;  // may pass the room, and the list is then of no use
    int32_t passing;
  };

  char* entries = nullptr;
  Counts* counts = nullptr;
  int32_t room = 0;
};

// What the blocks leave to the whole GPU. All is null if they leave nothing.
struct Leftovers {
  struct Tickets {
    uint32_t taken, done;
  };

  int32_t* sizes = nullptr;     // each segment's candidates, or 0 if it is finished
  int32_t* gathered = nullptr;  // a counter for each
  Tickets* tickets = nullptr;
  char* pool = nullptr;
  int64_t pool_bytes = 0;
};

// What the kernels are given, beside the segments.
struct SegmentWork {
  Kept kept;
  Shortlists shortlists;
  Leftovers leftovers;
  // A block goes on past one round's worth while it expects to visit and keep no more than these.
  int32_t most_visited = 0, most_kept = INT32_MAX;
  int32_t scanned_per_thread = 0;
};

class SegmentedNms {
 public:
  // Reads only sizes, dtypes and flags. The workspace grows with each size.
  SegmentedNms(const CudaDevice& device, Carver& carver, const Segments& segments);

  // Takes at least one segment.
  void run(const Segments& segments, cudaStream_t stream) const;

  // Whether the segments go to plain NMS, as they are sure to need the whole GPU.
  [[nodiscard]] bool are_plain(const Segments& segments) const;

  [[nodiscard]] bool has_shortlists(const Segments& segments) const;

  // Otherwise an operator may call launch_segments itself, which uses these.
  [[nodiscard]] const CudaDevice& device() const { return device_; }
  [[nodiscard]] int threads_in_rounds(const Segments& segments) const;
  // Also launches the shortlists, if there are any.
  [[nodiscard]] SegmentWork prepare(const Segments& segments, cudaStream_t stream) const;

  Kept kept;

 private:
  const CudaDevice& device_;
  Shortlists shortlists_;
  Leftovers leftovers_;
  Workspace for_plain_;
};

}  // namespace cull::nms
