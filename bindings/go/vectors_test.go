package cullkit

import (
	"bytes"
	"encoding/binary"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type vector struct {
	name    string
	tensors []vectorTensor
}

type vectorTensor struct {
	output bool
	field  string
	dtype  DType
	shape  []int
	data   []byte
}

func readVectors(t *testing.T) []vector {
	text, err := os.ReadFile("../../tests/vectors/vectors.txt")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []vector
	for _, line := range strings.Split(string(text), "\n") {
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0] == "#":
		case words[0] == "case":
			vectors = append(vectors, vector{name: words[1]})
		default:
			last := &vectors[len(vectors)-1]
			last.tensors = append(last.tensors, parseTensor(t, words))
		}
	}
	if len(vectors) == 0 {
		t.Fatal("no cases")
	}
	return vectors
}

func parseTensor(t *testing.T, words []string) vectorTensor {
	dtype := map[string]DType{"float32": Float32, "int32": Int32, "int64": Int64}[words[2]]
	tensor := vectorTensor{output: words[0] == "out", field: words[1], dtype: dtype}
	for _, word := range strings.Split(words[3], ",") {
		size, err := strconv.Atoi(word)
		if err != nil {
			t.Fatal(err)
		}
		tensor.shape = append(tensor.shape, size)
	}
	var data bytes.Buffer
	for _, word := range words[4:] {
		number, err := strconv.ParseFloat(word, 8*dtype.Size())
		if err != nil {
			t.Fatal(err)
		}
		value := map[DType]any{Float32: float32(number), Int32: int32(number), Int64: int64(number)}[dtype]
		if value == nil {
			t.Fatalf("unknown dtype %s", words[2])
		}
		if err := binary.Write(&data, binary.NativeEndian, value); err != nil {
			t.Fatal(err)
		}
	}
	tensor.data = data.Bytes()
	return tensor
}

// A pass is an operator's methods for one direction.
type pass[T any] struct {
	run           func(T) error
	enqueue       func(*Stream, T, *Buffer) error
	workspaceSize func(T) (int, error)
	outputShape   func(T) ([]int, error)
}

func forward[T any](o *Operator[T]) pass[T] {
	return pass[T]{o.Run, o.Enqueue, o.WorkspaceSize, o.OutputShape}
}

func fill[T any](r rig, v vector, tensorOf func(vectorTensor) *Tensor) (tensors T) {
	for _, tensor := range v.tensors {
		field := reflect.ValueOf(&tensors).Elem().FieldByNameFunc(func(name string) bool {
			return plain(name) == plain(tensor.field)
		})
		if !field.IsValid() {
			r.Fatalf("unknown field %s", tensor.field)
		}
		field.Set(reflect.ValueOf(tensorOf(tensor)))
	}
	return tensors
}

// check runs a case in every way. wantShape is what OutputShape should give.
func (p pass[T]) check(r rig, v vector, wantShape ...int) {
	placeholders := fill[T](r, v, func(t vectorTensor) *Tensor { return Placeholder(t.dtype, t.shape...) })
	if p.outputShape != nil {
		if shape, err := p.outputShape(placeholders); err != nil || !slices.Equal(shape, wantShape) {
			r.Errorf("output shape: got %v, %v, want %v", shape, err, wantShape)
		}
	}
	size, err := p.workspaceSize(placeholders)
	r.ok(err)

	checkRun := func(place func(*Tensor) *Tensor, run func(T) error) {
		placed := map[string]*Tensor{}
		r.ok(run(fill[T](r, v, func(t vectorTensor) *Tensor {
			data := t.data
			if t.output {
				data = bytes.Repeat([]byte{0x5a}, len(data))
			}
			placed[t.field] = place(FromSliceAs(t.dtype, data, t.shape...))
			return placed[t.field]
		})))
		for _, t := range v.tensors {
			expect(r, placed[t.field], t.data...)
		}
	}
	checkRun(r.upload, func(t T) error { return p.enqueue(r.stream, t, r.buffer(MemoryDevice, size)) })
	checkRun(r.upload, func(t T) error { return p.enqueue(r.stream, t, nil) })
	checkRun(r.upload, p.run)
	if r.context.handle.device.id == host {
		checkRun(func(t *Tensor) *Tensor { return t }, p.run)
	}
}

