#include "boxes/overlaps.h"

#include <math.h>

int columns_of(int32_t format) {
  return format == CULL_BOX_LIDAR     ? 7
         : format == CULL_BOX_XYZXYZ  ? 6
         : format == CULL_BOX_CXCYWHR ? 5
                                      : 4;
}

int is_rotated(int32_t format) { return format == CULL_BOX_CXCYWHR || format == CULL_BOX_LIDAR; }

double rounded_to(DLDataType dtype, double value) {
  return dtype.bits == 64 ? value : (float)value;
}

static int axes_of(const Measure* measure) { return measure->format == CULL_BOX_XYZXYZ ? 3 : 2; }

static Box read_rotated(const Measure* measure, const double* row) {
  const int lidar = measure->format == CULL_BOX_LIDAR;
  Box box = {
      .rotated = {row[0], row[1], fabs(row[2 + lidar]), fabs(row[3 + lidar]), row[lidar ? 6 : 4]},
      .finite = 1};
  for (int i = 0; i < 5; ++i) box.finite &= isfinite(box.rotated[i]) != 0;
  /* Past four diagonals of each, two Gaussians share under exp(-48), which is lost beside 1. */
  const double diagonals = measure->metric == CULL_METRIC_PROBIOU ? 4 : 0.51;
  for (int axis = 0; axis < 2; ++axis) {
    const double room = diagonals * hypot(box.rotated[2], box.rotated[3]) + 1e-9 * fabs(row[axis]);
    box.low[axis] = row[axis] - room;
    box.high[axis] = row[axis] + room;
  }
  return box;
}

Box read_box(const Measure* measure, const double* row) {
  if (is_rotated(measure->format)) return read_rotated(measure, row);
  const DLDataType type = measure->dtype;
  Box box = {.finite = 1};
  for (int axis = 0; axis < axes_of(measure); ++axis) {
    const double a = row[axis];
    const double b = row[axes_of(measure) + axis];
    double from = a;
    double to = b;
    if (measure->format == CULL_BOX_XYWH) to = rounded_to(type, a + b);
    if (measure->format == CULL_BOX_CXCYWH) {
      from = rounded_to(type, a - rounded_to(type, b / 2));
      to = rounded_to(type, a + rounded_to(type, b / 2));
    }
    box.finite &= isfinite(from) && isfinite(to);
    box.low[axis] = fmin(from, to);
    box.high[axis] = fmax(from, to);
  }
  return box;
}

static double volume(const Measure* measure, const double* low, const double* high) {
  double product = 1;
  for (int axis = 0; axis < axes_of(measure); ++axis) {
    if (high[axis] < low[axis]) return 0;
    product =
        rounded_to(measure->dtype, product * rounded_to(measure->dtype, high[axis] - low[axis]));
  }
  return product;
}

static double distance_term(const Measure* measure, const Box* a, const Box* b) {
  const DLDataType type = measure->dtype;
  double distance = 0;
  double diagonal = 0;
  for (int axis = 0; axis < axes_of(measure); ++axis) {
    const double middle_a = rounded_to(type, rounded_to(type, a->low[axis] + a->high[axis]) / 2);
    const double middle_b = rounded_to(type, rounded_to(type, b->low[axis] + b->high[axis]) / 2);
    const double step = rounded_to(type, middle_a - middle_b);
    const double span =
        rounded_to(type, fmax(a->high[axis], b->high[axis]) - fmin(a->low[axis], b->low[axis]));
    distance = rounded_to(type, distance + rounded_to(type, step * step));
    diagonal = rounded_to(type, diagonal + rounded_to(type, span * span));
  }
  const double term = rounded_to(type, distance / diagonal);
  return isnan(term) ? 0 : term;
}

