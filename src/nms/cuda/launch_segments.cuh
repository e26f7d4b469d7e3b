// The launches of segments that are not plain.
#pragma once

#include "nms/cuda/long_segments.cuh"
#include "nms/cuda/rounds.cuh"

namespace cull::nms {

template <boxes::BoxRule Rule, class Score, SegmentJob Job>
void launch_segments(const SegmentedNms& nms, const Job& job, cudaStream_t stream) {
  const Segments& segments = job.segments;
  const CudaDevice& device = nms.device();
  const SegmentWork work = nms.prepare(segments, stream);
  const int threads = nms.threads_in_rounds(segments);
  launch_early(device, suppress_in_rounds<Rule, Score, Job>, segments.count(), threads,
               Rounds<Rule, Score, Job>::Memory::bytes(threads), stream, job, work,
               Terms<Rule, Score>::on_host(segments));
  if (work.leftovers.sizes == nullptr) return;
  const int64_t tiles = segments.count() * ceil_div(segments.problem.boxes_per_image, kTileRows);
  launch_early(device, suppress_long_segments<Rule, Job>,
               std::min<int64_t>(tiles, device.multiprocessors()), kMaxThreads,
               long_segments_storage_bytes(), stream, job, work,
               Terms<Rule, double>::on_host(segments));
}

}  // namespace cull::nms
