package cullkit

import "cullkit/internal/raw"

// TVMFilter is TVM's get_valid_counts: it moves the rows that pass to the front of each image.
type TVMFilter struct {
	Operator[TVMFilterTensors]
}

// TVMFilterOptions configure [TVMFilter].
type TVMFilterOptions struct {
	ScoreThreshold float64 // a row passes if its score is above this
	IDIndex        int     // and, unless this is negative, that column is 0 or more
	ScoreIndex     *int    // default 1
}

// TVMFilterTensors are the arguments of [TVMFilter]. Unused slots are -1. OutputShape gives
// [B, N, K].
type TVMFilterTensors struct {
	Data           *Tensor // [B, N, K] float
	ScoreThreshold *Tensor // optional: one float that replaces the option
	OutData        *Tensor // optional out [B, N, K], of Data's type
	OutIndices     *Tensor // optional out [B, N] int32 or int64: where each row was
	Counts         *Tensor // out [B] int32
}

// NewTVMFilter makes an operator for TVM's get_valid_counts.
func NewTVMFilter(context *Context, options TVMFilterOptions) (*TVMFilter, error) {
	o := new(TVMFilter)
	if err := open(&o.Operator, context, tvmFilterFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o TVMFilterOptions) write(c raw.Cull_tvm_filter_options) {
	c.SetScore_threshold(o.ScoreThreshold)
	c.SetId_index(narrow(o.IDIndex))
	setInt32(c.SetScore_index, o.ScoreIndex)
}
