// Stages 1 and 2 for any head that is not plain, in one launch. A block reads its tile's class
// values once, and lists the few boxes that may pass. Only those are decoded and scored.
#pragma once

#include "detect/cuda/chosen_from.cuh"
#include "detect/cuda/place.cuh"
#include "nms/cuda/appending.cuh"
#include "nms/cuda/keyed_score.cuh"

namespace cull::detect {

template <class Score>
struct TileStorage {
  alignas(16) Score peaks[kMostTileBoxes];  // by sharer and box, and then by box
  Score least_thresholds[kThreads / kWarpSize];
  uint16_t listed[kMostTileBoxes];
  bool stays[kMostTileBoxes];  // by place in the list
  int count;
};

template <class Real, class Score, class Kind>
class TileSearch {
 public:
  __device__ TileSearch(const Search& search, TileStorage<Score>& storage, int64_t image,
                        int number, int32_t first_position)
      : search_(search),
        shared_(storage),
        image_(image),
        number_(number),
        first_position_(first_position) {}

  __device__ __forceinline__ void run() {
    const LevelTiles tiles = search_.tiles.levels[number_];
    const int boxes = min(level().cells.boxes - first_position_, 1 << tiles.log_boxes);
    const bool takes_all = search_.tiles.takes_all;
    if (threadIdx.x == 0) shared_.count = 0;
    if (scoring().has_thresholds) share_least_threshold();
    if (!takes_all || scoring().softmax) {
      find_peaks(scoring(), level(), tiles, image_, first_position_, boxes, shared_.peaks);
    }
    __syncthreads();
    least_ = least_passing();
    for (int slot = threadIdx.x; slot < boxes; slot += kThreads) {
      if (!takes_all || scoring().softmax) gather_peak(tiles, slot);
      const Site site = site_at(slot);
      if (takes_all || may_pass(site, shared_.peaks[slot])) {
        shared_.listed[atomicAdd(&shared_.count, 1)] = slot;
      } else {
        write_best(site, BestClass<Score>::none());
      }
    }
    __syncthreads();
    if (shared_.count == 0) return;
    if (!decoding().box_for_each_class) decode_listed();
    if (sifts()) __syncthreads();
    score_listed();
  }

 private:
  __device__ __forceinline__ decltype(auto) scoring() const { return Kind::known(search_.scoring); }
  __device__ __forceinline__ decltype(auto) decoding() const {
    return Kind::known(search_.decoding);
  }
  __device__ __forceinline__ decltype(auto) level() const {
    return Kind::known(search_.head[number_]);
  }
  [[nodiscard]] __device__ bool sifts() const { return Kind::kMayFrame && search_.frame.sifts; }

  [[nodiscard]] __device__ Site site_at(int slot) const {
    const Place place = level().cells.place_at(first_position_ + slot);
    return {image_, number_, level().cells.box_at(place), place};
  }

  __device__ void share_least_threshold() const {
    Score least = NAN;
    CULL_NO_UNROLL
    for (uint32_t label = threadIdx.x; label < scoring().classes; label += kThreads) {
      least = lesser(least, scoring().template least_of<Score>(label));
    }
    for (int step = 1; step < kWarpSize; step *= 2) {
      least = lesser(least, __shfl_xor_sync(kAllLanes, least, step));
    }
    if (threadIdx.x % kWarpSize == 0) shared_.least_thresholds[threadIdx.x / kWarpSize] = least;
  }

  [[nodiscard]] __device__ Score least_passing() const {
    if (!scoring().has_thresholds) return search_.least;
    Score least = NAN;
    for (const Score own : shared_.least_thresholds) least = lesser(least, own);
    return least;
  }

  __device__ void gather_peak(LevelTiles tiles, int slot) const {
    Score peak = shared_.peaks[slot];
#pragma unroll 4
    for (int sharer = 1; sharer < 1 << tiles.log_sharers; ++sharer) {
      peak = greater(peak, shared_.peaks[(sharer << tiles.log_boxes) + slot]);
    }
    shared_.peaks[slot] = peak;
  }

  [[nodiscard]] __device__ __forceinline__ BoxScorer<Score> scorer_of(const Site& site) const {
    const Part part = level().objectness;
    if (!part) return {};
    return {.objectness = scoring().activate(part.read<Score>(part.at(image_, site.place)))};
  }

  [[nodiscard]] __device__ Score background_value(const Site& site) const {
    const Part part = level().classes;
    return scoring().background < 0
               ? -INFINITY
               : part.read<Score>(part.at(image_, site.place), scoring().background);
  }

