package cullkit

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

// A rig is a device and a stream of its own for one test, which closes what it makes.
type rig struct {
	*testing.T
	context *Context
	stream  *Stream
}

func newRig(t *testing.T, device DeviceType) rig {
	t.Helper()
	context, err := NewContext(ContextOptions{DeviceType: device})
	if errors.Is(err, ErrNoDevice) && os.Getenv("CULLKIT_REQUIRE_GPU") != "1" {
		t.Skip(err)
	}
	r := rig{T: t, context: context}
	r.own(context, err)
	r.stream, err = context.NewStream()
	r.own(r.stream, err)
	return r
}

func onEachDevice(t *testing.T, body func(rig)) {
	t.Run("cpu", func(t *testing.T) { body(newRig(t, CPU)) })
	t.Run("cuda", func(t *testing.T) { body(newRig(t, CUDA)) })
}

// OnEachDevice serves the tests outside the package.
func OnEachDevice(t *testing.T, body func(*testing.T, *Context)) {
	onEachDevice(t, func(r rig) { body(r.T, r.context) })
}

func (r rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) fails(err, cause error, text string) {
	r.Helper()
	if !errors.Is(err, cause) || !strings.Contains(err.Error(), text) {
		r.Errorf("got %v, want %v with %q", err, cause, text)
	}
}

func (r rig) own(made io.Closer, err error) {
	r.Helper()
	r.ok(err)
	r.Cleanup(func() { r.ok(made.Close()) })
}

func (r rig) buffer(memory Memory, size int) *Buffer {
	r.Helper()
	buffer, err := r.context.NewBuffer(memory, size)
	r.own(buffer, err)
	return buffer
}

func build[T io.Closer, O any](r rig, create func(*Context, O) (T, error), options O) T {
	r.Helper()
	operator, err := create(r.context, options)
	r.own(operator, err)
	return operator
}

// upload copies a tensor over a slice to the device.
func (r rig) upload(source *Tensor) *Tensor {
	r.Helper()
	target := r.buffer(MemoryDevice, source.denseSize()).Tensor(source.dtype, source.shape...)
	r.ok(r.stream.Copy(target, source))
	return target
}

func (r rig) zeros(dtype DType, shape ...int) *Tensor {
	r.Helper()
	return r.upload(FromSliceAs(dtype, make([]byte, Placeholder(dtype, shape...).denseSize()), shape...))
}

func expect[E Element](r rig, tensor *Tensor, want ...E) {
	r.Helper()
	got := make([]E, len(want))
	r.ok(r.stream.Copy(FromSliceAs(tensor.dtype, got, tensor.shape...), tensor))
	if !slices.Equal(got, want) {
		r.Errorf("got %v, want %v", got, want)
	}
}
