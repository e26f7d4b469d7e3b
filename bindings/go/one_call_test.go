package cullkit

import (
	"math"
	"math/rand"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// noise gives numbers from 0 to 1, which depend only on their count.
func noise(count int) []float32 {
	source, values := rand.New(rand.NewSource(int64(count))), make([]float32, count)
	for i := range values {
		values[i] = source.Float32()
	}
	return values
}

func scattered(shape ...int) *Tensor { return FromSlice(noise(saturatingProduct(shape...)), shape...) }

// gives makes a check of a call's two results.
func gives[T any](r rig, want T) func(T, error) {
	return func(got T, err error) {
		r.Helper()
		if err != nil || !reflect.DeepEqual(got, want) {
			r.Errorf("got %v, %v, want %v", got, err, want)
		}
	}
}

func TestNMSGivesTheOperatorsResults(t *testing.T) {
	const n = 300
	rows, classes, mask := scattered(3, n, 6), make([]uint8, n), make([]bool, n)
	for i := range n {
		classes[i], mask[i] = uint8(i%3), i%7 != 0
	}
	onEachDevice(t, func(r rig) {
		for format, k := range map[BoxFormat]int{BoxXYXY: 4, BoxCXCYWHR: 5} {
			options := NMSOptions{BoxFormat: format, IoUThreshold: Ptr(0.3)}
			inputs := NMSInputs{
				Boxes:       rows.View(0, []int{3, n, k}, []int{6 * n, 6, 1}),
				Scores:      rows.View(5, []int{3, n}, []int{6 * n, 6}),
				Classes:     FromSlice(classes, n).View(0, []int{3, n}, []int{0, 1}),
				ValidMask:   FromSlice(mask, n).View(0, []int{3, n}, []int{0, 1}),
				ValidCounts: FromSlice([]int{n, 0, 40}, 3),
			}
			tensors, kept, counts := inputs.tensors(), make([]int, 3*n), make([]int32, 3)
			tensors.Indices, tensors.Counts = FromSlice(kept, 3, n), FromSlice(counts, 3)
			r.ok(build(newRig(r.T, CPU), NewNMS, options).Run(tensors))
			if counts[0] <= counts[2] || counts[2] == 0 {
				r.Fatalf("too few boxes for a test: %v", counts)
			}
			gives(r, [][]int{kept[:counts[0]], {}, kept[2*n:][:counts[2]]})(r.context.NMS(options, inputs))
		}
	})
}

func TestNMSTakesOneImageOrNone(t *testing.T) {
	boxes, scores := FromSlice([]float64{0, 0, 9, 9, 1, 1, 9, 9}, 8), FromSlice([]int8{1, 2}, 2)
	onEachDevice(t, func(r rig) {
		nms := func(shape ...int) ([][]int, error) {
			inputs := NMSInputs{Boxes: boxes.View(0, append(shape, 4), nil), Scores: scores.View(0, shape, nil)}
			return r.context.NMS(NMSOptions{}, inputs)
		}
		gives(r, [][]int{{1}})(nms(2))
		gives(r, [][]int{{}})(nms(0))
		gives(r, [][]int{{}, {}})(nms(2, 0))
		gives(r, [][]int{})(nms(0, 2))
	})
}

func TestTopKRanksEachRow(t *testing.T) {
	const big = math.MaxInt64 - 1 // which no float holds
	values := FromSlice([]int{3, big, 3, -1, 0, 0, 5, 4}, 8)
	rows := func(shape ...int) TopKInputs { return TopKInputs{Input: values.View(0, shape, nil)} }
	at := func(value, index int) Ranked[int] { return Ranked[int]{Value: value, Index: index} }
	onEachDevice(t, func(r rig) {
		largest := [][]Ranked[int]{{at(big, 1), at(3, 0)}, {at(5, 2), at(4, 3)}}
		gives(r, largest)(TopK[int](r.context, 2, rows(2, 4)))
		gives(r, largest)(TopK[int](r.context, 2, rows(2, 1, 4)))
		smallest := TopKInputs{Input: values, Smallest: true}
		gives(r, [][]Ranked[int]{{at(-1, 3), at(0, 4), at(0, 5)}})(TopK[int](r.context, 3, smallest))
		gives(r, [][]Ranked[int]{nil, nil})(TopK[int](r.context, 0, rows(2, 4)))
		gives(r, [][]Ranked[int]{})(TopK[int](r.context, 2, rows(0, 4)))
		halves := TopKInputs{Input: FromSliceAs(Float16, []uint16{0xc000, 0x3c00}, 2)} // -2 and 1
		gives(r, [][]Ranked[uint16]{{{Value: 0x3c00, Index: 1}}})(TopK[uint16](r.context, 1, halves))
	})
}

func TestNMSAndTopKNameBadInputs(t *testing.T) {
	onEachDevice(t, func(r rig) {
		topK := func(k int, input *Tensor) error { return second(TopK[float32](r.context, k, TopKInputs{Input: input})) }
		r.fails(topK(5, scattered(4)), ErrInvalidArgument, "k: expected at most")
		r.fails(topK(NoLimit, scattered(4)), ErrInvalidArgument, "k: expected 0 or more")
		r.fails(topK(1, nil), ErrInvalidArgument, "input:")
		r.fails(topK(1, FromSlice([]int32{1}, 1)), ErrInvalidDType, "expected float32 like TopK's type, got int32")
		r.fails(topK(0, scattered(1<<40, 0)), ErrUnsupported, "under 2^31 rows")
		r.fails(second(TopK[int](nil, 1, TopKInputs{})), ErrInvalidArgument, "context")
		inputs := NMSInputs{Boxes: scattered(1, 4), Scores: scattered(2), Stream: r.stream}
		r.fails(second(r.context.NMS(NMSOptions{}, inputs)), ErrInvalidArgument, "scores:")
		inputs.Scores = scattered(1)
		r.ok(r.stream.Close())
		r.fails(second(r.context.NMS(NMSOptions{}, inputs)), ErrClosed, "stream")
	})
}

func TestOneCallDoesNotMixDevices(t *testing.T) {
	gpu, cpu := newRig(t, CUDA), newRig(t, CPU)
	inputs := TopKInputs{Input: gpu.zeros(Float32, 4)}
	cpu.fails(second(TopK[float32](cpu.context, 1, inputs)), ErrInvalidArgument, "input:")
	inputs.Stream = cpu.stream
	gpu.fails(second(TopK[float32](gpu.context, 1, inputs)), ErrInvalidArgument, "stream:")
}

func TestInputsMayLieAnywhere(t *testing.T) {
	slice := scattered(2, 7, 500)
	onEachDevice(t, func(r rig) {
		inputs := DetectInputs{Head: slice, ClassFilter: FromSlice([]bool{true, false, true}, 3)}
		want := longForm(r, DetectOptions{}, inputs.tensors(), headSizes{4, 0})
		own, ofTheCPU := r.upload(slice), newRig(r.T, CPU).upload(slice)
		pinned := r.buffer(MemoryPinned, slice.denseSize()).Tensor(Float32, slice.shape...)
		r.ok(r.stream.Copy(pinned, slice))
		foreign, err := r.context.WrapBuffer(MemoryDevice, own.memory.data, slice.denseSize())
		r.own(foreign, err)
		foreignStream, err := r.context.WrapStream(r.stream.Native())
		r.own(foreignStream, err)
		for _, inputs.Head = range []*Tensor{slice, own, ofTheCPU, pinned, foreign.Tensor(Float32, slice.shape...)} {
			for _, inputs.Stream = range []*Stream{nil, r.stream, foreignStream} {
				gives(r, want)(r.context.Detect(DetectOptions{}, inputs))
			}
		}
	})
}

// Nothing here waits by hand, so on a GPU a call that ran too early would see zeros.
func TestOneCallFollowsQueuedWork(t *testing.T) {
	values := noise(1 << 18)
	onEachDevice(t, func(r rig) {
		tensors := SortTensors{Input: r.upload(FromSlice(values, len(values))), Values: r.zeros(Float32, len(values))}
		r.ok(build(r, NewSort, SortOptions{Descending: true}).Enqueue(r.stream, tensors, nil))
		gives(r, [][]Ranked[float32]{{{Value: slices.Max(values)}}})(
			TopK[float32](r.context, 1, TopKInputs{Input: tensors.Values, Stream: r.stream}))
	})
}

// Sizes go up and down, so that the context's memory is both replaced and used again.
func TestGoroutinesShareAContext(t *testing.T) {
	onEachDevice(t, func(r rig) {
		var finished sync.WaitGroup
		defer finished.Wait()
		for id := range 8 {
			stream, err := r.context.NewStream()
			r.own(stream, err)
			finished.Add(1)
			go func() {
				defer finished.Done()
				for round := range 30 {
					length := 1 + (round*613+id*97)%2000
					values, want := make([]int, length), make([]Ranked[int], length)
					for i := range values {
						values[i] = 10000*id + round + i
						want[length-1-i] = Ranked[int]{Value: values[i], Index: i}
					}
					inputs := TopKInputs{Input: FromSlice(values, length), Stream: []*Stream{nil, stream}[id%2]}
					if got, err := TopK[int](r.context, length, inputs); err != nil || !slices.Equal(got[0], want) {
						r.Errorf("goroutine %d, round %d: wrong results, or %v", id, round, err)
					}
				}
			}()
		}
	})
}

func TestAContextKeepsItsScratchUntilItIsClosed(t *testing.T) {
	onEachDevice(t, func(r rig) {
		scratchAfter := func(length int) scratch {
			r.ok(second(TopK[float32](r.context, length, TopKInputs{Input: scattered(length)})))
			if idle := r.context.scratches.idle; len(idle) != 1 {
				r.Fatalf("got %d scratches", len(idle))
			}
			return *r.context.scratches.idle[0]
		}
		small, large := scratchAfter(10), scratchAfter(100000)
		runtime.GC()
		if small == large || scratchAfter(100000) != large || scratchAfter(10) != large {
			r.Error("the scratch did not grow once and then stay")
		}
		r.ok(r.context.Close())
		for _, buffer := range []*Buffer{small.device, small.pinned, large.device, large.pinned} {
			r.fails(buffer.handle.acquire("scratch"), ErrClosed, "")
		}
	})
}

func TestCloseRacesOneCall(t *testing.T) {
	inputs := TopKInputs{Input: scattered(1000)}
	onEachDevice(t, func(r rig) {
		var started, finished sync.WaitGroup
		defer finished.Wait()
		for range 4 {
			started.Add(1)
			finished.Add(1)
			go func() {
				defer finished.Done()
				_, err := TopK[float32](r.context, 1, inputs)
				started.Done()
				for k := 0; err == nil; k++ {
					_, err = TopK[float32](r.context, k%1000, inputs)
				}
				r.fails(err, ErrClosed, "context")
			}()
		}
		started.Wait()
		r.ok(r.context.Close())
	})
}

// A CPU context needs no uploads, but can carry them out.
func TestUploadsAreSharedAndViewsKeepTheirElements(t *testing.T) {
	r := newRig(t, CPU)
	rows, other := scattered(3000), scattered(2)
	views := []*Tensor{
		rows.View(4, []int{400}, []int{5}), rows.View(1995, []int{400, 4}, []int{-5, 1}),
		rows.View(2000, []int{3, 2}, []int{0, 1}), rows.View(2999, []int{2}, []int{-1}),
		other, other.View(0, []int{0, 2}, nil),
	}
	var c call
	defer c.end()
	r.ok(c.useStream(r.stream))
	var room carver
	staged, err := c.planUploads(make([]string, len(views)), views, &room)
	var sizes []int
	for _, u := range staged {
		sizes = append(sizes, u.end-u.begin)
	}
	slices.Sort(sizes)
	gives(r, []int{8, 8, 4 * 2002})(sizes, err)
	block := r.buffer(MemoryDevice, room.size)
	r.ok(invoke(func() int32 { return staged.enqueue(&c, block) }))
	for _, view := range views {
		k := view.shape[len(view.shape)-1]
		want, err := TopK[float32](r.context, k, TopKInputs{Input: view})
		r.ok(err)
		gives(r, want)(TopK[float32](r.context, k, TopKInputs{Input: staged.redirect(view, block)}))
	}
}
