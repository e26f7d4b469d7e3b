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

// One image's mask, as a mix of two prototypes.
func ExampleMasks() {
	cpu := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer cpu.Close()
	masks := must(cullkit.NewMasks(cpu, cullkit.MasksOptions{Height: 2, Width: 2}))
	defer masks.Close()

	mask := make([]bool, 4)
	err := masks.Run(cullkit.MasksTensors{
		Prototypes:   cullkit.FromSlice([]float32{1, -1, 0, 0, 0, 0, 1, 1}, 2, 2, 2),
		Coefficients: cullkit.FromSlice([]float32{1, 0.5}, 1, 2),
		Boxes:        cullkit.FromSlice([]float32{0, 0, 2, 2}, 1, 4),
		OutMasks:     cullkit.FromSlice(mask, 1, 2, 2),
	})
	fmt.Println(mask, err)
	// Output: [true false true true] <nil>
}

// A small mask in an image of 4 x 8, with a bit for each pixel.
func ExamplePaste() {
	cpu := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer cpu.Close()
	paste := must(cullkit.NewPaste(cpu, cullkit.PasteOptions{Height: 4, Width: 8, Format: cullkit.MasksBits}))
	defer paste.Close()

	small, rows := make([]float32, 28*28), make([]uint8, 4)
	for i := range small {
		small[i] = 0.9
	}
	err := paste.Run(cullkit.PasteTensors{
		Masks:    cullkit.FromSlice(small, 1, 28, 28),
		Boxes:    cullkit.FromSlice([]float32{2.5, 1.5, 5.5, 2.5}, 1, 4),
		OutMasks: cullkit.FromSlice(rows, 1, 4, 1),
	})
	fmt.Printf("%08b %v\n", rows, err)
	// Output: [00000000 00111100 00111100 00000000] <nil>
}

// A row of four cells in two bins, and the gradient of those cells.
func ExampleRoIAlign() {
	cpu := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer cpu.Close()
	roiAlign := must(cullkit.NewRoIAlign(cpu, cullkit.RoIAlignOptions{OutputWidth: cullkit.Ptr(2), Aligned: true}))
	defer roiAlign.Close()

	rois := cullkit.FromSlice([]float32{0, 0, 0, 4, 1}, 1, 5) // the image, and then corners
	bins, gradient := make([]float32, 2), make([]float32, 4)
	err := errors.Join(
		roiAlign.Run(cullkit.RoIAlignTensors{
			Input:  cullkit.FromSlice([]float32{1, 3, 5, 7}, 1, 1, 1, 4),
			RoIs:   rois,
			Output: cullkit.FromSlice(bins, 1, 1, 1, 2),
		}),
		roiAlign.BackwardRun(cullkit.RoIAlignBackwardTensors{
			GradOutput: cullkit.FromSlice([]float32{2, 8}, 1, 1, 1, 2),
			RoIs:       rois,
			GradInput:  cullkit.FromSlice(gradient, 1, 1, 1, 4),
		}),
	)
	fmt.Println(bins, gradient, err)
	// Output: [2 6] [1 1 4 4] <nil>
}
