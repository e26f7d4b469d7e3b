package cullkit

// A Detection is one result of [Context.Detect]. The numbers of a float64 head are rounded only at the
// end.
type Detection struct {
	_ needsFieldNames

	Box       []float32  // x1, y1, x2, y2, or for a rotated box cx, cy, w, h and the angle
	Score     float32    // objectness times class, after any sigmoid or softmax
	Class     int        // from 0, counting any background class
	Index     int        // which of the image's N boxes
	Extras    []float32  // the channels after the classes, unless they are keypoints
	Keypoints []Keypoint // as many as KeypointCount
}

// A Keypoint is a point of a [Detection], in the same pixels as its box.
type Keypoint struct {
	_ needsFieldNames

	X, Y       float32
	Confidence float32 // 1 if the head gives none
}

// DetectInputs are the inputs of [Context.Detect]. The tensors are as in [DetectTensors]: give Head or
// Levels, or else boxes and scores.
type DetectInputs struct {
	_ needsFieldNames

	Head            *Tensor
	Boxes           *Tensor
	Scores          *Tensor
	Levels          Levels
	BoxLevels       Levels
	Objectness      Levels
	Extras          Levels
	Anchors         *Tensor
	ClassFilter     *Tensor
	ScoreThresholds *Tensor
	Scale           *Tensor
	Offset          *Tensor
	Clip            *Tensor

	// One for all images or one for each, in place of Scale, Offset and Clip. Rotated boxes are not
	// clipped.
	Letterboxes []Letterbox

	Stream *Stream // the work follows what is queued on it; default: the legacy default stream
}

// Detect gives each image's detections, best first, as the operator [Detect] finds them. The package's
// overview says what one call does.
func (c *Context) Detect(options DetectOptions, inputs DetectInputs) ([][]Detection, error) {
	detect, err := NewDetect(c, options)
	if err != nil {
		return nil, err
	}
	defer detect.Close()
	tensors := inputs.tensors()
	sizes, err := detect.HeadSizes(tensors)
	if err != nil {
		return nil, err
	}
	if err := addLetterboxes(sizes, &tensors, inputs.Letterboxes); err != nil {
		return nil, err
	}
	shape, err := detect.OutputShape(tensors)
	if err != nil {
		return nil, err
	}
	found := paddedDetections{slots: shape[1], boxSize: sizes.BoxColumns}
	found.keypointCount, found.keypointSize = options.KeypointCount, options.KeypointSize
	if found.keypointCount == 0 {
		found.extraCount = sizes.Extras
	}
	var trip roundTrip
	found.fetch(&trip, &tensors, shape[0])
	if err := makeTrip(&trip, c, &detect.Operator, &tensors, inputs.Stream); err != nil {
		return nil, err
	}
	images := make([][]Detection, len(found.counts))
	for image, count := range found.counts {
		images[image] = make([]Detection, count)
		for i := range images[image] {
			images[image][i] = found.at(image*found.slots + i)
		}
	}
	return images, nil
}

func (in DetectInputs) tensors() DetectTensors {
	return DetectTensors{
		Head: in.Head, Boxes: in.Boxes, Scores: in.Scores,
		Levels: in.Levels, BoxLevels: in.BoxLevels, Objectness: in.Objectness, Extras: in.Extras,
		Anchors: in.Anchors, ClassFilter: in.ClassFilter, ScoreThresholds: in.ScoreThresholds,
		Scale: in.Scale, Offset: in.Offset, Clip: in.Clip,
	}
}

// addLetterboxes sets Scale, Offset and Clip to views of one slice, which is one upload.
func addLetterboxes(sizes HeadSizes, tensors *DetectTensors, letterboxes []Letterbox) error {
	if len(letterboxes) == 0 {
		return nil
	}
	if tensors.Scale != nil || tensors.Offset != nil || tensors.Clip != nil {
		return invalid("Letterboxes: expected them or else Scale, Offset and Clip, got both")
	}
	images := sizes.Images
	shape, strides := []int{images, 2}, []int{6, 1}
	if len(letterboxes) == 1 {
		strides[0] = 0
	} else if len(letterboxes) != images {
		return invalid("Letterboxes: expected one, or one for each of %d images, got %d", images, len(letterboxes))
	}
	numbers := make([]float64, 0, 6*len(letterboxes))
	for _, l := range letterboxes {
		numbers = append(numbers, l.Scale[0], l.Scale[1], l.Offset[0], l.Offset[1], l.Clip[0], l.Clip[1])
	}
	all := FromSlice(numbers, len(numbers))
	tensors.Scale, tensors.Offset = all.View(0, shape, strides), all.View(2, shape, strides)
	if sizes.BoxColumns == 4 {
		tensors.Clip = all.View(4, shape, strides)
	}
	return nil
}

// paddedDetections are the operator's outputs, with as many slots for each image.
type paddedDetections struct {
	slots, boxSize, extraCount, keypointCount, keypointSize int

	boxes, scores, extras, keypoints []float32
	classes, indices, counts         []int32
}

func (p *paddedDetections) fetch(trip *roundTrip, tensors *DetectTensors, images int) {
	fetch(trip, &p.boxes, &tensors.OutBoxes, Float32, images, p.slots, p.boxSize)
	fetch(trip, &p.scores, &tensors.OutScores, Float32, images, p.slots)
	fetch(trip, &p.classes, &tensors.OutClasses, Int32, images, p.slots)
	fetch(trip, &p.indices, &tensors.OutIndices, Int32, images, p.slots)
	fetch(trip, &p.counts, &tensors.Counts, Int32, images)
	if p.extraCount > 0 {
		fetch(trip, &p.extras, &tensors.OutExtras, Float32, images, p.slots, p.extraCount)
	}
	if p.keypointCount > 0 {
		fetch(trip, &p.keypoints, &tensors.OutKeypoints, Float32, images, p.slots, p.keypointCount, p.keypointSize)
	}
}

func (p *paddedDetections) at(slot int) Detection {
	d := Detection{
		Box:    row(p.boxes, slot, p.boxSize),
		Score:  p.scores[slot],
		Class:  int(p.classes[slot]),
		Index:  int(p.indices[slot]),
		Extras: row(p.extras, slot, p.extraCount),
	}
	if p.keypointCount > 0 {
		d.Keypoints = make([]Keypoint, p.keypointCount)
	}
	for i := range d.Keypoints {
		channels := row(p.keypoints, slot*p.keypointCount+i, p.keypointSize)
		d.Keypoints[i] = Keypoint{X: channels[0], Y: channels[1], Confidence: 1}
		if len(channels) > 2 {
			d.Keypoints[i].Confidence = channels[2]
		}
	}
	return d
}
