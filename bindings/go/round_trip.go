package cullkit

import (
	"cmp"
	"unsafe"

	"cullkit/internal/raw"
)

// A roundTrip is one run from the caller's inputs to outputs in Go's slices, with one copy back and
// one wait. The scratch on the device holds the outputs, then any uploads, and then the workspace.
type roundTrip struct {
	room    carver
	outputs []output
}

type output struct {
	field  **Tensor
	dtype  DType
	shape  []int
	offset int                       // in bytes
	keep   func(data unsafe.Pointer) // copies the results out of the scratch
}

// fetch has the trip set a field of the operator's tensors, and bring its elements to results.
func fetch[E Element](trip *roundTrip, results *[]E, field **Tensor, dtype DType, shape ...int) {
	count := saturatingProduct(shape...)
	keep := func(data unsafe.Pointer) { *results = append([]E(nil), unsafe.Slice((*E)(data), count)...) }
	offset := trip.room.cut(saturatingProduct(count, dtype.Size()))
	trip.outputs = append(trip.outputs, output{field, dtype, shape, offset, keep})
}

// makeTrip runs the operator. A nil stream is the legacy default stream.
func makeTrip[T any](trip *roundTrip, context *Context, o *Operator[T], tensors *T, stream *Stream) error {
	c := call{mustWait: true}
	defer c.end()
	if err := c.hold("context", context.handle); err != nil {
		return err
	}
	if stream != nil {
		if err := c.useStream(stream); err != nil {
			return err
		}
	}
	workspaceSize, err := o.WorkspaceSize(*tensors)
	if err != nil {
		return err
	}
	outputSize, slots, onGPU := trip.room.size, o.slots(tensors), c.device.id != host
	var staged uploads
	if onGPU {
		if staged, err = c.planUploads(o.names, slots, &trip.room); err != nil {
			return err
		}
	}
	workspaceOffset := trip.room.cut(workspaceSize)

	s := context.scratches.take()
	defer context.scratches.put(s)
	// No buffer is empty, so each array has an address.
	err = cmp.Or(
		reserve(context, &s.device, MemoryDevice, saturatingSum(trip.room.size, 1)),
		reserve(context, &s.pinned, MemoryPinned, saturatingSum(outputSize, 1)))
	if err != nil {
		return err
	}
	for i, t := range slots {
		if onGPU && t.isInHostMemory() {
			slots[i] = staged.redirect(t, s.device)
		}
	}
	for _, out := range trip.outputs {
		*out.field = s.device.tensorAt(out.offset, out.dtype, out.shape, nil)
	}

	var run call // c has no room to hold every tensor a second time
	defer run.end()
	native, err := o.prepare(&run, tensors)
	if err != nil {
		return err
	}
	block := uintptr(s.device.data)
	err = c.queue(func() int32 {
		status := staged.enqueue(&c, s.device)
		if status == 0 {
			status = o.functions.run(o.native, native, block+uintptr(workspaceOffset), uint64(workspaceSize), c.stream)
		}
		if status == 0 {
			status = raw.Cull_buffer_copy(c.device.context, uintptr(s.pinned.data), block, uint64(outputSize), c.stream)
		}
		return status
	})
	if err != nil {
		return err
	}
	for _, out := range trip.outputs {
		out.keep(unsafe.Add(s.pinned.data, out.offset))
	}
	return nil
}

// row gives one row of a table, which an append cannot spill into the next.
func row[E any](table []E, index, length int) []E {
	if length == 0 {
		return nil
	}
	return table[index*length : (index+1)*length : (index+1)*length]
}
