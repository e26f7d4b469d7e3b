package cullkit

import (
	"runtime"
	"slices"
	"testing"
	"unsafe"
)

func TestCopy(t *testing.T) {
	onEachDevice(t, func(r rig) {
		source, target := r.upload(FromSlice([]int32{1, 2, 3, 4}, 4)), r.zeros(Int32, 4)
		r.ok(r.stream.Copy(target.View(1, []int{2}, nil), source.View(2, []int{1, 2}, []int{9, 1})))
		expect[int32](r, target, 0, 3, 4, 0)

		r.fails(r.stream.Copy(r.zeros(Int32, 3), source), ErrInvalidArgument, "as many elements")
		r.fails(r.stream.Copy(r.zeros(Float32, 4), source), ErrInvalidArgument, "as many elements")
		r.fails(r.stream.Copy(target, source.View(3, []int{4}, []int{-1})), ErrInvalidArgument, "row-major")
		r.fails(r.stream.Copy(source.View(1, []int{2}, nil), source.View(0, []int{2}, nil)),
			ErrInvalidArgument, "overlaps")
		r.fails(r.stream.Copy(target, Placeholder(Int32, 4)), ErrInvalidArgument, "source")
		r.fails(r.stream.Copy(nil, source), ErrInvalidArgument, "target")
	})
}

func TestWrite(t *testing.T) {
	onEachDevice(t, func(r rig) {
		values, target := []int32{4, 5}, r.zeros(Int32, 2)
		r.ok(r.stream.Write(target, FromSlice(values, 2)))
		clear(values)
		expect[int32](r, target, 4, 5)
		r.fails(r.stream.Write(target, r.zeros(Int32, 2)), ErrInvalidArgument, "expected a slice")
	})
}

func TestPinnedMemory(t *testing.T) {
	onEachDevice(t, func(r rig) {
		pinned := r.buffer(MemoryPinned, 24)
		values := unsafe.Slice((*int32)(pinned.Pointer()), pinned.Size()/4)
		copy(values, []int32{3, 1, 2, 0, 0, 0})
		input := pinned.Tensor(Int32, 3)
		tensors := SortTensors{Input: input, Values: input.View(3, []int{3}, nil)}

		r.ok(build(r, NewSort, SortOptions{}).Enqueue(r.stream, tensors, nil))
		r.ok(r.stream.Wait())
		if !slices.Equal(values[3:], []int32{1, 2, 3}) {
			r.Errorf("after Wait: got %v", values)
		}
		r.ok(build(r, NewSort, SortOptions{Descending: true}).Run(tensors))
		if !slices.Equal(values[3:], []int32{3, 2, 1}) {
			r.Errorf("after Run: got %v", values)
		}
	})
}

func TestBorrowedBuffersAndStreams(t *testing.T) {
	onEachDevice(t, func(r rig) {
		const legacyStream, perThreadStream = 1, 2
		sort := build(r, NewSort, SortOptions{})
		input := r.upload(FromSlice([]int32{3, 1, 2}, 3))
		for _, native := range []uintptr{r.stream.Native(), 0, legacyStream, perThreadStream} {
			owner := r.zeros(Int32, 3).memory.buffer
			buffer, err := r.context.WrapBuffer(MemoryDevice, owner.Pointer(), owner.Size())
			r.ok(err)
			stream, err := r.context.WrapStream(native)
			r.ok(err)

			runtime.LockOSThread() // for the per-thread stream
			r.ok(sort.Enqueue(stream, SortTensors{Input: input, Values: buffer.Tensor(Int32, 3)}, nil))
			r.ok(stream.Wait())
			runtime.UnlockOSThread()

			r.ok(buffer.Close())
			r.ok(stream.Close())
			expect[int32](r, owner.Tensor(Int32, 3), 1, 2, 3)
		}
	})
}

func TestDevicesDoNotMix(t *testing.T) {
	gpu, cpu := newRig(t, CUDA), newRig(t, CPU)
	for _, pair := range [][2]rig{{gpu, cpu}, {cpu, gpu}} {
		r, other := pair[0], pair[1]
		sort := build(r, NewSort, SortOptions{})
		tensors := SortTensors{Input: r.zeros(Int32, 3), Values: r.zeros(Int32, 3)}
		r.fails(sort.Enqueue(other.stream, tensors, nil), ErrInvalidArgument, "stream")
		r.fails(sort.Enqueue(r.stream, tensors, other.buffer(MemoryDevice, 64)), ErrInvalidArgument, "workspace")
		tensors.Input = other.zeros(Int32, 3)
		r.fails(sort.Run(tensors), ErrInvalidArgument, "input: expected a tensor on")
	}
	cpu.fails(cpu.stream.Copy(cpu.zeros(Int32, 3), gpu.zeros(Int32, 3)), ErrInvalidArgument, "host memory")

	target := cpu.zeros(Int32, 2)
	gpu.ok(gpu.stream.Copy(target, gpu.upload(FromSlice([]int32{4, 5}, 2))))
	expect[int32](cpu, target, 4, 5)
}