func checkVector(r rig, v vector) {
	maxPool := PoolOptions{Kernel: []int{3, 3}, Stride: []int{2, 2}, PadBegin: []int{1, 1}, PadEnd: []int{1, 1}}
	unpool := UnpoolOptions{OutputSize: []int{5, 6}}
	switch v.name {
	case "nms":
		o := build(r, NewNMS, NMSOptions{IoUThreshold: Ptr(0.25), MaxOutput: Ptr(12)})
		forward(&o.Operator).check(r, v, 2, 12)
	case "nms_rotated":
		o := build(r, NewNMS, NMSOptions{BoxFormat: BoxCXCYWHR, Metric: MetricIoS, ScoreThreshold: Ptr(0.125)})
		forward(&o.Operator).check(r, v, 2, 24)
	case "soft_nms":
		o := build(r, NewSoftNMS, SoftNMSOptions{Sigma: Ptr(0.25), MaxOutput: Ptr(10)})
		forward(&o.Operator).check(r, v, 2, 10)
	case "overlap":
		o := build(r, NewOverlap, OverlapOptions{Metric: MetricDIoU})
		forward(&o.Operator).check(r, v, 4, 5)
	case "detect":
		o := build(r, NewDetect, DetectOptions{ScoreThreshold: Ptr(0.75), MaxDetections: Ptr(16)})
		forward(&o.Operator).check(r, v, 2, 16)
	case "class_nms":
		o := build(r, NewClassNMS, ClassNMSOptions{IoUThreshold: 0.25, ScoreThreshold: Ptr(0.875), MaxOutputPerClass: 3})
		forward(&o.Operator).check(r, v, 18, 3)
	case "tvm_filter":
		o := build(r, NewTVMFilter, TVMFilterOptions{ScoreThreshold: 0.5})
		forward(&o.Operator).check(r, v, 1, 24, 6)
	case "tvm_nms":
		o := build(r, NewTVMNMS, TVMNMSOptions{IoUThreshold: Ptr(0.25), TopK: 20})
		forward(&o.Operator).check(r, v, 2, 24, 6)
	case "sort":
		forward(&build(r, NewSort, SortOptions{Axis: Ptr(0)}).Operator).check(r, v, 24, 2)
	case "topk":
		o := build(r, NewSort, SortOptions{K: Ptr(5), Descending: true})
		forward(&o.Operator).check(r, v, 2, 5)
	case "max_pool":
		forward(&build(r, NewPool, maxPool).Operator).check(r, v, 1, 2, 3, 3)
	case "max_pool_backward":
		o := build(r, NewPool, maxPool)
		pass[PoolBackwardTensors]{o.BackwardRun, o.BackwardEnqueue, o.BackwardWorkspaceSize, nil}.check(r, v)
	case "avg_pool":
		o := build(r, NewPool, PoolOptions{Reduction: PoolAverage, Kernel: []int{2, 2}, CeilMode: true})
		forward(&o.Operator).check(r, v, 1, 2, 3, 3)
	case "unpool":
		forward(&build(r, NewUnpool, unpool).Operator).check(r, v, 1, 2, 5, 6)
	case "unpool_backward":
		o := build(r, NewUnpool, unpool)
		pass[PoolBackwardTensors]{o.BackwardRun, o.BackwardEnqueue, o.BackwardWorkspaceSize, nil}.check(r, v)
	default:
		r.Fatal("unknown case")
	}
}

func TestVectors(t *testing.T) {
	for _, v := range readVectors(t) {
		t.Run(v.name, func(t *testing.T) { onEachDevice(t, func(r rig) { checkVector(r, v) }) })
	}
}
