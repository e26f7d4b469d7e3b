#include "sort/cuda/first_k.cuh"
#include "sort/cuda/knob.cuh"
#include "sort/cuda/narrow.cuh"
#include "sort/cuda/transpose.cuh"

namespace cull::sort {
namespace {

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
    : device_(device), problem_(problem) {
  const int64_t longest = problem.k > kSmallK
                              ? problem.length
                              : std::min<int64_t>(problem.length, kAlwaysSelectShare * problem.k);
  if (element_bytes(problem) > 2 || longest <= kNeverSplitUpTo) return;
  for (int i = 0; i < 2; ++i) {
    keys_[i] = carver.take<uint16_t>(problem.rows * longest);
    indices_[i] = carver.take<uint32_t>(problem.rows * longest);
  }
  counts_ = carver.take<uint32_t>(problem.rows * (longest / kShortestDigitTile + 2) * kDigits);
}

bool NarrowSorter::may_deal() const {
  if (problem_.length <= kNeverSplitUpTo) return element_bytes(problem_) == 1;
  return problem_.k > kSmallK || problem_.length <= kAlwaysSelectShare * problem_.k;
}

bool NarrowSorter::fits_on_chip() const {
  return is_plain(problem_) &&
         problem_.length <= TileSorter<uint16_t>(device_, problem_.rows).longest_run();
}

bool NarrowSorter::deals() const {
  if (!may_deal()) return false;
  if (knob("N", -1) >= 0) return knob("N", -1) == 2 || !fits_on_chip();
  if (!fits_on_chip()) return true;
  const int64_t length = problem_.length;
  const int64_t multiprocessors = device_.multiprocessors();
  const Layout layout = layout_of(problem_);
  const bool across = layout.source_across || layout.sink_across;
  if (element_bytes(problem_) == 2) {
    return (across && length > 7000) || (length > 10000 && 4 * problem_.rows <= multiprocessors);
  }
  return length > 2048 || (!across && length > 256 && problem_.rows <= 4 * multiprocessors);
}

bool NarrowSorter::suits() const {
  if (element_bytes(problem_) > 2 || !(deals() || fits_on_chip())) return false;
  if (knob("N", -1) >= 0) return knob("N", -1);
  const int64_t counted = std::min<int64_t>(
      device_.multiprocessors() / problem_.rows * kLongestPiece, 12000 * element_bytes(problem_));
  return problem_.length < 512 || problem_.length > counted || problem_.operands[kValidCounts];
}

void NarrowSorter::run(cudaStream_t stream) const {
  if (deals()) {
    return element_bytes(problem_) == 1 ? by_digits<uint8_t>(stream) : by_digits<uint16_t>(stream);
  }
  const TensorSink<uint16_t, true> sink{{problem_}};
  TileSorter<uint16_t>(device_, problem_.rows)
      .sort(sink.source, sink, problem_.length, problem_.length, problem_.k, layout_of(problem_),
            stream);
}

template <class Element>
void NarrowSorter::by_digits(cudaStream_t stream) const {
  const int64_t rows = problem_.rows;
  const int64_t length = problem_.length;
  const NarrowSink sink{{problem_}};
  const Layout layout = layout_of(problem_);
  const bool transposes = length > kNeverSplitUpTo && rows * length >= knob("X", 300000);
  // Only a kernel that follows one of ours starts early.
  bool first = true;
  const auto enqueue = [&](auto kernel, int64_t blocks, int threads, const auto&... arguments) {
    if (std::exchange(first, false) || !knob("E", 1))
      return launch(kernel, blocks, threads, 0, stream, arguments...);
    launch_early(device_, kernel, blocks, threads, 0, stream, arguments...);
  };

  NarrowSource source = sink.source;
  if (transposes && layout.source_across) {
    const Patches patches(problem_, length, true);
    enqueue(gather_rows<Element>, patches.count(problem_), kTransposeThreads, problem_, patches,
            reinterpret_cast<Element*>(keys_[1]));
    source.problem = with_dense_input(problem_, keys_[1]);
  }

  const int64_t to_fill = rows * length / (knob("F", 3) * device_.multiprocessors());
  const int64_t wanted = length <= kLongestDigitTile
                             ? length
                             : std::clamp<int64_t>(to_fill, kShortestDigitTile, kLongestDigitTile);
  const int64_t tile_length = ceil_div(wanted, kDigits) * kDigits;
  const int64_t tiles = ceil_div(length, tile_length);
  DigitPass pass{.tiles = Divisor(tiles),
                 .tile_length = static_cast<uint32_t>(tile_length),
                 .counts = counts_,
                 .summed = tiles > knob("M", 32),
                 .hurries = knob("H", 0) != 0};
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
