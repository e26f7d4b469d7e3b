package cullkit

import "cullkit/internal/raw"

// Overlap measures the overlap of every pair from two sets of boxes.
type Overlap struct {
	Operator[OverlapTensors]
}

// OverlapOptions configure [Overlap].
type OverlapOptions struct {
	BoxFormat BoxFormat
	Metric    Metric
}

// OverlapTensors are the arguments of [Overlap]. For one image, leave out the B axis.
type OverlapTensors struct {
	Boxes    *Tensor // [B, N, K] float or integer
	Others   *Tensor // [B, M, K] float or integer
	Overlaps *Tensor // out [B, N, M] float
}

// NewOverlap makes an operator for pairwise overlaps.
func NewOverlap(context *Context, options OverlapOptions) (*Overlap, error) {
	o := new(Overlap)
	if err := open(&o.Operator, context, overlapFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o OverlapOptions) write(c raw.Cull_overlap_options) {
	c.SetBox_format(int32(o.BoxFormat))
	c.SetMetric(int32(o.Metric))
}
