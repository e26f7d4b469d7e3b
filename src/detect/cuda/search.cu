#include "detect/cuda/search.cuh"
#include "detect/cuda/stages.cuh"

namespace cull::detect {
namespace {

using Kernel = void (*)(Search);

Kernel kernel_for(const Problem& problem) {
  if (Usual<float>::serves(problem)) return search_tiles<float, float, Usual<float>>;
  if (Usual<__half>::serves(problem)) return search_tiles<float, float, Usual<__half>>;
  if (Usual<int8_t>::serves(problem)) return search_tiles<float, float, Usual<int8_t>>;
  Kernel kernel = nullptr;
  nms::with_reals(
      problem.decoding.dtype, problem.scoring.dtype,
      [&]<class Real, class Score>(Real, Score) { kernel = search_tiles<Real, Score>; });
  return kernel;
}

}  // namespace

void search(const CudaDevice& device, const Problem& problem, const Found& found, bool takes_all,
            int32_t* later_counts, cudaStream_t stream) {
  Search job{.head = problem.head,
             .scoring = problem.scoring,
             .decoding = problem.decoding,
             .frame = problem.writing.frame,
             .tiles = plan_tiles(problem, takes_all, device.tuning(kTunings)),
             .found = found,
             .clip_first = problem.writing.clip_first,
             .sifts_later = problem.cap.before_sifting,
             .later_counts = later_counts};
  static_assert(sizeof job <= 4096, "what older drivers pass to a kernel");
  with_real(problem.scoring.dtype, [&]<class Score>(Score) {
    job.least = nms::least_passing_score<Score>(problem.suppressing.problem.options);
  });
  launch(kernel_for(problem), int64_t{problem.scoring.images} * job.tiles.per_image, kThreads, 0,
         stream, job);
}

}  // namespace cull::detect