  [[nodiscard]] __device__ __forceinline__ bool may_pass(const Site& site, Score peak) const {
    if (scoring().softmax) peak -= background_value(site);
    return !(peak < scorer_of(site).floor_of_peak(scoring(), least_));
  }

  __device__ void write_best(const Site& site, BestClass<Score> best) const {
    const Found& found = search_.found;
    const int64_t box = image_ * scoring().boxes + site.box;
    const Score score = best.exists() ? best.score : NAN;
    reinterpret_cast<Score*>(found.best)[box] = score;
    if (scoring().multi_label) return;
    found.labels[box] = best.label;
    if (found.negated != nullptr) reinterpret_cast<Score*>(found.negated)[box] = -score;
  }

  // With bins, four lanes take a box's sides.
  __device__ __forceinline__ void decode_listed() const {
    const int32_t bins = decoding().bins;
    const int log_lanes = bins > 1 ? 2 : 0;
    const int side = threadIdx.x & ((1 << log_lanes) - 1);
    for (int item = threadIdx.x >> log_lanes; item < shared_.count; item += kThreads >> log_lanes) {
      const Site site = site_at(shared_.listed[item]);
      Row<Real> numbers{};
      if (bins > 1) {
        const Part part = level().boxes;
        const Real mean = mean_bin<Real>(
            part, part.at(image_, site.place) + int64_t{side} * bins * part.channel_step, bins);
        const uint32_t lanes = 0xfU << (threadIdx.x % kWarpSize & ~3);
        for (int i = 0; i < 4; ++i) numbers.at[i] = __shfl_sync(lanes, mean, i, 4);
      } else {
        numbers = decoding().template numbers<Real>(level(), site, 0);
      }
      if (side == 0) shared_.stays[item] = place_box<Real, Kind>(search_, site, 0, numbers);
    }
  }

  // The block's last threads start on this, while its first decode.
  __device__ __forceinline__ void score_listed() const {
    const int log_lanes = search_.tiles.log_lanes;
    const int at_once = kThreads >> log_lanes;
    const int own = threadIdx.x >> log_lanes;
    for (int item = at_once - 1 - own; item < shared_.count; item += at_once) {
      const bool is_sifted = sifts() && !decoding().box_for_each_class;
      score_box(shared_.listed[item], !is_sifted || shared_.stays[item]);
    }
  }

  [[nodiscard]] __device__ int lanes() const { return 1 << search_.tiles.log_lanes; }
  [[nodiscard]] __device__ int lane() const { return threadIdx.x & (lanes() - 1); }
  [[nodiscard]] __device__ uint32_t own_lanes() const {
    return kAllLanes >> (kWarpSize - lanes()) << (threadIdx.x % kWarpSize - lane());
  }

  // Calls use(first label, values, their count) for this lane's classes, which are lanes() apart.
  template <class Use>
  __device__ __forceinline__ void for_own_values(const char* address, const Use& use) const {
    const Part part = level().classes;
    const int log_lanes = search_.tiles.log_lanes;
    CULL_NO_UNROLL
    for (uint32_t first = lane(); first < scoring().values(); first += kValuesAtOnce << log_lanes) {
      const int32_t count = ((scoring().values() - 1 - first) >> log_lanes) + 1;
      Score values[kValuesAtOnce];
      read_together(part, address + first * part.channel_step, part.channel_step * lanes(), count,
                    values);
      use(first, values, count);
    }
  }

  // Each lane has one part of the sum.
  [[nodiscard]] __device__ __forceinline__ Score sum_of_powers(const char* address,
                                                               Score top) const {
    Score sum = 0;
    for_own_values(address, [&](uint32_t, const Score(&values)[kValuesAtOnce], int32_t) {
#pragma unroll
      for (const Score value : values) sum += small_exponential(value - top);
    });
    for (int step = lanes() / 2; step > 0; step /= 2)
      sum += __shfl_xor_sync(own_lanes(), sum, step);
    return sum;
  }

  // A bit for each of these values that is a class's, and is not under the floor.
  [[nodiscard]] __device__ __forceinline__ uint32_t reaching(Score floor, uint32_t first,
                                                             const Score (&values)[kValuesAtOnce],
                                                             int32_t count) const {
    uint32_t bits = 0;
#pragma unroll
    for (int i = 0; i < kValuesAtOnce; ++i) {
      const bool is_skipped =
          scoring().skipped_value() >= 0 && first + i * lanes() == scoring().skipped_value();
      bits |= (i < count && !is_skipped && !(values[i] < floor) ? 1U : 0U) << i;
    }
    return bits;
  }

