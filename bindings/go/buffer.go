package cullkit

import (
	"unsafe"

	"cullkit/internal/raw"
)

// A Memory is where a buffer is. On a CPU context both kinds are host memory.
type Memory int32

// The kinds of memory.
const (
	MemoryDevice Memory = iota // the context's own
	MemoryPinned               // host memory that the context's GPU can use too
)

// A Buffer is memory outside Go's heap, for tensors or a workspace. [Stream.Copy] fills and reads it.
type Buffer struct {
	handle   *handle
	data     unsafe.Pointer
	size     int
	location raw.DLDevice
}

// NewBuffer allocates size bytes, uninitialised and aligned to 256.
func (c *Context) NewBuffer(memory Memory, size int) (*Buffer, error) {
	d, err := c.acquire()
	if err != nil {
		return nil, err
	}
	defer c.handle.release()
	if size < 0 {
		return nil, invalid("size: expected 0 or more, got %d", size)
	}
	var data unsafe.Pointer
	err = invoke(func() int32 {
		return raw.Cull_buffer_create(d.context, int32(memory), uint64(size), &data)
	})
	if err != nil {
		return nil, err
	}
	destroy := func() error {
		return invoke(func() int32 { return raw.Cull_buffer_destroy(d.context, data) })
	}
	return &Buffer{newHandle(d, destroy), data, size, d.locate(memory)}, nil
}

// WrapBuffer borrows size bytes that something else allocated, such as an inference runtime. Managed
// memory counts as [MemoryPinned]. The caller vouches for all three arguments, and keeps the memory
// until the buffer is closed and the work queued on it has finished.
func (c *Context) WrapBuffer(memory Memory, data unsafe.Pointer, size int) (*Buffer, error) {
	d, err := c.acquire()
	if err != nil {
		return nil, err
	}
	defer c.handle.release()
	switch {
	case memory != MemoryDevice && memory != MemoryPinned:
		return nil, invalid("memory: expected MemoryDevice or MemoryPinned, got %d", memory)
	case size < 0:
		return nil, invalid("size: expected 0 or more, got %d", size)
	case data == nil && size > 0:
		return nil, invalid("data: expected the address of %d bytes, got nil", size)
	}
	return &Buffer{newHandle(d, nil), data, size, d.locate(memory)}, nil
}

func (d *device) locate(memory Memory) raw.DLDevice {
	if memory == MemoryPinned && d.id != host {
		return raw.DLDevice{DeviceType: raw.DLCUDAHost}
	}
	return d.id
}

// Tensor describes the start of the buffer as a row-major tensor. [Tensor.View] reaches the rest.
func (b *Buffer) Tensor(dtype DType, shape ...int) *Tensor {
	return newTensor(region{data: b.data, size: b.size, buffer: b}, dtype, 0, shape, nil)
}

// tensorAt describes memory around a first element at any byte, which the caller knows to fit.
func (b *Buffer) tensorAt(offset int, dtype DType, shape, strides []int) *Tensor {
	memory := region{data: unsafe.Add(b.data, offset), size: b.size - offset, buffer: b}
	return &Tensor{memory: memory, dtype: dtype, shape: shape, strides: strides}
}

// Size gives the buffer's size in bytes.
func (b *Buffer) Size() int { return b.size }

// Pointer gives the buffer's address, for another library or, if it is host memory, for
// [unsafe.Slice]. The address does not keep the buffer alive: call Close after its last use.
func (b *Buffer) Pointer() unsafe.Pointer { return b.data }

// Close waits for the device and frees the buffer. Borrowed memory is left alone, without a wait.
func (b *Buffer) Close() error { return b.handle.close() }
