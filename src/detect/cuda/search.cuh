// Stages 1 and 2 for any head that is not plain, in one launch. A block reads its tile's class
// values once, and lists the few boxes that may pass. Only those are decoded and scored.
#pragma once

#include "detect/cuda/entries.cuh"
#include "detect/cuda/found.cuh"
#include "detect/cuda/tiles.cuh"
#include "nms/cuda/keyed_score.cuh"

namespace cull::detect {

struct Search {
  Head head;
  Scoring scoring;
  Decoding decoding;
  Frame frame;
  Tiles tiles;
  Found found;
  double least;  // score, unless each class has its own
  bool clip_first;
  bool sifts_later;       // after a cap
  int32_t* later_counts;  // one for each image, to clear for a later kernel
};

// Decodes a box into the workspace, and says whether it stays a candidate.
template <class Real>
__device__ __forceinline__ bool place_box(const Search& search, const Site& site, int32_t label,
                                          const Row<Real>& numbers) {
  const Decoding& decoding = search.decoding;
  const bool rotated = decoding.rotated();
  Row<Real> row = decoding.decode(search.head[site.level], site, label, numbers);
  bool fits = true;
  if (search.frame.sifts || search.clip_first) {
    const Row<Real> framed = search.frame.to_image(site.image, rotated, row);
    fits = !search.frame.sifts || search.frame.fits(rotated, row, framed);
    if (search.clip_first) row = framed;
    if (!fits) row.at[0] = NAN;
  }
  int64_t index = site.image * search.scoring.boxes + site.box;
  if (decoding.box_for_each_class && search.scoring.multi_label) {
    index = index * search.scoring.classes + label;
  }
  row.store(reinterpret_cast<Real*>(search.found.rows) + index * decoding.columns(), rotated);
  return fits || search.sifts_later;
}

template <class Real>
__device__ __noinline__ bool place_box_of_class(const Search& search, Site site, int32_t label) {
  return place_box(search, site, label,
                   search.decoding.numbers<Real>(search.head[site.level], site, label));
}

template <class Real>
__device__ __forceinline__ Real mean_bin(const Part& part, const char* address, int32_t bins) {
  Real values[kBinsAtOnce];
  Real top = -INFINITY;
  Real sum = 0;
  Real weighted = 0;
  // The bins are read for their highest, and again for their sums unless one read held them all.
  CULL_NO_UNROLL
  for (int32_t first = 0, adding = bins <= kBinsAtOnce, raising = 1;;) {
    read_together(part, address + first * part.channel_step, part.channel_step, bins - first,
                  values);
    if (raising) {
#pragma unroll
      for (const Real value : values) top = greater(top, value);
    }
    if (adding) {
#pragma unroll
      for (int i = 0; i < kBinsAtOnce; ++i) add_bin(first + i, values[i], top, sum, weighted);
    }
    if (bins - first > kBinsAtOnce) {
      first += kBinsAtOnce;
    } else if (adding) {
      return weighted / sum;
    } else {
      first = raising = 0, adding = 1;
    }
  }
}

template <class Score>
struct TileStorage {
  alignas(16) Score peaks[kMostTileBoxes];  // by sharer and box, and then by box
  Score least_thresholds[kThreads / kWarpSize];
  uint16_t listed[kMostTileBoxes];
  bool stays[kMostTileBoxes];  // by place in the list
  int count;
};

template <class Real, class Score>
class TileSearch {
 public:
  __device__ TileSearch(const Search& search, TileStorage<Score>& storage, int64_t image, int level,
                        int32_t first_position)
      : search_(search),
        scoring_(search.scoring),
        level_(search.head[level]),
        shared_(storage),
        image_(image),
        number_(level),
        first_position_(first_position) {}

  __device__ __forceinline__ void run() {
    const LevelTiles tiles = search_.tiles.levels[number_];
    const int boxes = min(level_.cells.boxes - first_position_, 1 << tiles.log_boxes);
    const bool takes_all = search_.tiles.takes_all;
    if (threadIdx.x == 0) shared_.count = 0;
    if (scoring_.has_thresholds) share_least_threshold();
    if (!takes_all || scoring_.softmax) {
      find_peaks(scoring_, level_, tiles, image_, first_position_, boxes, shared_.peaks);
    }
    __syncthreads();
    least_ = least_passing();
    for (int slot = threadIdx.x; slot < boxes; slot += kThreads) {
      if (!takes_all || scoring_.softmax) gather_peak(tiles, slot);
      const Site site = site_at(slot);
      if (takes_all || may_pass(site, shared_.peaks[slot])) {
        shared_.listed[atomicAdd(&shared_.count, 1)] = slot;
      } else {
        write_best(site, BestClass<Score>::none());
      }
    }
    __syncthreads();
    if (shared_.count == 0) return;
    if (!search_.decoding.box_for_each_class) decode_listed();
    if (search_.frame.sifts) __syncthreads();
    score_listed();
  }

 private:
  [[nodiscard]] __device__ Site site_at(int slot) const {
    const Place place = level_.cells.place_at(first_position_ + slot);
    return {image_, number_, level_.cells.box_at(place), place};
  }

