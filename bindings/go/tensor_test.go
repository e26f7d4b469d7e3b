package cullkit

import (
	"math"
	"slices"
	"testing"
)

func TestViews(t *testing.T) {
	onEachDevice(t, func(r rig) {
		sort := build(r, NewSort, SortOptions{})
		input := r.upload(FromSlice([]int32{5, 9, 1, 8, 3, 7}, 6))
		for _, c := range []struct {
			view *Tensor
			want []int64
		}{
			{input.View(0, []int{3}, []int{2}), []int64{1, 2, 0}},
			{input.View(5, []int{3}, []int{-2}), []int64{0, 1, 2}},
			{input.View(1, []int{3}, []int{0}), []int64{0, 1, 2}},
			{input.View(4, []int{1}, nil).View(-3, []int{3}, nil), []int64{1, 2, 0}},
		} {
			indices := r.zeros(Int64, 3)
			r.ok(sort.Enqueue(r.stream, SortTensors{Input: c.view, Indices: indices}, nil))
			expect(r, indices, c.want...)
		}
		values := r.zeros(Int32, 6)
		r.ok(sort.Enqueue(r.stream, SortTensors{
			Input:  input.View(0, []int{3}, nil),
			Values: values.View(1, []int{3}, []int{2}),
		}, nil))
		expect[int32](r, values, 0, 1, 0, 5, 0, 9)
	})
}

func TestNarrowFloats(t *testing.T) {
	onEachDevice(t, func(r rig) {
		nms := build(r, NewClassNMS, ClassNMSOptions{MaxOutputPerClass: 1})
		for _, oneAndAHalf := range []*Tensor{
			FromSliceAs(Float16, []uint16{0x3e00}, 1, 1, 1),
			FromSliceAs(BFloat16, []uint16{0x3fc0}, 1, 1, 1),
			FromSliceAs(Float8E4M3FN, []byte{0x3c}, 1, 1, 1),
			FromSliceAs(Float8E5M2, []byte{0x3e}, 1, 1, 1),
		} {
			score := r.zeros(Float32, 1)
			r.ok(nms.Enqueue(r.stream, ClassNMSTensors{
				Boxes:          r.upload(FromSlice([]float32{0, 0, 1, 1}, 1, 1, 4)),
				Scores:         r.upload(oneAndAHalf),
				Selected:       r.zeros(Int64, 1, 3),
				SelectedScores: score,
				Counts:         r.zeros(Int32),
			}, nil))
			expect[float32](r, score, 1.5)
		}
	})
}

func TestElementTypes(t *testing.T) {
	r := newRig(t, CPU)
	detect := build(r, NewDetect, DetectOptions{})
	type label int16
	// The library says what it got in place of a head.
	for name, tensor := range map[string]*Tensor{
		"bool8": FromSlice([]bool{true}), "int8": FromSlice([]int8{1}), "int16": FromSlice([]label{1}),
		"int32": FromSlice([]int32{1}), "int64": FromSlice([]int{1}), "uint8": FromSlice([]byte{1}),
		"uint16": FromSlice([]uint16{1}), "uint32": FromSlice([]uint32{1}), "uint64": FromSlice([]uint{1}),
	} {
		r.fails(detect.Run(DetectTensors{Head: tensor}), ErrInvalidDType, "got "+name)
	}
	values := make([]float64, 3)
	r.ok(build(r, NewSort, SortOptions{}).Run(SortTensors{
		Input: FromSlice([]float64{0.1, -2, 0}, 3), Values: FromSlice(values, 3),
	}))
	if !slices.Equal(values, []float64{-2, 0, 0.1}) {
		t.Errorf("got %v", values)
	}
}

func TestTensorsStayWithinTheirMemory(t *testing.T) {
	onEachDevice(t, func(r rig) {
		sort := build(r, NewSort, SortOptions{})
		data := make([]float32, 6, 100)
		buffer := r.buffer(MemoryDevice, 27)
		bad := []*Tensor{
			FromSlice(data, 7), FromSlice(data, 5), FromSlice(data), FromSlice(data, -2, -3),
			FromSlice([]float32(nil), 1), FromSlice(data, 7).View(0, []int{1}, nil),
			FromSliceAs(Float64, data, 6), FromSliceAs(0, data, 6), FromSliceAs(99, data, 6), {},
			buffer.Tensor(Float32, 7), buffer.Tensor(Float32, 1<<32, 1<<32),
			r.buffer(MemoryDevice, 0).Tensor(Float32),
		}
		for _, six := range []*Tensor{FromSlice(data, 6), buffer.Tensor(Float32, 6)} {
			bad = append(bad,
				six.View(1, []int{6}, nil), six.View(-1, []int{1}, nil), six.View(6, nil, nil),
				six.View(math.MaxInt, []int{0}, nil), six.View(0, []int{2, 3}, []int{3, 2}),
				six.View(1, []int{2}, []int{-2}), six.View(0, []int{2, 3}, []int{1}),
				six.View(0, []int{5}, []int{1 << 62}), six.View(5, []int{3}, []int{math.MinInt}))
		}
		for _, tensor := range bad {
			r.fails(sort.Run(SortTensors{Input: tensor}), ErrInvalidArgument, "Input: ")
			r.fails(r.stream.Copy(tensor, FromSlice(data, 6)), ErrInvalidArgument, "target: ")
		}
	})
}

func TestTensorsCopyTheirShapes(t *testing.T) {
	r := newRig(t, CPU)
	shape, strides := []int{2}, []int{1}
	tensor := FromSlice([]int32{1, 2}, shape...).View(0, shape, strides)
	shape[0], strides[0] = 1000, 1000
	expect[int32](r, tensor, 1, 2)
}

func TestEmptyTensors(t *testing.T) {
	onEachDevice(t, func(r rig) {
		count := r.upload(FromSlice([]int32{9}))
		r.ok(build(r, NewNMS, NMSOptions{}).Enqueue(r.stream, NMSTensors{
			Boxes:   r.upload(FromSlice([]float32(nil), 0, 4)),
			Scores:  r.zeros(Float32, 0),
			Indices: r.zeros(Int64, 0),
			Counts:  count,
		}, nil))
		expect[int32](r, count, 0)
	})
}

// cgo refuses a pointer into an object that also holds unpinned pointers.
func TestArraysBesidePointers(t *testing.T) {
	r := newRig(t, CPU)
	record := &struct {
		next          *int
		input, values [2]int32
	}{next: new(int), input: [2]int32{2, 1}}
	values := FromSlice(record.values[:], 2)
	r.ok(build(r, NewSort, SortOptions{}).Run(SortTensors{Input: FromSlice(record.input[:], 2), Values: values}))
	expect[int32](r, values, 1, 2)
}
