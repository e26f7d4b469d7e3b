// Code generated from cullkit.h by ./dev generate. DO NOT EDIT.

package raw

// MaxTensors is the most tensors that an operator takes, counting each level.
const MaxTensors = 48
