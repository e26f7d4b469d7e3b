package cullkit

import "cullkit/internal/raw"

// A Layout is the order of the axes of a detector's output.
type Layout int32

// The layouts.
const (
	ChannelsFirst Layout = iota // a head is [B, channels, N], and scores are [B, C, N]
	ChannelsLast                // a head is [B, N, channels], and scores are [B, N, C]
)

// Detect turns a detector's raw output into each image's detections, best first. The defaults suit
// a YOLOv8 head. [Context.Detect] does the same in one call.
type Detect struct {
	Operator[DetectTensors]
}

// DetectOptions configure [Detect].
type DetectOptions struct {
	IoUThreshold    *float64 // of the metric, in [0, 1]; default 0.45
	ScoreThreshold  *float64 // default 0.25; math.Inf(-1) for none
	MaxCandidates   *int     // only this many best passing scores go in; default NoLimit
	MaxDetections   *int     // of an image; default 300, or NoLimit
	NumClasses      *int     // default: every channel after the box and objectness
	BackgroundClass *int     // never detected; default none
	Layout          Layout
	BoxFormat       *BoxFormat // of the input, with K of 4 or 5; default BoxCXCYWH
	HasObjectness   bool       // a head has that channel after the box
	Sigmoid         bool       // classes and objectness are logits
	MultiLabel      bool       // every class of a box is a candidate, not only its best
	ClassAgnostic   bool       // boxes of different classes drop each other too
	IoUInclusive    bool       // an overlap equal to the threshold drops
	ScoreInclusive  bool       // a score equal to the threshold passes
	Metric          Metric
	AngleAfterBox   bool // a rotated head has its angle fifth, not last

	Suppression      Suppression
	WithinLevels     bool    // only boxes of one level drop each other
	ClipFirst        bool    // the output boxes, after Clip, are the ones that are suppressed
	Softmax          bool    // classes are logits of a softmax over all, the background too
	BackgroundIsLast bool    // in place of BackgroundClass
	FiniteOnly       bool    // a candidate with a coordinate that is not finite is removed
	MinSize          float64 // implies FiniteOnly, and removes output boxes with a shorter side
	MaxPerLevel      int     // only this many best candidates of each level go on; 0 is no cap
	MaxPerClass      int     // or this many of each class
	CapsFirst        bool    // that cap comes before MinSize and FiniteOnly

	Decode         Decode
	Strides        Strides
	NetworkHeight  int        // of the network's input, which gives a flat head its rows
	NetworkWidth   int        // and its columns
	DeltaWeights   [4]float64 // of x, y, w and h, for DecodeDeltas; default all 1
	Bins           int        // of each distance, for DecodeDistances; default 1
	AnchorsLast    bool       // a level's boxes are numbered by row, column and then anchor
	AngleCoding    AngleCoding
	KeypointCoding KeypointCoding
	KeypointCount  int // the extras are this many keypoints
	KeypointSize   int // of 2 channels each, or 3 with a confidence

	// An int8 or uint8 q stands for (q - zero point) * scale. Give one pair for all such tensors, or
	// one for each, or one for every tensor. The order is the head's or the scores' levels, the
	// boxes', the objectness's and the extras'.
	QuantizationScales QuantizationScales
	ZeroPoints         ZeroPoints
}

// DetectTensors are the arguments of [Detect]. Give Head, or else Boxes and Scores. Of the outputs
// only Counts is required. Any M works, and caps the result; OutputShape gives [B, M]. Unused classes
// and indices are -1, and the rest 0.
//
// A level is [B, channels, H, W] or [B, channels, N], or the same with channels last. With A anchors
// it has A groups of channels, or an axis of A after B, or A times the boxes. Boxes are numbered by
// level, anchor, row and column.
type DetectTensors struct {
	Head        *Tensor // float channels: the box, any objectness, C classes and E extras
	Boxes       *Tensor // [B, N, K] float or integer, or [B, N, C, K] with a box for each class
	Scores      *Tensor // float, in the Layout
	ClassFilter *Tensor // optional [C] bool or integer: 0 leaves a class out

	// Three optional tensors undo letterboxing: a corner becomes (corner - Offset) / Scale, and is
	// then clamped from 0 to Clip. Each is [B, 2], x and then y, or [B] for both.
	Scale  *Tensor
	Offset *Tensor
	Clip   *Tensor

	OutBoxes   *Tensor // out [B, M, K] float: ordered corners, or cx, cy, w, h, angle
	OutScores  *Tensor // out [B, M] float
	OutClasses *Tensor // out [B, M] int32 or int64
	OutIndices *Tensor // out [B, M] int32 or int64: which of the N boxes
	OutExtras  *Tensor // out [B, M, E] float: the detections' extra channels
	Counts     *Tensor // out [B] int32

	Levels     Levels // in place of Head or Scores
	BoxLevels  Levels // in place of Boxes; one of three axes is [B, N, K] in either Layout
	Objectness Levels // optional levels of one channel, or one tensor of [B, N]
	Extras     Levels // optional levels of what a head would hold after its classes, any angle too

	// [levels, A, 2] sizes for DecodeAnchors. For DecodeDeltas, the corners of each box's anchor:
	// [N, 4] or [B, N, 4].
	Anchors *Tensor

	ScoreThresholds *Tensor // optional [C] float or integer, in place of ScoreThreshold
	OutKeypoints    *Tensor // out [B, M, KeypointCount, KeypointSize] float, after Scale, Offset and Clip
}

