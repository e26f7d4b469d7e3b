package cullkit

import "cullkit/internal/raw"

// A Stream is a queue of work on a GPU. On the CPU, work is done before the call returns, so that
// the same code serves both devices.
type Stream struct {
	handle *handle
	native uintptr
}

// NewStream makes a stream that does not synchronise with CUDA's default one.
func (c *Context) NewStream() (*Stream, error) {
	d, err := c.acquire()
	if err != nil {
		return nil, err
	}
	defer c.handle.release()
	var native uintptr
	if err := invoke(func() int32 { return raw.Cull_stream_create(d.context, &native) }); err != nil {
		return nil, err
	}
	destroy := func() error {
		return invoke(func() int32 { return raw.Cull_stream_destroy(d.context, native) })
	}
	return &Stream{newHandle(d, destroy), native}, nil
}

// WrapStream borrows a cudaStream_t of the context's GPU; 0 is the legacy default stream. The caller
// vouches for it, and keeps it until the Stream is closed.
func (c *Context) WrapStream(native uintptr) (*Stream, error) {
	d, err := c.acquire()
	if err != nil {
		return nil, err
	}
	defer c.handle.release()
	return &Stream{newHandle(d, nil), native}, nil
}

// Native gives the cudaStream_t, for another library. The value does not keep the stream alive: call
// Close after its last use.
func (s *Stream) Native() uintptr { return s.native }

// Wait blocks until the queued work has finished.
func (s *Stream) Wait() error {
	var c call
	defer c.end()
	if err := c.useStream(s); err != nil {
		return err
	}
	return c.wait()
}

// Copy queues a copy between row-major tensors of one element type and size, which may not overlap.
// If either is a slice, or a buffer of another device, Copy also waits for the stream.
func (s *Stream) Copy(target, source *Tensor) error {
	return s.transfer(target, source, func(c *call, to, from uintptr, size uint64) error {
		return c.queue(func() int32 {
			return raw.Cull_buffer_copy(c.device.context, to, from, size, c.stream)
		})
	})
}

// Write is Copy for a few values from a slice, which are read before it returns. It never waits, and
// a CUDA graph that captures it keeps the values. On a GPU, the target is a buffer of that device.
func (s *Stream) Write(target, source *Tensor) error {
	return s.transfer(target, source, func(c *call, to, from uintptr, size uint64) error {
		if source.memory.buffer != nil {
			return invalid("source: expected a slice, got a buffer")
		}
		if b := target.memory.buffer; c.device.id != host && (b == nil || b.handle.device.id != c.device.id) {
			return invalid("target: expected a buffer of the stream's device, got other memory")
		}
		return invoke(func() int32 {
			return raw.Cull_buffer_write(c.device.context, to, from, size, c.stream)
		})
	})
}

// transfer checks two tensors, and holds them while move runs.
func (s *Stream) transfer(target, source *Tensor, move func(c *call, to, from uintptr, size uint64) error) error {
	var c call
	defer c.end()
	if err := c.useStream(s); err != nil {
		return err
	}
	to, err := c.useForCopy("target", target)
	if err != nil {
		return err
	}
	from, err := c.useForCopy("source", source)
	if err != nil {
		return err
	}
	size := uintptr(source.denseSize())
	if target.dtype != source.dtype || target.denseSize() != source.denseSize() {
		return invalid("target: expected as many elements as the source, %v %v, got %v %v",
			source.dtype, source.shape, target.dtype, target.shape)
	}
	if to < from+size && from < to+size {
		return invalid("target: expected memory of its own, but it overlaps source")
	}
	return move(&c, to, from, uint64(size))
}

// useForCopy gives the address of a tensor's first element. C's copy sees only addresses, so it
// cannot check these things.
func (c *call) useForCopy(argument string, t *Tensor) (uintptr, error) {
	if t == nil || t.memory.placeholder {
		return 0, invalid("%s: expected a tensor with memory, got none", argument)
	}
	location, err := c.useTensor(argument, t)
	if err != nil {
		return 0, err
	}
	if t.denseSize() < 0 {
		return 0, invalid("%s: expected a row-major tensor, got strides %v", argument, t.strides)
	}
	if c.device.id == host && location.DeviceType == raw.DLCUDA {
		return 0, invalid("%s: expected host memory for a CPU stream, got GPU memory", argument)
	}
	return uintptr(t.memory.data) + uintptr(t.byteOffset()), nil
}

// Close gives up the stream. Queued work still finishes. A borrowed stream is left alone.
func (s *Stream) Close() error { return s.handle.close() }
