package cullkit

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type vector struct {
	name        string
	operator    string
	outputShape []int    // nil for a backward pass
	options     []string // each is NAME=VALUES
	tensors     []vectorTensor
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
			vectors = append(vectors, vector{
				name: words[1], operator: words[2], outputShape: parseShape(t, words[3]), options: words[4:],
			})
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

func parseShape(t *testing.T, text string) (shape []int) {
	if text == "-" {
		return nil
	}
	for _, word := range strings.Split(text, ",") {
		size, err := strconv.Atoi(word)
		if err != nil {
			t.Fatal(err)
		}
		shape = append(shape, size)
	}
	return shape
}

func parseTensor(t *testing.T, words []string) vectorTensor {
	dtype := map[string]DType{
		"float32": Float32, "int8": Int8, "uint8": Uint8, "int32": Int32, "int64": Int64,
	}[words[2]]
	tensor := vectorTensor{output: words[0] == "out", field: words[1], dtype: dtype, shape: parseShape(t, words[3])}
	var data bytes.Buffer
	for _, word := range words[4:] {
		number, err := strconv.ParseFloat(word, 8*max(dtype.Size(), 4))
		if err != nil {
			t.Fatal(err)
		}
		value := map[DType]any{
			Float32: float32(number), Int8: int8(number), Uint8: uint8(number), Int32: int32(number), Int64: int64(number),
		}[dtype]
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

// forward checks cases with an operator's forward pass, whose struct of tensors is T.
func forward[T, O any, P interface {
	io.Closer
	Run(T) error
	Enqueue(*Stream, T, *Buffer) error
	WorkspaceSize(T) (int, error)
	OutputShape(T) ([]int, error)
}](create func(*Context, O) (P, error)) func(rig, vector) {
	return func(r rig, v vector) {
		o := build(r, create, optionsOf[O](r, v))
		pass[T]{o.Run, o.Enqueue, o.WorkspaceSize, o.OutputShape}.check(r, v)
	}
}

func backward[T, O any, P interface {
	io.Closer
	BackwardRun(T) error
	BackwardEnqueue(*Stream, T, *Buffer) error
	BackwardWorkspaceSize(T) (int, error)
}](create func(*Context, O) (P, error)) func(rig, vector) {
	return func(r rig, v vector) {
		o := build(r, create, optionsOf[O](r, v))
		pass[T]{o.BackwardRun, o.BackwardEnqueue, o.BackwardWorkspaceSize, nil}.check(r, v)
	}
}

// fieldOf finds a field, or an entry of one, as in "levels[2]".
func fieldOf(r rig, structPointer any, cName string) reflect.Value {
	if list, rest, isEntry := strings.Cut(cName, "["); isEntry {
		index, err := strconv.Atoi(strings.TrimSuffix(rest, "]"))
		r.ok(err)
		return fieldOf(r, structPointer, list).Index(index)
	}
	field := reflect.ValueOf(structPointer).Elem().FieldByNameFunc(func(name string) bool {
		return plain(name) == plain(cName)
	})
	if !field.IsValid() {
		r.Fatalf("unknown field %s", cName)
	}
	return field
}

func optionsOf[O any](r rig, v vector) (options O) {
	for _, option := range v.options {
		name, text, _ := strings.Cut(option, "=")
		// Go gives the number of spatial axes as the length of a slice.
		if name != "spatial_axes" {
			setOption(r, fieldOf(r, &options, name), text)
		}
	}
	return options
}

func setOption(r rig, field reflect.Value, text string) {
	switch constant, isConstant := constants[text]; {
	case field.Kind() == reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		setOption(r, field.Elem(), text)
	case field.Kind() == reflect.Slice || field.Kind() == reflect.Array:
		words := strings.Split(text, ",")
		if field.Kind() == reflect.Slice {
			field.Set(reflect.MakeSlice(field.Type(), len(words), len(words)))
		}
		for i, word := range words {
			setOption(r, field.Index(i), word)
		}
	case field.Kind() == reflect.Bool:
		field.SetBool(text != "0")
	case isConstant:
		field.SetInt(int64(constant.inGo))
	default:
		number, err := strconv.ParseFloat(text, 64)
		r.ok(err)
		field.Set(reflect.ValueOf(number).Convert(field.Type()))
	}
}

func fill[T any](r rig, v vector, tensorOf func(vectorTensor) *Tensor) (tensors T) {
	for _, tensor := range v.tensors {
		fieldOf(r, &tensors, tensor.field).Set(reflect.ValueOf(tensorOf(tensor)))
	}
	return tensors
}

// check runs a case in every way.
func (p pass[T]) check(r rig, v vector) {
	placeholders := fill[T](r, v, func(t vectorTensor) *Tensor { return Placeholder(t.dtype, t.shape...) })
	if p.outputShape != nil {
		if shape, err := p.outputShape(placeholders); err != nil || !slices.Equal(shape, v.outputShape) {
			r.Errorf("output shape: got %v, %v, want %v", shape, err, v.outputShape)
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

func TestVectors(t *testing.T) {
	for _, v := range readVectors(t) {
		check, known := vectorCheckers[v.operator]
		if !known {
			t.Fatalf("unknown operator %s", v.operator)
		}
		t.Run(v.name, func(t *testing.T) { onEachDevice(t, func(r rig) { check(r, v) }) })
	}
}