// NewDetect makes a detection operator.
func NewDetect(context *Context, options DetectOptions) (*Detect, error) {
	o := new(Detect)
	if err := open(&o.Operator, context, detectFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

// HeadSizes are what a [Detect] finds in a head.
type HeadSizes struct {
	_ needsFieldNames

	Images     int // B
	BoxColumns int // K, the last axis of OutBoxes: 4, or 5 for rotated boxes
	Extras     int // E, the last axis of OutExtras; keypoints count among them
}

// HeadSizes reads no data, and ignores the outputs, Scale, Offset and Clip.
func (o *Detect) HeadSizes(tensors DetectTensors) (HeadSizes, error) {
	var c call
	defer c.end()
	native, err := o.prepare(&c, &tensors)
	if err != nil {
		return HeadSizes{}, err
	}
	var images, columns, extras int64
	err = invoke(func() int32 { return raw.Cull_detect_head_sizes(o.native, native, &images, &columns, &extras) })
	return HeadSizes{Images: int(images), BoxColumns: int(columns), Extras: int(extras)}, err
}

func (o DetectOptions) write(c raw.Cull_detect_options) {
	setFloat(c.SetIou_threshold, o.IoUThreshold)
	setFloat(c.SetScore_threshold, o.ScoreThreshold)
	setInt64(c.SetMax_candidates, o.MaxCandidates)
	setInt64(c.SetMax_detections, o.MaxDetections)
	setInt64(c.SetNum_classes, o.NumClasses)
	setInt64(c.SetBackground_class, o.BackgroundClass)
	c.SetLayout(int32(o.Layout))
	if o.BoxFormat != nil {
		c.SetBox_format(int32(*o.BoxFormat))
	}
	c.SetHas_objectness(flag(o.HasObjectness))
	c.SetSigmoid(flag(o.Sigmoid))
	c.SetMulti_label(flag(o.MultiLabel))
	c.SetClass_agnostic(flag(o.ClassAgnostic))
	c.SetIou_inclusive(flag(o.IoUInclusive))
	c.SetScore_inclusive(flag(o.ScoreInclusive))
	c.SetMetric(int32(o.Metric))
	c.SetAngle_after_box(flag(o.AngleAfterBox))
	c.SetSuppression(int32(o.Suppression))
	c.SetWithin_levels(flag(o.WithinLevels))
	c.SetClip_first(flag(o.ClipFirst))
	c.SetSoftmax(flag(o.Softmax))
	c.SetBackground_is_last(flag(o.BackgroundIsLast))
	c.SetFinite_only(flag(o.FiniteOnly))
	c.SetMin_size(o.MinSize)
	c.SetMax_per_level(int64(o.MaxPerLevel))
	c.SetMax_per_class(int64(o.MaxPerClass))
	c.SetCaps_first(flag(o.CapsFirst))
	c.SetDecode(int32(o.Decode))
	*c.GetStrides() = o.Strides
	c.SetNetwork_height(int64(o.NetworkHeight))
	c.SetNetwork_width(int64(o.NetworkWidth))
	*c.GetDelta_weights() = o.DeltaWeights
	c.SetBins(narrow(o.Bins))
	c.SetAnchors_last(flag(o.AnchorsLast))
	c.SetAngle_coding(int32(o.AngleCoding))
	c.SetKeypoint_coding(int32(o.KeypointCoding))
	c.SetKeypoint_count(narrow(o.KeypointCount))
	c.SetKeypoint_size(narrow(o.KeypointSize))
	*c.GetQuantization_scales() = o.QuantizationScales
	zeroPoints := c.GetZero_points()
	for i, zeroPoint := range o.ZeroPoints {
		zeroPoints[i] = narrow(zeroPoint)
	}
}
