package cullkit

import "testing"

// pixels reads rows that have a # where a mask is set.
func pixels(rows ...string) (mask []bool) {
	for _, row := range rows {
		for _, pixel := range row {
			mask = append(mask, pixel == '#')
		}
	}
	return mask
}

func repeated[E any](value E, count int) []E {
	values := make([]E, count)
	for i := range values {
		values[i] = value
	}
	return values
}

func TestABoxPastTheEdgeIsCut(t *testing.T) {
	onEachDevice(t, func(r rig) {
		mask := r.upload(FromSlice(repeated(true, 16), 1, 4, 4))
		r.ok(build(r, NewMasks, MasksOptions{Height: 4, Width: 4, Threshold: -0.8}).Run(MasksTensors{
			Prototypes:   r.upload(FromSlice(repeated[float32](2, 16), 1, 4, 4)),
			Coefficients: r.upload(FromSlice([]float32{1}, 1, 1)),
			Boxes:        r.upload(FromSlice([]float32{-1, -1, 2, 2}, 1, 4)),
			OutMasks:     mask,
		}))
		expect(r, mask, pixels("##..", "##..", "....", "....")...)
	})
}

// An image of 2 x 4 fills the middle two of the prototype's rows, and the output has one more.
func TestMasksFollowDetectOnAStream(t *testing.T) {
	onEachDevice(t, func(r rig) {
		letterbox, err := NewLetterbox(8, 8, 2, 4)
		r.ok(err)
		found := DetectTensors{
			Head:      r.upload(FromSlice([]float32{4, 4, 8, 8, 0.9, 1}, 1, 6, 1)),
			Scale:     r.upload(FromSlice(letterbox.Scale[:], 1, 2)),
			Offset:    r.upload(FromSlice(letterbox.Offset[:], 1, 2)),
			OutBoxes:  r.zeros(Float32, 1, 2, 4),
			OutExtras: r.zeros(Float32, 1, 2, 1),
			Counts:    r.zeros(Int32, 1),
		}
		tensors := MasksTensors{
			Prototypes: r.upload(FromSlice([]float32{
				1, 1, 1, 1,
				1, -1, -1, -1,
				-1, -1, 1, 1,
				1, 1, 1, 1,
			}, 1, 1, 4, 4)),
			Coefficients: found.OutExtras,
			Boxes:        found.OutBoxes,
			Counts:       found.Counts,
			Scale:        found.Scale,
			Offset:       found.Offset,
			Clip:         r.upload(FromSlice(letterbox.Clip[:], 1, 2)),
			OutMasks:     r.zeros(Int32, 1, 3, 4),
		}
		options := MasksOptions{Height: 3, Width: 4, NetworkHeight: 8, NetworkWidth: 8, Format: MasksLabels}
		r.ok(build(r, NewDetect, DetectOptions{NumClasses: Ptr(1)}).Enqueue(r.stream, found, nil))
		r.ok(build(r, NewMasks, options).Enqueue(r.stream, tensors, nil))
		expect[int32](r, tensors.OutMasks, 0, -1, -1, -1, -1, -1, 0, 0, -1, -1, -1, -1)
	})
}

func TestAPastedMaskFillsBools(t *testing.T) {
	onEachDevice(t, func(r rig) {
		mask := r.upload(FromSlice(repeated(true, 16), 1, 4, 4))
		r.ok(build(r, NewPaste, PasteOptions{Height: 4, Width: 4, Threshold: Ptr(0.3)}).Run(PasteTensors{
			Masks:    r.upload(FromSlice(repeated[float32](0.4, 28*28), 1, 1, 28, 28)),
			Boxes:    r.upload(FromSlice([]float32{1.5, 0.5, 3.5, 1.5}, 1, 4)),
			OutMasks: mask,
		}))
		expect(r, mask, pixels(".###", ".###", "....", "....")...)
	})
}
