// Package cullkit is exact, fast post-processing for object detectors, on the CPU and on NVIDIA
// GPUs. The package needs cgo, pkg-config and the installed C library, whose header cullkit.h gives
// every operator's exact rules and limits.
//
// # One call
//
// Open a device once with [NewContext]. [Context.Detect], [Context.NMS] and [TopK] then return their
// results in slices. On a GPU, each input may be in host memory or on that GPU, and a call waits for
// its stream once. The context keeps the memory of these calls until it is closed, a set for each
// goroutine that calls at the same time.
//
// # Operators
//
// An operator writes to tensors that you provide, so its results can stay on a GPU. Make one with a
// function such as [NewDetect], and call its [Operator.Run] on tensors over slices or over a [Buffer].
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
// [PoolTensors], [PoolBackwardTensors], [SortOptions], [SortTensors], [TVMFilterOptions],
// [UnpoolOptions] and [UnpoolTensors].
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
