// The best k scores of a small multi-label head, as DETR's, in one launch. A block for each image
// compares the values as they are, and activates and decodes only the best few.
#include "detect/cuda/in_place.cuh"
#include "detect/cuda/tuning.cuh"
#include "detect/cuda/writer.cuh"
#include "nms/cuda/keyed_score.cuh"
#include "sort/cuda/finalists.cuh"

namespace cull::detect {
namespace {

constexpr int kBlock = sort::kMostFinalists;

struct Job {
  Writer writer;
  Scoring scoring;
  float least;
  int32_t class_step, box_step_beyond;  // in bytes; the second is what a box adds to its classes'
};

template <class T>
class Values {
 public:
  __device__ Values(const Job& job, int64_t image)
      : job_(job),
        first_(job.writer.scores.values(image).address),
        count_(job.writer.segments.problem.boxes_per_image) {}

  __device__ __forceinline__ float operator[](uint32_t index) const {
    const uint32_t box = job_.writer.segments.labels.divide(index);
    const auto offset = static_cast<int32_t>(index * job_.class_step + box * job_.box_step_beyond);
    return static_cast<float>(*reinterpret_cast<const T*>(first_ + offset));
  }

  // Calls use(first index, values) for this thread's values, which are kBlock apart. Those past the
  // end are NaN.
  template <class Use>
  __device__ __forceinline__ void for_own(const Use& use) const {
    CULL_NO_UNROLL
    for (uint32_t first = threadIdx.x; first < count_; first += kDirectLoads * kBlock) {
      float values[kDirectLoads];
      const auto load = [&](const auto& value_at) {
#pragma unroll
        for (int i = 0; i < kDirectLoads; ++i) {
          values[i] = i * kBlock < count_ - first ? value_at(i * kBlock) : NAN;
        }
      };
      if (job_.class_step == sizeof(T) && job_.box_step_beyond == 0) {
        const T* const dense = reinterpret_cast<const T*>(first_) + first;
        load([&](int place) { return static_cast<float>(dense[place]); });
      } else {
        load([&](int place) { return (*this)[first + place]; });
      }
      use(first, values);
    }
  }

  // Calls use(index) for this thread's values that reach the floor.
  template <class Use>
  __device__ __forceinline__ void for_own_from(float floor, const Use& use) const {
    for_own([&](uint32_t first, const float (&values)[kDirectLoads]) {
      uint32_t reaching = 0;
#pragma unroll
      for (int i = 0; i < kDirectLoads; ++i) reaching |= (values[i] >= floor ? 1U : 0U) << i;
      for (; reaching != 0; reaching &= reaching - 1) use(first + (__ffs(reaching) - 1) * kBlock);
    });
  }

 private:
  const Job& job_;
  const char* first_;
  uint32_t count_;
};

__device__ __forceinline__ void prefetch(const View& view, int64_t image, int64_t place) {
  if (view) asm volatile("prefetch.global.L1 [%0];" ::"l"(view(image, place).address));
}

template <class T>
__global__ void __launch_bounds__(kBlock, 1) pick_from_head(const __grid_constant__ Job job) {
  using Entry = sort::Finalists::Entry;
  __shared__ sort::Finalists finalists;
  __shared__ uint32_t listed;
  const Writer& writer = job.writer;
  const int64_t image = blockIdx.x;
  const uint32_t k = writer.segments.problem.max_kept;
  const Values<T> values(job, image);
  if (threadIdx.x == 0) listed = 0;

  float top = -INFINITY;
  values.for_own([&](uint32_t, const float (&own)[kDirectLoads]) {
#pragma unroll
    for (const float value : own) top = greater(top, value);
  });
  const BoxScorer<float> scorer;
  const float floor =
      greater(scorer.floor_of_best(job.scoring, finalists.select(k).reached_by_threads(top)),
              scorer.floor_of_peak(job.scoring, job.least));
  values.for_own_from(floor, [&](uint32_t index) {
    const uint32_t place = atomicAdd(&listed, 1);
    if (place < kBlock) finalists.members[place] = index;
  });
  __syncthreads();

  const auto entry_at = [&](uint32_t index) {
    const float score = job.scoring.activate(values[index]);
    return score >= job.least ? nms::entry_of(score, index) : sort::kPadding<Entry>;
  };
  uint32_t found = listed;
  if (found > kBlock) {
    // Many values are alike, or a few threads hold the best.
    const auto each = [&](const auto& use) {
      values.for_own_from(floor, [&](uint32_t index) { use(entry_at(index), 0); });
    };
    found = finalists.select(k).choose_exactly(each, finalists.members).count;
  }
  Entry own = sort::kPadding<Entry>;
  if (threadIdx.x < found) {
    const uint32_t index = sort::index_of(finalists.members[threadIdx.x]);
    const Frame& frame = writer.writing.frame;
    prefetch(writer.segments.problem.boxes.numbers, image, writer.segments.labels.divide(index));
    prefetch(frame.scale, image, 0), prefetch(frame.offset, image, 0);
    prefetch(frame.clip, image, 0);
    own = entry_at(index);
  }
  const uint32_t count = min(__syncthreads_count(own != sort::kPadding<Entry>), k);
  const int32_t index = sort::index_of(finalists.sort(own, found));
  if (threadIdx.x == 0) writer.writing.counts.at<int32_t>(image) = count;
  if (threadIdx.x < writer.writing.slots) {
    writer.write<float, float>(image, threadIdx.x, threadIdx.x < count ? index : -1,
                               [&](nms::Candidate) { return job.scoring.activate(values[index]); });
  }
}

}  // namespace

bool picks_directly(const Problem& problem) {
  const Scoring& scoring = problem.scoring;
  const nms::Problem& engine = problem.suppressing.problem;
  const Part& values = problem.head[0].classes;
  return is_read_in_place(problem) && !problem.suppresses() && scoring.multi_label &&
         scoring.background < 0 && !scoring.class_filter && !problem.head[0].objectness &&
         scoring.dtype == Dtype::kFloat32 && problem.decoding.dtype == Dtype::kFloat32 &&
         problem.extras.wanted() == 0 && problem.writing.slots <= kBlock &&
         2 * engine.max_kept <= kBlock && engine.boxes_per_image <= kMostScoresPickedDirectly &&
         std::abs(values.column_step) * scoring.boxes +
                 std::abs(values.channel_step) * scoring.classes <=
             INT32_MAX;
}

void pick_directly(Problem problem, cudaStream_t stream) {
  const Scores scores = point_at_head(problem);
  const Scoring& scoring = problem.scoring;
  const int64_t* const steps = scores.values.stride;
  const Job job{.writer = {problem.suppressing, scores, problem.writing},
                .scoring = scoring,
                .least = nms::least_passing_score<float>(problem.suppressing.problem.options),
                .class_step = static_cast<int32_t>(steps[2]),
                .box_step_beyond = static_cast<int32_t>(steps[1] - steps[2] * scoring.classes)};
  with_type<__half, __nv_bfloat16, float>(scores.values.dtype, [&]<class T>(T) {
    launch(pick_from_head<T>, scoring.images, kBlock, 0, stream, job);
  });
}

}  // namespace cull::detect