  __device__ void share_least_threshold() const {
    Score least = NAN;
    CULL_NO_UNROLL
    for (uint32_t label = threadIdx.x; label < scoring_.classes; label += kThreads) {
      least = lesser(least, scoring_.least_of<Score>(label));
    }
    for (int step = 1; step < kWarpSize; step *= 2) {
      least = lesser(least, __shfl_xor_sync(kAllLanes, least, step));
    }
    if (threadIdx.x % kWarpSize == 0) shared_.least_thresholds[threadIdx.x / kWarpSize] = least;
  }

  [[nodiscard]] __device__ Score least_passing() const {
    if (!scoring_.has_thresholds) return search_.least;
    Score least = NAN;
    for (const Score own : shared_.least_thresholds) least = lesser(least, own);
    return least;
  }

  __device__ void gather_peak(LevelTiles tiles, int slot) const {
    Score peak = shared_.peaks[slot];
    for (int sharer = 1; sharer < 1 << tiles.log_sharers; ++sharer) {
      peak = greater(peak, shared_.peaks[(sharer << tiles.log_boxes) + slot]);
    }
    shared_.peaks[slot] = peak;
  }

  [[nodiscard]] __device__ __forceinline__ BoxScorer<Score> scorer_of(const Site& site) const {
    const Part& part = level_.objectness;
    if (!part) return {};
    return {.objectness = scoring_.activate(part.read<Score>(part.at(image_, site.place)))};
  }

  [[nodiscard]] __device__ Score background_value(const Site& site) const {
    const Part& part = level_.classes;
    return scoring_.background < 0
               ? -INFINITY
               : part.read<Score>(part.at(image_, site.place), scoring_.background);
  }

  [[nodiscard]] __device__ __forceinline__ bool may_pass(const Site& site, Score peak) const {
    if (scoring_.softmax) peak -= background_value(site);
    return !(peak < scorer_of(site).floor_of_peak(scoring_, least_));
  }

  __device__ void write_best(const Site& site, BestClass<Score> best) const {
    const Found& found = search_.found;
    const int64_t box = image_ * scoring_.boxes + site.box;
    const Score score = best.exists() ? best.score : NAN;
    reinterpret_cast<Score*>(found.best)[box] = score;
    if (scoring_.multi_label) return;
    found.labels[box] = best.label;
    if (found.negated != nullptr) reinterpret_cast<Score*>(found.negated)[box] = -score;
  }

  // With bins, four lanes take a box's sides.
  __device__ __forceinline__ void decode_listed() const {
    const int32_t bins = search_.decoding.bins;
    const int log_lanes = bins > 1 ? 2 : 0;
    const int side = threadIdx.x & ((1 << log_lanes) - 1);
    for (int item = threadIdx.x >> log_lanes; item < shared_.count; item += kThreads >> log_lanes) {
      const Site site = site_at(shared_.listed[item]);
      Row<Real> numbers{};
      if (bins > 1) {
        const Part& part = level_.boxes;
        const Real mean = mean_bin<Real>(
            part, part.at(image_, site.place) + int64_t{side} * bins * part.channel_step, bins);
        const uint32_t lanes = 0xfU << (threadIdx.x % kWarpSize & ~3);
        for (int i = 0; i < 4; ++i) numbers.at[i] = __shfl_sync(lanes, mean, i, 4);
      } else {
        numbers = search_.decoding.numbers<Real>(level_, site, 0);
      }
      if (side == 0) shared_.stays[item] = place_box(search_, site, 0, numbers);
    }
  }

