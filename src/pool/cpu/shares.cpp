#include "pool/cpu/shares.h"

#include <numeric>
#include <utility>

namespace cull::pool {
namespace {

// Of a band's inputs: small planes stay in the first-level cache, and long lines in the second.
constexpr int64_t kFewElements = 2048, kManyElements = 1 << 15, kLongLine = 256;

bool can_slide(const Problem& problem) {
  constexpr int64_t kFewChannels = 4, kLongestStride = 4, kWidest = 64;
  const Axis<int64_t>& width = problem.axes[kWidth];
  return (!problem.channels_last || problem.channels <= kFewChannels) && !width.adaptive &&
         width.output() > 1 && width.stride() <= kLongestStride && width.span() <= kWidest;
}

// Bands share the windows on their borders, which should be few among their own.
int64_t least_rows(const Axis<int64_t>& height) {
  constexpr int64_t kRowsPerShared = 6;
  const int64_t shared = std::clamp<int64_t>(height.span() - height.stride(), 0, height.input());
  return std::clamp<int64_t>(kRowsPerShared * shared, 1, height.input());
}

int64_t most_channels(const Problem& problem, int64_t columns) {
  const Axis<int64_t>& height = problem.axes[kHeight];
  if (!problem.channels_last)
    return std::max<int64_t>(kFewElements / (columns * height.input()), 1);
  constexpr int64_t kLeastRun = 64;
  return std::max(4 * kManyElements / (columns * least_rows(height)), kLeastRun);
}

// By Euclid's algorithm. The two have no common factor.
int64_t inverse_of(int64_t number, int64_t modulus) {
  int64_t inverse = 0, next = 1;
  for (int64_t a = modulus, b = number % modulus; b != 0; a = std::exchange(b, a % b)) {
    inverse = std::exchange(next, inverse - a / b * next);
  }
  return (inverse + modulus) % modulus;
}

}  // namespace

Holders::Holders(const Axis<int64_t>& axis)
    : axis_(axis),
      step_(axis.dilation() / std::gcd(axis.dilation(), axis.stride())),
      inverse_stride_(inverse_of(axis.stride() / (axis.dilation() / step_), step_)) {}

Stretch Holders::from(int64_t input, int64_t end) const {
  Range<int64_t> windows = axis_.reaching(input, input);
  if (axis_.dilation() > 1) {
    // A window holds it if window * stride = input + pad_begin, modulo the dilation.
    const int64_t common = axis_.dilation() / step_, place = input + axis_.pad_begin;
    if (place % common != 0) return {1, 0, 0};
    const int64_t residue = place / common % step_ * inverse_stride_;
    windows.first += (residue + step_ - windows.first % step_) % step_;
    return {1, windows.first, ceil_div(std::max<int64_t>(windows.end - windows.first, 0), step_)};
  }
  // It ends where its first window does, or where one more begins.
  if (windows.first < windows.end) {
    const Window<int64_t> first = axis_.window(windows.first);
    end = std::min(end, first.first + first.taps);
  }
  if (windows.end < axis_.output()) end = std::min(end, axis_.window(windows.end).first);
  return {end - input, windows.first, std::max<int64_t>(windows.end - windows.first, 0)};
}

void Holders::list(Range<int64_t> inputs, std::vector<Stretch>& stretches) const {
  stretches.clear();
  for (int64_t input = inputs.first; input < inputs.end; input += stretches.back().length) {
    stretches.push_back(from(input, inputs.end));
  }
}

Banding::Banding(const CpuDevice& cpu, const Problem& problem)
    : depth(problem.axes[kDepth]),
      height(problem.axes[kHeight]),
      width(problem.axes[kWidth]),
      slides(can_slide(problem)),
      columns(problem.axes[kWidth].input() + (slides ? problem.axes[kWidth].span() - 1 : 0)),
      bundles(problem.channels_last && problem.axes[kHeight].input() >= 2 * cpu.threads()
                  ? Bundles(problem, most_channels(problem, columns))
                  : Bundles::for_threads(cpu, problem, most_channels(problem, columns))) {
  const int64_t slices = problem.axes[kDepth].input(), all_rows = problem.axes[kHeight].input();
  rows = all_rows;
  if (problem.channels_last || bundles.channels() == 1) {
    const int64_t line = columns * bundles.channels();
    const int64_t elements = line > kLongLine ? kManyElements : 2 * kFewElements;
    const int64_t threads = busy_threads(cpu, problem);
    const int64_t most = std::max(elements / line, least_rows(problem.axes[kHeight]));
    rows = ceil_div(
        all_rows, std::max(ceil_div(all_rows, most), ceil_div(threads, bundles.count() * slices)));
  }
  bands = WideDivisor(ceil_div(all_rows, rows));
  tasks = bundles.count() * slices * bands.value();
  if (!slides) width.list({0, columns}, across);
}

}  // namespace cull::pool
