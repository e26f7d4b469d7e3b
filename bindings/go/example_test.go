package cullkit_test

import (
	"errors"
	"fmt"
	"log"
	"unsafe"

	"cullkit"
)

// yoloHead is a [1, 84, 8400] head with two objects, the first of which is seen twice.
func yoloHead() []float32 {
	head := make([]float32, 84*8400)
	for anchor, object := range []struct {
		box   [4]float32
		class int
		score float32
	}{
		{[4]float32{100, 100, 40, 80}, 0, 0.9},
		{[4]float32{102, 101, 40, 80}, 0, 0.8},
		{[4]float32{300, 200, 60, 40}, 16, 0.7},
	} {
		for channel, value := range object.box {
			head[channel*8400+anchor] = value
		}
		head[(4+object.class)*8400+anchor] = object.score
	}
	return head
}

func printDetections(device *cullkit.Context, head []float32) error {
	options := cullkit.DetectOptions{ScoreThreshold: cullkit.Ptr(0.5)}
	images, err := device.Detect(options, cullkit.DetectInputs{Head: cullkit.FromSlice(head, 1, 84, 8400)})
	if err != nil {
		return err
	}
	for _, found := range images[0] {
		fmt.Println(found.Class, found.Score, found.Box)
	}
	return nil
}

