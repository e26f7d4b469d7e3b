/* Seeded scenes, each of which stresses another part of the engines. */
#ifndef TESTS_BOXES_SCENES_H
#define TESTS_BOXES_SCENES_H

#include "boxes/overlaps.h"
#include "support/random.h"

typedef enum {
  CLUSTERS,      /* as a detector gives them */
  FEW_CLUSTERS,  /* nearly every box is dropped */
  SPARSE,        /* nearly none is */
  LATTICE,       /* small whole numbers, so that IoUs equal thresholds and scores tie */
  CHAIN,         /* each decision waits for the one before */
  THIN_CROSSING, /* long boxes in both directions */
  SIX_DECADES,   /* of size */
  FAR_AWAY,      /* sizes near the coordinates' rounding step */
  BORDERLINE,    /* pairs within a few rounding steps of the threshold */
  HOSTILE,       /* NaN, infinities, no area, areas that underflow and overflow */
  SCENE_KINDS
} SceneKind;

/* Any metric that the format takes. */
int32_t pick_metric(int32_t format, Random* random);

/* Sets any box format and metric that go together. */
void pick_geometry(cull_nms_options* options, Random* random);

/* Writes one image's boxes and scores, for the options' box format and IoU threshold. */
void fill_image(const cull_nms_options* options, SceneKind kind, int count, double* boxes,
                double* scores, Random* random);

/* Boxes of a random kind, in the options' format and rounded to the type, until release_all. */
double* random_boxes(const cull_nms_options* options, DLDataType dtype, int images, int boxes,
                     Random* random);

#endif
