package cullkit

import "cullkit/internal/raw"

// Unpool is max unpooling: it puts each value at its index in its own (n, c) plane, among zeros.
type Unpool struct {
	Operator[UnpoolTensors]
	backward Operator[PoolBackwardTensors]
}

// UnpoolOptions configure [Unpool].
type UnpoolOptions struct {
	OutputSize []int // required: an entry for each spatial axis
}

// UnpoolTensors are the arguments of [Unpool].
type UnpoolTensors struct {
	Input   *Tensor // [N, C, 1 to 3 spatial axes]: float, int8 or uint8
	Indices *Tensor // int32 or int64, of Input's shape
	Output  *Tensor // out [N, C, OutputSize...], of Input's type
}

// NewUnpool makes an unpooling operator.
func NewUnpool(context *Context, options UnpoolOptions) (*Unpool, error) {
	if len(options.OutputSize) > maxSpatialAxes {
		return nil, invalid("OutputSize: expected at most %d spatial axes, got %v",
			maxSpatialAxes, options.OutputSize)
	}
	o := new(Unpool)
	if err := open(&o.Operator, context, unpoolFunctions, options.write); err != nil {
		return nil, err
	}
	o.backward = newOperator[PoolBackwardTensors](o.handle, o.native, unpoolBackwardFunctions)
	return o, nil
}

func (o UnpoolOptions) write(c raw.Cull_unpool_options) {
	setAxes(c.GetOutput_size(), o.OutputSize)
}

// BackwardRun is [Operator.Run] for the backward pass, which gives each input the gradient at its
// index.
func (o *Unpool) BackwardRun(tensors PoolBackwardTensors) error { return o.backward.Run(tensors) }

// BackwardEnqueue is [Operator.Enqueue] for the backward pass.
func (o *Unpool) BackwardEnqueue(stream *Stream, tensors PoolBackwardTensors, workspace *Buffer) error {
	return o.backward.Enqueue(stream, tensors, workspace)
}

// BackwardWorkspaceSize is [Operator.WorkspaceSize] for the backward pass, and needs GradInput.
func (o *Unpool) BackwardWorkspaceSize(tensors PoolBackwardTensors) (int, error) {
	return o.backward.WorkspaceSize(tensors)
}
