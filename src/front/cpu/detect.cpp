// Detection on the CPU. Vector loops find each box's highest value in each group of classes, only
// the few groups that may then pass are scored, and the candidates go to NMS as tidy arrays.
#include "front/detect.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "core/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "front/cpu/detect.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cull::front::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real, class Score>
class ImageDetector {
 public:
  explicit ImageDetector(const Detect& detect)
      : detect_(detect),
        least_(nms::least_passing_score<Score>(detect.lists.problem.options)),
        group_size_(kRowsAtOnce * ceil_div(detect.classes, kRowsAtOnce * kMostGroups)),
        groups_(ceil_div(detect.classes, group_size_)),
        group_peaks_(std::make_unique_for_overwrite<Tile[]>(groups_)) {}

  HWY_NOINLINE void run(const Device& device, int64_t image) {
    found_.clear();
    scores_.clear();
    for (int64_t first = 0; first < detect_.boxes; first += kTile) {
      const int64_t count = std::min<int64_t>(kTile, detect_.boxes - first);
      find_peaks(detect_.class_values.from(0, image).from(1, first), count);
      for (int64_t i = 0; i < count; ++i) {
        const auto objectness = detect_.objectness_of<Score>(image, first + i);
        if (may_pass(objectness, peaks_[i])) score_box(image, first, i, objectness);
      }
    }
    write(image, suppress(device, image));
  }

 private:
  using Candidate = nms::Lists::Candidate;

  // Its values are still in the cache when some are read again.
  static constexpr int64_t kTile = 1024;
  using Tile = std::array<Score, kTile>;

  static constexpr int kRowsAtOnce = 8;
  static constexpr int64_t kMostGroups = 16;
  static constexpr auto kLowest = static_cast<Score>(-INFINITY);

  // Widens them into `spare` if it has to.
  static const Score* dense(const View& values, int64_t step, int64_t count,
                            std::vector<Score>& spare) {
    if (values.holds<Score>() && step == sizeof(Score)) return &values.at<Score>(0);
    spare.resize(count);
    Score* const HWY_RESTRICT widened = spare.data();
    const auto* const HWY_RESTRICT halves = reinterpret_cast<const uint16_t*>(values.data);
    if (values.dtype == Dtype::kFloat16 && step == sizeof(uint16_t)) {
      for (int64_t i = 0; i < count; ++i) widened[i] = widen_half(halves[i]);
    } else {
      const View run{values.data, {step}, values.dtype};
      for (int64_t i = 0; i < count; ++i) widened[i] = run.real<Score>(i);
    }
    return widened;
  }

  [[nodiscard]] bool boxes_are_closer() const {
    const auto& stride = detect_.class_values.stride;
    return stride[2] == 0 || std::abs(stride[1]) <= std::abs(stride[2]);
  }

  // NaNs and the background are passed over.
  HWY_NOINLINE void find_peaks(const View& values, int64_t count) {
    if (!boxes_are_closer()) {
      for (int64_t i = 0; i < count; ++i) {
        const Score* const row =
            dense(values.from(1, i), values.stride[2], detect_.classes, spare_[0]);
        const int32_t after = detect_.background + 1;
        peaks_[i] = greater(peak_of(row, after - 1), peak_of(row + after, detect_.classes - after));
      }
      return;
    }
    std::fill_n(peaks_.data(), count, kLowest);
    for (int64_t group = 0; group < groups_; ++group) {
      Tile& own = group_peaks_[group];
      std::fill_n(own.data(), count, kLowest);
      for (int64_t label = group * group_size_; label < end_of(group); label += kRowsAtOnce) {
        raise_peaks(values, label, count, own.data());
      }
      for (int64_t i = 0; i < count; ++i) peaks_[i] = greater(own[i], peaks_[i]);
    }
  }

  void raise_peaks(const View& values, int64_t first_label, int64_t count,
                   Score* HWY_RESTRICT peaks) {
    std::array<const Score*, kRowsAtOnce> rows{};
    for (int j = 0; j < kRowsAtOnce; ++j) {
      const int64_t label = first_label + j;
      rows[j] = label < detect_.classes && label != detect_.background
                    ? dense(values.from(2, label), values.stride[1], count, spare_[j])
                    : peaks_of_none();
    }
    for (int64_t i = 0; i < count; ++i) {
      Score peak = peaks[i];
      for (const Score* row : rows) peak = greater(row[i], peak);
      peaks[i] = peak;
    }
  }

  static const Score* peaks_of_none() {
    static constexpr Tile kNone = [] {
      Tile tile{};
      tile.fill(kLowest);
      return tile;
    }();
    return kNone.data();
  }

  [[nodiscard]] int64_t end_of(int64_t group) const {
    return std::min<int64_t>((group + 1) * group_size_, detect_.classes);
  }

  static HWY_INLINE Score peak_of(const Score* values, int64_t count) {
    const hn::CappedTag<Score, 8> tag;
    const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
    auto peaks = hn::Set(tag, kLowest);
    int64_t i = 0;
    for (; i + lanes <= count; i += lanes) {
      const auto next = hn::LoadU(tag, values + i);
      peaks = hn::IfThenElse(hn::Gt(next, peaks), next, peaks);
    }
    Score peak = hn::GetLane(hn::MaxOfLanes(tag, peaks));
    for (; i < count; ++i) peak = greater(values[i], peak);
    return peak;
  }

