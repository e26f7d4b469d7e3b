// Chooses among RoIAlign's forward kernels, and cuts the work into blocks. Blocks go through all
// regions before they move on to later channels, so that the second-level cache holds their maps.
#include <span>

#include "core/cuda/memory.cuh"
#include "roi_align/cuda/few_taps.cuh"
#include "roi_align/cuda/general.cuh"
#include "roi_align/cuda/packets.cuh"
#include "roi_align/cuda/rows.cuh"

namespace cull::roi_align {
namespace {

int32_t parts(int64_t whole, int64_t part) { return static_cast<int32_t>(ceil_div(whole, part)); }

int32_t from_1_to(int64_t most, int64_t wanted) {
  return static_cast<int32_t>(std::clamp<int64_t>(wanted, 1, most));
}

class Launcher {
 public:
  Launcher(const CudaDevice& gpu, const Problem& problem, const Members& members,
           cudaStream_t stream)
      : gpu_(gpu),
        tuning_(gpu.tuning(kTunings)),
        problem_(problem),
        members_(members),
        tables_(problem),
        stream_(stream) {}

  template <class T, bool kIsMax>
  void run() {
    if (suits_few_taps()) return with_few_taps<T>();
    if constexpr (sizeof(T) < 8) {
      if (fits_tables())
        return is_channels_last() ? in_packets<T, kIsMax>() : along_rows<T, kIsMax>();
    }
    const int64_t items = general_items(problem_);
    launch(align_without_tables<T, kIsMax>, blocks_for(items, kGeneralThreads), kGeneralThreads, 0,
           stream_, problem_, items);
  }

 private:
  static constexpr int64_t kOtherSharedBytes = 28 << 10;  // of either kernel, beside its tables

  template <class Test>
  [[nodiscard]] bool every_level(const Test& test) const {
    return std::ranges::all_of(std::span(problem_.levels).first(problem_.level_count), test);
  }

  [[nodiscard]] bool has_short_maps() const {
    return every_level(
        [](const Level& level) { return has_short_offsets(level.map, level.rows, level.columns); });
  }

  [[nodiscard]] int64_t outputs_of_a_region() const {
    return int64_t{problem_.channels} * problem_.bin_rows * problem_.bin_columns;
  }
  [[nodiscard]] int64_t outputs() const { return problem_.regions * outputs_of_a_region(); }

  [[nodiscard]] bool suits_few_taps() const {
    if (problem_.is_max || problem_.samples == 0 || problem_.samples > kFewSamples ||
        outputs() > INT32_MAX - kFewTapsThreads || !has_short_maps()) {
      return false;
    }
    const int64_t most_outputs =
        is_channels_last() ? tuning_.most_untabled_in_packets : tuning_.most_untabled_along_rows;
    return problem_.bins.dtype == Dtype::kFloat64 ||
           outputs() <= gpu_.multiprocessors() * most_outputs ||
           outputs_of_a_region() <= tuning_.most_outputs_of_an_untabled_region;
  }

  [[nodiscard]] bool fits_tables() const {
    return has_short_offsets(problem_.bins, problem_.bin_rows, problem_.bin_columns) &&
           has_short_maps() &&
           tables_.member_bytes() + kOtherSharedBytes <=
               static_cast<int64_t>(gpu_.shared_bytes_per_block());
  }

  [[nodiscard]] bool is_channels_last() const {
    return problem_.channels >= 16 && every_level([](const Level& level) {
             return level.map.stride[1] == size_of(level.map.dtype);
           });
  }

  // Takes the number of channels that the whole GPU reads at one time.
  void order_if_worthwhile(int32_t channels) {
    const bool is_cached =
        problem_.cells() * std::min(channels, problem_.channels) * size_of(problem_.bins.dtype) <=
        tuning_.cached_bytes;
    if (is_cached ? problem_.regions < tuning_.regions_always_ordered ||
                        problem_.channels < tuning_.channels_always_ordered
                  : problem_.regions < tuning_.least_regions_ordered) {
      members_.order = nullptr;
      return;
    }
    launch(enrol_regions, ceil_div(problem_.regions, kEnrolledByABlock), kEnrollingThreads, 0,
           stream_, problem_, members_);
  }

  // Sets the size of a group, and gives their number.
  int32_t group_regions(int64_t wanted) {
    tables_.members = from_1_to(std::min<int64_t>(wanted, problem_.regions),
                                tuning_.most_table_bytes / tables_.member_bytes());
    return parts(problem_.regions, tables_.members);
  }

  template <class Kernel, class Plan>
  void start(Kernel kernel, int64_t blocks, int threads, size_t own_bytes, const Plan& plan) const {
    const size_t bytes = own_bytes + tables_.members * tables_.member_bytes();
    gpu_.allow_shared_bytes(kernel, bytes);
    launch(kernel, blocks, threads, bytes, stream_, problem_, plan, members_);
  }

  template <class T>
  void with_few_taps() const {
    const int32_t wanted =
        from_1_to(tuning_.most_channels_with_few_taps,
                  ceil_div(outputs(), gpu_.multiprocessors() * tuning_.threads_with_few_taps));
    const int32_t groups = parts(problem_.channels, wanted);
    const FewTapsPlan plan{static_cast<int32_t>(outputs() / problem_.channels * groups),
                           parts(problem_.channels, groups), Divisor(problem_.bin_columns),
                           Divisor(problem_.bin_rows), Divisor(groups)};
    launch(align_few_taps<T>, parts(plan.items, kFewTapsThreads), kFewTapsThreads, 0, stream_,
           problem_, plan);
  }

