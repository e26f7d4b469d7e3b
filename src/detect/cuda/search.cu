#include "detect/cuda/search.cuh"
#include "detect/cuda/stages.cuh"

namespace cull::detect {

void search(const CudaDevice& device, const Problem& problem, const Found& found, bool takes_all,
            int32_t* later_counts, cudaStream_t stream) {
  nms::with_reals(
      problem.decoding.dtype, problem.scoring.dtype, [&]<class Real, class Score>(Real, Score) {
        const Search job{
            .head = problem.head,
            .scoring = problem.scoring,
            .decoding = problem.decoding,
            .frame = problem.writing.frame,
            .tiles = plan_tiles(problem, takes_all, device.tuning(kTunings)),
            .found = found,
            .least = nms::least_passing_score<Score>(problem.suppressing.problem.options),
            .clip_first = problem.writing.clip_first,
            .sifts_later = problem.cap.before_sifting,
            .later_counts = later_counts};
        static_assert(sizeof job <= 4096, "what older drivers pass to a kernel");
        launch(search_tiles<Real, Score>, int64_t{problem.scoring.images} * job.tiles.per_image,
               kThreads, 0, stream, job);
      });
}

}  // namespace cull::detect
