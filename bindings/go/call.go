package cullkit

import (
	"cmp"
	"runtime"
	"unsafe"

	"cullkit/internal/raw"
)

// A call keeps what one library call uses from being closed, collected or moved until its end.
type call struct {
	device   *device
	stream   uintptr
	mustWait bool // some memory is safe only until the call's end

	pinner    runtime.Pinner
	held      [raw.MaxTensors + 3]*handle // also an operator, a stream and a workspace
	heldCount int
}

func (c *call) end() {
	c.pinner.Unpin()
	for _, h := range c.held[:c.heldCount] {
		h.release()
	}
}

// hold takes the call's device from the first handle.
func (c *call) hold(argument string, h *handle) error {
	if err := h.acquire(argument); err != nil {
		return err
	}
	c.held[c.heldCount] = h
	c.heldCount++
	c.device = cmp.Or(c.device, h.device)
	return nil
}

func (c *call) useStream(s *Stream) error {
	if s == nil {
		return invalid("stream: expected a stream, got nil")
	}
	if err := c.hold("stream", s.handle); err != nil {
		return err
	}
	if s.handle.device.id != c.device.id {
		return invalid("stream: expected one of the operator's device, got one of another")
	}
	c.stream = s.native
	return nil
}

// useWorkspace gives the address and size of an optional workspace.
func (c *call) useWorkspace(b *Buffer) (uintptr, uint64, error) {
	if b == nil {
		return 0, 0, nil
	}
	if err := c.hold("workspace", b.handle); err != nil {
		return 0, 0, err
	}
	if b.location != c.device.id {
		return 0, 0, invalid("workspace: expected memory of the operator's device, got other memory")
	}
	c.pinner.Pin(b.data)
	return uintptr(b.data), uint64(b.size), nil
}

// useTensor gives where the tensor is.
func (c *call) useTensor(argument string, t *Tensor) (raw.DLDevice, error) {
	if t.fault != "" {
		return host, invalid("%s: %s", argument, t.fault)
	}
	if !t.dtype.known() {
		return host, invalid("%s: expected one from its constructor, got a zero value", argument)
	}
	if t.memory.placeholder {
		return c.device.id, nil
	}
	location, owner := host, host
	if b := t.memory.buffer; b != nil {
		if err := c.hold(argument, b.handle); err != nil {
			return host, err
		}
		location, owner = b.location, b.handle.device.id
	}
	// Freeing a buffer waits for its own device alone, and unpinning a slice waits for none.
	c.mustWait = c.mustWait || owner != c.device.id
	c.pinner.Pin(t.memory.data)
	return location, nil
}

// A frame is one allocation for a C struct of tensors and the descriptors of a usual call. Room for
// all that a call can have would slow the small ones.
type frame struct {
	tensors     raw.Tensors
	descriptors [6]raw.DLTensor
}

// newFrame gives a pinned C struct, and pinned room for a descriptor of each tensor that is given.
func (c *call) newFrame(slots []*Tensor) (*raw.Tensors, []raw.DLTensor) {
	f := new(frame)
	c.pinner.Pin(f)
	f.tensors.StructSize = unsafe.Offsetof(f.tensors.Fields) + uintptr(len(slots))*unsafe.Sizeof(f)
	given := 0
	for _, t := range slots {
		if t != nil {
			given++
		}
	}
	if given <= len(f.descriptors) {
		return &f.tensors, f.descriptors[:]
	}
	descriptors := make([]raw.DLTensor, given)
	c.pinner.Pin(&descriptors[0])
	return &f.tensors, descriptors
}

// useTensors lays out the C struct that has these pointers in this order.
func (c *call) useTensors(names []string, slots []*Tensor) (unsafe.Pointer, error) {
	tensors, descriptors := c.newFrame(slots)
	for i, t := range slots {
		if t == nil {
			continue
		}
		location, err := c.useTensor(names[i], t)
		if err != nil {
			return nil, err
		}
		descriptors[0] = raw.DLTensor{
			Data:       t.memory.data,
			Device:     location,
			NDim:       narrow(len(t.shape)),
			DType:      t.dtype.dlpack(),
			Shape:      c.pinAxes(t.shape),
			Strides:    c.pinAxes(t.strides),
			ByteOffset: uint64(t.byteOffset()),
		}
		tensors.Fields[i], descriptors = &descriptors[0], descriptors[1:]
	}
	return unsafe.Pointer(tensors), nil
}

func (c *call) pinAxes(values []int) *int64 {
	if len(values) == 0 {
		return nil
	}
	c.pinner.Pin(&values[0])
	return (*int64)(unsafe.Pointer(&values[0]))
}

// queue calls a C function that queues work on the stream, and waits if the memory demands it.
func (c *call) queue(work func() int32) error {
	if !c.mustWait || c.device.id == host {
		return invoke(work)
	}
	// CUDA's per-thread stream must be the same one for both calls.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Even a failed call may have queued some of its work.
	return cmp.Or(invoke(work), c.wait())
}

func (c *call) wait() error {
	return invoke(func() int32 { return raw.Cull_stream_wait(c.device.context, c.stream) })
}