  // The margin covers a sigmoid that is not quite monotonic. What is NaN here may still pass.
  [[nodiscard]] HWY_INLINE bool may_pass(Score objectness, Score peak) const {
    constexpr auto kMargin = static_cast<Score>(1 + 0x1p-16);
    constexpr auto kSubnormalMargin = static_cast<Score>(0x1p-120);
    const Score bound = detect_.sigmoid ? sigmoid(peak) * kMargin + kSubnormalMargin : peak;
    return objectness < 0 || !(objectness * bound < least_);
  }

  HWY_NOINLINE void score_box(int64_t image, int64_t first, int64_t in_tile, Score objectness) {
    const int64_t box = first + in_tile;
    const auto add = [&](Score score, int32_t label) {
      if (!(score >= least_) || !detect_.wants(label)) return;
      found_.push_back({static_cast<int32_t>(box), label});
      scores_.push_back(score);
    };
    const View values = detect_.class_values.from(0, image).from(1, box);
    const Score least = least_;
    auto best = BestClass<Score>::none();
    for (int64_t group = 0; group < groups_; ++group) {
      if (boxes_are_closer() && !may_pass(objectness, group_peaks_[group][in_tile])) continue;
      for (auto label = static_cast<int32_t>(group * group_size_); label < end_of(group); ++label) {
        const Score score = objectness * detect_.activate(values.real<Score>(0, 0, label));
        if (!(score >= least) || label == detect_.background) continue;
        detect_.multi_label ? add(score, label) : best.offer(score, label);
      }
    }
    if (best.exists()) add(best.score, best.label);
  }

  // Gives how many are kept.
  HWY_NOINLINE int32_t suppress(const Device& device, int64_t image) {
    const nms::Lists& lists = detect_.lists;
    const auto candidates = static_cast<int32_t>(found_.size());
    if (candidates == 0) return 0;
    const int64_t columns = nms::columns_of(lists.problem.options.box_format);
    boxes_.resize(candidates * columns);
    for (int32_t i = 0; i < candidates; ++i)
      detect_.read_box(image, found_[i], &boxes_[i * columns]);
    const auto view_of = [](auto* data, int64_t step, Dtype dtype) {
      return View{reinterpret_cast<char*>(data), {0, step, sizeof *data}, dtype};
    };
    const auto dtype_of = [](auto real) {
      return sizeof real == 4 ? Dtype::kFloat32 : Dtype::kFloat64;
    };

    nms::Problem problem;
    problem.options = lists.problem.options;
    problem.images = 1;
    problem.boxes_per_image = candidates;
    problem.max_candidates = std::min(candidates, lists.problem.max_candidates);
    problem.slots = problem.max_kept = std::min(candidates, lists.problem.max_kept);
    problem.boxes = view_of(boxes_.data(), columns * sizeof(Real), dtype_of(Real{}));
    problem.scores = view_of(scores_.data(), sizeof(Score), dtype_of(Score{}));
    if (!lists.labels_compete) {
      problem.classes = view_of(&found_[0].label, sizeof(Candidate), Dtype::kInt64);
    }
    kept_.resize(problem.max_kept);
    int32_t count = 0;
    problem.indices = view_of(kept_.data(), sizeof(int32_t), Dtype::kInt32);
    problem.counts = view_of(&count, 0, Dtype::kInt32);
    nms::run_cpu(device, problem);
    return count;
  }

  void write(int64_t image, int32_t count) const {
    const Detect detect = detect_;  // which stores cannot alias
    detect.counts.at<int32_t>(image) = count;
    for (int64_t slot = 0; slot < detect.slots; ++slot) {
      const Candidate* const found = slot < count ? &found_[kept_[slot]] : nullptr;
      detect.write<Real, Score>(image, slot, found);
      for (int64_t channel = 0; detect.out_extras && channel < detect.extra_channels; ++channel) {
        detect.write_extra<Score>(image, slot, channel, found);
      }
    }
  }

  const Detect& detect_;
  const Score least_;
  const int64_t group_size_, groups_;
  std::unique_ptr<Tile[]> group_peaks_;  // only if boxes are closer in memory than classes
  Tile peaks_{};
  std::array<std::vector<Score>, kRowsAtOnce> spare_;
  std::vector<Score> scores_;
  std::vector<Candidate> found_;  // by box and then class
  std::vector<Real> boxes_;
  std::vector<int32_t> kept_;
};

void detect_images(const Device& device, const Detect& detect, int64_t first, int64_t end) {
  nms::with_reals(detect.lists.problem.boxes.dtype, detect.class_values.dtype,
                  [&]<class Real, class Score>(Real, Score) {
                    ImageDetector<Real, Score> detector(detect);
                    for (; first < end; ++first) detector.run(device, first);
                  });
}

}  // namespace
}  // namespace cull::front::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::front {

void run_cpu(const Device& device, const Detect& detect) {
  constexpr int64_t kValuesWorthAThread = 1 << 19;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const auto run = CULL_FOR_ISA(cpu.isa(), detect_images);
  const int64_t images = detect.lists.problem.images;
  const int64_t values = images * detect.boxes * std::min(detect.classes, 1 << 20);
  cpu.parallel_for(images, values / kValuesWorthAThread,
                   [&](int64_t first, int64_t end) { run(device, detect, first, end); });
}

}  // namespace cull::front
#endif
