#include "boxes/scenes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/held.h"

typedef struct {
  double x, y, width, height;
} Rect;

static Rect scatter(Random* random, double side, double smallest, double largest) {
  const double size = exp(uniform(random, log(smallest), log(largest)));
  Rect rect;
  rect.x = uniform(random, -side / 2, side / 2);
  rect.y = uniform(random, -side / 2, side / 2);
  rect.width = size * uniform(random, 0.6, 1.4);
  rect.height = size * uniform(random, 0.6, 1.4);
  return rect;
}

static Rect jitter(Random* random, Rect rect) {
  rect.x += rect.width * uniform(random, -0.15, 0.15);
  rect.y += rect.height * uniform(random, -0.15, 0.15);
  rect.width *= uniform(random, 0.8, 1.25);
  rect.height *= uniform(random, 0.8, 1.25);
  return rect;
}

/* The second of each pair is shifted or narrowed to an IoU of about the threshold. */
static Rect borderline(Random* object, Random* random, double side, double threshold, int second) {
  Rect rect = scatter(object, side, 4, 60);
  if (!second) return rect;
  const double iou = threshold * (1 + uniform(random, -3e-7, 3e-7));
  const int along_x = below(random, 2);
  double* start = along_x ? &rect.x : &rect.y;
  double* length = along_x ? &rect.width : &rect.height;
  if (below(random, 2)) {
    *start += *length * (1 - iou) / (1 + iou);
  } else {
    *length *= iou;
  }
  return rect;
}

static Rect hostile(Random* object, Random* random, double side) {
  static const double scales[] = {1, 1, 1, 1, 1, 1, 1e-23, 1e-20, 2e-12, 1e9, 2e17, 1e-160, 1e153};
  static const double oddities[] = {NAN, INFINITY, -INFINITY, 0, -0.0, -30, 1e-30, 3e38};
  Rect rect = jitter(random, scatter(object, side, 4, 60));
  const double scale = PICK(object, scales);
  double* fields[] = {&rect.x, &rect.y, &rect.width, &rect.height};
  for (int i = 0; i < 4; ++i) {
    *fields[i] *= scale;
    if (below(random, 30) == 0) *fields[i] = PICK(random, oddities);
  }
  return rect;
}

static Rect make_rect(SceneKind kind, int i, int n, double iou_threshold, uint64_t seed,
                      Random* random) {
  const double side = 12 * sqrt(n);
  /* Boxes of one object draw the same numbers from one generator. */
  const int owner =
      kind == BORDERLINE ? i / 2 : below(random, kind == FEW_CLUSTERS ? 3 : n / 6 + 1);
  Random object = {seed + 977 * (uint64_t)owner};
  Rect rect;
  switch (kind) {
    case SPARSE: return scatter(random, 4 * side, 8, 40);
    case LATTICE:
      rect = scatter(random, sqrt(n) + 2, 2, 6);
      return (Rect){floor(rect.x), floor(rect.y), floor(rect.width), floor(rect.height)};
    case CHAIN: return (Rect){2.0 * i, 0, 8, 8};
    case THIN_CROSSING:
      rect = jitter(random, (Rect){0, uniform(random, 0, n / 2.0), n / 2.0, 1});
      return i % 2 ? rect : (Rect){rect.y, rect.x, rect.height, rect.width};
    case SIX_DECADES: return jitter(random, scatter(&object, side, 1e-2, 1e4));
    case FAR_AWAY:
      rect = jitter(random, scatter(&object, side, 1, 40));
      return (Rect){rect.x + 8e6, rect.y - 3e5, rect.width, rect.height};
    case BORDERLINE: return borderline(&object, random, 3 * side, iou_threshold, i % 2);
    case HOSTILE: return hostile(&object, random, side);
    default: return jitter(random, scatter(&object, side, 10, 120));
  }
}

static double make_score(SceneKind kind, int i, Random* random) {
  static const double oddities[] = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0, 1e-42, -1e-42};
  if (kind == CHAIN) return 1 - i * 1e-6;
  if (kind == LATTICE) return below(random, 8) / 8.0;
  if (kind == HOSTILE && below(random, 4) == 0) return PICK(random, oddities);
  return uniform(random, -0.2, 1);
}