static Overlap upright_overlap(const Measure* measure, const Box* a, const Box* b) {
  const DLDataType type = measure->dtype;
  double low[3] = {0};
  double high[3] = {0};
  for (int axis = 0; axis < axes_of(measure); ++axis) {
    low[axis] = fmax(a->low[axis], b->low[axis]);
    high[axis] = fmin(a->high[axis], b->high[axis]);
  }
  const double of_a = volume(measure, a->low, a->high);
  const double of_b = volume(measure, b->low, b->high);
  const double sum = rounded_to(type, of_a + of_b);
  if (!isfinite(sum)) return (Overlap){0};
  const double inter = volume(measure, low, high);
  const double whole =
      measure->metric == CULL_METRIC_IOS ? fmin(of_a, of_b) : rounded_to(type, sum - inter);
  double value = inter > 0 ? rounded_to(type, inter / whole) : 0;
  if (measure->metric == CULL_METRIC_DIOU) {
    value = rounded_to(type, value - distance_term(measure, a, b));
  }
  return (Overlap){inter > 0, value};
}

typedef struct {
  int corners;
  double x[64], y[64];
} Polygon;

static Polygon outline(const double* box, const double* origin) {
  Polygon polygon = {.corners = 4};
  for (int i = 0; i < 4; ++i) {
    const double along = (i == 1 || i == 2 ? box[2] : -box[2]) / 2;
    const double across = (i >= 2 ? box[3] : -box[3]) / 2;
    polygon.x[i] = (box[0] - origin[0]) + along * cos(box[4]) - across * sin(box[4]);
    polygon.y[i] = (box[1] - origin[1]) + along * sin(box[4]) + across * cos(box[4]);
  }
  return polygon;
}

/* Sutherland and Hodgman's step: keeps what is on the left of one of the window's edges. */
static Polygon cut(const Polygon* polygon, const Polygon* window, int edge) {
  const double dx = window->x[(edge + 1) % 4] - window->x[edge];
  const double dy = window->y[(edge + 1) % 4] - window->y[edge];
  Polygon rest = {0};
  for (int i = 0; i < polygon->corners; ++i) {
    const int ends[] = {i, (i + 1) % polygon->corners};
    double side[2];
    for (int end = 0; end < 2; ++end) {
      side[end] = dx * (polygon->y[ends[end]] - window->y[edge]) -
                  dy * (polygon->x[ends[end]] - window->x[edge]);
    }
    const double places[] = {side[0] >= 0 ? 0 : NAN, (side[0] >= 0) != (side[1] >= 0)
                                                         ? side[0] / (side[0] - side[1])
                                                         : NAN};
    for (int j = 0; j < 2; ++j) {
      if (isnan(places[j])) continue;
      rest.x[rest.corners] = polygon->x[i] + places[j] * (polygon->x[ends[1]] - polygon->x[i]);
      rest.y[rest.corners++] = polygon->y[i] + places[j] * (polygon->y[ends[1]] - polygon->y[i]);
    }
  }
  return rest;
}

static Overlap rotated_overlap(const Measure* measure, const double* a, const double* b) {
  const Polygon window = outline(a, a);
  Polygon shared = outline(b, a);
  for (int edge = 0; edge < 4; ++edge) shared = cut(&shared, &window, edge);
  double inter = 0;
  for (int i = 0; i < shared.corners; ++i) {
    const int next = (i + 1) % shared.corners;
    inter += (shared.x[i] * shared.y[next] - shared.x[next] * shared.y[i]) / 2;
  }
  const double of_a = a[2] * a[3];
  const double of_b = b[2] * b[3];
  const double whole = measure->metric == CULL_METRIC_IOS ? fmin(of_a, of_b) : of_a + of_b - inter;
  return inter > 0 && whole > 0 ? (Overlap){1, inter / whole} : (Overlap){0};
}

typedef struct {
  long double xx, xy, yy;
} Covariance;

static Covariance covariance_of(const double* box) {
  const long double along = (long double)box[2] * box[2] / 12;
  const long double across = (long double)box[3] * box[3] / 12;
  const long double cosine = cos(box[4]), sine = sin(box[4]);
  return (Covariance){along * cosine * cosine + across * sine * sine,
                      (along - across) * cosine * sine,
                      along * sine * sine + across * cosine * cosine};
}

