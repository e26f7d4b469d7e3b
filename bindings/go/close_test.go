package cullkit

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"testing"
)

func TestUseAfterClose(t *testing.T) {
	onEachDevice(t, func(r rig) {
		closeTwice := func(c io.Closer) {
			r.ok(c.Close())
			r.ok(c.Close())
		}
		pool := build(r, NewPool, PoolOptions{})
		tensors := PoolTensors{Input: r.zeros(Float32, 1, 1, 1, 1), Output: r.zeros(Float32, 1, 1, 1, 1)}
		workspace := r.buffer(MemoryDevice, 8)

		closeTwice(workspace)
		r.fails(pool.Enqueue(r.stream, tensors, workspace), ErrClosed, "workspace")
		closeTwice(tensors.Output.memory.buffer)
		r.fails(pool.Run(tensors), ErrClosed, "Output")
		r.fails(r.stream.Copy(tensors.Input, tensors.Output), ErrClosed, "source")
		closeTwice(r.stream)
		r.fails(r.stream.Wait(), ErrClosed, "stream")
		r.fails(pool.Enqueue(r.stream, PoolTensors{}, nil), ErrClosed, "stream")
		closeTwice(pool)
		r.fails(pool.Run(tensors), ErrClosed, "operator")
		r.fails(pool.BackwardRun(PoolBackwardTensors{}), ErrClosed, "operator")
		r.fails(second(pool.OutputShape(tensors)), ErrClosed, "operator")
		r.fails(second(pool.WorkspaceSize(tensors)), ErrClosed, "operator")
		closeTwice(r.context)
		r.fails(second(NewSort(r.context, SortOptions{})), ErrClosed, "context")
		r.fails(second(r.context.NewStream()), ErrClosed, "context")
		r.fails(second(r.context.WrapStream(0)), ErrClosed, "context")
		r.fails(second(r.context.NewBuffer(MemoryDevice, 1)), ErrClosed, "context")
		r.fails(second(r.context.WrapBuffer(MemoryDevice, nil, 0)), ErrClosed, "context")
		if r.context.Name() == "" {
			r.Error("the context has no name")
		}
	})
}

func TestContextAndOperatorMayCloseFirst(t *testing.T) {
	onEachDevice(t, func(r rig) {
		sort := build(r, NewSort, SortOptions{})
		tensors := SortTensors{Input: r.upload(FromSlice([]int32{2, 1}, 2)), Values: r.zeros(Int32, 2)}
		r.ok(r.context.Close())
		r.ok(sort.Enqueue(r.stream, tensors, nil))
		r.ok(sort.Close())
		r.ok(tensors.Input.memory.buffer.Close())
		expect[int32](r, tensors.Values, 1, 2)
	})
}

func TestCloseWaitsForACall(t *testing.T) {
	r := newRig(t, CPU)
	inCall := true // the race detector sees any destroy that does not come after release
	h := newHandle(r.context.handle.device, func() error {
		if inCall {
			return errors.New("destroyed during a call")
		}
		return nil
	})
	r.ok(h.acquire("handle"))
	closed := make(chan error)
	go func() { closed <- h.close() }()
	for h.acquire("handle") == nil {
		h.release()
		runtime.Gosched()
	}
	inCall = false
	h.release()
	r.ok(<-closed)
}

func TestCloseRacesRuns(t *testing.T) {
	onEachDevice(t, func(r rig) {
		const length, runners = 1 << 16, 4
		for round := range 12 {
			sort := build(r, NewSort, SortOptions{})
			input := r.zeros(Float32, length)
			stream, err := r.context.NewStream()
			r.own(stream, err)
			victim := []io.Closer{sort, input.memory.buffer, stream}[round%3]

			var started, finished sync.WaitGroup
			for range runners {
				tensors := SortTensors{Input: input, Indices: r.zeros(Int32, length)}
				run := func() error { return errors.Join(sort.Enqueue(stream, tensors, nil), stream.Wait()) }
				started.Add(1)
				finished.Add(1)
				go func() {
					defer finished.Done()
					err := run()
					started.Done()
					for err == nil {
						err = run()
					}
					r.fails(err, ErrClosed, "")
				}()
			}
			started.Wait()
			other := make(chan error)
			go func() { other <- victim.Close() }()
			err = errors.Join(victim.Close(), <-other)
			finished.Wait()
			r.ok(err)
		}
	})
}

func TestTheCollectorClosesWhatIsForgotten(t *testing.T) {
	onEachDevice(t, func(r rig) {
		users := &r.context.handle.device.users
		buffer, err := r.context.NewBuffer(MemoryDevice, 4)
		r.ok(err)
		kept := buffer.Tensor(Int32)
		before := users.Load()
		r.ok(second(r.context.NewBuffer(MemoryDevice, 4)))
		r.ok(second(r.context.NewStream()))
		r.ok(second(NewPool(r.context, PoolOptions{})))
		for users.Load() > before { // a leak ends in go test's timeout
			runtime.GC()
			runtime.Gosched()
		}
		r.ok(r.stream.Copy(kept, FromSlice([]int32{7})))
		expect[int32](r, kept, 7)
		r.ok(kept.memory.buffer.Close())
	})
}
