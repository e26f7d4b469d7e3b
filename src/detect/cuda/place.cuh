// What the search of tiles is given, and how it decodes one box into the workspace.
#pragma once

#include "detect/cuda/found.cuh"
#include "detect/cuda/tiles.cuh"
#include "detect/cuda/usual.cuh"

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
template <class Real, class Kind>
__device__ __forceinline__ bool place_box(const Search& search, const Site& site, int32_t label,
                                          const Row<Real>& numbers) {
  const Decoding& decoding = Kind::known(search.decoding);
  const bool rotated = decoding.rotated();
  Row<Real> row = decoding.decode(search.head[site.level], site, label, numbers);
  bool fits = true;
  if (Kind::kMayFrame && (search.frame.sifts || search.clip_first)) {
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
  return place_box<Real, AnyHead>(
      search, site, label, search.decoding.numbers<Real>(search.head[site.level], site, label));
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

}  // namespace cull::detect
