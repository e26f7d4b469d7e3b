package cullkit

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"cullkit/internal/raw"
)

// An Operator has the methods that all operators share. T is its struct of tensors.
//
// An operator never changes, and serves any shape. An output may not overlap another tensor.
type Operator[T any] struct {
	handle    *handle
	native    unsafe.Pointer
	names     []string // of T's pointers
	functions runFunctions
}

// runFunctions are the C functions that take one struct of tensors.
type runFunctions struct {
	outputShape   func(operator, tensors unsafe.Pointer, ndim *int32, shape *int64) int32
	workspaceSize func(operator, tensors unsafe.Pointer, size *uint64) int32
	run           func(operator, tensors unsafe.Pointer, workspace uintptr, size uint64, stream uintptr) int32
}

// operatorFunctions are the C functions of an operator whose options are C.
type operatorFunctions[C cOptions] struct {
	options optionFunctions[C]
	create  func(context unsafe.Pointer, options C, operator *unsafe.Pointer) int32
	destroy func(operator unsafe.Pointer)
	forward runFunctions
}

// open makes the C operator, with the defaults as changed by configure.
func open[T any, C cOptions](o *Operator[T], c *Context, f operatorFunctions[C], configure func(C)) error {
	d, err := c.acquire()
	if err != nil {
		return err
	}
	defer c.handle.release()
	var native unsafe.Pointer
	err = f.options.with(func(options C) int32 {
		configure(options)
		return f.create(d.context, options, &native)
	})
	if err != nil {
		return err
	}
	destroy := func() error {
		f.destroy(native)
		return nil
	}
	*o = newOperator[T](newHandle(d, destroy), native, f.forward)
	return nil
}

func newOperator[T any](h *handle, native unsafe.Pointer, functions runFunctions) Operator[T] {
	tensors := reflect.TypeFor[T]()
	names, known := namesByType.Load(tensors)
	if !known {
		names, _ = namesByType.LoadOrStore(tensors, slotNames(tensors))
	}
	return Operator[T]{h, native, names.([]string), functions}
}

// namesByType keeps the results of slotNames, which would be a third of a small one-call form's time.
var namesByType sync.Map

// slotNames names each pointer in a struct of tensors, such as "Head" and "Levels[2]".
func slotNames(tensors reflect.Type) (names []string) {
	for _, field := range exportedFields(tensors) {
		if field.Type.Kind() != reflect.Array {
			names = append(names, field.Name)
			continue
		}
		for level := range field.Type.Len() {
			names = append(names, fmt.Sprintf("%s[%d]", field.Name, level))
		}
	}
	return names
}

func exportedFields(of reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(of), func(f reflect.StructField) bool { return !f.IsExported() })
}

// prepare holds the operator, and gives the tensors as C takes them.
func (o *Operator[T]) prepare(c *call, tensors *T) (unsafe.Pointer, error) {
	if err := c.hold("operator", o.handle); err != nil {
		return nil, err
	}
	return c.useTensors(o.names, o.slots(tensors))
}

// slots views the struct as its pointers. T holds nothing else, as a test checks of every operator.
func (o *Operator[T]) slots(tensors *T) []*Tensor {
	return unsafe.Slice((**Tensor)(unsafe.Pointer(tensors)), len(o.names))
}

// Run computes the outputs and returns when they are ready. Tensors must be on the operator's device
// or in pinned memory. On a GPU, Run uses the legacy default stream, which does not wait for work
// queued on a stream from [Context.NewStream].
func (o *Operator[T]) Run(tensors T) error {
	c := call{mustWait: true}
	defer c.end()
	native, err := o.prepare(&c, &tensors)
	if err != nil {
		return err
	}
	return c.queue(func() int32 { return o.functions.run(o.native, native, 0, 0, 0) })
}

// Enqueue is like Run, but on a GPU only queues the work on the stream. Enqueue waits too if a
// tensor is in pinned memory of another GPU.
//
// With a nil workspace Enqueue borrows one from the context's pool. Given one of WorkspaceSize bytes or
// more, Enqueue allocates no device memory and can be captured in a CUDA graph, which the buffers must
// then outlive.
func (o *Operator[T]) Enqueue(stream *Stream, tensors T, workspace *Buffer) error {
	var c call
	defer c.end()
	native, err := o.prepare(&c, &tensors)
	if err != nil {
		return err
	}
	if err := c.useStream(stream); err != nil {
		return err
	}
	address, size, err := c.useWorkspace(workspace)
	if err != nil {
		return err
	}
	return c.queue(func() int32 { return o.functions.run(o.native, native, address, size, c.stream) })
}

// OutputShape gives the smallest shape of the main output that holds any result. The query reads no
// data, and the outputs may be nil.
func (o *Operator[T]) OutputShape(tensors T) ([]int, error) {
	var c call
	defer c.end()
	native, err := o.prepare(&c, &tensors)
	if err != nil {
		return nil, err
	}
	axes := make([]int64, raw.CULL_MAX_AXES)
	var count int32
	err = invoke(func() int32 { return o.functions.outputShape(o.native, native, &count, &axes[0]) })
	if err != nil {
		return nil, err
	}
	shape := make([]int, count)
	for axis := range shape {
		shape[axis] = int(axes[axis])
	}
	return shape, nil
}

// WorkspaceSize gives the bytes that Enqueue needs, which also suffice for smaller shapes of the same
// types. The size is 0 on the CPU. The query reads no data, but may depend on which outputs are given.
func (o *Operator[T]) WorkspaceSize(tensors T) (int, error) {
	var c call
	defer c.end()
	native, err := o.prepare(&c, &tensors)
	if err != nil {
		return 0, err
	}
	var size uint64
	err = invoke(func() int32 { return o.functions.workspaceSize(o.native, native, &size) })
	return int(size), err
}

// Close destroys the operator. Queued runs still finish.
func (o *Operator[T]) Close() error { return o.handle.close() }