  // The block's last threads start on this, while its first decode.
  __device__ __forceinline__ void score_listed() const {
    const int log_lanes = search_.tiles.log_lanes;
    const int at_once = kThreads >> log_lanes;
    const int own = threadIdx.x >> log_lanes;
    for (int item = at_once - 1 - own; item < shared_.count; item += at_once) {
      const bool is_sifted = search_.frame.sifts && !search_.decoding.box_for_each_class;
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
    const Part& part = level_.classes;
    const int log_lanes = search_.tiles.log_lanes;
    CULL_NO_UNROLL
    for (uint32_t first = lane(); first < scoring_.values(); first += kScoresAtOnce << log_lanes) {
      const int32_t count = ((scoring_.values() - 1 - first) >> log_lanes) + 1;
      Score values[kScoresAtOnce];
      read_together(part, address + first * part.channel_step, part.channel_step * lanes(), count,
                    values);
      use(first, values, count);
    }
  }

  // Each lane has one part of the sum.
  [[nodiscard]] __device__ __forceinline__ Score sum_of_powers(const char* address,
                                                               Score top) const {
    Score sum = 0;
    for_own_values(address, [&](uint32_t, const Score(&values)[kScoresAtOnce], int32_t) {
#pragma unroll
      for (const Score value : values) sum += small_exponential(value - top);
    });
    for (int step = lanes() / 2; step > 0; step /= 2)
      sum += __shfl_xor_sync(own_lanes(), sum, step);
    return sum;
  }

  __device__ __forceinline__ void score_box(int slot, bool stays) const {
    const Site site = site_at(slot);
    const char* const address = level_.classes.at(image_, site.place);
    BoxScorer<Score> scorer = scorer_of(site);
    if (scoring_.softmax) {
      scorer.top = greater(shared_.peaks[slot], background_value(site));
      scorer.sum = sum_of_powers(address, scorer.top);
    }
    const Score floor = scorer.floor(scoring_, least_);
    auto best = BestClass<Score>::none();
    for_own_values(address, [&](uint32_t first, Score(&values)[kScoresAtOnce], int32_t count) {
      uint32_t passing = 0;
#pragma unroll
      for (int i = 0; i < kScoresAtOnce; ++i) {
        const bool is_class = i < count && first + i * lanes() != scoring_.skipped_value();
        passing |= (is_class && stays && !(values[i] < floor) ? 1U : 0U) << i;
      }
      if (passing != 0) {
#pragma unroll
        for (int i = 0; i < kScoresAtOnce; ++i) {
          values[i] = scorer.score(scoring_, values[i]);
          if (!(values[i] >= least_)) passing &= ~(1U << i);
        }
      }
      if (scoring_.multi_label) passing = write_labels(site, first, values, count, passing);
#pragma unroll
      for (int i = 0; i < kScoresAtOnce; ++i) {
        if ((passing >> i & 1) != 0) best.offer(values[i], first + i * lanes());
      }
    });
    for (int step = lanes() / 2; step > 0; step /= 2) {
      best.offer(__shfl_xor_sync(own_lanes(), best.score, step),
                 __shfl_xor_sync(own_lanes(), best.label, step));
    }
    if (lane() != 0) return;
    if (!scoring_.multi_label && best.exists()) {
      if (scoring_.finished)
        best.label = scoring_.named_class(level_.classes.read<Score>(address, 1));
      if (best.label < 0 || !admits(site, best.score, best.label)) best = best.none();
    }
    write_best(site, best);
  }

  [[nodiscard]] __device__ __forceinline__ bool admits(const Site& site, Score score,
                                                       int32_t label) const {
    return scoring_.admits(score, label) &&
           (!search_.decoding.box_for_each_class || place_box_of_class<Real>(search_, site, label));
  }

  // Gives those of `passing` that are candidates.
  __device__ __forceinline__ uint32_t write_labels(const Site& site, uint32_t first,
                                                   const Score (&scores)[kScoresAtOnce],
                                                   int32_t count, uint32_t passing) const {
    const bool has_conditions =
        scoring_.class_filter || scoring_.has_thresholds || search_.decoding.box_for_each_class;
    for (uint32_t rest = has_conditions ? passing : 0; rest != 0; rest &= rest - 1) {
      const int own = lowest_bit(rest);
      Score score = scores[0];
#pragma unroll
      for (int i = 1; i < kScoresAtOnce; ++i) score = i == own ? scores[i] : score;
      if (!admits(site, score, first + own * lanes())) passing ^= 1U << own;
    }
    const Found& found = search_.found;
    const int64_t of_image = image_ * scoring_.boxes * scoring_.classes;
    const uint32_t index = site.box * scoring_.classes + first;
    Score* const negated = reinterpret_cast<Score*>(found.negated) + of_image + index;
#pragma unroll
    for (int i = 0; i < kScoresAtOnce; ++i) {
      if (i < count) negated[i * lanes()] = (passing >> i & 1) != 0 ? -scores[i] : NAN;
    }
    if (found.entries == nullptr || passing == 0) return passing;
    auto* entry = reinterpret_cast<nms::KeyedScore<Score>*>(found.entries) + of_image +
                  reserve<kScoresAtOnce>(&found.counts[image_], __popc(passing));
#pragma unroll
    for (int i = 0; i < kScoresAtOnce; ++i) {
      if ((passing >> i & 1) != 0) *entry++ = nms::entry_of(scores[i], index + i * lanes());
    }
    return passing;
  }

  const Search& search_;
  const Scoring& scoring_;
  const Level& level_;
  TileStorage<Score>& shared_;
  int64_t image_;
  int number_;
  int32_t first_position_;
  Score least_;
};

template <class Real, class Score>
__global__ void __launch_bounds__(kThreads, sizeof(Real) + sizeof(Score) == 8 ? kScoringBlocks : 2)
    search_tiles(const __grid_constant__ Search search) {
  __shared__ TileStorage<Score> storage;
  const int64_t image = blockIdx.x / search.tiles.per_image;
  const uint32_t tile = blockIdx.x % search.tiles.per_image;
  if (search.later_counts != nullptr && tile == 0 && threadIdx.x == 0) {
    search.later_counts[image] = 0;
  }
  int level = search.head.count - 1;
  CULL_NO_UNROLL
  while (tile < search.tiles.levels[level].first) --level;
  const LevelTiles& own = search.tiles.levels[level];
  TileSearch<Real, Score>(search, storage, image, level, (tile - own.first) << own.log_boxes).run();
}

}  // namespace cull::detect
