package cullkit

import (
	"cmp"
	"slices"

	"cullkit/internal/raw"
)

// Up to this size, cull_buffer_write is one launch. Unlike a copy, it never waits.
const mostWrittenBytes = 4096

// An upload brings host memory to a GPU. It serves all the views of a slice or buffer whose bytes
// meet or touch, and they keep their strides.
type upload struct {
	storage    uintptr // the address of the slice or buffer, which the call pins
	begin, end int     // bytes of the storage
	target     int     // bytes of the scratch
}

type uploads []upload

func (t *Tensor) isInHostMemory() bool {
	return t != nil && !t.memory.placeholder && (t.memory.buffer == nil || t.memory.buffer.location == host)
}

// planUploads holds the tensors that are in host memory, and gives them room.
func (c *call) planUploads(names []string, slots []*Tensor, room *carver) (uploads, error) {
	var spans, merged uploads
	for i, t := range slots {
		if !t.isInHostMemory() {
			continue
		}
		if _, err := c.useTensor(names[i], t); err != nil {
			return nil, err
		}
		if begin, end := t.byteSpan(); begin < end {
			spans = append(spans, upload{storage: uintptr(t.memory.data), begin: begin, end: end})
		}
	}
	slices.SortFunc(spans, func(a, b upload) int {
		return cmp.Or(cmp.Compare(a.storage, b.storage), cmp.Compare(a.begin, b.begin))
	})
	for _, span := range spans {
		last := len(merged) - 1
		if last >= 0 && merged[last].storage == span.storage && span.begin <= merged[last].end {
			merged[last].end = max(merged[last].end, span.end)
		} else {
			merged = append(merged, span)
		}
	}
	for i, u := range merged {
		// Views of several types may share an upload, so each element keeps its alignment.
		skew := int(u.source() % 8)
		merged[i].target = saturatingSum(room.cut(skew+u.end-u.begin), skew)
	}
	return merged, nil
}

func (u upload) source() uintptr { return u.storage + uintptr(u.begin) }

// redirect gives a tensor like t over its copy in block. An empty tensor has no copy.
func (all uploads) redirect(t *Tensor, block *Buffer) *Tensor {
	first, offset := t.byteOffset(), 0
	for _, u := range all {
		if u.storage == uintptr(t.memory.data) && u.begin <= first && first < u.end {
			offset = u.target + first - u.begin
		}
	}
	return block.tensorAt(offset, t.dtype, t.shape, t.strides)
}

// enqueue gives a status.
func (all uploads) enqueue(c *call, block *Buffer) int32 {
	for _, u := range all {
		transfer := raw.Cull_buffer_copy
		if u.end-u.begin <= mostWrittenBytes {
			transfer = raw.Cull_buffer_write
		}
		target := uintptr(block.data) + uintptr(u.target)
		if status := transfer(c.device.context, target, u.source(), uint64(u.end-u.begin), c.stream); status != 0 {
			return status
		}
	}
	return 0
}
