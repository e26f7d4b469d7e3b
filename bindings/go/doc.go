// Package cullkit is exact, fast post-processing for object detectors, on the CPU and on NVIDIA
// GPUs. The package needs cgo, pkg-config and the installed C library, whose header cullkit.h gives
// every operator's exact rules and limits.
//
// Open a device with [NewContext], make an operator with a function such as [NewDetect], and call
// its [Operator.Run] on tensors over your slices or over a [Buffer]. The caller provides outputs.
//
// # Options
//
// The zero value of any options means the defaults. A field whose default is not zero is a pointer
// or a slice: nil is the default, and [Ptr] gives any other value, 0 and false included.
//
// # Field names
//
// Write struct literals with field names, since a later release may append fields. Only these short
// structs never grow: [ContextOptions], [Error], [Letterbox], [OverlapOptions], [OverlapTensors],
// [PeaksOptions], [PeaksTensors], [PoolTensors], [PoolBackwardTensors], [SortOptions], [SortTensors],
// [TVMFilterOptions], [UnpoolOptions] and [UnpoolTensors].
//
// # Shapes
//
// B counts images, N boxes, K a box's numbers, C classes and M results. "Float" is [Float16],
// [BFloat16], [Float32] or [Float64]. A nil tensor is absent.
//
// # Goroutines and Close
//
// Everything may be shared among goroutines, but concurrent runs need their own outputs and
// workspaces. Contexts, operators, streams and buffers may be closed in any order, more than once,
// and during a call that uses them, for which Close waits. Later calls return [ErrClosed]. The
// garbage collector closes what is forgotten, but it cannot tell when a GPU is short of memory.
package cullkit
