#include "roi_align/oracle.h"

#include <math.h>
#include <stdlib.h>

/* One of the two cells that a sample reads on an axis. */
typedef struct {
  int64_t cell;
  double weight;
} Tap;

/* One bin on one axis. Samples off the map have no taps. */
typedef struct {
  Tap* taps;
  int64_t tap_count, samples;
} Bin;

/* An element of a result, with what bounds its rounding error. */
typedef struct {
  double value, magnitude, terms;
} Total;

static double rounded(const RoiJob* j, double value) {
  return j->dtype.bits == 64 ? value : (float)value;
}

/* Gives -1 for none. Image ends must not fall. */
static int64_t image_of(const RoiJob* j, int64_t region) {
  double image = 0;
  if (j->form == IN_FIRST_COLUMN) image = j->rois[5 * region];
  if (j->form == BY_BATCH_INDICES) image = j->integers[region];
  for (int64_t i = 0; j->form == BY_IMAGE_ENDS && i < j->images; ++i) {
    image += j->integers[i] <= (double)region;
  }
  if (j->form == PADDED) {
    const int64_t slots = j->regions / j->images, own = region / slots;
    return j->integers == NULL || (double)(region % slots) < j->integers[own] ? own : -1;
  }
  return image >= 0 && image < (double)j->images ? (int64_t)image : -1;
}

double size_for_level(const RoiJob* j, const double* corners, int level) {
  const double root = sqrt((corners[2] - corners[0]) * (corners[3] - corners[1]));
  return root * j->options.spatial_scales[level] /
         ldexp(j->options.canonical_size, -(int)j->options.canonical_level);
}

/* Gives -1 for a region that gives zeros. */
static int level_of(const RoiJob* j, const double* corners) {
  if (j->level_count > 1 && isnan(size_for_level(j, corners, 0))) return -1;
  int level = 0;
  for (int i = 1; i < j->level_count && i < CULL_MAX_LEVELS; ++i) {
    if (size_for_level(j, corners, i) >= 1) level = i;
  }
  for (int i = 0; i < 4; ++i) {
    if (!(fabs(corners[i] * j->options.spatial_scales[level]) <= 0x1p22)) return -1;
  }
  return level;
}

static void add_sample(Bin* bin, double at, int64_t cells) {
  if (at < -1 || at > (double)cells || cells == 0) return;
  const double clamped = fmin(fmax(at, 0), (double)cells - 1);
  const int64_t low = (int64_t)clamped;
  bin->taps[bin->tap_count++] = (Tap){low, 1 - (clamped - (double)low)};
  bin->taps[bin->tap_count++] = (Tap){low + (low + 1 < cells), clamped - (double)low};
}

static Bin* cut_into_bins(const RoiJob* j, int level, double from, double to, int64_t count,
                          int64_t cells) {
  const double scale = rounded(j, j->options.spatial_scales[level]),
               shift = j->options.aligned ? 0.5 : 0;
  const double start = rounded(j, rounded(j, from * scale) - shift);
  const double size = rounded(j, rounded(j, rounded(j, to * scale) - shift) - start);
  const double side = rounded(j, (j->options.aligned ? size : fmax(size, 1)) / (double)count);
  const int64_t samples =
      j->options.sampling_ratio > 0 ? j->options.sampling_ratio : (int64_t)fmax(ceil(side), 0);
  Bin* bins = allocate((size_t)count, sizeof *bins);
  for (int64_t p = 0; p < count; ++p) {
    bins[p] = (Bin){allocate(2 * (size_t)samples, sizeof(Tap)), 0, samples};
    const double edge = rounded(j, start + rounded(j, (double)p * side));
    for (int64_t i = 0; i < samples; ++i) {
      const double inside = rounded(j, rounded(j, ((double)i + 0.5) * side) / (double)samples);
      add_sample(&bins[p], rounded(j, edge + inside), cells);
    }
  }
  return bins;
}

static void free_bins(Bin* bins, int64_t count) {
  for (int64_t p = 0; p < count; ++p) free(bins[p].taps);
  free(bins);
}

static void add_term(Total* total, double term) {
  total->value += term, total->magnitude += fabs(term), ++total->terms;
}

/* Reads `plane` into the one total of the forward pass, or else spreads the one gradient over a
 * plane of totals. */
