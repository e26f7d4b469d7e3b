// Package raw is cullkit.h in Go. SWIG writes its functions from raw.i.
package raw

import "unsafe"

// DLPack's device types.
const (
	DLCPU      = 1
	DLCUDA     = 2
	DLCUDAHost = 3
)

// DLPack's type codes. cullkit.h has the codes that DLPack 0.6 lacks.
const (
	DLInt    = 0
	DLUInt   = 1
	DLFloat  = 2
	DLBfloat = 4
)

// DLDevice has the layout of its C namesake.
type DLDevice struct {
	DeviceType int32
	DeviceID   int32
}

// DLDataType has the layout of its C namesake.
type DLDataType struct {
	Code  uint8
	Bits  uint8
	Lanes uint16
}

// DLTensor has the layout of its C namesake.
type DLTensor struct {
	Data       unsafe.Pointer
	Device     DLDevice
	NDim       int32
	DType      DLDataType
	Shape      *int64
	Strides    *int64
	ByteOffset uint64
}

// Tensors stands for any operator's struct of tensors, each of which is a size and then pointers.
type Tensors struct {
	StructSize uintptr
	Fields     [MaxTensors]*DLTensor
}
