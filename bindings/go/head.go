package cullkit

// The most levels of a head or a pyramid, and the most tensors that hold a head: four lists of levels.
const (
	MaxLevels     = 8
	MaxHeadArrays = 32
)

// Levels are the tensors of a head or a feature pyramid, from the first on, as in Levels{p3, p4, p5}.
// Like the next three types this is an array, so that the structs that hold it can be compared.
type Levels [MaxLevels]*Tensor

// Strides are the pixels between cells, one for each level, as in Strides{8, 16, 32}.
type Strides [MaxLevels]float64

// QuantizationScales are the scales of int8 or uint8 tensors, as in QuantizationScales{0.05}.
type QuantizationScales [MaxHeadArrays]float64

// ZeroPoints go with [QuantizationScales], as in ZeroPoints{-128}.
type ZeroPoints [MaxHeadArrays]int

// A Decode is what a head's numbers say of a box. A cell is (column, row).
type Decode int32

// The decodes.
const (
	// They are the box, in the BoxFormat.
	DecodePlain Decode = iota
	// Left, top, right and bottom of cell + 0.5, in strides, as from YOLOv8. With Bins, each side has
	// that many channels, and is the mean bin under their softmax.
	DecodeDistances
	// The centre is (cell + xy) * stride, and the size exp(wh) * stride, as from YOLOX.
	DecodeGrid
	// The centre is (cell + 2 * sigmoid(xy) - 0.5) * stride, and the size is the anchor's times the
	// square of 2 * sigmoid(wh), as from YOLOv5.
	DecodeAnchors
	// After division by DeltaWeights, the centre is the anchor's plus xy times its size, and the size
	// is the anchor's times exp(wh), at most 62.5 times, as from SSD and R-CNN.
	DecodeDeltas
	// The head is [B, N, 6 + E] rows of x1, y1, x2, y2, score, class and extras, in any Layout.
	DecodeRows
	// The head is [B, N, 7 + E] rows of cx, cy, w, h, score, class, extras and angle.
	DecodeRotatedRows
)

// An AngleCoding is what a rotated head's channel a says of the angle.
type AngleCoding int32

// The codings of an angle.
const (
	AngleRadians AngleCoding = iota // it is the angle
	AngleYOLOv8                     // the angle is (sigmoid(a) - 0.25) * pi
)

// A KeypointCoding is what a head's channels xy and c say of a keypoint.
type KeypointCoding int32

// The codings of a keypoint. The last two need Strides.
const (
	KeypointsPixels KeypointCoding = iota // they are its place and confidence
	KeypointsYOLOv8                       // it is at (cell + 2 * xy) * stride, with sigmoid(c)
	KeypointsYOLO26                       // it is at (cell + 0.5 + xy) * stride, with sigmoid(c)
)
