package cullkit

import "cullkit/internal/raw"

// NMS is greedy non-maximum suppression of each image. Boxes are visited by falling score, the lower
// index first among equals, and one is dropped when a kept box of its class overlaps it by more than
// the threshold. [Context.NMS] does the same in one call.
type NMS struct {
	Operator[NMSTensors]
}

// A Suppression says which boxes drop others.
type Suppression int32

// The kinds of suppression.
const (
	SuppressionGreedy Suppression = iota // only a kept box drops others
	SuppressionFast                      // any better candidate drops others, whether it is kept or not
	SuppressionNone                      // only for Detect: the best candidates are all kept
)

// NMSOptions configure [NMS].
type NMSOptions struct {
	IoUThreshold   *float64 // of the metric, in [0, 1]; default 0.5
	ScoreThreshold *float64 // a score passes above it; default none
	MaxCandidates  *int     // only this many best passing boxes go in; default NoLimit
	MaxOutput      *int     // most boxes kept in an image; default NoLimit
	BoxFormat      BoxFormat
	Metric         Metric
	IoUInclusive   bool        // an overlap equal to the threshold drops
	ScoreInclusive bool        // a score equal to the threshold passes
	Suppression    Suppression // the Suppressors tensor needs SuppressionGreedy
}

// NMSTensors are the arguments of [NMS]. For one image, leave out the B axis. Any M works,
// and caps the result. OutputShape gives the shape of Indices.
type NMSTensors struct {
	Boxes       *Tensor // [B, N, K] float or integer
	Scores      *Tensor // [B, N] float or integer
	Classes     *Tensor // optional [B, N] integer or float ids
	ValidCounts *Tensor // optional [B] integer: only that prefix counts
	ValidMask   *Tensor // optional [B, N] bool or integer: 0 leaves a box out
	Indices     *Tensor // out [B, M] int32 or int64: the kept boxes, best first, then -1
	Counts      *Tensor // out [B] int32: how many were kept

	// Optional out [B, N] int32 or int64: the first kept box that drops each candidate, its own
	// index if it is kept, and otherwise -1.
	Suppressors *Tensor
}

// NewNMS makes an NMS operator.
func NewNMS(context *Context, options NMSOptions) (*NMS, error) {
	o := new(NMS)
	if err := open(&o.Operator, context, nmsFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o NMSOptions) write(c raw.Cull_nms_options) {
	setFloat(c.SetIou_threshold, o.IoUThreshold)
	setFloat(c.SetScore_threshold, o.ScoreThreshold)
	setInt64(c.SetMax_candidates, o.MaxCandidates)
	setInt64(c.SetMax_output, o.MaxOutput)
	c.SetBox_format(int32(o.BoxFormat))
	c.SetMetric(int32(o.Metric))
	c.SetIou_inclusive(flag(o.IoUInclusive))
	c.SetScore_inclusive(flag(o.ScoreInclusive))
	c.SetSuppression(int64(o.Suppression))
}
