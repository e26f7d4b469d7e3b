package cullkit

import "cullkit/internal/raw"

// SpatialScales are the cells to a pixel, one for each level and falling, as in
// SpatialScales{1. / 4, 1. / 8}.
type SpatialScales [MaxLevels]float64

// RoIAlign resamples regions of a feature map or a feature pyramid to one size, as torchvision and
// ONNX do. Both passes give the same bits on every device and run.
type RoIAlign struct {
	Operator[RoIAlignTensors]
	backward Operator[RoIAlignBackwardTensors]
}

// RoIAlignOptions configure [RoIAlign].
type RoIAlignOptions struct {
	_ needsFieldNames

	OutputHeight  *int          // a region's rows of bins; default 1
	OutputWidth   *int          // and its columns; default 1
	SamplingRatio int           // a bin's samples on each axis; 0 or less means its size, rounded up
	SpatialScales SpatialScales // default: one level, of 1

	// Of several levels, a region takes the last on which the root of its area is at least
	// CanonicalSize / 2^CanonicalLevel cells, or else the first.
	CanonicalSize  *float64 // default 224
	CanonicalLevel *int     // default 4

	Aligned bool // true is ONNX's half_pixel, and false its output_half_pixel

	// Default PoolAverage. As in ONNX, PoolMax is the highest of the samples' weighted corner terms.
	// It skips NaN, and has no backward pass.
	Reduction *Reduction
}

// RoIAlignTensors are the arguments of [RoIAlign]. Give Input or Levels. Channels-last is the same
// shape with other strides: see [Tensor.View].
//
// A region is x1, y1, x2, y2 in pixels. It gives zeros if its image does not exist, or if a corner is
// not finite. RoIs says in one of five ways which image it belongs to:
//
//	[K, 5]                    the image is its first number
//	[K, 4] and BatchIndices   as in ONNX
//	[K, 4] and ImageEnds      the regions of one image after another
//	[K, 4] alone              for a batch of one
//	[B, M, 4] and any Counts  as Detect gives them; K is B * M
type RoIAlignTensors struct {
	_ needsFieldNames

	Input        *Tensor // [B, C, H, W] float
	Levels       Levels  // such maps of one B, C and type, one for each spatial scale
	RoIs         *Tensor // float or integer
	BatchIndices *Tensor // optional [K] integer
	ImageEnds    *Tensor // optional [B] integer: how many regions this image and those before it have
	Counts       *Tensor // optional [B] integer: an image's regions from this on give zeros
	Output       *Tensor // out [K, C, OutputHeight, OutputWidth], of the maps' type
}

// RoIAlignBackwardTensors are the arguments of the backward pass of [RoIAlign]. Give GradInput or
// GradLevels, of the maps' shapes and GradOutput's type: every element is written.
type RoIAlignBackwardTensors struct {
	_ needsFieldNames

	GradOutput *Tensor // float, of the forward output's shape

	// These four are the forward run's.
	RoIs         *Tensor
	BatchIndices *Tensor
	ImageEnds    *Tensor
	Counts       *Tensor

	GradInput  *Tensor // out: the gradient of Input
	GradLevels Levels  // out: the gradient of each of Levels
}

// NewRoIAlign makes an operator that resamples regions.
func NewRoIAlign(context *Context, options RoIAlignOptions) (*RoIAlign, error) {
	o := new(RoIAlign)
	if err := open(&o.Operator, context, roiAlignFunctions, options.write); err != nil {
		return nil, err
	}
	o.backward = newOperator[RoIAlignBackwardTensors](o.handle, o.native, roiAlignBackwardFunctions)
	return o, nil
}

func (o RoIAlignOptions) write(c raw.Cull_roi_align_options) {
	setInt64(c.SetOutput_height, o.OutputHeight)
	setInt64(c.SetOutput_width, o.OutputWidth)
	c.SetSampling_ratio(int64(o.SamplingRatio))
	if o.SpatialScales != (SpatialScales{}) {
		*c.GetSpatial_scales() = o.SpatialScales
	}
	setFloat(c.SetCanonical_size, o.CanonicalSize)
	setInt64(c.SetCanonical_level, o.CanonicalLevel)
	c.SetAligned(flag(o.Aligned))
	if o.Reduction != nil {
		c.SetReduction(int32(*o.Reduction))
	}
}

// BackwardRun is [Operator.Run] for the backward pass of an average, in which each cell adds its
// gradients in the order of the regions.
func (o *RoIAlign) BackwardRun(tensors RoIAlignBackwardTensors) error { return o.backward.Run(tensors) }

// BackwardEnqueue is [Operator.Enqueue] for the backward pass.
func (o *RoIAlign) BackwardEnqueue(stream *Stream, tensors RoIAlignBackwardTensors, workspace *Buffer) error {
	return o.backward.Enqueue(stream, tensors, workspace)
}

// BackwardWorkspaceSize is [Operator.WorkspaceSize] for the backward pass, and needs GradInput or
// GradLevels.
func (o *RoIAlign) BackwardWorkspaceSize(tensors RoIAlignBackwardTensors) (int, error) {
	return o.backward.WorkspaceSize(tensors)
}
