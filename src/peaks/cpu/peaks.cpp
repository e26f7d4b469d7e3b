// Peaks on the CPU, with threads across images. Cells stream past a floor, which rises to the k-th
// best peak so far, so few have their windows read.
#include "peaks/peaks.h"

#include <algorithm>

#include "core/cpu/simd.h"
#include "core/divisor.h"
#include "nms/inputs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peaks/cpu/peaks.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "core/cpu/runs-inl.h"
#include "sort/cpu/radix.h"

HWY_BEFORE_NAMESPACE();
namespace cull::peaks::HWY_NAMESPACE {
namespace {

template <class Real>
class ImageSearch {
 public:
  ImageSearch(const Problem& problem, int64_t image)
      : problem_(problem),
        image_(image),
        floor_(nms::least_passing_score<Real>(problem.threshold, false)) {}

  void run() {
    if (problem_.k > 0 && !std::isnan(floor_)) scan();
    if (std::ssize(found_) > problem_.k) cut();
    std::ranges::sort(found_, is_better);
    problem_.counts.at<int32_t>(image_) = static_cast<int32_t>(found_.size());
    for (int64_t slot = 0; slot < problem_.slots; ++slot) {
      problem_.write<Real>(image_, slot, slot < std::ssize(found_) ? found_[slot].index : -1);
    }
  }

 private:
  using Entry = sort::Entry<sort::KeyOf<Real>>;

  static constexpr auto is_better = [](const Entry& a, const Entry& b) {
    return a.key != b.key ? a.key < b.key : a.index < b.index;
  };

  // Along the axis that is closest in memory, joined with those that continue it.
  void scan() {
    constexpr int64_t kRun = 2048;
    const auto& stride = problem_.heat.stride;
    const int64_t size[] = {0, problem_.channels, problem_.rows, problem_.columns};
    const auto distance = [&](int axis) {
      return size[axis] == 1 ? INT64_MAX : std::abs(stride[axis]);
    };
    std::array<int, 3> order{3, 2, 1};
    std::ranges::stable_sort(order, {}, distance);
    const int64_t step = stride[order[0]];
    int64_t line = size[order[0]];
    for (const int axis : {order[1], order[2]}) {
      if (size[axis] != 1 && stride[axis] != line * step) break;
      line *= size[axis];
    }
    const Divisor fastest(size[order[0]]);
    const Divisor middle(size[order[1]]);
    const auto cell_at = [&](int64_t position) {
      std::array<int32_t, 4> cell{};
      auto rest = static_cast<int32_t>(position);
      cell[order[0]] = take_digit(rest, fastest);
      cell[order[1]] = take_digit(rest, middle);
      cell[order[2]] = rest;
      return cell;
    };
    in_index_order_ = true;
    for (size_t i = 1; i < order.size(); ++i) {
      in_index_order_ &= size[order[i]] == 1 || order[i] < order[i - 1];
    }
    for (int64_t first = 0; first < problem_.cells();) {
      const int64_t count = std::min(kRun, line - first % line);
      const auto start = cell_at(first);
      const Real* const values =
          simd::HWY_NAMESPACE::dense(problem_.heat(image_, start[1], start[2], start[3]).address,
                                     problem_.heat.dtype, step, count, spare_);
      simd::HWY_NAMESPACE::for_each_not_under(values, count, floor_, [&](int64_t i) HWY_ATTR {
        const auto cell = cell_at(first + i);
        consider(values[i], cell[1], cell[2], cell[3]);
      });
      first += count;
    }
  }

  HWY_INLINE void consider(Real value, int32_t channel, int32_t row, int32_t column) {
    constexpr int64_t kLeastSlack = 32;
    const Entry entry{sort::descending_key(value),
                      (channel * problem_.rows + row) * problem_.columns + column};
    if (!(value >= floor_) || !is_better(entry, worst_)) return;
    const auto read = [&](int32_t y, int32_t x) {
      return problem_.heat.real<Real>(image_, channel, y, x);
    };
    // The nearest cells rule out most, so a wide window is seldom read whole.
    if (!problem_.tops_window(read, row, column, std::min(problem_.reach, 1))) return;
    if (problem_.reach > 1 && !problem_.tops_window(read, row, column, problem_.reach)) return;
    found_.push_back(entry);
    if (std::ssize(found_) >= 2 * int64_t{problem_.k} + kLeastSlack) cut();
  }

  HWY_NOINLINE void cut() {
    std::ranges::nth_element(found_, found_.begin() + (problem_.k - 1), is_better);
    found_.resize(problem_.k);
    worst_ = found_.back();
    floor_ = problem_.value_at<Real>(image_, worst_.index);
    // A later cell then loses a tie.
    if (in_index_order_) floor_ = next_after(floor_, static_cast<Real>(INFINITY));
  }

  const Problem problem_;
  const int64_t image_;
  Real floor_;
  Entry worst_{~sort::KeyOf<Real>{0}, 0};
  bool in_index_order_ = false;
  std::vector<Entry> found_;
  std::vector<Real> spare_;
};

void run_image(const Problem& problem, int64_t image) {
  with_real(problem.heat.dtype, [&]<class Real>(Real) { ImageSearch<Real>(problem, image).run(); });
}

}  // namespace
}  // namespace cull::peaks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::peaks {

void run_cpu(const Device& device, const Problem& problem) {
  constexpr int64_t kCellsWorthAThread = 1 << 19;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const auto run = CULL_FOR_ISA(cpu.isa(), run_image);
  cpu.parallel_for(problem.images, int64_t{problem.images} * problem.cells() / kCellsWorthAThread,
                   [&](int64_t first, int64_t end) {
                     for (int64_t image = first; image < end; ++image) run(problem, image);
                   });
}

}  // namespace cull::peaks
#endif
