// Stage 4 on the GPU: a launch of its own, or for the usual detector the end of stage 3's kernel.
#include <algorithm>

#include "core/cuda/early.cuh"
#include "core/cuda/items.cuh"
#include "detect/cuda/pick.cuh"
#include "detect/cuda/tuning.cuh"
#include "detect/cuda/usual_writer.cuh"
#include "nms/cuda/launch_segments.cuh"
#include "sort/cuda/finalists.cuh"

namespace cull::detect {
namespace {

struct ExtrasJob {
  struct Level {
    Cells cells;
    Part extras;
  };

  Extras extras;
  Levels<Level> levels;
};

__device__ __forceinline__ int32_t kept_at(const nms::Kept& kept, int64_t image, int64_t slot) {
  return kept.counts != nullptr && slot < kept.counts[image]
             ? kept.indices[image * kept.pitch + slot]
             : -1;
}

// The items are the counts, the slots, and the slots' extra channels. Without counts, nothing was
// kept.
template <class Real, class Score>
__global__ void __launch_bounds__(kThreads)
    write_detections(const __grid_constant__ Writer job, const __grid_constant__ ExtrasJob more,
                     const nms::Kept kept) {
  const int64_t images = job.segments.problem.images;
  const int64_t slots = job.writing.slots;
  await_earlier_kernels();
  for_each_item<kThreads>(images, [&](int64_t image) {
    job.writing.counts.at<int32_t>(image) = kept.counts == nullptr ? 0 : kept.counts[image];
  });
  for_each_item<kThreads>(images * slots, [&](int64_t item) {
    job.write<Real, Score>(item / slots, item % slots, kept_at(kept, item / slots, item % slots));
  });
  const int64_t channels = more.extras.wanted();
  for_each_item<kThreads>(images * slots * channels, [&](int64_t item) {
    const int64_t image = item / channels / slots;
    const int64_t slot = item / channels % slots;
    const ExtrasJob::Level* level = nullptr;
    Place place{};
    if (const int32_t index = kept_at(kept, image, slot); index >= 0) {
      const int32_t box = job.segments.labels.divide(index);
      level = &more.levels[more.levels.level_of(box)];
      place = level->cells.place_of(box);
    }
    more.extras.write(job.writing.frame, level, place, image, slot, item % channels);
  });
}

// With `slots` of -1 it leaves the outputs to write_detections.
__global__ void __launch_bounds__(sort::kMostFinalists)
    write_picked(const __grid_constant__ Writer job, const __grid_constant__ Picking picking,
                 const nms::Kept kept, int64_t slots) {
  __shared__ sort::Finalists finalists;
  const int64_t image = blockIdx.x;
  const uint32_t k = job.segments.problem.max_kept;
  const uint32_t found = Picker<float>(picking, finalists.select(k), k, sort::kMostFinalists)
                             .pick({image, 0, picking.boxes}, finalists.groups, finalists.members)
                             .count;
  const int32_t index = sort::index_of(finalists.sort_members(found));
  const uint32_t count = min(found, k);
  const bool is_used = threadIdx.x < count;
  if (is_used) kept.indices[image * kept.pitch + threadIdx.x] = index;
  if (threadIdx.x == 0) kept.counts[image] = count;
  if (slots < 0) return;
  if (threadIdx.x == 0) job.writing.counts.at<int32_t>(image) = count;
  if (threadIdx.x < slots) job.write<float, float>(image, threadIdx.x, is_used ? index : -1);
}

}  // namespace

void write(const CudaDevice& device, const Problem& problem, const Scores& scores,
           const nms::Kept& kept, cudaStream_t stream) {
  ExtrasJob more{problem.extras};
  more.levels.count = problem.head.count;
  for (int level = 0; level < problem.head.count; ++level) {
    more.levels.each[level] = {problem.head[level].cells, problem.head[level].extras};
  }
  const int64_t items = problem.scoring.images * std::max<int64_t>(problem.writing.slots, 1) *
                        std::max<int64_t>(problem.extras.wanted(), 1);
  nms::with_reals(
      problem.decoding.dtype, problem.scoring.dtype, [&]<class Real, class Score>(Real, Score) {
        launch_early(device, write_detections<Real, Score>, blocks_for(items, kThreads), kThreads,
                     0, stream, Writer{problem.suppressing, scores, problem.writing}, more, kept);
      });
}

void pick_and_write(const CudaDevice& device, const Problem& problem, const Found& found,
                    bool all_written, const Scores& scores, const nms::Kept& kept,
                    cudaStream_t stream) {
  const Scoring& scoring = problem.scoring;
  const bool writes = problem.decoding.dtype == Dtype::kFloat32 && problem.extras.wanted() == 0 &&
                      problem.writing.slots <= sort::kMostFinalists;
  launch(
      write_picked, scoring.images, sort::kMostFinalists, 0, stream,
      Writer{problem.suppressing, scores, problem.writing},
      Picking{found, scoring.boxes, problem.suppressing.labels, scoring.multi_label, all_written},
      kept, writes ? problem.writing.slots : -1);
  if (!writes) write(device, problem, scores, kept, stream);
}

void suppress_and_write(const CudaDevice& device, const Problem& problem, const Scores& scores,
                        const nms::SegmentedNms& nms, cudaStream_t stream) {
  const nms::Segments& segments = problem.suppressing;
  if (UsualWriter::serves(problem) && !nms.are_plain(segments) && !nms.has_shortlists(segments) &&
      nms.threads_in_rounds(segments) == nms::kMaxThreads &&
      problem.writing.slots <= device.tuning(kTunings).most_slots_written_at_once) {
    return nms::launch_segments<boxes::Upright<float>, float>(
        nms, UsualWriter{{segments, scores, problem.writing}}, stream);
  }
  nms.run(segments, stream);
  write(device, problem, scores, nms.kept, stream);
}

}  // namespace cull::detect
