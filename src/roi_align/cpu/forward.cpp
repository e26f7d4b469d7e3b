// RoIAlign on the CPU. For a row of bins, the taps' rows are folded down into a panel of columns,
// and that is folded across. Threads take groups of regions that lie near each other, and finish
// some channels of a whole group before the next, so that a map's cells come from the cache.
#include <array>

#include "roi_align/cpu/kernels.h"

namespace cull::roi_align {
namespace {

// A region's image, level, strip of rows, column and index.
using Place = std::array<int32_t, 5>;

template <class Real>
class Aligner {
 public:
  Aligner(Isa isa, const Problem& problem) : problem_(problem) {
    choose_kernels(isa, problem, kernels_);
    const int32_t rows = std::min(rows_at_once(problem.bin_columns), problem.bin_rows);
    bins_.resize(int64_t{rows} * problem.bin_columns * kernels_.widest());
  }

  void align(std::span<const Place> group, Span channels) {
    if (members_.size() < group.size()) members_.resize(group.size());
    for (size_t i = 0; i < group.size(); ++i) admit(group[i].back(), members_[i]);
    for (int32_t done = 0; done < channels.size(); done += kernels_.widest()) {
      const int32_t first = channels.first + done;
      const Span some{first, first + std::min(kernels_.widest() - 1, channels.last - first)};
      for (size_t i = 0; i < group.size(); ++i) align(members_[i], some);
    }
  }

 private:
  struct Member {
    int32_t index = 0, image = 0;
    const Level* level = nullptr;
    typename Kernels<Real>::FoldDown* fold_down = nullptr;
    RegionTaps<Real> taps;
  };

  void admit(int32_t index, Member& member) {
    const Region<Real> region = problem_.region<Real>(index);
    const Level& level = problem_.levels[region.level];
    const bool has_runs =
        level.map.stride[3] == size_of(level.map.dtype) && level.columns >= kernels_.lanes;
    member.index = index;
    member.image = region.image;
    member.level = &level;
    member.fold_down = has_runs ? kernels_.fold_runs_down : kernels_.fold_columns_down;
    member.taps.list(problem_, region);
    const int32_t run = has_runs ? kernels_.lanes : 1;
    member.taps.x.gather_runs(run, level.columns - run);
    const size_t needed = member.taps.x.runs().size() * run * kernels_.pitch_for(problem_.channels);
    if (columns_.size() < needed) columns_.resize(needed);
  }

  void align(const Member& member, Span channels) {
    const int64_t pitch = kernels_.pitch_for(channels.size());
    const Block map(member.level->map, member.image, channels, {0, member.level->rows - 1},
                    member.level->columns);
    const int32_t at_once = rows_at_once(problem_.bin_columns);
    for (int32_t first = 0; first < problem_.bin_rows; first += at_once) {
      const Span rows{first, std::min(first + at_once, problem_.bin_rows) - 1};
      for (int32_t row = first; row <= rows.last; ++row) {
        member.fold_down(map, member.taps.y.of(row), member.taps.x.runs(), columns_.data(), pitch);
        kernels_.fold_across(member.taps.x, columns_.data(),
                             &bins_[(row - first) * pitch * problem_.bin_columns], pitch);
      }
      kernels_.store(Block(problem_.bins, member.index, channels, rows, problem_.bin_columns),
                     bins_.data(), pitch);
    }
  }

  const Problem& problem_;
  Kernels<Real> kernels_{};
  std::vector<Member> members_;
  Panel<Real> columns_, bins_;
};

std::vector<Place> ordered_places(const Problem& problem) {
  constexpr int32_t kStripRows = 16;
  std::vector<Place> places(problem.regions);
  for (int32_t index = 0; index < problem.regions; ++index) {
    const Region<float> region = problem.region<float>(index);
    const Span rows = region.y.span(0, problem.bin_rows - 1);
    const Span columns = region.x.span(0, problem.bin_columns - 1);
    places[index] = {region.image, region.level, (rows.first + rows.last) / (2 * kStripRows),
                     columns.first + columns.last, index};
  }
  std::ranges::sort(places);
  return places;
}

}  // namespace

// A task is a group of regions and a slab of channels.
void run_cpu(const Device& device, const Forward& problem) {
  constexpr int64_t kBinsWorthAThread = 1 << 16;
  constexpr int64_t kLeastTasks = 64;
  constexpr int64_t kLargestGroup = 32;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const std::vector<Place> places = ordered_places(problem);
  const int32_t slab = problem.regions < kLeastTasks ? 128 : 256;
  const int64_t slabs = ceil_div(problem.channels, slab);
  const int64_t group =
      std::clamp<int64_t>(problem.regions * slabs / kLeastTasks, 1, kLargestGroup);
  const int64_t bins = int64_t{problem.regions} * std::max(problem.channels, 8) * problem.bin_rows *
                       problem.bin_columns;
  const auto run_tasks = [&](int64_t first, int64_t end) {
    with_real(problem.bins.dtype, [&]<class Real>(Real) {
      Aligner<Real> aligner(cpu.isa(), problem);
      for (int64_t task = first; task < end; ++task) {
        const auto rest = std::span(places).subspan(task / slabs * group);
        const auto channel = static_cast<int32_t>(task % slabs * slab);
        aligner.align(rest.first(std::min(group, std::ssize(rest))),
                      {channel, channel + std::min(slab, problem.channels - channel) - 1});
      }
    });
  };
  cpu.parallel_for(ceil_div(problem.regions, group) * slabs, bins / kBinsWorthAThread, run_tasks);
}

}  // namespace cull::roi_align