static long double determinant(Covariance c) { return c.xx * c.yy - c.xy * c.xy; }

static Overlap gaussian_overlap(const double* a, const double* b) {
  if (a[2] == 0 || a[3] == 0 || b[2] == 0 || b[3] == 0) return (Overlap){0};
  const Covariance of_a = covariance_of(a), of_b = covariance_of(b);
  const Covariance mean = {(of_a.xx + of_b.xx) / 2, (of_a.xy + of_b.xy) / 2,
                           (of_a.yy + of_b.yy) / 2};
  const long double x = (long double)a[0] - b[0], y = (long double)a[1] - b[1];
  const long double of_centres =
      (mean.yy * x * x - 2 * mean.xy * x * y + mean.xx * y * y) / (8 * determinant(mean));
  const long double of_shapes = determinant(mean) / sqrtl(determinant(of_a) * determinant(of_b));
  const double bhattacharyya = (double)of_centres + log1p((double)(of_shapes - 1)) / 2;
  const double value = 1 - sqrt(fmax(-expm1(-bhattacharyya), 0));
  return (Overlap){value > 0, value};
}

Overlap overlap_of(const Measure* measure, const Box* a, const Box* b) {
  if (!a->finite || !b->finite) return (Overlap){0};
  if (!is_rotated(measure->format)) return upright_overlap(measure, a, b);
  if (apart(a, b)) return (Overlap){0};
  return measure->metric == CULL_METRIC_PROBIOU ? gaussian_overlap(a->rotated, b->rotated)
                                                : rotated_overlap(measure, a->rotated, b->rotated);
}

int is_promised(const Measure* measure, const Box* a, const Box* b) {
  const double shortest[] = {fmin(a->rotated[2], a->rotated[3]),
                             fmin(b->rotated[2], b->rotated[3])};
  const double longest[] = {fmax(a->rotated[2], a->rotated[3]), fmax(b->rotated[2], b->rotated[3])};
  for (int i = 0; i < 2; ++i) {
    const double other = measure->metric == CULL_METRIC_IOS ? longest[1 - i] : 0;
    if (shortest[i] < 1e-15 || longest[i] > 1e15) return 0;
    if (fmax(longest[i], other) > 100 * shortest[i]) return 0;
  }
  return fmax(fabs(a->rotated[4]), fabs(b->rotated[4])) < 1e10;
}

Overlap rounded_overlap_of(const Measure* measure, const Box* a, const Box* b) {
  static cull_context* cpu;
  if (cpu == NULL) assert_ok(cull_context_create(NULL, &cpu));
  const cull_overlap_options options = {sizeof options, CULL_BOX_CXCYWHR, measure->metric};
  const int wide = measure->dtype.bits == 64;
  double doubles[2][5];
  float singles[2][5];
  for (int i = 0; i < 10; ++i) {
    singles[i / 5][i % 5] = (float)(doubles[i / 5][i % 5] = (i < 5 ? a : b)->rotated[i % 5]);
  }
  int64_t shapes[][2] = {{1, 5}, {1, 1}};
  double value = 0;
  DLTensor tensors[3] = {[2] = {&value, {kDLCPU, 0}, 2, FLOAT64, shapes[1], NULL, 0}};
  for (int i = 0; i < 2; ++i) {
    void* const data = wide ? (void*)doubles[i] : (void*)singles[i];
    tensors[i] = (DLTensor){data, {kDLCPU, 0}, 2, wide ? FLOAT64 : FLOAT32, shapes[0], NULL, 0};
  }
  const cull_overlap_tensors arguments = {sizeof arguments, &tensors[0], &tensors[1], &tensors[2]};
  cull_overlap* overlap = NULL;
  assert_ok(cull_overlap_create(cpu, &options, &overlap));
  assert_ok(cull_overlap_run(overlap, &arguments, NULL, 0, NULL));
  cull_overlap_destroy(overlap);
  return (Overlap){value > 0, value};
}
