package cullkit

import (
	"fmt"
	"reflect"
	"unsafe"

	"cullkit/internal/raw"
)

// A DType is the type of a tensor's elements.
type DType int32

// The element types. Each operator's tensors say which they take.
const (
	Bool DType = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
	Float8E4M3FN
	Float8E5M2
)

var dtypes = [...]struct {
	name string
	code int
	size int
}{
	Bool:         {"bool", raw.CULL_DL_BOOL, 1},
	Int8:         {"int8", raw.DLInt, 1},
	Int16:        {"int16", raw.DLInt, 2},
	Int32:        {"int32", raw.DLInt, 4},
	Int64:        {"int64", raw.DLInt, 8},
	Uint8:        {"uint8", raw.DLUInt, 1},
	Uint16:       {"uint16", raw.DLUInt, 2},
	Uint32:       {"uint32", raw.DLUInt, 4},
	Uint64:       {"uint64", raw.DLUInt, 8},
	Float16:      {"float16", raw.DLFloat, 2},
	BFloat16:     {"bfloat16", raw.DLBfloat, 2},
	Float32:      {"float32", raw.DLFloat, 4},
	Float64:      {"float64", raw.DLFloat, 8},
	Float8E4M3FN: {"float8_e4m3fn", raw.CULL_DL_FLOAT8_E4M3FN, 1},
	Float8E5M2:   {"float8_e5m2", raw.CULL_DL_FLOAT8_E5M2, 1},
}

func (d DType) known() bool { return d >= Bool && int(d) < len(dtypes) }

// Size gives the bytes in one element, or 0 for an unknown type.
func (d DType) Size() int {
	if !d.known() {
		return 0
	}
	return dtypes[d].size
}

// String gives a name such as "float32".
func (d DType) String() string {
	if !d.known() {
		return fmt.Sprintf("DType(%d)", int32(d))
	}
	return dtypes[d].name
}

func (d DType) dlpack() raw.DLDataType {
	return raw.DLDataType{Code: uint8(dtypes[d].code), Bits: uint8(8 * dtypes[d].size), Lanes: 1}
}

// An Element is a Go type that a tensor can hold. An int is an [Int64], and a uint a [Uint64].
type Element interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64
}

// The next line compiles only where an int has 64 bits.
const _ = unsafe.Sizeof(0) - 8

var dtypeOfKind = [...]DType{
	reflect.Bool:    Bool,
	reflect.Int:     Int64,
	reflect.Int8:    Int8,
	reflect.Int16:   Int16,
	reflect.Int32:   Int32,
	reflect.Int64:   Int64,
	reflect.Uint:    Uint64,
	reflect.Uint8:   Uint8,
	reflect.Uint16:  Uint16,
	reflect.Uint32:  Uint32,
	reflect.Uint64:  Uint64,
	reflect.Float32: Float32,
	reflect.Float64: Float64,
}
