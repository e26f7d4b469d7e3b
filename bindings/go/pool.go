package cullkit

import "cullkit/internal/raw"

const maxSpatialAxes = 3

// A Reduction is what pooling makes of a window, or [RoIAlign] of a bin.
type Reduction int32

// The reductions.
const (
	PoolMax Reduction = iota
	PoolAverage
)

// An AutoPad is how pooling chooses its padding.
type AutoPad int32

// The ways to pad.
const (
	PadExplicit  AutoPad = iota // PadBegin and PadEnd
	PadSameUpper                // the least that gives ceil(size / stride) windows; more at the end
	PadSameLower                // the same, with more at the beginning
	PadValid                    // none
)

// An IndexScope is what the index of a maximum counts from.
type IndexScope int32

// The index scopes.
const (
	IndexInPlane  IndexScope = iota // the start of its own (n, c) plane
	IndexInTensor                   // the start of the tensor
)

// Pool is max or average pooling of [N, C, 1 to 3 spatial axes], by PyTorch's rules with ONNX's
// extras. Channels-last is that shape with other strides: see [Tensor.View].
type Pool struct {
	Operator[PoolTensors]
	backward Operator[PoolBackwardTensors]
}

// PoolOptions configure [Pool]. A slice has an entry for each spatial axis, the outermost first, so
// the slices given must agree in length. With none, there are two spatial axes.
type PoolOptions struct {
	Kernel             []int // default 1
	Stride             []int // default: the kernel's size
	Dilation           []int // default 1
	PadBegin           []int // default 0
	PadEnd             []int // default 0
	OutputSize         []int // if Adaptive; default 1, which is global pooling
	Divisor            int   // of every average; 0 means the window's size
	Reduction          Reduction
	Adaptive           bool // OutputSize shapes the windows
	AutoPad            AutoPad
	CeilMode           bool  // a last window may overhang
	CountIncludePad    *bool // a window's size counts its padding; default true
	IndexScope         IndexScope
	ColumnMajorIndices bool // in an index, the first spatial axis is fastest
}

// PoolTensors are the arguments of [Pool].
type PoolTensors struct {
	Input   *Tensor // float; for max also int8 or uint8
	Output  *Tensor // out, of Input's type
	Indices *Tensor // optional out for max, int32 or int64: where each maximum is
}

// PoolBackwardTensors are the arguments of the backward pass of [Pool] or [Unpool].
type PoolBackwardTensors struct {
	GradOutput *Tensor // float, of the forward output's shape
	Indices    *Tensor // the forward run's indices; for all but averages
	GradInput  *Tensor // out, of GradOutput's type and the forward input's shape
}

// NewPool makes a pooling operator.
func NewPool(context *Context, options PoolOptions) (*Pool, error) {
	if err := options.perAxis().check(); err != nil {
		return nil, err
	}
	o := new(Pool)
	if err := open(&o.Operator, context, poolFunctions, options.write); err != nil {
		return nil, err
	}
	o.backward = newOperator[PoolBackwardTensors](o.handle, o.native, poolBackwardFunctions)
	return o, nil
}

func (o PoolOptions) perAxis() perAxis {
	return perAxis{
		{"Kernel", o.Kernel}, {"Stride", o.Stride}, {"Dilation", o.Dilation},
		{"PadBegin", o.PadBegin}, {"PadEnd", o.PadEnd}, {"OutputSize", o.OutputSize},
	}
}

func (o PoolOptions) write(c raw.Cull_pool_options) {
	setAxes(c.GetKernel(), o.Kernel)
	setAxes(c.GetStride(), o.Stride)
	setAxes(c.GetDilation(), o.Dilation)
	setAxes(c.GetPad_begin(), o.PadBegin)
	setAxes(c.GetPad_end(), o.PadEnd)
	setAxes(c.GetOutput_size(), o.OutputSize)
	c.SetDivisor(int64(o.Divisor))
	c.SetReduction(int32(o.Reduction))
	c.SetAdaptive(flag(o.Adaptive))
	c.SetAuto_pad(int32(o.AutoPad))
	c.SetCeil_mode(flag(o.CeilMode))
	if o.CountIncludePad != nil {
		c.SetCount_include_pad(flag(*o.CountIncludePad))
	}
	c.SetIndex_scope(int32(o.IndexScope))
	c.SetColumn_major_indices(flag(o.ColumnMajorIndices))
	if axes := o.perAxis().axes(); axes > 0 {
		c.SetSpatial_axes(int32(axes))
	}
}

// BackwardRun is [Operator.Run] for the backward pass, which adds each gradient at its index or
// shares it over its window.
func (o *Pool) BackwardRun(tensors PoolBackwardTensors) error { return o.backward.Run(tensors) }

// BackwardEnqueue is [Operator.Enqueue] for the backward pass.
func (o *Pool) BackwardEnqueue(stream *Stream, tensors PoolBackwardTensors, workspace *Buffer) error {
	return o.backward.Enqueue(stream, tensors, workspace)
}

// BackwardWorkspaceSize is [Operator.WorkspaceSize] for the backward pass, and needs GradInput.
func (o *Pool) BackwardWorkspaceSize(tensors PoolBackwardTensors) (int, error) {
	return o.backward.WorkspaceSize(tensors)
}
