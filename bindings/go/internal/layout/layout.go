// Package layout shows tests what the C compiler makes of the headers. A test file cannot use cgo.
package layout

// #cgo pkg-config: cullkit
// #include <cullkit/cullkit.h>
import "C"

// DLPack's constants.
const (
	DLCPU      = C.kDLCPU
	DLCUDA     = C.kDLCUDA
	DLCUDAHost = C.kDLCUDAHost
	DLInt      = C.kDLInt
	DLUInt     = C.kDLUInt
	DLFloat    = C.kDLFloat
	DLBfloat   = C.kDLBfloat
)