int32_t pick_metric(int32_t format, Random* random) {
  const int32_t metrics[] = {CULL_METRIC_IOU, CULL_METRIC_IOS,
                             is_rotated(format) ? CULL_METRIC_PROBIOU : CULL_METRIC_DIOU};
  return PICK(random, metrics);
}

void pick_geometry(cull_nms_options* options, Random* random) {
  options->box_format = below(random, CULL_BOX_LIDAR + 1);
  options->metric = pick_metric(options->box_format, random);
}

/* Neighbours get alike angles, so that they still overlap. */
static double make_angle(SceneKind kind, Rect rect, Random* random) {
  static const double oddities[] = {NAN, INFINITY, 1e7, -3e9, 1e30, 1e-40};
  if (kind == LATTICE) return below(random, 4) * atan(1);
  if (kind == CHAIN) return 0;
  if (kind == BORDERLINE) return 1e-7 * below(random, 3);
  if (kind == HOSTILE && below(random, 20) == 0) return PICK(random, oddities);
  return (kind == THIN_CROSSING ? 0.7 : rect.x / 100) + uniform(random, -0.1, 0.1);
}

/* The third axis, as the first of a Rect. */
static Rect make_depth(SceneKind kind, Rect rect, Random* random) {
  static const double oddities[] = {NAN, INFINITY, 0, -5, 1e-13, 1e-44, 1e12, 1e37};
  if (kind == LATTICE) return (Rect){.x = below(random, 2), .width = 1 + below(random, 3)};
  if (kind == CHAIN || kind == BORDERLINE) return (Rect){.width = 3};
  if (kind == HOSTILE && below(random, 5) == 0) return (Rect){.width = PICK(random, oddities)};
  return jitter(random, (Rect){.x = below(random, 2) * rect.height, .width = rect.height});
}

static void set_box(double* box, int32_t format, SceneKind kind, Rect r, Random* random) {
  const double cx = r.x + r.width / 2;
  const double cy = r.y + r.height / 2;
  const double angle = is_rotated(format) ? make_angle(kind, r, random) : 0;
  const Rect z = columns_of(format) > 5 ? make_depth(kind, r, random) : r;
  const double rows[][MOST_COLUMNS] = {
      [CULL_BOX_XYXY] = {r.x, r.y, r.x + r.width, r.y + r.height},
      [CULL_BOX_XYWH] = {r.x, r.y, r.width, r.height},
      [CULL_BOX_CXCYWH] = {cx, cy, r.width, r.height},
      [CULL_BOX_CXCYWHR] = {cx, cy, r.width, r.height, angle},
      [CULL_BOX_XYZXYZ] = {r.x, r.y, z.x, r.x + r.width, r.y + r.height, z.x + z.width},
      [CULL_BOX_LIDAR] = {cx, cy, z.x, r.width, r.height, z.width, angle}};
  memcpy(box, rows[format], columns_of(format) * sizeof(double));
}

void fill_image(const cull_nms_options* options, SceneKind kind, int count, double* boxes,
                double* scores, Random* random) {
  const int32_t format = options->box_format;
  const uint64_t seed = (uint64_t)below(random, 1 << 30);
  for (int i = 0; i < count; ++i, boxes += columns_of(format)) {
    const Rect rect = make_rect(kind, i, count, options->iou_threshold, seed, random);
    set_box(boxes, format, kind, rect, random);
    scores[i] = make_score(kind, i, random);
  }
}

double* random_boxes(const cull_nms_options* options, DLDataType dtype, int images, int boxes,
                     Random* random) {
  const SceneKind kinds[] = {CLUSTERS, CLUSTERS, FEW_CLUSTERS, LATTICE, CHAIN, HOSTILE};
  const SceneKind kind = PICK(random, kinds);
  const int64_t per_image = (int64_t)boxes * columns_of(options->box_format);
  double* values = held_doubles(images * per_image);
  double* unused_scores = allocate((size_t)boxes, sizeof(double));
  for (int image = 0; image < images; ++image) {
    fill_image(options, kind, boxes, &values[image * per_image], unused_scores, random);
  }
  free(unused_scores);
  for (int64_t i = 0; i < images * per_image; ++i) values[i] = representable(dtype, values[i]);
  return values;
}
