// Code generated from cullkit.h by ./dev generate. DO NOT EDIT.
// The constants of cullkit.h, which says what each means.
// clang-format off
#pragma once

#include <cullkit/cullkit.h>

namespace cullkit {

inline constexpr int32_t kVersionMajor = CULL_VERSION_MAJOR;
inline constexpr int32_t kVersionMinor = CULL_VERSION_MINOR;
inline constexpr int32_t kVersionPatch = CULL_VERSION_PATCH;
inline constexpr int32_t kNoLimit = CULL_NO_LIMIT;
inline constexpr int32_t kMaxAxes = CULL_MAX_AXES;
inline constexpr int32_t kMaxLevels = CULL_MAX_LEVELS;
inline constexpr int32_t kMaxHeadArrays = CULL_MAX_HEAD_ARRAYS;

enum class StatusCode : int32_t {
  kOk = CULL_OK,
  kInvalidArgument = CULL_INVALID_ARGUMENT,
  kInvalidDtype = CULL_INVALID_DTYPE,
  kUnsupported = CULL_UNSUPPORTED,
  kWorkspaceTooSmall = CULL_WORKSPACE_TOO_SMALL,
  kOutOfMemory = CULL_OUT_OF_MEMORY,
  kNoDevice = CULL_NO_DEVICE,
  kCudaError = CULL_CUDA_ERROR,
  kInternalError = CULL_INTERNAL_ERROR,
};

enum class Memory : int32_t {
  kDevice = CULL_MEMORY_DEVICE,
  kPinned = CULL_MEMORY_PINNED,
};

enum class BoxFormat : int32_t {
  kXyxy = CULL_BOX_XYXY,
  kXywh = CULL_BOX_XYWH,
  kCxcywh = CULL_BOX_CXCYWH,
  kCxcywhr = CULL_BOX_CXCYWHR,
  kXyzxyz = CULL_BOX_XYZXYZ,
  kLidar = CULL_BOX_LIDAR,
};

enum class Metric : int32_t {
  kIou = CULL_METRIC_IOU,
  kIos = CULL_METRIC_IOS,
  kDiou = CULL_METRIC_DIOU,
  kProbiou = CULL_METRIC_PROBIOU,
};

enum class Suppression : int32_t {
  kGreedy = CULL_SUPPRESSION_GREEDY,
  kFast = CULL_SUPPRESSION_FAST,
  kNone = CULL_SUPPRESSION_NONE,
};

enum class Decay : int32_t {
  kGaussian = CULL_DECAY_GAUSSIAN,
  kLinear = CULL_DECAY_LINEAR,
};

enum class Layout : int32_t {
  kChannelsFirst = CULL_CHANNELS_FIRST,
  kChannelsLast = CULL_CHANNELS_LAST,
};

enum class Decode : int32_t {
  kPlain = CULL_DECODE_PLAIN,
  kDistances = CULL_DECODE_DISTANCES,
  kGrid = CULL_DECODE_GRID,
  kAnchors = CULL_DECODE_ANCHORS,
  kDeltas = CULL_DECODE_DELTAS,
  kRows = CULL_DECODE_ROWS,
  kRotatedRows = CULL_DECODE_ROTATED_ROWS,
};

enum class AngleCoding : int32_t {
  kRadians = CULL_ANGLE_RADIANS,
  kYolov8 = CULL_ANGLE_YOLOV8,
};

enum class KeypointCoding : int32_t {
  kPixels = CULL_KEYPOINTS_PIXELS,
  kYolov8 = CULL_KEYPOINTS_YOLOV8,
  kYolo26 = CULL_KEYPOINTS_YOLO26,
};

enum class Dialect : int32_t {
  kOnnx = CULL_DIALECT_ONNX,
  kTvm = CULL_DIALECT_TVM,
};

enum class Reduction : int32_t {
  kMax = CULL_POOL_MAX,
  kAverage = CULL_POOL_AVERAGE,
};

enum class AutoPad : int32_t {
  kExplicit = CULL_PAD_EXPLICIT,
  kSameUpper = CULL_PAD_SAME_UPPER,
  kSameLower = CULL_PAD_SAME_LOWER,
  kValid = CULL_PAD_VALID,
};

enum class IndexScope : int32_t {
  kPlane = CULL_INDEX_IN_PLANE,
  kTensor = CULL_INDEX_IN_TENSOR,
};

enum class MaskFormat : int32_t {
  kDense = CULL_MASKS_DENSE,
  kBits = CULL_MASKS_BITS,
  kLabels = CULL_MASKS_LABELS,
};

}  // namespace cullkit
