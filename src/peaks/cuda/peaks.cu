// Peaks on the GPU. After the pass over the map, one block for each image looks again at the groups
// with the best peaks. A larger k than a block sorts, or float64, has the whole GPU rank the peaks.
#include <optional>

#include "core/cuda/items.cuh"
#include "core/cuda/memory.cuh"
#include "nms/inputs.h"
#include "peaks/cuda/mark.cuh"
#include "sort/cuda/finalists.cuh"
#include "sort/cuda/ranking.cuh"

namespace cull::peaks {
namespace {

using Entry = sort::Finalists::Entry;

struct Memory {
  Memory(const CudaDevice& device, Carver& carver, const Problem& problem) {
    const int64_t groups = problem.images * Strips::most_groups(problem);
    marks.masks = carver.take<uint16_t>(groups * kStripsInGroup);
    marks.best = carver.take<Entry>(groups);
    const Dtype real = real_dtype(problem.heat.dtype);
    if (problem.k > (real == Dtype::kFloat32 ? sort::kMostFinalists : 0)) {
      ranking.emplace(device, carver, real, problem.images, problem.cells(), problem.k,
                      problem.most_k);
      marks.negated = ranking->negated;
    }
  }

  Marks marks;
  std::optional<sort::Ranking> ranking;
};

__global__ void __launch_bounds__(sort::kMostFinalists)
    pick_peaks(const __grid_constant__ Problem problem, const __grid_constant__ Strips strips,
               const Marks marks) {
  __shared__ sort::Finalists finalists;
  const int64_t image = blockIdx.x;
  const Entry* const best = marks.best + image * strips.groups();
  const uint16_t* const masks = marks.masks + image * strips.groups() * kStripsInGroup;
  auto select = finalists.select(problem.k);
  const auto each_group = [&](const auto& use) {
    sort::for_each_fetched<sort::Finalists::Select::kSlots>(
        strips.groups(), [&](uint32_t group) { return best[group]; },
        [&](uint32_t, Entry entry, int slot) { use(entry, slot); });
  };
  const auto groups = select.choose(each_group, select.kNoBound, finalists.groups);

  const auto each_member = [&](const auto& use) {
    for (uint32_t item = threadIdx.x; item < groups.count * kStripsInGroup; item += blockDim.x) {
      const uint32_t group =
          strips.group_of(sort::index_of(finalists.groups[item / kStripsInGroup]));
      const uint32_t number = group * kStripsInGroup + item % kStripsInGroup;
      const uint32_t mask = masks[number];
      if (mask == 0) continue;
      const Strip strip = strips[number];
      char* const first = const_cast<char*>(strips.address(problem, image, strip));
      for (uint32_t rest = mask; rest != 0; rest &= rest - 1) {
        asm volatile(
            "prefetch.global.L1 [%0];" ::"l"(first + lowest_bit(rest) * strips.along.step));
      }
      for (uint32_t rest = mask; rest != 0; rest &= rest - 1) {
        const int i = lowest_bit(rest);
        const Element cell{first + i * strips.along.step, problem.heat.dtype};
        use(nms::entry_of(cell.real<float>(), strips.index(strip) + i * strips.along.index_step),
            0);
      }
    }
  };
  const uint32_t found = select.choose(each_member, groups.bound, finalists.members).count;
  const int32_t index = sort::index_of(finalists.sort_members(found));
  const uint32_t count = min(found, problem.k);
  if (threadIdx.x == 0) problem.counts.at<int32_t>(image) = count;
  for (int64_t slot = threadIdx.x; slot < problem.slots; slot += blockDim.x) {
    problem.write<float>(image, slot, slot < count ? index : -1);
  }
}

// Without counts, no image has a peak.
__global__ void __launch_bounds__(kThreads)
    write_ranked(const __grid_constant__ Problem problem, const int32_t* indices,
                 const int32_t* counts, int32_t pitch) {
  const auto count_of = [&](int64_t image) { return counts == nullptr ? 0 : counts[image]; };
  for_each_item<kThreads>(
      problem.images, [&](int64_t image) { problem.counts.at<int32_t>(image) = count_of(image); });
  for_each_item<kThreads>(problem.images * problem.slots, [&](int64_t item) {
    const int64_t image = item / problem.slots;
    const int64_t slot = item % problem.slots;
    problem.write<double>(image, slot, slot < count_of(image) ? indices[image * pitch + slot] : -1);
  });
}

void search(const Problem& problem, const Memory& memory, cudaStream_t stream) {
  const auto write = [&](const int32_t* indices, const int32_t* counts, int32_t pitch) {
    launch(write_ranked, blocks_for(problem.images * problem.slots, kThreads), kThreads, 0, stream,
           problem, indices, counts, pitch);
  };
  if (problem.k == 0) return write(nullptr, nullptr, 0);
  const Strips strips(problem);
  const int64_t threads = int64_t{problem.images} * strips.groups() * kStripsInGroup;
  with_type<__half, __nv_bfloat16, float, double>(problem.heat.dtype, [&]<class T>(T) {
    launch(mark_peaks<T>, ceil_div(threads, kThreads), kThreads, 0, stream, problem, strips,
           nms::least_passing_score<RealOf<T>>(problem.threshold, false), memory.marks);
  });
  if (!memory.ranking) {
    return launch(pick_peaks, problem.images, sort::kMostFinalists, 0, stream, problem, strips,
                  memory.marks);
  }
  memory.ranking->run(stream);
  write(memory.ranking->indices, memory.ranking->counts, memory.ranking->pitch);
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const Problem& problem) {
  return measure<Memory>(device, problem);
}

void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  with_memory<Memory>(device, problem, workspace, stream,
                      [&](const Memory& memory, auto queue) { search(problem, memory, queue); });
}

}  // namespace cull::peaks
