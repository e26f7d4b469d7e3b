//go:build !cgo

package raw

// The compiler quotes this text as it refuses the line.
var _ int = "cullkit needs cgo: install a C compiler such as gcc, and set CGO_ENABLED=1"
