// NMS by the whole GPU of the segments that their blocks gave up, in one launch, which mostly finds
// none and ends at once. Segments go in waves that fit the pool. A wave is sorted, placed, sent
// down the pipeline by a team for each segment, and written.
#pragma once

#include "nms/cuda/long_sort.cuh"
#include "nms/cuda/pipeline.cuh"
#include "nms/cuda/segment_job.cuh"

namespace cull::nms {

// A segment's memory in the pool. The pipeline's state takes the place of the sort's.
struct SegmentMemory {
  static constexpr int kHeader = 128;  // holds the ImageState, and aligns what follows
  static constexpr int kLeastBytesOfPosition = 12;

  int64_t positions;  // in whole tiles
  bool holds_boxes;
  int64_t bytes;

  CULL_HOST_DEVICE SegmentMemory(int64_t size, int64_t wanted, bool is_wide, int box_bytes,
                                 int64_t pool_bytes)
      : positions(ceil_div(wanted, kTileRows) * kTileRows) {
    const int64_t for_sort = ceil_div(long_sort_bytes(size, is_wide), kHeader) * kHeader;
    const int64_t roomy = kLeastBytesOfPosition + sizeof(int32_t) + sizeof(int64_t) + box_bytes;
    holds_boxes = greater(for_sort, positions * roomy) + kHeader <= pool_bytes;
    bytes = greater(for_sort, positions * (holds_boxes ? roomy : kLeastBytesOfPosition)) + kHeader;
  }
};

// Without memory for its boxes and classes, a segment reads them from the input at each use.
template <boxes::BoxRule Rule>
struct SegmentCandidates : Candidates<typename Rule::Box> {
  using Box = typename Rule::Box;
  static constexpr bool kIsShortOfBarriers = true;

  const Rule* rule;
  const Segments* segments;
  uint32_t image;

  struct Loaded {
    Box box;
    int64_t rivalry;
  };

  __device__ __noinline__ Loaded load(int32_t position) const {
    Loaded loaded;
    loaded.rivalry = load_candidate(*rule, *segments, image, this->indices[position], loaded.box);
    return loaded;
  }

  [[nodiscard]] __device__ Box box_at(int32_t position) const {
    return this->boxes != nullptr ? this->boxes[position] : load(position).box;
  }

  [[nodiscard]] __device__ int64_t class_at(int32_t position) const {
    return this->boxes != nullptr ? this->classes[position] : load(position).rivalry;
  }
};

template <boxes::BoxRule Rule>
class LongSegments {
  using Box = typename Rule::Box;
  using Image = SegmentCandidates<Rule>;
  using Task = Turns<LongSegment>::Task;

 public:
  struct Storage {
    PipelineStorage<Rule, Image> pipeline;
    Turns<LongSegment> turns;
    Schedule schedule;
    alignas(Output) char output[sizeof(Output)];
    alignas(Terms<Rule, double>) char terms[sizeof(Terms<Rule, double>)];
  };

  __device__ LongSegments(const Segments& segments, const SegmentWork& work, Storage& storage)
      : segments_(segments), work_(work), shared_(storage) {}

  // Call from the whole block, before the first wave.
  __device__ void start(const Terms<Rule, double>& given) const {
    if (threadIdx.x == kWarpSize) new (shared_.terms) Terms<Rule, double>(given.of_run(segments_));
    shared_.turns.start(work_.leftovers.tickets);
  }

  // Each thread brings a segment, and its size or 0. Gives how many threads' segments were done.
  template <SegmentJob Job>
  __device__ __forceinline__ int run_wave(const Job& job, uint32_t number, int32_t size) const {
    LongSegment own{nullptr, number, size, min(size, segments_.problem.max_candidates)};
    const int64_t bytes = size == 0 ? 0 : memory_of(own).bytes;
    const int64_t offset = block_sums(bytes).before;
    const bool fits = offset + bytes <= work_.leftovers.pool_bytes;
    own.memory = work_.leftovers.pool + offset + SegmentMemory::kHeader;
    if (!fits) own.size = own.positions = 0;

    if (is_wide()) {
      LongSort<double>::run(segments_, terms().least, work_.leftovers.gathered, shared_.turns, own,
                            step_storage);
    } else {
      LongSort<float>::run(segments_, terms().least, work_.leftovers.gathered, shared_.turns, own,
                           step_storage);
    }
    shared_.turns.share(own, ceil_div(own.positions, kMaxThreads),
                        [&](const Task& task) { place(task); });
    shared_.turns.share(own, team_of(own), [&](const Task& task) { suppress(task); });
    const int32_t slots = min(own.positions, terms().max_kept);
    shared_.turns.share(own, ceil_div(slots, kMaxThreads),
                        [&](const Task& task) { write(job.known(), task); });
    return __syncthreads_count(fits);
  }

 private:
  [[nodiscard]] __device__ const Terms<Rule, double>& terms() const {
    return *reinterpret_cast<const Terms<Rule, double>*>(shared_.terms);
  }

  [[nodiscard]] __device__ bool is_wide() const {
    return real_dtype(segments_.problem.scores.dtype) == Dtype::kFloat64;
  }

  [[nodiscard]] __device__ SegmentMemory memory_of(const LongSegment& segment) const {
    return {segment.size, segment.positions, is_wide(), sizeof(Box), work_.leftovers.pool_bytes};
  }

