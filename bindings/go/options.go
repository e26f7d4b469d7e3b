package cullkit

import "math"

// NoLimit is for an option that is a cap or a count.
const NoLimit = -1

// Ptr points to a copy of value, to set an option whose default is not zero.
func Ptr[T any](value T) *T { return &value }

// needsFieldNames is the blank first field of a struct that may grow. Other packages cannot write a
// literal of that struct without field names, so a new field breaks none of them.
type needsFieldNames struct{}

type cOptions interface {
	Swigcptr() uintptr
	GetStruct_size() uint64
}

// optionFunctions manage one C struct of options.
type optionFunctions[C cOptions] struct {
	allocate func() C
	defaults func(options C, size uint64) int32
	free     func(C)
}

// with passes the library's defaults to use, which returns a status.
func (f optionFunctions[C]) with(use func(C) int32) error {
	options := f.allocate()
	if options.Swigcptr() == 0 {
		return &Error{ErrOutOfMemory, "out of host memory"}
	}
	defer f.free(options)
	return invoke(func() int32 {
		if status := f.defaults(options, options.GetStruct_size()); status != 0 {
			return status
		}
		return use(options)
	})
}

func setFloat(set func(float64), value *float64) {
	if value != nil {
		set(*value)
	}
}

func setInt64(set func(int64), value *int) {
	if value != nil {
		set(int64(*value))
	}
}

func setInt32(set func(int32), value *int) {
	if value != nil {
		set(narrow(*value))
	}
}

// perAxis lists the options that have an entry for each spatial axis.
type perAxis []struct {
	name   string
	values []int
}

// axes gives 0 if none is set.
func (p perAxis) axes() (most int) {
	for _, option := range p {
		most = max(most, len(option.values))
	}
	return most
}

// check checks the lengths, which C's arrays do not have.
func (p perAxis) check() error {
	axes := min(p.axes(), maxSpatialAxes)
	for _, option := range p {
		if len(option.values) != 0 && len(option.values) != axes {
			return invalid("%s: expected %d spatial axes, got %v", option.name, axes, option.values)
		}
	}
	return nil
}

// setAxes replaces the first entries of a C array.
func setAxes(target *[maxSpatialAxes]int64, values []int) {
	for axis, value := range values {
		target[axis] = int64(value)
	}
}

// narrow saturates, so that a value out of range cannot wrap into a valid one.
func narrow(value int) int32 { return int32(min(max(value, math.MinInt32), math.MaxInt32)) }

func flag(on bool) int32 {
	if on {
		return 1
	}
	return 0
}
