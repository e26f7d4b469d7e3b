package cullkit

import "cullkit/internal/raw"

// Sort is a stable sort, argsort or top-k along one axis. -0 equals +0, and all NaNs are equal and
// above +Inf. [TopK] gives a top-k in one call.
type Sort struct {
	Operator[SortTensors]
}

// SortOptions configure [Sort].
type SortOptions struct {
	K          *int // give only the first K of each row; default NoLimit
	Axis       *int // a negative one counts from the end; default -1
	Descending bool
}

// SortTensors are the arguments of [Sort]. Give one output or both. Each has Input's shape, with K
// along the axis.
type SortTensors struct {
	Input       *Tensor // float, bool or integer
	ValidCounts *Tensor // optional integers, one for each row: only that prefix is sorted
	Values      *Tensor // out, of Input's type
	Indices     *Tensor // out int32, int64, float32 or float64: each value's place in its row
}

// NewSort makes an operator that sorts.
func NewSort(context *Context, options SortOptions) (*Sort, error) {
	o := new(Sort)
	if err := open(&o.Operator, context, sortFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o SortOptions) write(c raw.Cull_sort_options) {
	setInt64(c.SetK, o.K)
	setInt32(c.SetAxis, o.Axis)
	c.SetDescending(flag(o.Descending))
}
