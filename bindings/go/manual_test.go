package cullkit_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cullkit"
)

func TestTheManualShowsCodeThatRuns(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	examples := words(read("example_test.go"))
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read("../../docs/go.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the manual has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(examples, words(block[1])) {
			t.Errorf("not in example_test.go:\n%s", block[1])
		}
	}
}

func TestTheManualsGPUCode(t *testing.T) {
	cullkit.OnEachDevice(t, func(t *testing.T, device *cullkit.Context) {
		detect, err := cullkit.NewDetect(device, cullkit.DetectOptions{})
		if err != nil {
			t.Fatal(err)
		}
		defer detect.Close()
		boxes, err := detectBoxes(device, detect, yoloHead())
		if err != nil || !slices.Equal(boxes, []float32{80, 60, 120, 140, 270, 180, 330, 220}) {
			t.Errorf("got %v, %v", boxes, err)
		}

		output, queue := must(device.NewBuffer(cullkit.MemoryDevice, 4*84*8400)), must(device.NewStream())
		defer output.Close()
		defer queue.Close()
		if err := queue.Copy(output.Tensor(cullkit.Float32, 84*8400), cullkit.FromSlice(yoloHead(), 84*8400)); err != nil {
			t.Fatal(err)
		}
		images, err := detectInPlace(device, output.Pointer(), queue.Native())
		if err != nil || !slices.Equal(append(images[0][0].Box, images[0][1].Box...), boxes) {
			t.Errorf("got %v, %v", images, err)
		}
	})
}
