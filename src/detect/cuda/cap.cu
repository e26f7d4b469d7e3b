// The cap of each level or class: a block picks a group's best, and lists exactly that many.
#include <algorithm>

#include "detect/cuda/pick.cuh"
#include "detect/cuda/stages.cuh"
#include "nms/cuda/appending.cuh"

namespace cull::detect {
namespace {

struct Job {
  Picking picking;
  Capping capping;
  int32_t level_starts[CULL_MAX_LEVELS + 1];
  int32_t groups;
  bool by_class;
  // The boxes, if those that start with NaN are to be left out: by image, box and label.
  View sifted;
  char* negated;  // a Ranking's rows, to write in place of the list
};

template <class Score>
__global__ void __launch_bounds__(sort::kMaxSelectThreads)
    cap_groups(const __grid_constant__ Job job) {
  using Entry = typename Picker<Score>::Entry;
  using Select = typename Picker<Score>::Select;
  __shared__ typename Select::Storage storage;
  __shared__ uint32_t bins[sort::kBinsPerThread * sort::kMaxSelectThreads];
  const Capping& capping = job.capping;
  const Picking& picking = job.picking;
  const int64_t image = blockIdx.x / capping.workers;
  const uint32_t k = capping.most;
  Entry* const chosen =
      reinterpret_cast<Entry*>(capping.choices) + 2 * int64_t{blockIdx.x} * capping.capacity;

  for (int64_t number = blockIdx.x % capping.workers; number < job.groups;
       number += capping.workers) {
    Group group{image, 0, picking.boxes, static_cast<int32_t>(number)};
    if (!job.by_class) {
      const int32_t first = job.level_starts[number];
      group = {image, first, job.level_starts[number + 1] - first};
    }
    const uint32_t count =
        Picker<Score>(picking, {storage, bins, k, capping.capacity}, k, capping.capacity)
            .pick(group, chosen + capping.capacity, chosen)
            .count;
    const auto each = [&](const auto& use) {
      for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) use(chosen[i], 0);
    };
    const Entry last =
        count > k ? Select(storage, bins, k, k).tighten(each, Select::kNoBound) : Select::kNoBound;
    each([&](Entry entry, int) {
      auto box = static_cast<int32_t>(sort::index_of(entry));
      const int32_t label = take_digit(box, picking.labels);
      if (entry > last || (job.sifted && isnan(job.sifted.real<double>(image, box, label)))) return;
      if (job.negated == nullptr) {
        nms::store_entry<Score>(capping.entries,
                                image * capping.length + nms::reserve<1>(&capping.counts[image], 1),
                                entry);
        return;
      }
      reinterpret_cast<Score*>(
          job.negated)[image * picking.boxes * picking.labels.value() + sort::index_of(entry)] =
          -sort::of_descending_key<Score>(sort::key_of(entry));
    });
    __syncthreads();
  }
}

int32_t count_groups(const Problem& problem) {
  return problem.cap.by_class ? problem.scoring.classes : problem.head.count;
}

}  // namespace

Capping::Capping(Carver& carver, const Problem& problem) {
  const Scoring& scoring = problem.scoring;
  const int64_t candidates = problem.suppressing.problem.boxes_per_image;
  const int64_t in_group = problem.cap.by_class ? scoring.boxes : candidates;
  const int64_t groups = count_groups(problem);
  most = std::min<int64_t>(problem.cap.most, in_group);
  // The slack spares most groups a second try at the bound.
  capacity = std::min(most + int64_t{most} / 2 + 256, in_group);
  length = std::min(groups * most, candidates);
  // A block takes several groups in turn, if a block for each would need more memory than this.
  const int64_t room = std::min(groups * capacity, 2 * candidates);
  workers = capacity == 0 ? 0 : room / capacity;
  const int64_t entry_bytes = 2 * size_of(scoring.dtype);
  choices = carver.take<char>(2 * room * scoring.images * entry_bytes);
  entries = carver.take<char>(int64_t{length} * scoring.images * entry_bytes);
  counts = carver.take<int32_t>(scoring.images);
}

void apply_cap(const Problem& problem, const Found& found, const Capping& capping, char* negated,
               cudaStream_t stream) {
  const Scoring& scoring = problem.scoring;
  const nms::Segments& segments = problem.suppressing;
  Job job{.picking = {found, scoring.boxes, segments.labels, scoring.multi_label, false},
          .capping = capping,
          .groups = count_groups(problem),
          .by_class = problem.cap.by_class,
          .negated = negated};
  for (int level = 0; level < problem.head.count; ++level) {
    job.level_starts[level + 1] = job.level_starts[level] + problem.head[level].cells.boxes;
  }
  if (problem.cap.before_sifting && problem.writing.frame.sifts) {
    job.sifted = segments.problem.boxes.numbers;
    job.sifted.stride[2] = segments.label_stride;
  }
  with_real(scoring.dtype, [&]<class Score>(Score) {
    launch(cap_groups<Score>, int64_t{scoring.images} * capping.workers, sort::kMaxSelectThreads, 0,
           stream, job);
  });
}

}  // namespace cull::detect
