package cullkit

import "testing"

func TestLetterbox(t *testing.T) {
	r := rig{T: t}
	got, err := NewLetterbox(384, 640, 101, 50)
	want := Letterbox{Scale: [2]float64{190. / 50, 384. / 101}, Offset: [2]float64{225, 0}, Clip: [2]float64{50, 101}}
	if err != nil || got != want {
		t.Errorf("got %v, %v", got, err)
	}
	r.fails(second(NewLetterbox(640, 0, 1, 1)), ErrInvalidArgument, "network_shape")
	r.fails(second(NewLetterbox(640, 640, -1, 1)), ErrInvalidArgument, "image_shape")
}

func TestEveryLevelOfEveryListIsRead(t *testing.T) {
	onEachDevice(t, func(r rig) {
		tensors := DetectTensors{
			OutBoxes:  r.zeros(Float32, 1, MaxLevels, 4),
			OutScores: r.zeros(Float32, 1, MaxLevels),
			OutExtras: r.zeros(Float32, 1, MaxLevels, 1),
			Counts:    r.zeros(Int32, 1),
		}
		level := func(values ...float32) *Tensor { return r.upload(FromSlice(values, 1, len(values), 1, 1)) }
		var boxes, scores, extras []float32
		for i := range MaxLevels {
			x := float32(i)
			tensors.Levels[i], tensors.Objectness[i] = level(20-x), level(9-x)
			tensors.BoxLevels[i], tensors.Extras[i] = level(x, 0, x+1, 1), level(x)
			boxes, scores, extras = append(boxes, x, 0, x+1, 1), append(scores, (20-x)*(9-x)), append(extras, x)
		}
		r.ok(build(r, NewDetect, DetectOptions{BoxFormat: Ptr(BoxXYXY)}).Run(tensors))
		expect(r, tensors.OutBoxes, boxes...)
		expect(r, tensors.OutScores, scores...)
		expect(r, tensors.OutExtras, extras...)
	})
}

func TestBadLevelsAreNamed(t *testing.T) {
	r := newRig(t, CPU)
	detect, level := build(r, NewDetect, DetectOptions{}), Placeholder(Float32, 1, 5, 2, 2)
	r.fails(second(detect.OutputShape(DetectTensors{Levels: Levels{level, new(Tensor)}})), ErrInvalidArgument, "Levels[1]")
	r.fails(second(detect.OutputShape(DetectTensors{Levels: Levels{level, nil, level}})), ErrInvalidArgument, "levels")
	gap := DetectOptions{Decode: DecodeGrid, Strides: Strides{8, 0, 32}}
	r.fails(second(NewDetect(r.context, gap)), ErrInvalidArgument, "strides")
	wrapping := DetectOptions{QuantizationScales: QuantizationScales{1}, ZeroPoints: ZeroPoints{1 << 32}}
	r.fails(second(NewDetect(r.context, wrapping)), ErrInvalidArgument, "zero_points")
}
