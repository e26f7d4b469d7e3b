package cullkit

import "cullkit/internal/raw"

// A Dialect is whose rules [ClassNMS] follows.
type Dialect int32

// The dialects.
const (
	DialectONNX Dialect = iota // an overlap equal to the threshold is kept; a cap of 0 selects nothing
	DialectTVM                 // such an overlap is dropped; a cap of 0 is none, and a threshold of 0 selects nothing
)

// ClassNMS is ONNX's NonMaxSuppression, or TVM's all_class_non_max_suppression: NMS of every class of
// every image. Results are ordered by image, class and falling score.
type ClassNMS struct {
	Operator[ClassNMSTensors]
}

// ClassNMSOptions configure [ClassNMS].
type ClassNMSOptions struct {
	IoUThreshold      float64   // for ONNX, in [0, 1]
	ScoreThreshold    *float64  // a score passes above it; default none
	MaxOutputPerClass int       // see Dialect for what 0 means
	BoxFormat         BoxFormat // with K of 4; BoxXYXY serves y1, x1, y2, x2 as well
	Dialect           Dialect
	SkipPadding       bool // unused rows stay as they are, and rows that do not fit are only counted
}

// ClassNMSTensors are the arguments of [ClassNMS]. Inputs may also be float8. M is the lesser of N and
// the cap, and unused rows are -1. OutputShape gives [B * C * M, 3].
type ClassNMSTensors struct {
	Boxes  *Tensor // [B, N, 4] float or integer
	Scores *Tensor // [B, C, N] float or integer

	// Optional tensors of one element, which replace their options. With a cap here, M is N unless
	// the option is positive: that then stays as a bound.
	MaxOutputPerClass *Tensor // integer
	IoUThreshold      *Tensor // float
	ScoreThreshold    *Tensor // float

	// Out, int32 or int64: [B * C * M, 3] rows of (image, class, box), or [B, C * M, 2] rows of
	// (class, box) for each image.
	Selected       *Tensor
	SelectedScores *Tensor // optional out float: one for each row
	Counts         *Tensor // out int32 or int64: [1] or [], or [B] for rows of each image
}

// NewClassNMS makes an operator for NMS of each class.
func NewClassNMS(context *Context, options ClassNMSOptions) (*ClassNMS, error) {
	o := new(ClassNMS)
	if err := open(&o.Operator, context, classNMSFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o ClassNMSOptions) write(c raw.Cull_class_nms_options) {
	c.SetIou_threshold(o.IoUThreshold)
	setFloat(c.SetScore_threshold, o.ScoreThreshold)
	c.SetMax_output_per_class(int64(o.MaxOutputPerClass))
	c.SetBox_format(int32(o.BoxFormat))
	c.SetDialect(int32(o.Dialect))
	c.SetSkip_padding(int64(flag(o.SkipPadding)))
}