// A YOLO head becomes detections, on a GPU if there is one.
func Example() {
	device, err := cullkit.NewContext(cullkit.ContextOptions{DeviceType: cullkit.CUDA})
	if errors.Is(err, cullkit.ErrNoDevice) {
		device, err = cullkit.NewContext(cullkit.ContextOptions{})
	}
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close()

	if err := printDetections(device, yoloHead()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 0.9 [80 60 120 140]
	// 16 0.7 [270 180 330 220]
}

func ExampleContext_NMS() {
	device := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer device.Close()

	boxes := cullkit.FromSlice([]float32{0, 0, 9, 9, 1, 1, 9, 9, 20, 20, 30, 30}, 3, 4)
	scores := cullkit.FromSlice([]float32{0.8, 0.9, 0.7}, 3)
	kept, err := device.NMS(cullkit.NMSOptions{}, cullkit.NMSInputs{Boxes: boxes, Scores: scores})
	fmt.Println(kept, err)
	// Output: [[1 2]] <nil>
}

func ExampleTopK() {
	device := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer device.Close()

	scores := cullkit.FromSlice([]float32{0.8, 0.9, 0.7}, 3)
	best, err := cullkit.TopK[float32](device, 2, cullkit.TopKInputs{Input: scores})
	if err != nil {
		log.Fatal(err)
	}
	for _, ranked := range best[0] {
		fmt.Println(ranked.Value, ranked.Index)
	}
	// Output:
	// 0.9 1
	// 0.8 0
}

func detectRaw(device *cullkit.Context, p3, p4, p5 []float32) ([][]cullkit.Detection, error) {
	letterbox, err := cullkit.NewLetterbox(640, 640, 720, 1280)
	if err != nil {
		return nil, err
	}
	return device.Detect(cullkit.DetectOptions{
		Decode:  cullkit.DecodeDistances,
		Strides: cullkit.Strides{8, 16, 32},
		Bins:    16,
		Sigmoid: true,
	}, cullkit.DetectInputs{
		Levels: cullkit.Levels{
			cullkit.FromSlice(p3, 1, 144, 80, 80),
			cullkit.FromSlice(p4, 1, 144, 40, 40),
			cullkit.FromSlice(p5, 1, 144, 20, 20),
		},
		Letterboxes: []cullkit.Letterbox{letterbox},
	})
}

// emptyLevel is [1, 4 * 16 + 80, side, side] logits that find nothing.
func emptyLevel(side int) []float32 {
	level := make([]float32, 144*side*side)
	for i := range level {
		level[i] = -100
	}
	return level
}

// The three levels of a raw YOLOv8 head become boxes in a 1280 × 720 frame.
func ExampleContext_Detect_rawHead() {
	p3, p4, p5 := emptyLevel(80), emptyLevel(40), emptyLevel(20)
	// Row 20 and column 10 of the second level see class 0, with every side in bin 2.
	for _, channel := range []int{2, 18, 34, 50, 64} {
		p4[(channel*40+20)*40+10] = 5
	}
	device := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer device.Close()

	fmt.Println(must(detectRaw(device, p3, p4, p5))[0][0].Box)
	// Output: [272 312 400 440]
}

func detectInPlace(device *cullkit.Context, address unsafe.Pointer, cudaStream uintptr) ([][]cullkit.Detection, error) {
	output, err := device.WrapBuffer(cullkit.MemoryDevice, address, 4*84*8400)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	stream, err := device.WrapStream(cudaStream)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	inputs := cullkit.DetectInputs{Head: output.Tensor(cullkit.Float32, 1, 84, 8400), Stream: stream}
	return device.Detect(cullkit.DetectOptions{}, inputs)
}

// An inference runtime's output is read where it lies, on the runtime's stream.
func ExampleContext_Detect_inPlace() {
	device := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer device.Close()

	// These stand for the runtime's memory and stream.
	output, queue := must(device.NewBuffer(cullkit.MemoryDevice, 4*84*8400)), must(device.NewStream())
	defer output.Close()
	defer queue.Close()
	if err := queue.Copy(output.Tensor(cullkit.Float32, 84*8400), cullkit.FromSlice(yoloHead(), 84*8400)); err != nil {
		log.Fatal(err)
	}

	fmt.Println(must(detectInPlace(device, output.Pointer(), queue.Native()))[0][1].Box)
	// Output: [270 180 330 220]
}

func detectBoxes(device *cullkit.Context, detect *cullkit.Detect, head []float32) ([]float32, error) {
	stream, err := device.NewStream()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	buffer, err := device.NewBuffer(cullkit.MemoryDevice, 4*(len(head)+300*4+1))
	if err != nil {
		return nil, err
	}
	defer buffer.Close()

	floats, ints := buffer.Tensor(cullkit.Float32), buffer.Tensor(cullkit.Int32)
	tensors := cullkit.DetectTensors{
		Head:     floats.View(0, []int{1, 84, 8400}, nil),
		OutBoxes: floats.View(len(head), []int{1, 300, 4}, nil),
		Counts:   ints.View(len(head)+300*4, []int{1}, nil),
	}
	boxes, count := make([]float32, 300*4), make([]int32, 1)
	if err := errors.Join(
		stream.Copy(tensors.Head, cullkit.FromSlice(head, 1, 84, 8400)),
		detect.Enqueue(stream, tensors, nil),
		stream.Copy(cullkit.FromSlice(boxes, 1, 300, 4), tensors.OutBoxes),
		stream.Copy(cullkit.FromSlice(count, 1), tensors.Counts),
	); err != nil {
		return nil, err
	}
	return boxes[:4*count[0]], nil
}

// An operator writes to buffers, with the same code on a GPU and the CPU.
func ExampleOperator_Enqueue() {
	device, err := cullkit.NewContext(cullkit.ContextOptions{DeviceType: cullkit.CUDA})
	if errors.Is(err, cullkit.ErrNoDevice) {
		device, err = cullkit.NewContext(cullkit.ContextOptions{})
	}
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close()
	detect, err := cullkit.NewDetect(device, cullkit.DetectOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer detect.Close()

	fmt.Println(detectBoxes(device, detect, yoloHead()))
	// Output: [80 60 120 140 270 180 330 220] <nil>
}

func labelPixels(cpu *cullkit.Context, found cullkit.DetectTensors, prototypes []float32) ([]int32, error) {
	masks, err := cullkit.NewMasks(cpu, cullkit.MasksOptions{
		Height: 720, Width: 1280, NetworkHeight: 640, NetworkWidth: 640, Format: cullkit.MasksLabels,
	})
	if err != nil {
		return nil, err
	}
	defer masks.Close()
	labels := make([]int32, 720*1280)
	return labels, masks.Run(cullkit.MasksTensors{
		Prototypes:   cullkit.FromSlice(prototypes, 1, 32, 160, 160),
		Coefficients: found.OutExtras,
		Boxes:        found.OutBoxes,
		Counts:       found.Counts,
		Scale:        found.Scale,
		Offset:       found.Offset,
		OutMasks:     cullkit.FromSlice(labels, 1, 720, 1280),
	})
}

// From YOLOv8-seg's two outputs to a label for each pixel of a letterboxed frame.
func ExampleMasks_afterDetect() {
	cpu := must(cullkit.NewContext(cullkit.ContextOptions{}))
	defer cpu.Close()
	detect := must(cullkit.NewDetect(cpu, cullkit.DetectOptions{NumClasses: cullkit.Ptr(80)}))
	defer detect.Close()

	// One box sees class 0, and its mask is the first prototype.
	head, prototypes := make([]float32, 116*8400), make([]float32, 32*160*160)
	for channel, value := range map[int]float32{0: 320, 1: 320, 2: 200, 3: 100, 4: 0.9, 84: 1} {
		head[channel*8400] = value
	}
	for cell := range 160 * 160 {
		prototypes[cell] = 1
	}

	letterbox := must(cullkit.NewLetterbox(640, 640, 720, 1280))
	found := cullkit.DetectTensors{
		Head:      cullkit.FromSlice(head, 1, 116, 8400),
		Scale:     cullkit.FromSlice(letterbox.Scale[:], 1, 2),
		Offset:    cullkit.FromSlice(letterbox.Offset[:], 1, 2),
		OutBoxes:  cullkit.FromSlice(make([]float32, 300*4), 1, 300, 4),
		OutExtras: cullkit.FromSlice(make([]float32, 300*32), 1, 300, 32),
		Counts:    cullkit.FromSlice(make([]int32, 1), 1),
	}
	if err := detect.Run(found); err != nil {
		log.Fatal(err)
	}
	row := must(labelPixels(cpu, found, prototypes))[360*1280:]
	fmt.Println(row[438:442])
	// Output: [-1 -1 0 0]
}
