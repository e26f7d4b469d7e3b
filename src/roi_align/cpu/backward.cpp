// RoIAlign's backward pass on the CPU. A thread sums some channels of a band of a map's rows in a
// panel that fits the cache. It spreads each row of bins across, and then down into the band.
#include <array>

#include "roi_align/cpu/kernels.h"

namespace cull::roi_align {
namespace {

struct Band {
  int32_t level;
  Span rows;
};

// The taps of all regions, and the regions that reach each map.
template <class Real>
class Sources {
 public:
  using Entry = std::array<int32_t, 3>;  // the image, level and index

  explicit Sources(const Problem& problem) : taps(problem.regions), rows(problem.regions) {
    for (int32_t index = 0; index < problem.regions; ++index) {
      const Region<Real> region = problem.region<Real>(index);
      rows[index] = region.y.span(0, problem.bin_rows - 1);
      if (rows[index].size() == 0) continue;
      entries_.push_back({region.image, region.level, index});
      taps[index].list(problem, region);
      taps[index].x.gather_runs(1, region.x.cells);
    }
    std::ranges::sort(entries_);
  }

  [[nodiscard]] std::span<const Entry> of(int32_t image, int32_t level) const {
    return {std::ranges::lower_bound(entries_, Entry{image, level, 0}),
            std::ranges::lower_bound(entries_, Entry{image, level + 1, 0})};
  }

  std::vector<RegionTaps<Real>> taps;
  std::vector<Span> rows;

 private:
  std::vector<Entry> entries_;
};

template <class Real>
class Spreader {
 public:
  Spreader(const Problem& problem, const Kernels<Real>& kernels, const Sources<Real>& sources)
      : problem_(problem),
        kernels_(kernels),
        sources_(sources),
        bins_(int64_t{rows_at_once(problem.bin_columns)} * problem.bin_columns * kernels.widest()) {
  }

  void fill(int32_t image, const Band& band, Span channels) {
    const Level& level = problem_.levels[band.level];
    const int64_t pitch = kernels_.pitch_for(channels.size());
    sums_.assign(band.rows.size() * pitch * level.columns, 0);
    for (const auto& entry : sources_.of(image, band.level)) {
      if (sources_.rows[entry.back()].meets(band.rows)) add(entry.back(), band, channels);
    }
    kernels_.store(Block(level.map, image, channels, band.rows, level.columns), sums_.data(),
                   pitch);
  }

 private:
  void add(int32_t index, const Band& band, Span channels) {
    const RegionTaps<Real>& taps = sources_.taps[index];
    const int64_t pitch = kernels_.pitch_for(channels.size());
    const int64_t row_pitch = pitch * problem_.levels[band.level].columns;
    if (line_.size() < taps.x.runs().size() * pitch) line_.resize(taps.x.runs().size() * pitch);
    const auto in_band = [&](int32_t bin) {
      auto own = taps.y.of(bin);
      while (!own.empty() && own.front().at < band.rows.first) own = own.subspan(1);
      while (!own.empty() && own.back().at > band.rows.last) own = own.first(own.size() - 1);
      return own;
    };
    for (int32_t first = 0; first < problem_.bin_rows;) {
      const int32_t limit = std::min(first + rows_at_once(problem_.bin_columns), problem_.bin_rows);
      int32_t end = first;
      while (end < limit && !in_band(end).empty()) ++end;
      if (end > first) {
        kernels_.load(Block(problem_.bins, index, channels, {first, end - 1}, problem_.bin_columns),
                      bins_.data(), pitch);
      }
      for (int32_t row = first; row < end; ++row) {
        kernels_.spread(taps.x, &bins_[(row - first) * pitch * problem_.bin_columns], line_.data(),
                        in_band(row), sums_.data(), band.rows.first, row_pitch, pitch);
      }
      first = std::max(end, first + 1);
    }
  }

  const Problem& problem_;
  const Kernels<Real>& kernels_;
  const Sources<Real>& sources_;
  Panel<Real> bins_, line_, sums_;
};

// A task is a band of one image, and a slab of channels.
template <class Real>
void spread_gradients(const CpuDevice& cpu, const Problem& problem) {
  constexpr int64_t kBandBytes = 384 << 10;
  constexpr int64_t kElementsWorthAThread = 1 << 17;
  Kernels<Real> kernels{};
  choose_kernels(cpu.isa(), problem, kernels);
  const Sources<Real> sources(problem);
  std::vector<Band> bands;
  int64_t places = int64_t{problem.regions} * problem.bin_rows * problem.bin_columns;
  for (int32_t number = 0; number < problem.level_count; ++number) {
    const Level& level = problem.levels[number];
    const int64_t row_bytes =
        level.columns * kernels.pitch_for(problem.channels) * int64_t{sizeof(Real)};
    if (row_bytes == 0) continue;
    const auto at_once = static_cast<int32_t>(ceil_div(kBandBytes, row_bytes));
    for (int32_t row = 0; row < level.rows; row += at_once) {
      bands.push_back({number, {row, std::min(row + at_once, level.rows) - 1}});
    }
    places += int64_t{problem.images} * level.rows * level.columns;
  }
  const int32_t slab = kernels.widest();
  const int64_t slabs = ceil_div(problem.channels, slab);
  const auto run_tasks = [&](int64_t first, int64_t end) {
    Spreader<Real> spreader(problem, kernels, sources);
    for (int64_t task = first; task < end; ++task) {
      const int64_t rest = task / std::ssize(bands);
      const auto channel = static_cast<int32_t>(rest % slabs * slab);
      spreader.fill(static_cast<int32_t>(rest / slabs), bands[task % bands.size()],
                    {channel, channel + std::min(slab, problem.channels - channel) - 1});
    }
  };
  cpu.parallel_for(problem.images * slabs * std::ssize(bands),
                   places * problem.channels / kElementsWorthAThread, run_tasks);
}

}  // namespace

void run_cpu(const Device& device, const Backward& problem) {
  with_real(problem.bins.dtype, [&]<class Real>(Real) {
    spread_gradients<Real>(static_cast<const CpuDevice&>(device), problem);
  });
}

}  // namespace cull::roi_align
