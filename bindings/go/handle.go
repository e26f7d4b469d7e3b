package cullkit

import (
	"fmt"
	"runtime"
	"sync"
)

// A handle is the life of a C object: it is destroyed once, and never during a call.
type handle struct {
	device  *device
	destroy func() error // nil if there is nothing to destroy

	mutex  sync.Mutex
	closed bool
	calls  sync.WaitGroup
	once   sync.Once
}

// newHandle keeps the device until the handle is closed.
func newHandle(device *device, destroy func() error) *handle {
	device.users.Add(1)
	h := &handle{device: device, destroy: destroy}
	runtime.SetFinalizer(h, (*handle).close)
	return h
}

// acquire holds off close until release. acquire never blocks, so a call may take handles in any
// order and more than once.
func (h *handle) acquire(argument string) error {
	if h == nil {
		return invalid("%s: expected one from its constructor, got a zero value", argument)
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.closed {
		return fmt.Errorf("cullkit: %s: %w", argument, ErrClosed)
	}
	h.calls.Add(1)
	return nil
}

func (h *handle) release() { h.calls.Done() }

func (h *handle) close() (err error) {
	if h == nil {
		return nil
	}
	h.once.Do(func() {
		h.mutex.Lock()
		h.closed = true
		h.mutex.Unlock()
		h.calls.Wait()
		runtime.SetFinalizer(h, nil)
		if h.destroy != nil {
			err = h.destroy()
		}
		h.device.leave()
	})
	return err
}
