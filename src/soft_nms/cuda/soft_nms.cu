// Soft-NMS on the GPU: gives each image one block, or a team of them.
#include <algorithm>
#include <bit>

#include "core/cuda/memory.cuh"
#include "soft_nms/cuda/one_block.cuh"
#include "soft_nms/cuda/team.cuh"

namespace cull::soft_nms {
namespace {

struct Teams {
  TeamShape shape;
  bool pay;
};

Teams plan_teams(const CudaDevice& gpu, const nms::Problem& problem) {
  const Tuning& tuning = gpu.tuning(kTunings);
  const auto wanted =
      std::bit_ceil<uint32_t>(ceil_div(problem.boxes_per_image, tuning.boxes_in_a_part));
  const auto fitting = std::bit_floor<uint32_t>(gpu.multiprocessors() / problem.images);
  const int parts = std::clamp<int>(std::min(wanted, fitting), tuning.least_parts, kMostParts);
  TeamShape shape{problem.images, problem.boxes_per_image, std::countr_zero<uint32_t>(parts)};

  // A list has room for a part's mean share of the window, and two deviations more.
  const bool is_wide = problem.boxes_per_image >= tuning.boxes_for_wide_windows;
  const int64_t rows = std::min<int64_t>(is_wide ? tuning.wide_rows : tuning.narrow_rows,
                                         2 * int64_t{problem.max_kept} + 32);
  const double share = static_cast<double>(rows) / parts;
  shape.last_rank = std::min({static_cast<int>(std::lround(share + 2 * std::sqrt(share) + 1.5)),
                              kWarpSize - 1, kTeamThreads * kNomineesOfAThread / parts});
  const int64_t waves = ceil_div(int64_t{problem.images} * parts, gpu.multiprocessors());
  return {shape, problem.boxes_per_image >= (2 * waves - 1) * tuning.boxes_for_a_team};
}

template <class Rule, class Score>
void run(const CudaDevice& gpu, const Decay<Rule>& decay, const nms::ScoreKeys<Score>& keys,
         const Problem& problem, Workspace workspace, void* stream) {
  using ForTeams = TeamMemory<typename Rule::Box, Score>;
  using ForBlocks = Pending<typename Rule::Box, Score>;
  const int32_t images = problem.boxes.images;
  const Teams teams = plan_teams(gpu, problem.boxes);
  const TeamShape& shape = teams.shape;
  // The workspace is sized for lone blocks, so that it also serves any smaller call.
  if (teams.pay && measure<ForTeams>(gpu, shape) <= measure<ForBlocks>(gpu, problem.boxes)) {
    return with_memory<ForTeams>(
        gpu, shape, workspace, stream, [&](const ForTeams& memory, cudaStream_t queue) {
          check_cuda(cudaMemsetAsync(memory.states, 0, images * sizeof(TeamState), queue),
                     "clearing a workspace");
          launch(decay_in_teams<Rule, Score>, int64_t{images} * shape.parts(), kTeamThreads, 0,
                 queue, decay, keys, problem, shape, memory);
        });
  }
  const Tuning& tuning = gpu.tuning(kTunings);
  with_memory<ForBlocks>(gpu, problem.boxes, workspace, stream,
                         [&](const ForBlocks& memory, cudaStream_t queue) {
                           launch(decay_in_rounds<Rule, Score>, images,
                                  images <= gpu.multiprocessors() ? tuning.threads_if_few_images
                                                                  : tuning.threads_if_many_images,
                                  0, queue, decay, keys, problem, memory);
                         });
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const Problem& problem) {
  size_t bytes = 0;
  problem.with_rule_and_keys(
      [&]<class Rule, class Score>(const Decay<Rule>&, const nms::ScoreKeys<Score>&) {
        bytes = measure<Pending<typename Rule::Box, Score>>(device, problem.boxes);
      });
  return bytes;
}

void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  problem.with_rule_and_keys([&](const auto& decay, const auto& keys) {
    run(static_cast<const CudaDevice&>(device), decay, keys, problem, workspace, stream);
  });
}

}  // namespace cull::soft_nms
