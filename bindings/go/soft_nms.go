package cullkit

import "cullkit/internal/raw"

// A Decay is how Soft-NMS turns an overlap into a weight.
type Decay int32

// The decays.
const (
	DecayGaussian Decay = iota // exp(-overlap² / Sigma)
	DecayLinear                // 1 - overlap, for one above IoUThreshold
)

// SoftNMS keeps the best box, multiplies the score of every other box of its class by a weight, and
// repeats while any score passes.
type SoftNMS struct {
	Operator[SoftNMSTensors]
}

// SoftNMSOptions configure [SoftNMS].
type SoftNMSOptions struct {
	IoUThreshold   *float64 // for DecayLinear, in [0, 1]; default 0.3
	Sigma          *float64 // for DecayGaussian; default 0.5
	ScoreThreshold *float64 // 0 or more: a score passes above it; default 0.001
	MaxOutput      *int     // most boxes kept in an image; default NoLimit
	Decay          Decay
	BoxFormat      BoxFormat
	Metric         Metric
	ScoreInclusive bool // a score equal to the threshold passes
}

// SoftNMSTensors are the arguments of [SoftNMS]. For one image, leave out the B axis. Any M
// works, and caps the result. OutputShape gives the shape of Indices.
type SoftNMSTensors struct {
	Boxes       *Tensor // [B, N, K] float
	Scores      *Tensor // [B, N] float
	Classes     *Tensor // optional [B, N] integer or float ids
	ValidCounts *Tensor // optional [B] integer: only that prefix counts
	ValidMask   *Tensor // optional [B, N] bool or integer: 0 leaves a box out
	Indices     *Tensor // out [B, M] int32 or int64: the kept boxes, best first, then -1
	Counts      *Tensor // out [B] int32: how many were kept
	OutScores   *Tensor // optional out [B, M] float: the decayed scores, then 0
}

// NewSoftNMS makes a Soft-NMS operator.
func NewSoftNMS(context *Context, options SoftNMSOptions) (*SoftNMS, error) {
	o := new(SoftNMS)
	if err := open(&o.Operator, context, softNMSFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o SoftNMSOptions) write(c raw.Cull_soft_nms_options) {
	setFloat(c.SetIou_threshold, o.IoUThreshold)
	setFloat(c.SetSigma, o.Sigma)
	setFloat(c.SetScore_threshold, o.ScoreThreshold)
	setInt64(c.SetMax_output, o.MaxOutput)
	c.SetDecay(int32(o.Decay))
	c.SetBox_format(int32(o.BoxFormat))
	c.SetMetric(int32(o.Metric))
	c.SetScore_inclusive(flag(o.ScoreInclusive))
}
