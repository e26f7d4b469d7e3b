package cullkit

import (
	"errors"
	"math"
	"sync"
)

// A scratch is the memory of one call of [Context.Detect], [Context.NMS] or [TopK].
type scratch struct {
	device, pinned *Buffer
}

// A scratchPool keeps as many scratches as there have been calls at once, because freeing a buffer
// waits for the whole device. A sync.Pool would lose them at each collection.
type scratchPool struct {
	mutex sync.Mutex
	idle  []*scratch
}

func (p *scratchPool) take() *scratch {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return new(scratch)
	}
	s := p.idle[last]
	p.idle = p.idle[:last]
	return s
}

// put takes back a scratch whose work is done.
func (p *scratchPool) put(s *scratch) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, s)
}

// close needs no lock: the context's handle calls it after the last call has ended.
func (p *scratchPool) close() (err error) {
	for _, s := range p.idle {
		err = errors.Join(err, discard(&s.device), discard(&s.pinned))
	}
	p.idle = nil
	return err
}

// reserve replaces a buffer that is missing or too small.
func reserve(context *Context, buffer **Buffer, memory Memory, size int) (err error) {
	if *buffer != nil && (*buffer).size >= size {
		return nil
	}
	if err := discard(buffer); err != nil {
		return err
	}
	// With room to spare, inputs that keep growing seldom allocate.
	*buffer, err = context.NewBuffer(memory, saturatingSum(size, size/2))
	return err
}

func discard(buffer **Buffer) error {
	old := *buffer
	if old == nil {
		return nil
	}
	*buffer = nil
	return old.Close()
}

// A carver cuts a buffer into arrays, each aligned as the buffer is.
type carver struct {
	size int // saturates, so that the allocation fails
}

// cut gives the new array's offset in bytes.
func (c *carver) cut(size int) int {
	offset := saturatingSum(c.size, -c.size&255)
	c.size = saturatingSum(offset, size)
	return offset
}

func saturatingSum(a, b int) int { return a + min(b, math.MaxInt-a) }

func saturatingProduct(sizes ...int) int {
	product := 1
	for _, size := range sizes {
		if size > 0 && product > math.MaxInt/size {
			product = math.MaxInt
		} else {
			product *= size
		}
	}
	return product
}
