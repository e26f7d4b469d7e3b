// NMS on the CPU. An image that no Sweeper serves offers its boxes, best first, to a set of kept
// boxes.
#include "nms/nms.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "boxes/cpu/centred.h"
#include "core/cpu/simd.h"
#include "nms/cpu/images.h"
#include "nms/inputs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nms/cpu/nms.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "boxes/cpu/box_set-inl.h"
#include "nms/cpu/sweeper-inl.h"
#include "sort/cpu/first_k-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::nms::HWY_NAMESPACE {
namespace {

// An image's scores, as a source for FirstK.
template <class Score>
struct ScoreSource {
  using Keys = ScoreKeys<Score>;
  using Key = typename Keys::Key;

  Keys keys;
  int64_t image;
  const Score* scores = keys.plain_scores(image);

  HWY_INLINE void fill(size_t first, size_t count, Key* HWY_RESTRICT out) const {
    const ScoreSource own = *this;  // a copy, which the stores cannot alias
    if (own.scores != nullptr) {
      for (size_t i = 0; i < count; ++i) out[i] = own.keys.key(own.scores[first + i]);
      return;
    }
    for (size_t i = 0; i < count; ++i) out[i] = own.key(first + i);
  }

  [[nodiscard]] HWY_INLINE Key key(int64_t index) const {
    if (scores != nullptr) return keys.key(scores[index]);
    return keys.masked_out(image, index) ? Keys::kLeftOut : keys.key(keys.score(image, index));
  }

  [[nodiscard]] const Score* plain() const { return scores; }
  [[nodiscard]] bool falls() const { return true; }
  [[nodiscard]] Key key_of(Score score) const { return keys.key(score); }
  [[nodiscard]] Score value_of(Key key) const {
    const auto score = sort::of_descending_key<Score>(key);
    return keys.passes(score) ? score : keys.least_score();
  }
};

// The kept boxes are numbered by their places in the order.
template <boxes::BoxRule Rule>
HWY_NOINLINE void write_suppressors(const Problem& problem, const Rule& rule, int64_t image,
                                    boxes::HWY_NAMESPACE::BoxSet<Rule>& kept, int32_t count,
                                    const Order& order) {
  int32_t slot = 0;
  for (size_t place = 0; place < order.size(); ++place) {
    const int32_t index = order[place];
    if (slot < count && problem.indices(image, slot).integer() == index) {
      problem.suppressors(image, index).set_index(index);
      ++slot;
      continue;
    }
    const auto box = rule.load(problem.boxes, image, index);
    size_t best = place;
    kept.for_each_near(box, class_id(problem.classes, image, index),
                       [&](const auto& other, size_t other_place) {
                         if (other_place < best && rule.drops(other, box)) best = other_place;
                       });
    if (best != place) problem.suppressors(image, index).set_index(order[best]);
  }
}

// Returns how many boxes were kept.
template <boxes::BoxRule Rule>
HWY_NOINLINE int32_t suppress(const Problem& problem, const Rule& rule, int64_t image,
                              int32_t length, Ranking& ranking) {
  constexpr size_t kPrefetchAhead = 8;

  const size_t most_visited = std::min(length, problem.max_candidates);
  const int32_t most_kept = std::min(length, problem.max_kept);
  const Order& order = ranking.order;
  boxes::HWY_NAMESPACE::BoxSet<Rule> kept(
      boxes::centred(rule, problem.boxes, image, length),
      problem.is_fast() ? static_cast<int32_t>(most_visited) : most_kept,
      static_cast<bool>(problem.classes));
  int32_t count = 0;
  for (size_t visited = 0; count < most_kept && ranking.reaches(visited); ++visited) {
    const int32_t soon = order[std::min(visited + kPrefetchAhead, order.size() - 1)];
    __builtin_prefetch(&problem.boxes.numbers.at<char>(image, soon));
    const int32_t index = order[visited];
    const auto place = static_cast<int32_t>(visited);
    if (kept.offer(rule.load(problem.boxes, image, index), class_id(problem.classes, image, index),
                   place, problem.is_fast())) {
      if (problem.ranks) problem.ranks.at<int32_t>(image, count) = place;
      problem.indices(image, count++).set_index(index);
    }
  }
  if (problem.suppressors) write_suppressors(problem, rule, image, kept, count, order);
  return count;
}

// What a thread keeps from one image to the next.
using Memory = std::tuple<sort::HWY_NAMESPACE::FirstK<uint32_t>,
                          sort::HWY_NAMESPACE::FirstK<uint64_t>, Sweeper<float>, Sweeper<double>>;

int32_t count_kept(const Problem& problem, int64_t image, int32_t length, const Rank& best,
                   Memory& memory) {
  // If a Sweeper gives up, what it had sorted still serves.
  const int32_t most_visited = std::min(length, problem.max_candidates);
  Ranking ranking(best, problem.suppressors ? most_visited : std::min(length, problem.max_kept),
                  most_visited);
  std::optional<int32_t> count;
  if (boxes::is_upright_iou(problem.geometry())) {
    with_real(problem.boxes.dtype(), [&]<class Real>(Real) {
      if (!Sweeper<Real>::serves(problem)) return;
      count = std::get<Sweeper<Real>>(memory).run(problem, image, length, ranking);
    });
  }
  if (count) return *count;
  int32_t kept = 0;
  boxes::with_rule(problem.geometry(), problem.boxes.dtype(), [&](const auto& rule) {
    kept = suppress(problem, rule, image, length, ranking);
  });
  return kept;
}

void run_image(const Problem& problem, int64_t image, Memory& memory) {
  for (int32_t index = 0; problem.suppressors && index < problem.boxes_per_image; ++index) {
    problem.suppressors(image, index).set_index(-1);
  }
  int32_t count = 0;
  with_real(problem.scores.dtype, [&]<class Score>(Score) {
    const ScoreSource<Score> source{ScoreKeys<Score>(problem), image};
    const int32_t length = source.keys.length(image);
    auto& sorter = std::get<sort::HWY_NAMESPACE::FirstK<sort::KeyOf<Score>>>(memory);
    const auto best = [&](size_t wanted) HWY_ATTR {
      return Order(sorter.run(source, length, wanted, ScoreKeys<Score>::kLeftOut - 1));
    };
    count = count_kept(problem, image, length, std::cref(best), memory);
  });
  const View indices = problem.indices;  // a copy, which the stores cannot alias
  for (int64_t slot = count, end = problem.slots; slot < end; ++slot) {
    indices(image, slot).set_index(-1);
  }
  problem.counts.at<int32_t>(image) = count;
}

void run_images(int64_t first, int64_t end, const ImageAt& image_at) {
  Memory memory;
  for (; first < end; ++first) {
    const Image image = image_at(first);
    run_image(image.problem, image.number, memory);
  }
}

}  // namespace
}  // namespace cull::nms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::nms {

void suppress_images(const CpuDevice& cpu, int64_t count, int64_t useful_threads,
                     const ImageAt& image_at) {
  const auto run = CULL_FOR_ISA(cpu.isa(), run_images);
  cpu.parallel_for(count, useful_threads,
                   [&](int64_t first, int64_t end) { run(first, end, image_at); });
}

void run_cpu(const Device& device, const Problem& problem) {
  constexpr int64_t kBoxesWorthAThread = 1024;
  suppress_images(static_cast<const CpuDevice&>(device), problem.images,
                  int64_t{problem.images} * problem.boxes_per_image / kBoxesWorthAThread,
                  [&](int64_t number) { return Image{problem, number}; });
}

}  // namespace cull::nms
#endif
