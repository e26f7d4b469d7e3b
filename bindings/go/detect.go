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
// a YOLOv8 head.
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
}

// DetectTensors are the arguments of [Detect]. Give Head, or else Boxes and Scores. Of the outputs
// only Counts is required. Any M works, and caps the result; OutputShape gives [B, M]. Unused classes
// and indices are -1, and the rest 0.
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
}

// NewDetect makes a detection operator.
func NewDetect(context *Context, options DetectOptions) (*Detect, error) {
	o := new(Detect)
	if err := open(&o.Operator, context, detectFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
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
}