  // Gives the best of this lane's classes, and if multi_label writes each that is a candidate.
  [[nodiscard]] __device__ __forceinline__ BestClass<Score> score_classes(
      const Site& site, const char* address, const BoxScorer<Score>& scorer, Score floor,
      bool stays) const {
    const Found& found = search_.found;
    const bool multi_label = scoring().multi_label;
    const int64_t of_image = image_ * scoring().boxes * scoring().classes;
    const uint32_t of_box = site.box * scoring().classes;
    Score* const negated = reinterpret_cast<Score*>(found.negated) + of_image + of_box;
    auto best = BestClass<Score>::none();
    for_own_values(address, [&](uint32_t first, const auto& values, int32_t count) {
      if (multi_label && found.entries == nullptr) {
#pragma unroll
        for (int i = 0; i < kValuesAtOnce; ++i) {
          if (i < count) negated[first + i * lanes()] = NAN;
        }
      }
      uint32_t written = 0;
      for (uint32_t rest = stays ? reaching(floor, first, values, count) : 0; rest != 0;
           rest &= rest - 1) {
        const int own = __ffs(rest) - 1;
        const uint32_t label = first + own * lanes();
        const Score score = scorer.score(scoring(), chosen_from(values, own));
        if (!(score >= least_) || (multi_label && !admits(site, score, label))) continue;
        best.offer(score, label);
        if (multi_label) negated[label] = -score, written |= 1U << own;
      }
      if (found.entries == nullptr || written == 0) return;
      int64_t entry =
          of_image + nms::reserve<kValuesAtOnce>(&found.counts[image_], __popc(written));
      CULL_NO_UNROLL
      for (; written != 0; written &= written - 1) {
        const uint32_t label = first + (__ffs(written) - 1) * lanes();
        nms::store_entry<Score>(found.entries, entry++,
                                nms::entry_of(-negated[label], of_box + label));
      }
    });
    return best;
  }

  __device__ __forceinline__ void score_box(int slot, bool stays) const {
    const Site site = site_at(slot);
    const char* const address = level().classes.at(image_, site.place);
    BoxScorer<Score> scorer = scorer_of(site);
    if (scoring().softmax) {
      scorer.top = greater(shared_.peaks[slot], background_value(site));
      scorer.sum = sum_of_powers(address, scorer.top);
    }
    Score floor = scorer.floor(scoring(), least_);
    if (!scoring().multi_label) {
      floor = greater(floor, scorer.floor_of_best(scoring(), shared_.peaks[slot]));
    }
    auto best = score_classes(site, address, scorer, floor, stays);
    for (int step = lanes() / 2; step > 0; step /= 2) {
      best.offer(__shfl_xor_sync(own_lanes(), best.score, step),
                 __shfl_xor_sync(own_lanes(), best.label, step));
    }
    if (lane() != 0) return;
    if (!scoring().multi_label && best.exists()) {
      if (scoring().finished)
        best.label = scoring().named_class(level().classes.template read<Score>(address, 1));
      if (best.label < 0 || !admits(site, best.score, best.label)) best = best.none();
    }
    write_best(site, best);
  }

  [[nodiscard]] __device__ __forceinline__ bool admits(const Site& site, Score score,
                                                       int32_t label) const {
    return scoring().admits(score, label) &&
           (!decoding().box_for_each_class || place_box_of_class<Real>(search_, site, label));
  }

  const Search& search_;
  TileStorage<Score>& shared_;
  int64_t image_;
  int number_;
  int32_t first_position_;
  Score least_;
};

// The last levels go first: they have the most candidates in a tile, and so take the longest.
template <class Real, class Score, class Kind = AnyHead>
__global__ void __launch_bounds__(kThreads, sizeof(Real) + sizeof(Score) == 8 ? kScoringBlocks : 2)
    search_tiles(const __grid_constant__ Search search) {
  __shared__ TileStorage<Score> storage;
  auto later_tiles = static_cast<int32_t>(blockIdx.x);
  const int64_t image = take_digit(later_tiles, search.tiles.images);
  const uint32_t tile = search.tiles.per_image - 1 - later_tiles;
  if (search.later_counts != nullptr && tile == 0 && threadIdx.x == 0) {
    search.later_counts[image] = 0;
  }
  int level = 0;
  for (int i = 1; i < CULL_MAX_LEVELS; ++i) level += tile >= search.tiles.levels[i].first;
  const LevelTiles& own = search.tiles.levels[level];
  TileSearch<Real, Score, Kind>(search, storage, image, level, (tile - own.first) << own.log_boxes)
      .run();
}

}  // namespace cull::detect
