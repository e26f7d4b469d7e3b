package cullkit

import (
	"fmt"
	"math"
	"reflect"
)

// A Ranked is one result of [TopK].
type Ranked[E Element] struct {
	_ needsFieldNames

	Value E   // with the bits that it has in the input
	Index int // its place in its row
}

// TopKInputs are the inputs of [TopK].
type TopKInputs struct {
	_ needsFieldNames

	Input    *Tensor // float, bool or integer, in rows along the last axis
	Smallest bool    // the smallest are wanted, in place of the largest
	Stream   *Stream // the work follows what is queued on it; default: the legacy default stream
}

// TopK gives the k largest of each row, the largest first, as the operator [Sort] finds them. The rows
// of all other axes come in row-major order, and k is at most their length. The package's overview
// says what one call does.
//
// E is the input's type, or uint16 for the bits of [Float16] and [BFloat16]. TopK is not a method of
// [Context] because a method cannot have a type parameter.
func TopK[E Element](context *Context, k int, inputs TopKInputs) ([][]Ranked[E], error) {
	if k < 0 {
		return nil, invalid("k: expected 0 or more, got %d", k)
	}
	sort, err := NewSort(context, SortOptions{K: &k, Descending: !inputs.Smallest})
	if err != nil {
		return nil, err
	}
	defer sort.Close()
	tensors := SortTensors{Input: inputs.Input}
	shape, err := sort.OutputShape(tensors)
	if err != nil {
		return nil, err
	}
	dtype, asked := inputs.Input.dtype, dtypeOfKind[reflect.TypeFor[E]().Kind()]
	if asBits := asked == Uint16 && (dtype == Float16 || dtype == BFloat16); asked != dtype && !asBits {
		return nil, &Error{ErrInvalidDType, fmt.Sprintf("Input: expected %v like TopK's type, got %v", asked, dtype)}
	}
	// C takes any number of empty rows, but each needs a slice here.
	count := saturatingProduct(shape[:len(shape)-1]...)
	if count > math.MaxInt32 {
		return nil, &Error{ErrUnsupported, fmt.Sprintf("Input: expected under 2^31 rows, got %d", count)}
	}
	var trip roundTrip
	var values []E
	var indices []int32
	fetch(&trip, &values, &tensors.Values, dtype, shape...)
	fetch(&trip, &indices, &tensors.Indices, Int32, shape...)
	if err := makeTrip(&trip, context, &sort.Operator, &tensors, inputs.Stream); err != nil {
		return nil, err
	}
	ranked, rows := make([]Ranked[E], len(values)), make([][]Ranked[E], count)
	for i, value := range values {
		ranked[i] = Ranked[E]{Value: value, Index: int(indices[i])}
	}
	for i := range rows {
		rows[i] = row(ranked, i, k)
	}
	return rows, nil
}
