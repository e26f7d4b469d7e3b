package cullkit

import "cullkit/internal/raw"

// ONNXUnpool is ONNX's MaxUnpool: it puts each value at its index, a row-major position in a whole
// tensor, among zeros.
type ONNXUnpool struct {
	Operator[ONNXUnpoolTensors]
}

// ONNXUnpoolOptions configure [ONNXUnpool]. Each slice is nil, or has an entry for each spatial axis.
type ONNXUnpoolOptions struct {
	_ needsFieldNames

	Kernel     []int // default 1
	Stride     []int // default 1
	PadBegin   []int
	PadEnd     []int
	OutputSize []int // default: (input - 1) * Stride + Kernel - PadBegin - PadEnd

	// Indices count in the output, as in onnxruntime. By default they count in a tensor of the
	// default size, as in ONNX's reference.
	IndicesInOutput bool
}

// ONNXUnpoolTensors are the arguments of [ONNXUnpool].
type ONNXUnpoolTensors struct {
	_ needsFieldNames

	Input   *Tensor // [N, C, 1 to 3 spatial axes]: float, int8 or uint8
	Indices *Tensor // int32 or int64, of Input's shape
	Output  *Tensor // out [N, C, OutputSize...], of Input's type
}

// NewONNXUnpool makes an operator for ONNX's MaxUnpool.
func NewONNXUnpool(context *Context, options ONNXUnpoolOptions) (*ONNXUnpool, error) {
	if err := options.perAxis().check(); err != nil {
		return nil, err
	}
	o := new(ONNXUnpool)
	if err := open(&o.Operator, context, onnxUnpoolFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o ONNXUnpoolOptions) perAxis() perAxis {
	return perAxis{
		{"Kernel", o.Kernel}, {"Stride", o.Stride}, {"PadBegin", o.PadBegin}, {"PadEnd", o.PadEnd},
		{"OutputSize", o.OutputSize},
	}
}

func (o ONNXUnpoolOptions) write(c raw.Cull_onnx_unpool_options) {
	setAxes(c.GetKernel(), o.Kernel)
	setAxes(c.GetStride(), o.Stride)
	setAxes(c.GetPad_begin(), o.PadBegin)
	setAxes(c.GetPad_end(), o.PadEnd)
	setAxes(c.GetOutput_size(), o.OutputSize)
	c.SetIndices_in_output(flag(o.IndicesInOutput))
	if axes := o.perAxis().axes(); axes > 0 {
		c.SetSpatial_axes(int32(axes))
	}
}
