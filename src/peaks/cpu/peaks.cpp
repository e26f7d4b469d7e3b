// Peaks on the CPU, with threads across images. Cells stream past a floor, which rises to the k-th
// best peak so far, so few have their windows read.
#include "peaks/peaks.h"

#include <algorithm>

#include "core/cpu/simd.h"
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
  using Flag = std::make_signed_t<sort::KeyOf<Real>>;  // as wide as a value, for vectors

  static constexpr int64_t kRun = 1024;

  static constexpr auto is_better = [](const Entry& a, const Entry& b) {
    return a.key != b.key ? a.key < b.key : a.index < b.index;
  };

  using Cell = std::array<int64_t, 4>;  // by the heat's axes

  // Along the axis that is closest in memory.
  void scan() {
    const auto distance = [&](int axis) {
      return size_[axis] == 1 ? INT64_MAX : std::abs(problem_.heat.stride[axis]);
    };
    std::array<int, 3> order{3, 2, 1};
    std::ranges::stable_sort(order, {}, distance);
    in_index_order_ = true;
    for (size_t i = 1; i < order.size(); ++i) {
      in_index_order_ &= size_[order[i]] == 1 || order[i] < order[i - 1];
    }
    const auto [fast, middle, slow] = order;
    axis_ = fast;
    Cell cell{image_};
    for (cell[slow] = 0; cell[slow] < size_[slow]; ++cell[slow]) {
      for (cell[middle] = 0; cell[middle] < size_[middle]; ++cell[middle]) {
        for (cell[fast] = 0; cell[fast] < size_[fast]; cell[fast] += kRun) {
          scan_run(cell, std::min(kRun, size_[fast] - cell[fast]));
        }
      }
    }
  }

  HWY_INLINE const Real* read_run(const Cell& first, int64_t count,
                                  std::vector<Real>& spare) const {
    return simd::HWY_NAMESPACE::dense(problem_.heat(first[0], first[1], first[2], first[3]).address,
                                      problem_.heat.dtype, problem_.heat.stride[axis_], count,
                                      spare);
  }

  HWY_INLINE void scan_run(const Cell& first, int64_t count) {
    constexpr int64_t kCellsLikeAWindow = 24;
    const Real* const values = read_run(first, count, spare_);
    const Real floor = floor_;
    Flag passing = 0;
    for (int64_t i = 0; i < count; ++i) passing += values[i] >= floor;
    if (passing == 0) return;
    for (int64_t i = 0; i < count; ++i) flags_[i] = values[i] >= floor;
    const bool screens = problem_.reach > 0 && int64_t{passing} * kCellsLikeAWindow > count + 64;
    if (screens) screen(first, values, count);
    Cell cell = first;
    simd::HWY_NAMESPACE::for_each_not_under(flags_.data(), count, Flag{1}, [&](int64_t i) HWY_ATTR {
      cell[axis_] = first[axis_] + i;
      consider(values[i], cell, screens);
    });
  }

  // Compares the whole run with each of the eight beside it.
  HWY_NOINLINE void screen(const Cell& first, const Real* HWY_RESTRICT values, int64_t count) {
    for (int neighbour = 0; neighbour < 9; ++neighbour) {
      Cell other = first;
      other[2] += neighbour / 3 - 1, other[3] += neighbour % 3 - 1;
      const int64_t begin = other[axis_] < 0 ? 1 : 0;
      const int64_t end = std::min(count, size_[axis_] - other[axis_]);
      other[axis_] += begin;
      const auto is_inside = [&](int axis) {
        return other[axis] >= 0 && other[axis] < size_[axis];
      };
      if (neighbour == 4 || begin >= end || !is_inside(2) || !is_inside(3)) continue;
      const Real* const HWY_RESTRICT others = read_run(other, end - begin, others_);
      for (int64_t i = begin; i < end; ++i) flags_[i] &= others[i - begin] <= values[i];
    }
  }

  // The nearest cells rule out most, so a wide window is seldom read whole.
  HWY_INLINE void consider(Real value, const Cell& cell, bool tops_nearest) {
    constexpr int64_t kLeastSlack = 32;
    const auto row = static_cast<int32_t>(cell[2]);
    const auto column = static_cast<int32_t>(cell[3]);
    const Entry entry{sort::descending_key(value),
                      static_cast<int32_t>((cell[1] * size_[2] + row) * size_[3] + column)};
    if (!is_better(entry, worst_)) return;
    const auto read = [&](int32_t y, int32_t x) {
      return problem_.heat.real<Real>(image_, cell[1], y, x);
    };
    const int32_t reach = problem_.reach;
    if (!tops_nearest && reach > 0 && !problem_.tops_window(read, row, column, 1)) return;
    if (reach > 1 && !problem_.tops_window(read, row, column, reach)) return;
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
  const Cell size_{1, problem_.channels, problem_.rows, problem_.columns};
  int axis_ = 0;  // of the runs
  Real floor_;
  Entry worst_{~sort::KeyOf<Real>{0}, 0};
  bool in_index_order_ = false;
  std::vector<Entry> found_;
  std::vector<Real> spare_, others_;
  std::array<Flag, kRun> flags_;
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
  constexpr int64_t kCellsWorthAThread = 1 << 16, kCellsLikeAResult = 256;
  const int64_t work = problem.cells() + kCellsLikeAResult * problem.k;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const auto run = CULL_FOR_ISA(cpu.isa(), run_image);
  cpu.parallel_for(problem.images, problem.images * work / kCellsWorthAThread,
                   [&](int64_t first, int64_t end) {
                     for (int64_t image = first; image < end; ++image) run(problem, image);
                   });
}

}  // namespace cull::peaks
#endif
