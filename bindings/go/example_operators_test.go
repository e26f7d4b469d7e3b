package cullkit_test

import (
	"errors"
	"fmt"
	"log"

	"cullkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleNMS() {
	cpu := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer cpu.Close()
	nms := must(cullkit.NewNMS(cpu, cullkit.NMSOptions{IoUThreshold: cullkit.Ptr(0.6)}))
	defer nms.Close()

	kept, count := make([]int, 3), make([]int32, 1)
	err := nms.Run(cullkit.NMSTensors{
		Boxes:   cullkit.FromSlice([]float32{0, 0, 10, 10, 1, 1, 11, 11, 20, 20, 30, 30}, 3, 4),
		Scores:  cullkit.FromSlice([]float32{0.9, 0.8, 0.7}, 3),
		Indices: cullkit.FromSlice(kept, 3),
		Counts:  cullkit.FromSlice(count, 1),
	})
	fmt.Println(kept[:count[0]], err)
	// Output: [0 2] <nil>
}

// The two largest scores in a column of packed rows.
func ExampleTensor_View() {
	cpu := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer cpu.Close()
	topK := must(cullkit.NewSort(cpu, cullkit.SortOptions{K: cullkit.Ptr(2), Descending: true}))
	defer topK.Close()

	rows := cullkit.FromSlice([]float32{7, 0.2, 8, 0.9, 9, 0.5}, 3, 2)
	best := make([]float32, 2)
	err := topK.Run(cullkit.SortTensors{
		Input:  rows.View(1, []int{3}, []int{2}),
		Values: cullkit.FromSlice(best, 2),
	})
	fmt.Println(best, err)
	// Output: [0.9 0.5] <nil>
}

func ExamplePlaceholder() {
	cpu := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer cpu.Close()
	pool := must(cullkit.NewPool(cpu, cullkit.PoolOptions{Kernel: []int{2, 2}}))
	defer pool.Close()

	fmt.Println(pool.OutputShape(cullkit.PoolTensors{
		Input: cullkit.Placeholder(cullkit.Float16, 8, 64, 112, 112),
	}))
	// Output: [8 64 56 56] <nil>
}

func ExampleError() {
	cpu := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer cpu.Close()

	_, err := cullkit.NewNMS(cpu, cullkit.NMSOptions{IoUThreshold: cullkit.Ptr(1.5)})
	var failure *cullkit.Error
	if errors.As(err, &failure) {
		fmt.Println(failure.Status, errors.Is(err, cullkit.ErrInvalidArgument))
	}
	// Output: CULL_INVALID_ARGUMENT true
}
