/* A detector's head as plain host data, in any of the forms that cull_detect reads. */
#ifndef TESTS_DETECT_HEAD_H
#define TESTS_DETECT_HEAD_H

#include "boxes/scenes.h"
#include "support/held.h"

/* In the order of the quantization's pairs. Without separate boxes, SCORES is the whole head. */
typedef enum { SCORES, BOXES, OBJECTNESS, EXTRAS, INPUT_KINDS } InputKind;

/* A level's shape, with channels first. */
typedef enum {
  FLAT,             /* [B, channels, A * H * W] */
  FLAT_GROUPS,      /* [B, A * channels, H * W] */
  PLANES,           /* [B, A * channels, H, W] */
  PLANES_OF_ANCHORS /* [B, A, channels, H, W] */
} Form;

typedef struct {
  int is_given;
  int is_whole; /* one tensor holds every level */
  int is_alone; /* in the field head, scores or boxes, and not in a list */
  Form form;
  Layout layout;
  DLDataType dtype;

  int channels;
  double* values;                 /* [B, N, channels], after any dequantization */
  double scales[CULL_MAX_LEVELS]; /* of each level, if quantised */
  int zero_points[CULL_MAX_LEVELS];
} Input;

typedef enum { ONE_PAIR, PAIR_IF_QUANTISED, PAIR_FOR_EVERY_ARRAY } Pairing;

typedef enum {
  SPREAD,    /* mostly low, as a network gives them */
  TIED,      /* a few values */
  SATURATED, /* where different logits give one score */
  EQUAL,
  SCORE_KINDS
} ScoreKind;

typedef struct {
  int anchors, rows, columns;
  int first; /* the number of its first box */
} Level;

/* A test may change any field of the first group after drawing it. */
typedef struct {
  cull_detect_options options;
  int images, classes, extras, slots;
  int boxes;   /* exact for one flat level without a grid, and otherwise rounded up to fill cells */
  int anchors; /* of a cell */
  int level_count;
  Input inputs[INPUT_KINDS];
  Pairing pairing;
  ScoreKind score_kind;
  double passing; /* about this share of the scores pass, and a few at least; all if 1 */
  int has_box_for_each_class, has_filter, has_thresholds, has_scale, has_offset, has_clip;
  int has_odd_values; /* such as NaN and infinities */
  int has_rows_of_four, has_empty_level, has_anchors_of_each_image;
  int is_two_stage; /* scores and boxes have no batch axis */

  Level levels[CULL_MAX_LEVELS];
  double *anchor_values, *filter, *thresholds;
  double *scale, *offset, *clip; /* [B, 2] */
} Head;

/* A dense float32 head of one level, with default options. */
Head plain_head(int images, int boxes, int classes);

/* Anything at all, even choices that conflict. */
Head random_head(int images, int boxes, int classes, Random* random);

/* Drops the choices that the decode or other choices rule out, and sizes the levels and inputs. */
void settle_head(Head* head, Random* random);

/* Gives a settled head its values and thresholds, which last until release_all. */
void fill_head(Head* head, Random* random);

/* Puts a filled head on the device until release_all. The outputs are left out. */
cull_detect_tensors head_tensors(const Head* head, Random* random);

/* Settles, fills and runs a head, checks it against the oracle, and calls release_all. */
void check_head(Head* head, Random* random);

/* Prints what chooses a head's path through the library, before a test fails. */
void describe_head(const Head* head);

/* The header's promise for this many boxes in all. */
double workspace_bound(const Head* head, const cull_detect_options* options, int64_t boxes);

static inline int has_grid(const Head* h) {
  return h->options.decode >= CULL_DECODE_DISTANCES && h->options.decode <= CULL_DECODE_ANCHORS;
}

static inline int has_rows(const Head* h) { return h->options.decode >= CULL_DECODE_ROWS; }

static inline int32_t format_of(const Head* h) {
  if (!has_rows(h)) return h->options.box_format;
  return h->options.decode == CULL_DECODE_ROWS ? CULL_BOX_XYXY : CULL_BOX_CXCYWHR;
}

static inline int is_quantised(const Input* input) {
  return input->is_given && input->dtype.bits == 8;
}

/* The type that an input's values are computed in. */
static inline DLDataType real_of(const Input* input) {
  const int is_integer = input->dtype.code == kDLInt && !is_quantised(input);
  return input->dtype.bits == 64 || is_integer ? FLOAT64 : FLOAT32;
}

static inline DLDataType score_real(const Head* h) { return real_of(&h->inputs[SCORES]); }

static inline DLDataType extra_real(const Head* h) {
  return real_of(&h->inputs[h->inputs[EXTRAS].is_given ? EXTRAS : SCORES]);
}

static inline DLDataType box_real(const Head* h) {
  return real_of(&h->inputs[h->inputs[BOXES].is_given ? BOXES : SCORES]);
}

/* The scores that a box has. */
static inline int scores_of_a_box(const Head* h) { return has_rows(h) ? 1 : h->classes; }

typedef struct {
  int level, anchor, row, column;
} Place;

Place place_of(const Head* head, int box);

/* Where one box's numbers are among its inputs' values. Those that it lacks are NULL. */
typedef struct {
  double* box; /* four numbers, or the bins of four sides */
  double *angle, *objectness;
  double* classes; /* of a finished row, the score and then the class */
  double* extras;
} Numbers;

Numbers numbers_of(const Head* head, int64_t image, int box, int label);

/* Sets each input's channels. */
void count_channels(Head* head);

#endif
