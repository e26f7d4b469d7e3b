package cullkit

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

func second[T any](_ T, err error) error { return err }

func TestErrorsCarryStatusAndMessage(t *testing.T) {
	r := newRig(t, CPU)
	_, err := NewNMS(r.context, NMSOptions{IoUThreshold: Ptr(1.5)})
	var failure *Error
	if !errors.As(err, &failure) || failure.Status != ErrInvalidArgument ||
		!strings.HasPrefix(failure.Message, "iou_threshold: ") || errors.Is(err, ErrInvalidDType) {
		t.Errorf("got %#v", err)
	}
	var status Status
	if !errors.As(err, &status) || status.Error() != "CULL_INVALID_ARGUMENT" {
		t.Errorf("got %v", status)
	}
}

func TestBadContexts(t *testing.T) {
	r := rig{T: t}
	count, err := CUDADeviceCount()
	if (count == 0) != errors.Is(err, ErrNoDevice) {
		t.Errorf("got %d, %v", count, err)
	}
	for _, id := range []int{count, 1 << 32} {
		r.fails(second(NewContext(ContextOptions{DeviceType: CUDA, DeviceID: id})), ErrNoDevice, "")
	}
	r.fails(second(NewContext(ContextOptions{DeviceType: 7})), ErrInvalidArgument, "DeviceType")
	r.fails(second(NewContext(ContextOptions{CPUThreads: -1})), ErrInvalidArgument, "cpu_threads")
	r.fails(second(NewSort(nil, SortOptions{})), ErrInvalidArgument, "context")
	r.fails(second(new(Context).NewStream()), ErrInvalidArgument, "context")
}

func TestAContextTellsItsThreads(t *testing.T) {
	context, err := NewContext(ContextOptions{CPUThreads: 3})
	if err != nil {
		t.Fatal(err)
	}
	defer context.Close()
	if got := context.CPUThreads(); got != 3 {
		t.Errorf("got %d threads", got)
	}
}

// The GPU check runs this with the variable too.
func TestPTXIsCompiledOnlyWithoutCode(t *testing.T) {
	_, err := CUDADeviceCount()
	withoutCUDA := err != nil && strings.Contains(err.Error(), "without CUDA")
	if strings.HasPrefix(CUDABuild(), "CUDA 1") == withoutCUDA {
		t.Errorf("got %q with %v", CUDABuild(), err)
	}
	noCode := os.Getenv("CUDA_FORCE_PTX_JIT") == "1" || !strings.Contains(CUDABuild(), "code for")
	onEachDevice(t, func(r rig) {
		onGPU := !strings.HasPrefix(r.context.Name(), "CPU")
		if got := r.context.CompilesPTX(); got != (onGPU && noCode) {
			r.Errorf("got %v on %s with %s", got, r.context.Name(), CUDABuild())
		}
	})
}

func TestBadArguments(t *testing.T) {
	onEachDevice(t, func(r rig) {
		r.fails(second(r.context.NewBuffer(MemoryDevice, -1)), ErrInvalidArgument, "size")
		r.fails(second(r.context.NewBuffer(7, 1)), ErrInvalidArgument, "memory")
		r.fails(second(r.context.WrapBuffer(MemoryDevice, nil, -1)), ErrInvalidArgument, "size")
		r.fails(second(r.context.WrapBuffer(MemoryDevice, nil, 1)), ErrInvalidArgument, "data")
		r.fails(second(r.context.WrapBuffer(7, nil, 0)), ErrInvalidArgument, "memory")

		sort := build(r, NewSort, SortOptions{})
		tensors := SortTensors{Input: r.zeros(Int32, 3), Values: r.zeros(Int32, 3)}
		r.fails(sort.Run(SortTensors{}), ErrInvalidArgument, "input")
		r.fails(second(sort.OutputShape(SortTensors{})), ErrInvalidArgument, "input")
		r.fails(second(sort.WorkspaceSize(SortTensors{})), ErrInvalidArgument, "input")
		r.fails(sort.Run(SortTensors{Input: Placeholder(Int32, 3), Values: tensors.Values}),
			ErrInvalidArgument, "expected data")
		r.fails(sort.Enqueue(nil, tensors, nil), ErrInvalidArgument, "stream")
		r.fails(sort.Enqueue(r.stream, tensors, tensors.Input.memory.buffer), ErrInvalidArgument, "workspace")
		r.fails(new(Sort).Run(tensors), ErrInvalidArgument, "operator")
		r.fails(build(r, NewSort, SortOptions{Axis: Ptr(1 << 32)}).Run(tensors), ErrInvalidArgument, "axis")
	})
}

func TestSpatialAxesComeFromTheOptions(t *testing.T) {
	r := newRig(t, CPU)
	for _, c := range []struct {
		options     PoolOptions
		input, want []int
	}{
		{PoolOptions{Kernel: []int{2}}, []int{1, 1, 8}, []int{1, 1, 4}},
		{PoolOptions{Adaptive: true}, []int{1, 1, 8, 8}, []int{1, 1, 1, 1}},
		{PoolOptions{Stride: []int{1, 2, 4}}, []int{1, 1, 8, 8, 8}, []int{1, 1, 8, 4, 2}},
	} {
		shape, err := build(r, NewPool, c.options).OutputShape(PoolTensors{Input: Placeholder(Float32, c.input...)})
		if err != nil || !slices.Equal(shape, c.want) {
			t.Errorf("%+v: got %v, %v", c.options, shape, err)
		}
	}
	four := []int{1, 1, 1, 1}
	r.fails(second(NewPool(r.context, PoolOptions{Kernel: four[:2], Stride: four[:1]})), ErrInvalidArgument, "Stride")
	r.fails(second(NewPool(r.context, PoolOptions{Kernel: four})), ErrInvalidArgument, "Kernel")
	r.fails(second(NewUnpool(r.context, UnpoolOptions{OutputSize: four})), ErrInvalidArgument, "OutputSize")
}

func TestWorkspaceTooSmall(t *testing.T) {
	r := newRig(t, CUDA)
	const length = 1 << 20
	tensors := SortTensors{Input: r.zeros(Float32, length), Indices: r.zeros(Int64, length)}
	err := build(r, NewSort, SortOptions{}).Enqueue(r.stream, tensors, r.buffer(MemoryDevice, 1))
	r.fails(err, ErrWorkspaceTooSmall, "expected at least")
}
