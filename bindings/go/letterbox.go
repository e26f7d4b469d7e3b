package cullkit

import "cullkit/internal/raw"

// A Letterbox is one image's row of the Scale, Offset and Clip of [DetectTensors] and [MasksTensors]:
// x and then y.
type Letterbox struct {
	Scale  [2]float64
	Offset [2]float64
	Clip   [2]float64
}

// NewLetterbox gives what undoes a letterbox, which scales an image by the smaller ratio, rounds each
// side to the nearest, ties to even, and centres it, with any odd pixel below or to the right.
func NewLetterbox(networkHeight, networkWidth, imageHeight, imageWidth int) (Letterbox, error) {
	var l Letterbox
	err := invoke(func() int32 {
		return raw.Cull_letterbox(int64(networkHeight), int64(networkWidth), int64(imageHeight), int64(imageWidth),
			&l.Scale[0], &l.Offset[0], &l.Clip[0])
	})
	return l, err
}
