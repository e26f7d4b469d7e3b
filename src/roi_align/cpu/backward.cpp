// RoIAlign's backward pass on the CPU. A thread sums some channels of a band of a map's rows in a
// panel that fits the cache. It spreads each row of bins across, and then down into the band.
#include <array>
#include <cstring>
#include <utility>

#include "roi_align/cpu/kernels.h"

namespace cull::roi_align {
namespace {

struct Band {
  int32_t level;
  Span rows;
};

void clear(Block block) {
  std::array sizes{block.channels, block.rows, block.columns};
  int64_t run = size_of(block.view.dtype);
  for (size_t round = 0; round < sizes.size(); ++round) {
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (block.view.stride[axis] == run) run *= std::exchange(sizes[axis], 1);
    }
  }
  for (int64_t channel = 0; channel < sizes[0]; ++channel) {
    for (int64_t row = 0; row < sizes[1]; ++row) {
      for (int64_t column = 0; column < sizes[2]; ++column) {
        std::memset(block.view(channel, row, column).address, 0, run);
      }
    }
  }
}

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
    const int64_t row_pitch = pitch * level.columns;
    const Block whole(level.map, image, channels, band.rows, level.columns);
    const auto [rows, columns] = find_regions(image, band);
    // A few regions reach only a part of the band, and clearing the rest costs less than storing
    // it.
    const bool is_sparse =
        regions_.empty() || 2 * int64_t{rows.size()} * columns.size() < whole.rows * whole.columns;
    if (is_sparse) clear(whole);
    if (regions_.empty()) return;
    if (std::ssize(sums_) < whole.rows * row_pitch) sums_.resize(whole.rows * row_pitch);
    const auto sums_of = [&](int32_t row, int32_t column) {
      return &sums_[(row - band.rows.first) * row_pitch + column * pitch];
    };
    if (!is_sparse) std::fill_n(sums_.data(), whole.rows * row_pitch, 0);
    for (int32_t row = rows.first; is_sparse && row <= rows.last; ++row) {
      std::fill_n(sums_of(row, columns.first), columns.size() * pitch, 0);
    }
    for (const int32_t index : regions_) add(index, band, channels);
    if (!is_sparse) return kernels_.store(whole, sums_.data(), pitch);
    for (int32_t row = rows.first; row <= rows.last; ++row) {
      Block part(level.map, image, channels, {row, row}, columns.size());
      part.view = part.view.from(2, columns.first);
      kernels_.store(part, sums_of(row, columns.first), pitch);
    }
  }

 private:
  // Lists the regions that reach the band, and gives the rows and columns around them there.
  std::pair<Span, Span> find_regions(int32_t image, const Band& band) {
    Span rows{band.rows.last, band.rows.first}, columns{problem_.levels[band.level].columns, 0};
    regions_.clear();
    for (const auto [own_image, level, index] : sources_.of(image, band.level)) {
      const Span own_rows = sources_.rows[index];
      const auto cells = sources_.taps[index].x.runs();
      if (!own_rows.meets(band.rows) || cells.empty()) continue;
      regions_.push_back(index);
      rows = {std::min(rows.first, own_rows.first), std::max(rows.last, own_rows.last)};
      columns = {std::min(columns.first, cells.front()), std::max(columns.last, cells.back())};
    }
    return {{std::max(rows.first, band.rows.first), std::min(rows.last, band.rows.last)}, columns};
  }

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
  std::vector<int32_t> regions_;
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
