#include <utility>

#include "sort/cuda/first_k.cuh"
#include "sort/cuda/narrow.cuh"
#include "sort/cuda/transpose.cuh"

namespace cull::sort {
namespace {

// Bounds the counts in the workspace.
constexpr int64_t kShortestDigitTile = 1024;

// The same rows, with their elements one after another at `elements`.
Problem with_dense_input(Problem problem, void* elements) {
  View& input = problem.operands[kInput];
  input.data = static_cast<char*>(elements);
  input.stride[0] = size_of(input.dtype);
  int64_t stride = input.stride[0] * problem.length;
  for (int axis = 0; axis < problem.row_axis_count; ++axis) {
    problem.row_axes[axis].stride[kInput] = stride;
    stride *= problem.row_axes[axis].size.value();
  }
  return problem;
}

}  // namespace

NarrowSorter::NarrowSorter(const CudaDevice& device, Carver& carver, const Problem& problem)
    : device_(device), tuning_(device.tuning(kTensorTunings)), problem_(problem) {
  const int64_t longest = longest_by_digits();
  if (element_bytes(problem) > 2 || longest <= kNeverSplitUpTo) return;
  for (int i = 0; i < 2; ++i) {
    keys_[i] = carver.take<uint16_t>(problem.rows * longest);
    indices_[i] = carver.take<uint32_t>(problem.rows * longest);
  }
  counts_ = carver.take<uint32_t>(problem.rows * (longest / kShortestDigitTile + 2) * kDigits);
}

// A small k gets a small workspace, as in FirstK.
int64_t NarrowSorter::longest_by_digits() const {
  if (problem_.k > kSmallK) return problem_.length;
  return std::min<int64_t>(problem_.length, kAlwaysSelectShare * problem_.k);
}

bool NarrowSorter::fits_on_chip() const {
  return is_plain(problem_) &&
         problem_.length <= TileSorter<uint16_t>(device_, problem_.rows).longest_run();
}

bool NarrowSorter::goes_by_digits() const {
  const int64_t length = problem_.length;
  const bool bytes = element_bytes(problem_) == 1;
  // Without a workspace there is only one pass over one tile.
  if (length <= kNeverSplitUpTo ? !bytes : length > longest_by_digits()) return false;
  const int64_t rows = problem_.rows;
  const int64_t multiprocessors = device_.multiprocessors();
  const Layout layout = layout_of(problem_);
  const bool across = layout.source_across || layout.sink_across;
  if (bytes) {
    const bool idle = !across && rows <= 4 * multiprocessors;
    return length > (idle ? tuning_.bytes_by_digits_over_if_idle : tuning_.bytes_by_digits_over);
  }
  return !fits_on_chip() || (across && length > tuning_.halves_by_digits_over_across) ||
         (5 * rows <= multiprocessors && length > tuning_.halves_by_digits_over_if_idle);
}

bool NarrowSorter::suits(bool could_count) const {
  const int bytes = element_bytes(problem_);
  if (bytes > 2 || (could_count && problem_.length <= bytes * tuning_.counted_per_byte))
    return false;
  return goes_by_digits() || fits_on_chip();
}

void NarrowSorter::run(cudaStream_t stream) const {
  if (goes_by_digits()) {
    return element_bytes(problem_) == 1 ? by_digits<uint8_t>(stream) : by_digits<uint16_t>(stream);
  }
  const TensorSink<uint16_t, true> sink{{problem_}};
  TileSorter<uint16_t>(device_, problem_.rows)
      .sort<TileSizes::kAll>(sink.source, sink, problem_.length, problem_.length, problem_.k,
                             layout_of(problem_), stream);
}

template <class Element>
void NarrowSorter::by_digits(cudaStream_t stream) const {
  const int64_t rows = problem_.rows;
  const int64_t length = problem_.length;
  const NarrowSink sink{{problem_}};
  const Layout layout = layout_of(problem_);
  const bool transposes = length > kNeverSplitUpTo && rows * length >= tuning_.transposed_from;
  // Only a kernel that follows one of ours starts early.
  bool first = true;
  const auto enqueue = [&](auto kernel, int64_t blocks, int threads, const auto&... arguments) {
    if (std::exchange(first, false))
      return launch(kernel, blocks, threads, 0, stream, arguments...);
    launch_early(device_, kernel, blocks, threads, 0, stream, arguments...);
  };

  NarrowSource source = sink.source;
  if (transposes && layout.source_across) {
    // The first pass has read the copy before a second one writes over it.
    const Patches patches(problem_, length, true);
    enqueue(gather_rows<Element>, patches.count(problem_), kTransposeThreads, problem_, patches,
            reinterpret_cast<Element*>(keys_[1]));
    source.problem = with_dense_input(problem_, keys_[1]);
  }

  const int64_t to_fill =
      rows * length / (tuning_.tiles_per_multiprocessor * device_.multiprocessors());
  const int64_t wanted = length <= kLongestDigitTile
                             ? length
                             : std::clamp<int64_t>(to_fill, kShortestDigitTile, kLongestDigitTile);
  const int64_t tile_length = ceil_div(wanted, kDigits) * kDigits;
  const int64_t tiles = ceil_div(length, tile_length);
  DigitPass pass{.tiles = Divisor(tiles),
                 .tile_length = static_cast<uint32_t>(tile_length),
                 .counts = counts_,
                 .summed = tiles > tuning_.most_tiles_unsummed};
  const bool scatters = transposes && layout.sink_across;
  for (int digit = 0; digit < int{sizeof(Element)}; ++digit) {
    const bool last = digit + 1 == sizeof(Element);
    pass.shift = digit * kDigitBits;
    pass.target = last && !scatters ? NarrowPairs{} : NarrowPairs{keys_[digit], indices_[digit]};
    if (tiles > 1) enqueue(count_digits<Element>, rows * tiles, kDigits, source, pass);
    if (pass.summed) enqueue(sum_digit_counts, rows * (kDigits / kSummedDigits), kDigits, pass);
    enqueue(deal_by_digit<Element>, rows * tiles, kDigits, source, sink, pass);
    if (last) break;
    const View keys{reinterpret_cast<char*>(pass.target.keys), {sizeof(uint16_t)}, Dtype::kUint16};
    source = {of_plain_rows(keys, rows, length, length, nullptr)};
    pass.indices = pass.target.indices;
  }
  if (scatters) {
    const Patches patches(problem_, problem_.k, false);
    enqueue(scatter_rows, patches.count(problem_), kTransposeThreads, pass.target, patches, sink);
  }
}

}  // namespace cull::sort
