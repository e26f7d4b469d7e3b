package cullkit

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"cullkit/internal/raw"
)

func TestGoroutinesShareAnOperator(t *testing.T) {
	onEachDevice(t, func(r rig) {
		const goroutines, rounds = 32, 100
		sort := build(r, NewSort, SortOptions{})
		var finished sync.WaitGroup
		defer finished.Wait()
		for id := range goroutines {
			stream, err := r.context.NewStream()
			r.own(stream, err)
			length := id + 2
			tensors := SortTensors{Input: r.zeros(Int64, length), Values: r.zeros(Int64, length)}
			misfit := SortTensors{Input: tensors.Input, Values: r.zeros(Int64, 1)}
			finished.Add(1)
			go func() {
				defer finished.Done()
				for round := range rounds {
					input, got := make([]int, length), make([]int, length)
					for i := range input {
						input[i] = (i*7919 + round*id) % 101
					}
					err := errors.Join(
						stream.Copy(tensors.Input, FromSlice(input, length)),
						sort.Enqueue(stream, tensors, nil),
						stream.Copy(FromSlice(got, length), tensors.Values))
					slices.Sort(input)
					if err != nil || !slices.Equal(got, input) {
						r.Errorf("got %v, %v, want %v", got, err, input)
					}
					own := fmt.Sprintf("expected shape [%d]", length)
					r.fails(sort.Enqueue(stream, misfit, nil), ErrInvalidArgument, own)
					if round == id {
						runtime.GC()
					}
				}
			}()
		}
	})
}

func TestErrorTextSurvivesRescheduling(t *testing.T) {
	r := newRig(t, CPU)
	var finished sync.WaitGroup
	for id := range 32 {
		finished.Add(1)
		go func() {
			defer finished.Done()
			for range 20 {
				err := invoke(func() int32 {
					defer runtime.Gosched()
					var data unsafe.Pointer
					return raw.Cull_buffer_create(r.context.handle.device.context, int32(100+id), 1, &data)
				})
				r.fails(err, ErrInvalidArgument, fmt.Sprint("got ", 100+id))
			}
		}()
	}
	finished.Wait()
}
