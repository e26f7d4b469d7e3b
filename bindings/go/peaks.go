package cullkit

import "cullkit/internal/raw"

// Peaks finds the cells of heat maps that equal the maximum of the window around them in their own
// channel. Each image gets its best K, the lower index first among equals.
type Peaks struct {
	Operator[PeaksTensors]
}

// PeaksOptions configure [Peaks].
type PeaksOptions struct {
	_ needsFieldNames

	ScoreThreshold *float64 // a peak passes above it; default none
	K              *int     // most peaks of an image; default 100, or NoLimit
	Kernel         *int     // the window's side, which is odd; default 3
}

// PeaksTensors are the arguments of [Peaks]. Any M works, and caps the result; OutputShape gives
// [B, M].
type PeaksTensors struct {
	_ needsFieldNames

	Heat      *Tensor // [B, C, H, W] float
	OutScores *Tensor // optional out [B, M] float: best first, then 0
	Indices   *Tensor // out [B, M] int32 or int64, which count over C, H and W; then -1
	Counts    *Tensor // out [B] int32
}

// NewPeaks makes an operator that finds peaks.
func NewPeaks(context *Context, options PeaksOptions) (*Peaks, error) {
	o := new(Peaks)
	if err := open(&o.Operator, context, peaksFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o PeaksOptions) write(c raw.Cull_peaks_options) {
	setFloat(c.SetScore_threshold, o.ScoreThreshold)
	setInt64(c.SetK, o.K)
	setInt64(c.SetKernel, o.Kernel)
}
