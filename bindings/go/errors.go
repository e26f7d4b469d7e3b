package cullkit

import (
	"errors"
	"fmt"
	"runtime"

	"cullkit/internal/raw"
)

// A Status is a kind of failure. Test for one with [errors.Is].
type Status int32

// The statuses, which have the values of their C namesakes.
const (
	ErrInvalidArgument   Status = 1 // a bad value, shape, address or device
	ErrInvalidDType      Status = 2 // an element type that the argument does not take
	ErrUnsupported       Status = 3 // past a documented limit, or unknown to the installed library
	ErrWorkspaceTooSmall Status = 4 // the message gives the size needed
	ErrOutOfMemory       Status = 5 // host or device memory
	ErrNoDevice          Status = 6 // no such GPU, no driver, or a library built without CUDA
	ErrCUDA              Status = 7 // may stem from earlier queued work
	ErrInternal          Status = 8 // a fault in the library
)

// Error gives the C name, such as "CULL_NO_DEVICE".
func (s Status) Error() string { return raw.Cull_status_name(int32(s)) }

// ErrClosed is the cause of the error from using something after its Close.
var ErrClosed = errors.New("use after Close")

// An Error is a status and its reason. After bad input, nothing has been queued or written.
type Error struct {
	Status  Status
	Message string // names the argument, what was expected and what came
}

// Error gives the message.
func (e *Error) Error() string { return "cullkit: " + e.Message }

// Unwrap gives the status.
func (e *Error) Unwrap() error { return e.Status }

func invalid(format string, values ...any) error {
	return &Error{ErrInvalidArgument, fmt.Sprintf(format, values...)}
}

// invoke calls into C, and stays on that thread until it has read the thread's error text.
func invoke(function func() int32) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if status := function(); status != 0 {
		return &Error{Status(status), raw.Cull_last_error()}
	}
	return nil
}
