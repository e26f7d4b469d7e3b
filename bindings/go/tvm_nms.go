package cullkit

import "cullkit/internal/raw"

// TVMNMS is TVM's non_max_suppression: NMS of packed rows, in which an overlap equal to the threshold
// drops, and so does a score of 0 or less.
type TVMNMS struct {
	Operator[TVMNMSTensors]
}

// TVMNMSOptions configure [TVMNMS].
type TVMNMSOptions struct {
	IoUThreshold    *float64 // 0 or less passes all valid rows through; default 0.5
	MaxOutputSize   int      // of an image; 0 or less is no limit
	TopK            int      // only this many best rows go in; 0 or less is no limit
	CoordStart      *int     // the first of the box's four columns; default 2
	ScoreIndex      *int     // default 1
	IDIndex         int      // negative if rows have no class
	ForceSuppress   bool     // rows of different classes drop each other too
	InvalidToBottom bool     // kept rows come first, not at their rank by score

	// With a sigma above 0, a kept row also multiplies the score of each row of its class that it
	// does not drop by exp(-iou * iou / (2 * sigma)), and kept rows come first.
	SoftNMSSigma   float64
	ScoreThreshold float64 // read only with a sigma: a row stays while its score is above this
}

// TVMNMSTensors are the arguments of [TVMNMS]. Of the outputs only Counts is required. Unused slots
// are -1. OutputShape gives [B, N, K].
type TVMNMSTensors struct {
	Data          *Tensor // [B, N, K] float
	ValidCounts   *Tensor // optional [B] integer: only that prefix counts
	Indices       *Tensor // optional [B, N] integer: what OutIndices gives for each row
	MaxOutputSize *Tensor // optional: one integer that replaces the option
	IoUThreshold  *Tensor // optional: one float that replaces the option
	OutIndices    *Tensor // out [B, N] int32 or int64
	OutData       *Tensor // out [B, N, K]; this and the next three are of Data's type
	OutBoxes      *Tensor // out [B, N, 4]
	OutScores     *Tensor // out [B, N]
	OutClasses    *Tensor // out [B, N]
	Counts        *Tensor // out [B] or [B, 1] int32
}

// NewTVMNMS makes an operator for TVM's non_max_suppression.
func NewTVMNMS(context *Context, options TVMNMSOptions) (*TVMNMS, error) {
	o := new(TVMNMS)
	if err := open(&o.Operator, context, tvmNMSFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o TVMNMSOptions) write(c raw.Cull_tvm_nms_options) {
	setFloat(c.SetIou_threshold, o.IoUThreshold)
	c.SetMax_output_size(int64(o.MaxOutputSize))
	c.SetTop_k(int64(o.TopK))
	setInt64(c.SetCoord_start, o.CoordStart)
	setInt32(c.SetScore_index, o.ScoreIndex)
	c.SetId_index(narrow(o.IDIndex))
	c.SetForce_suppress(flag(o.ForceSuppress))
	c.SetInvalid_to_bottom(flag(o.InvalidToBottom))
	c.SetSoft_nms_sigma(o.SoftNMSSigma)
	c.SetScore_threshold(o.ScoreThreshold)
}