  // Blocks are shared out by the segments' lengths.
  [[nodiscard]] __device__ int team_of(const LongSegment& own) const {
    const auto tiles = static_cast<int32_t>(ceil_div(own.positions, kTileRows));
    const float share = __fdividef(tiles, block_sums(tiles).total) * gridDim.x;
    return min(min(max(static_cast<int>(share + 0.01F), 1), tiles), largest_team(kMaxThreads));
  }

  // The pipeline lists the kept boxes' positions where their indices will be.
  __device__ __noinline__ void find_image(const LongSegment& segment) const {
    const SegmentMemory memory = memory_of(segment);
    Image& image = shared_.pipeline.image;
    char* rest = segment.memory;
    const auto take = [&]<class T>(T*& array, int64_t count) {
      array = reinterpret_cast<T*>(rest);
      rest += count * sizeof(T);
    };
    take(image.indices, memory.positions);
    take(image.next, memory.positions);
    image.boxes = nullptr;
    if (memory.holds_boxes)
      take(image.boxes, memory.positions), take(image.classes, memory.positions);
    take(image.verdicts, memory.positions / kWarpSize);
    take(image.kept_through, memory.positions / kTileRows);
    const int64_t bytes_left = memory.bytes - SegmentMemory::kHeader - (rest - segment.memory);
    image.bucket_count = lesser<int64_t>(bytes_left / sizeof(int32_t),
                                         int64_t{segment.positions} * kBucketsPerCandidate);
    take(image.buckets, image.bucket_count);
    image.state = reinterpret_cast<ImageState*>(segment.memory - SegmentMemory::kHeader);
    image.kept = work_.kept.indices + int64_t{segment.number} * work_.kept.pitch;
    image.rule = &terms().rule;
    image.segments = &segments_;
    image.image = segments_.image_of(segment.number);
  }

  __device__ __forceinline__ void place(const Task& task) const {
    if (threadIdx.x == 0) find_image(task.subject);
    __syncthreads();
    const Image& image = shared_.pipeline.image;
    const uint32_t position = task.number * kMaxThreads + threadIdx.x;
    if (position >= task.subject.positions) return;
    if (position == 0) image.reset_state();
    image.reset_at(position, true, image.bucket_count);
    if (image.boxes == nullptr) return;
    const typename Image::Loaded loaded = image.load(position);
    image.boxes[position] = loaded.box;
    image.classes[position] = loaded.rivalry;
  }

  __device__ __forceinline__ void suppress(const Task& task) const {
    const LongSegment& segment = task.subject;
    auto& output = *reinterpret_cast<Output*>(shared_.output);
    if (threadIdx.x == 0) {
      find_image(segment);
      shared_.pipeline.ticket = atomicAdd(&shared_.pipeline.image.state->next_tile, 1);
    } else if (threadIdx.x == kWarpSize) {
      output = {.counts = {reinterpret_cast<char*>(work_.kept.counts + segment.number)},
                .max_kept = terms().max_kept};
      shared_.schedule = Schedule::of(task.count, kMaxThreads * work_.scanned_per_thread,
                                      ceil_div(segment.positions, kTileRows), terms().max_kept,
                                      segments_.problem.is_fast(), false);
    }
    work_in_team(terms().rule, shared_.schedule, shared_.pipeline, segment.positions, false, output,
                 0);
  }

  template <SegmentJob Job>
  __device__ __forceinline__ void write(const Job& job, const Task& task) const {
    const uint32_t segment = task.subject.number;
    const Kept& kept = work_.kept;
    const int32_t count = kept.counts[segment];
    const uint32_t slot = task.number * kMaxThreads + threadIdx.x;
    if constexpr (Job::kWrites) job.finish(segment, count, slot, task.count * kMaxThreads);
    if (slot >= count) return;
    const int64_t place = int64_t{segment} * kept.pitch + slot;
    const int32_t position = kept.indices[place];
    const int32_t index = reinterpret_cast<const int32_t*>(task.subject.memory)[position];
    kept.indices[place] = index;
    if (kept.ranks) kept.ranks[place] = position;
    if constexpr (Job::kWrites) job.keep(segment, slot, index);
  }

  const Segments& segments_;
  const SegmentWork& work_;
  Storage& shared_;
};

template <boxes::BoxRule Rule, SegmentJob Job>
__global__ void __launch_bounds__(kMaxThreads)
    suppress_long_segments(const __grid_constant__ Job job,
                           const __grid_constant__ SegmentWork work,
                           const __grid_constant__ Terms<Rule, double> terms) {
  __shared__ typename LongSegments<Rule>::Storage storage;
  const auto count = static_cast<uint32_t>(job.segments.count());
  bool has_started = false;
  for (uint32_t first = 0; first < count;) {
    const uint32_t own = first + threadIdx.x;
    const int32_t size =
        own < count ? live(work.leftovers.sizes[own]).load(cuda::memory_order_relaxed) : 0;
    if (!__syncthreads_or(size)) {
      first += kMaxThreads;
      continue;
    }
    const LongSegments<Rule> segments(job.segments, work, storage);
    await_earlier_kernels();
    if (!has_started) segments.start(terms);
    has_started = true;
    first += segments.run_wave(job, own, size);
  }
  let_next_kernel_start();
  if (blockIdx.x == 0) await_earlier_kernels();  // so that this kernel does not end before them
}

inline size_t long_segments_storage_bytes() {
  return std::max(sort::BlockSort<KeyedScore<double>>::shared_bytes(kMaxThreads),
                  threat_storage_bytes(kMaxThreads));
}

}  // namespace cull::nms