static void average(Pass pass, const Bin* y, const Bin* x, int64_t columns, const double* values,
                    Total* totals) {
  const double samples = (double)y->samples * (double)x->samples;
  for (const Tap* row = y->taps; row < y->taps + y->tap_count; ++row) {
    const double row_weight = row->weight / samples;
    for (const Tap* column = x->taps; column < x->taps + x->tap_count; ++column) {
      const double weight = row_weight * column->weight;
      const int64_t cell = row->cell * columns + column->cell;
      if (weight == 0) continue;
      if (pass == FORWARD) add_term(totals, weight * values[cell]);
      if (pass == BACKWARD) add_term(&totals[cell], weight * *values);
    }
  }
}

/* A term of weight 0 is 0, whatever its cell holds. */
static Total highest_term(const Bin* y, const Bin* x, int64_t columns, const double* plane) {
  if (y->tap_count == 0 || x->tap_count == 0) return (Total){0};
  int has_zero = y->tap_count < 2 * y->samples || x->tap_count < 2 * x->samples;
  double highest = -INFINITY;
  for (const Tap* row = y->taps; row < y->taps + y->tap_count; ++row) {
    for (const Tap* column = x->taps; column < x->taps + x->tap_count; ++column) {
      const double weight = row->weight * column->weight;
      const double value = plane[row->cell * columns + column->cell];
      has_zero |= weight == 0;
      if (weight > 0 && weight * value > highest) highest = weight * value;
    }
  }
  if (has_zero && highest < 0) highest = 0;
  return (Total){highest, fabs(highest), 1};
}

static void add_region(const RoiJob* j, Pass pass, int64_t region, Total* totals) {
  const double* corners = roi_corners(j, region);
  const int64_t image = image_of(j, region);
  const int level = level_of(j, corners);
  if (image < 0 || level < 0) return;
  for (int i = 0; pass == BACKWARD && i < level; ++i) totals += roi_map_elements(j, i);
  const RoiLevel* map = &j->levels[level];
  const int64_t height = j->options.output_height, width = j->options.output_width;
  Bin* ys = cut_into_bins(j, level, corners[1], corners[3], height, map->rows);
  Bin* xs = cut_into_bins(j, level, corners[0], corners[2], width, map->columns);
  int64_t bin = region * j->channels * height * width;
  for (int64_t channel = 0; channel < j->channels; ++channel) {
    const int64_t plane = (image * j->channels + channel) * map->rows * map->columns;
    for (const Bin* y = ys; y < ys + height; ++y) {
      for (const Bin* x = xs; x < xs + width; ++x, ++bin) {
        if (pass == BACKWARD) {
          average(pass, y, x, map->columns, &j->gradients[bin], &totals[plane]);
        } else if (j->options.reduction == CULL_POOL_MAX) {
          totals[bin] = highest_term(y, x, map->columns, &map->values[plane]);
        } else {
          average(pass, y, x, map->columns, &map->values[plane], &totals[bin]);
        }
      }
    }
  }
  free_bins(ys, height);
  free_bins(xs, width);
}

static int is_within_rounding(DLDataType dtype, double got, const Total* total) {
  if (isnan(total->value)) return isnan(got);
  if (got == total->value) return 1;
  if (isinf(total->value) || total->terms == 0) return 0;
  const double of_sum =
      (dtype.bits == 64 ? 0x1p-52 : 0x1p-23) * (8 + 4 * sqrt(total->terms)) * total->magnitude;
  const double size = fabs(total->value) + of_sum;
  const double of_storage = dtype.bits > 16          ? 0
                            : dtype.code == kDLFloat ? fmax(0x1p-11 * size, 0x1p-25)
                                                     : 0x1p-8 * size;
  return fabs(got - total->value) <= of_sum + of_storage;
}

void assert_roi_result_follows_the_header(const RoiJob* j, Pass pass, const double* got) {
  const int64_t elements = roi_result_elements(j, pass);
  Total* totals = allocate((size_t)elements, sizeof *totals);
  for (int64_t region = 0; region < j->regions; ++region) add_region(j, pass, region, totals);
  for (int64_t i = 0; i < elements; ++i) {
    if (is_within_rounding(j->dtype, got[i], &totals[i])) continue;
    if (pass == FORWARD) {
      const double* c = roi_corners(j, i / (elements / j->regions));
      print_error("in the region (%.9g, %.9g, %.9g, %.9g)\n", c[0], c[1], c[2], c[3]);
    }
    fail_msg("%s: element %ld of %ld is %.17g, not %.17g", pass == FORWARD ? "forward" : "backward",
             (long)i, (long)elements, got[i], totals[i].value);
  }
  free(totals);
}
