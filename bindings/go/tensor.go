package cullkit

import (
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"
)

// A Tensor gives an element type and a shape to the memory of a slice or a [Buffer], without a copy.
// A tensor never changes, and may be used again and again. Every call refuses a tensor that does not
// fit its memory. A tensor with no axes is a scalar.
type Tensor struct {
	memory  region
	dtype   DType
	offset  int // of the first element, in elements
	shape   []int
	strides []int  // in elements; nil for row-major
	fault   string // why calls refuse the tensor
}

// A region is the memory that a tensor and its views must stay within.
type region struct {
	data        unsafe.Pointer
	size        int
	buffer      *Buffer // nil for a slice
	placeholder bool
}

// FromSlice describes data as a row-major tensor in host memory. The shape must account for every
// element.
func FromSlice[E Element](data []E, shape ...int) *Tensor {
	return FromSliceAs(dtypeOfKind[reflect.TypeFor[E]().Kind()], data, shape...)
}

// FromSliceAs is like [FromSlice], but takes the bits of data to be of another type: a []uint16 as
// [Float16], say, or the []byte from an inference runtime as [Float32].
func FromSliceAs[E Element](dtype DType, data []E, shape ...int) *Tensor {
	memory := region{size: len(data) * int(reflect.TypeFor[E]().Size())}
	if len(data) > 0 {
		memory.data = unsafe.Pointer(&data[0])
	}
	t := newTensor(memory, dtype, 0, shape, nil)
	if t.fault == "" && t.denseSize() != memory.size {
		t.fault = t.misfit()
	}
	return t
}

// Placeholder describes a tensor without memory, for [Operator.OutputShape] and
// [Operator.WorkspaceSize].
func Placeholder(dtype DType, shape ...int) *Tensor {
	return newTensor(region{size: math.MaxInt, placeholder: true}, dtype, 0, shape, nil)
}

// View describes the same memory in another way. The view starts offset elements after t.
// Strides count elements, and may be negative or, in an input, zero; nil means row-major. The view
// may reach anywhere in the slice or buffer.
func (t *Tensor) View(offset int, shape, strides []int) *Tensor {
	if t.fault != "" {
		return t
	}
	return newTensor(t.memory, t.dtype, t.offset+offset, shape, strides)
}

func newTensor(memory region, dtype DType, offset int, shape, strides []int) *Tensor {
	t := &Tensor{memory, dtype, offset, slices.Clone(shape), slices.Clone(strides), ""}
	switch {
	case !dtype.known():
		t.fault = fmt.Sprintf("expected an element type, got %v", dtype)
	case slices.ContainsFunc(shape, func(size int) bool { return size < 0 }):
		t.fault = fmt.Sprintf("expected no negative size, got %v", t.shape)
	case strides != nil && len(strides) != len(shape):
		t.fault = fmt.Sprintf("expected a stride for each axis of %v, got %v", t.shape, t.strides)
	case !t.fits():
		t.fault = t.misfit()
	}
	return t
}

// fits tells whether every element is within the memory, which C cannot know.
func (t *Tensor) fits() bool {
	capacity := t.memory.size / t.dtype.Size()
	if t.offset < 0 || t.offset > capacity {
		return false
	}
	if slices.Contains(t.shape, 0) {
		return true
	}
	before, after := t.offset, capacity-t.offset-1 // the room on each side of the first element
	rowMajor := 1
	for axis := len(t.shape) - 1; axis >= 0; axis-- {
		stride, room := rowMajor, &after
		if t.strides != nil {
			stride = t.strides[axis]
		}
		if stride < 0 {
			stride, room = -stride, &before
		}
		overflow, span := bits.Mul64(uint64(stride), uint64(t.shape[axis]-1))
		if overflow != 0 || *room < 0 || span > uint64(*room) {
			return false
		}
		*room -= int(span)
		rowMajor *= t.shape[axis]
	}
	return after >= 0
}

func (t *Tensor) misfit() string {
	layout := fmt.Sprintf("%v of shape %v", t.dtype, t.shape)
	if t.strides != nil || t.offset != 0 {
		layout += fmt.Sprintf(" with strides %v at offset %d", t.strides, t.offset)
	}
	return fmt.Sprintf("expected a tensor that fits its %d bytes, got %s", t.memory.size, layout)
}

// denseSize gives the bytes in a row-major tensor, or -1 if it has another layout.
func (t *Tensor) denseSize() int {
	if slices.Contains(t.shape, 0) {
		return 0
	}
	count := 1
	for axis := len(t.shape) - 1; axis >= 0; axis-- {
		if t.strides != nil && t.shape[axis] != 1 && t.strides[axis] != count {
			return -1
		}
		count *= t.shape[axis]
	}
	return count * t.dtype.Size()
}

func (t *Tensor) byteOffset() int { return t.offset * t.dtype.Size() }

// byteSpan gives the bytes of the memory from the lowest element to the end of the highest.
func (t *Tensor) byteSpan() (begin, end int) {
	begin = t.byteOffset()
	if size := t.denseSize(); size >= 0 {
		return begin, begin + size
	}
	end = begin + t.dtype.Size()
	for axis, stride := range t.strides {
		span := (t.shape[axis] - 1) * stride * t.dtype.Size()
		begin, end = begin+min(span, 0), end+max(span, 0)
	}
	return begin, end
}