  template <class T, bool kIsMax>
  void along_rows() {
    constexpr int kWarps = kRowThreads / kWarpSize;
    // With 2 samples, 8 bins across read at most 32 columns. Wider outputs mostly enlarge.
    const bool reads_few = problem_.samples > 0 && problem_.bin_columns <= 16;
    const int32_t pieces_across = parts(problem_.bin_columns, reads_few ? 8 : kWarpSize);
    const int32_t piece_columns = parts(problem_.bin_columns, pieces_across);
    const int32_t piece_rows = std::min(kWarpSize / piece_columns, kMostRowsAtOnce);
    const int32_t pieces = parts(problem_.bin_rows, piece_rows) * pieces_across;
    const int32_t quads = parts(problem_.channels, kQuad);
    const int64_t steps_of_warp = int64_t{problem_.regions} * quads * pieces /
                                  (gpu_.multiprocessors() * tuning_.least_row_steps);
    const int32_t run_quads =
        from_1_to(from_1_to(tuning_.most_quads_in_run, problem_.channels / kQuad), steps_of_warp);
    const int32_t runs = parts(quads, run_quads);
    const int32_t block_items =
        kWarps * from_1_to(tuning_.most_items_of_a_warp, steps_of_warp / run_quads);
    const int32_t groups = group_regions(from_1_to(2 * kWarps, 2 * kWarps / pieces));
    const int32_t piece_blocks = parts(pieces, parts(block_items, tables_.members));
    const int32_t pieces_in_block = parts(pieces, piece_blocks);
    const int32_t run_blocks =
        parts(runs, parts(block_items, int64_t{tables_.members} * pieces_in_block));
    RowPlan plan{tables_,
                 Divisor(piece_columns),
                 Divisor(pieces_across),
                 Divisor(tables_.members),
                 Divisor(pieces_in_block),
                 Divisor(piece_blocks),
                 Divisor(groups),
                 piece_rows,
                 run_quads,
                 parts(runs, run_blocks),
                 runs,
                 static_cast<uint32_t>(std::max(problem_.channels - run_quads * kQuad, 0)),
                 {}};
    for (int i = 0; i < kQuad; ++i) plan.in_quad[i] = std::min(i, problem_.channels - 1);
    order_if_worthwhile(kSlabChannels / 2);
    start(align_along_rows<T, kIsMax>, int64_t{groups} * run_blocks * piece_blocks, kRowThreads,
          (1 + kRowThreads * piece_rows) * sizeof(float4), plan);
  }

  template <class T, bool kIsMax>
  void in_packets() {
    const int32_t bins = problem_.bin_rows * problem_.bin_columns;
    const int32_t pieces = bins <= kMostBinsAtOnce ? 1 : parts(bins, tuning_.packet_bins_if_split);
    const int32_t piece_bins = parts(bins, pieces);
    const int32_t slabs = parts(problem_.channels, kSlabChannels);
    const int64_t steps = int64_t{problem_.regions} * slabs * pieces;
    const int32_t block_steps =
        from_1_to(tuning_.most_steps_of_a_block,
                  steps / (gpu_.multiprocessors() * tuning_.least_packet_steps));
    const int32_t pieces_in_run = std::min(pieces, block_steps);
    const int32_t groups = group_regions(block_steps / pieces_in_run);
    const int32_t slabs_in_run = from_1_to(slabs, block_steps / (tables_.members * pieces_in_run));
    const int32_t piece_runs = parts(pieces, pieces_in_run);
    const PacketPlan plan{tables_,
                          Divisor(problem_.bin_columns),
                          Divisor(piece_bins),
                          Divisor(piece_runs),
                          Divisor(groups),
                          pieces_in_run,
                          slabs_in_run,
                          has_packets(problem_.bins, 1, problem_.channels)};
    const bool aligned = every_level(
        [&](const Level& level) { return has_packets(level.map, 1, problem_.channels); });
    order_if_worthwhile(kSlabChannels);
    start(aligned ? align_in_packets<T, kIsMax, true> : align_in_packets<T, kIsMax, false>,
          int64_t{groups} * parts(slabs, slabs_in_run) * piece_runs,
          parts(piece_bins * kLanesOfABin, kWarpSize) * kWarpSize,
          turning_elements(piece_bins) * sizeof(T), plan);
  }

  const CudaDevice& gpu_;
  const Tuning& tuning_;
  const Problem& problem_;
  Members members_;
  TableShape tables_;
  cudaStream_t stream_;
};

}  // namespace

size_t cuda_workspace_size(const Device& device, const Forward& problem) {
  return measure<Members>(device, problem);
}

void run_cuda(const Device& device, const Forward& problem, Workspace workspace, void* stream) {
  with_memory<Members>(
      device, problem, workspace, stream, [&](const Members& members, cudaStream_t queue) {
        Launcher launcher(static_cast<const CudaDevice&>(device), problem, members, queue);
        with_float_type(problem.bins.dtype, [&]<class T>(T) {
          problem.is_max ? launcher.run<T, true>() : launcher.run<T, false>();
        });
      });
}

}  // namespace cull::roi_align
