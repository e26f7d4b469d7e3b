package cullkit

import (
	"math"
	"reflect"
	"slices"
	"testing"
)

// headSizes are K and E, which the one-call form must find by itself.
type headSizes struct{ box, extras int }

// longForm gives the detections of the operator on the CPU.
func longForm(r rig, options DetectOptions, tensors DetectTensors, sizes headSizes) [][]Detection {
	r.Helper()
	detect := build(newRig(r.T, CPU), NewDetect, options)
	shape, err := detect.OutputShape(tensors)
	r.ok(err)
	b, m, points, size := shape[0], shape[1], options.KeypointCount, options.KeypointSize
	boxes, scores := make([]float32, b*m*sizes.box), make([]float32, b*m)
	extras, keypoints := make([]float32, b*m*sizes.extras), make([]float32, b*m*points*size)
	classes, indices, counts := make([]int, b*m), make([]int, b*m), make([]int32, b)
	tensors.OutBoxes, tensors.OutScores = FromSlice(boxes, b, m, sizes.box), FromSlice(scores, b, m)
	tensors.OutClasses, tensors.OutIndices = FromSlice(classes, b, m), FromSlice(indices, b, m)
	tensors.Counts = FromSlice(counts, b)
	if points == 0 {
		tensors.OutExtras = FromSlice(extras, b, m, sizes.extras) // which C refuses unless E is the head's
	} else {
		tensors.OutKeypoints = FromSlice(keypoints, b, m, points, size)
	}
	r.ok(detect.Run(tensors))
	if slices.Min(counts) < 2 {
		r.Fatalf("too few detections for a test: %v", counts)
	}
	images := make([][]Detection, b)
	for image, count := range counts {
		for slot := image * m; slot < image*m+int(count); slot++ {
			d := Detection{Score: scores[slot], Class: classes[slot], Index: indices[slot]}
			d.Box = boxes[slot*sizes.box:][:sizes.box]
			d.Extras = append(d.Extras, extras[slot*sizes.extras:][:sizes.extras]...)
			for point := range points {
				channels := append(slices.Clone(keypoints[(slot*points+point)*size:][:size]), 1)
				d.Keypoints = append(d.Keypoints, Keypoint{X: channels[0], Y: channels[1], Confidence: channels[2]})
			}
			images[image] = append(images[image], d)
		}
	}
	return images
}

func TestDetectGivesTheOperatorsResults(t *testing.T) {
	type options = DetectOptions
	type inputs = DetectInputs
	head := func(shape ...int) inputs { return inputs{Head: scattered(shape...)} }
	levels := func(channels int) Levels { return Levels{scattered(2, channels, 4, 4), scattered(2, channels, 2, 2)} }
	three, rotated, strides := Ptr(3), Ptr(BoxCXCYWHR), Strides{8, 16}
	var doubles []float64
	var halves []uint16
	var bytes []int8
	for _, x := range noise(2 * 9 * 50) {
		doubles, bytes = append(doubles, float64(x)/3), append(bytes, int8(200*x-100))
		halves = append(halves, uint16(0x2c00+0x1000*x)) // from 1/16 to 1
	}
	cases := map[string]struct {
		options options
		inputs  inputs
		sizes   headSizes
	}{
		"a batch":        {options{}, head(3, 12, 50), headSizes{4, 0}},
		"full slots":     {options{MaxDetections: Ptr(4), NumClasses: Ptr(NoLimit)}, head(3, 12, 50), headSizes{4, 0}},
		"extras":         {options{NumClasses: three, MaxCandidates: Ptr(9)}, head(3, 12, 50), headSizes{4, 5}},
		"every label":    {options{NumClasses: three, MultiLabel: true}, head(3, 12, 50), headSizes{4, 5}},
		"objectness":     {options{NumClasses: three, HasObjectness: true}, head(12, 50), headSizes{4, 4}},
		"channels last":  {options{NumClasses: three, Layout: ChannelsLast}, head(2, 50, 9), headSizes{4, 2}},
		"rotated":        {options{BoxFormat: rotated}, head(2, 8, 50), headSizes{5, 0}},
		"rotated extras": {options{NumClasses: three, BoxFormat: rotated}, head(2, 10, 50), headSizes{5, 2}},
		"keypoints of 2": {options{KeypointCount: 2, KeypointSize: 2}, head(2, 12, 50), headSizes{4, 0}},
		"keypoints of 3": {options{NumClasses: three, KeypointCount: 2, KeypointSize: 3}, head(2, 13, 50), headSizes{4, 0}},
		"rows":           {options{Decode: DecodeRows, BoxFormat: rotated}, head(2, 50, 8), headSizes{4, 2}},
		"rotated rows":   {options{Decode: DecodeRotatedRows}, head(2, 50, 8), headSizes{5, 1}},
		"thresholds":     {options{}, inputs{Head: scattered(2, 7, 40), ScoreThresholds: scattered(3)}, headSizes{4, 0}},
		"float64":        {options{NumClasses: three}, inputs{Head: FromSlice(doubles, 2, 9, 50)}, headSizes{4, 2}},
		"float16":        {options{NumClasses: three}, inputs{Head: FromSliceAs(Float16, halves, 2, 9, 50)}, headSizes{4, 2}},
		"int8": {
			options{NumClasses: three, QuantizationScales: QuantizationScales{0.005}, ZeroPoints: ZeroPoints{-100}},
			inputs{Head: FromSlice(bytes, 2, 9, 50)}, headSizes{4, 2},
		},
		"a reversed view": {
			options{}, inputs{Head: scattered(2000).View(49, []int{2, 12, 50}, []int{1000, 60, -1})}, headSizes{4, 0},
		},
		"boxes and scores": {options{NumClasses: three}, inputs{
			Boxes: scattered(2, 20, 4), Scores: scattered(2, 3, 20), ClassFilter: FromSlice([]bool{true, false, true}, 3),
			Scale: scattered(2), Offset: scattered(2, 2), Clip: scattered(2, 2),
		}, headSizes{4, 0}},
		"bins": {
			options{NumClasses: three, Decode: DecodeDistances, Strides: strides, Bins: 4},
			inputs{Levels: levels(21)}, headSizes{4, 2},
		},
		"anchors": {
			options{NumClasses: three, Decode: DecodeAnchors, Strides: strides, HasObjectness: true},
			inputs{Levels: levels(3 * 10), Anchors: scattered(2, 3, 2)}, headSizes{4, 2},
		},
		"four lists": {
			options{Decode: DecodeGrid, Strides: strides, BoxFormat: rotated},
			inputs{Levels: levels(3), BoxLevels: levels(4), Objectness: levels(1), Extras: levels(5)}, headSizes{5, 4},
		},
		"an angle with the box": {
			options{Decode: DecodeGrid, Strides: strides, BoxFormat: rotated, AngleAfterBox: true},
			inputs{Levels: levels(3), BoxLevels: levels(5), Extras: levels(5)}, headSizes{5, 5},
		},
		"deltas": {
			options{NumClasses: three, Decode: DecodeDeltas},
			inputs{Levels: levels(2 * 3), BoxLevels: levels(2 * 4), Anchors: scattered(40, 4)}, headSizes{4, 0},
		},
	}
	onEachDevice(t, func(r rig) {
		for name, c := range cases {
			r.Run(name, func(t *testing.T) {
				r := rig{t, r.context, r.stream}
				gives(r, longForm(r, c.options, c.inputs.tensors(), c.sizes))(r.context.Detect(c.options, c.inputs))
			})
		}
	})
}

func TestLetterboxesAreScaleOffsetAndClip(t *testing.T) {
	wide := Letterbox{Scale: [2]float64{0.5, 0.25}, Offset: [2]float64{0, 0.125}, Clip: [2]float64{1.5, 2}}
	tall := Letterbox{Scale: [2]float64{2, 3}, Offset: [2]float64{0.25, 0}, Clip: [2]float64{0.3, 0.2}}
	head := scattered(2, 8, 50)
	pairs := func(a, b [2]float64) *Tensor { return FromSlice(append(a[:], b[:]...), 2, 2) }
	onEachDevice(t, func(r rig) {
		for _, options := range []DetectOptions{{}, {ClipFirst: true}, {BoxFormat: Ptr(BoxCXCYWHR)}} {
			for _, given := range [][]Letterbox{{wide}, {wide, tall}} {
				last, sizes := given[len(given)-1], headSizes{5, 0}
				tensors := DetectTensors{Head: head, Scale: pairs(wide.Scale, last.Scale), Offset: pairs(wide.Offset, last.Offset)}
				if options.BoxFormat == nil {
					tensors.Clip, sizes.box = pairs(wide.Clip, last.Clip), 4
				}
				want := longForm(r, options, tensors, sizes)
				gives(r, want)(r.context.Detect(options, DetectInputs{Head: head, Letterboxes: given}))
			}
		}
	})
}

func TestEmptyImagesAndBatchesHaveNoDetections(t *testing.T) {
	heads := FromSlice([]float32{6: 5, 5, 2, 2, 0.9, 7, 17: 0}, 18)
	one := []Detection{{Box: []float32{4, 4, 6, 6}, Score: 0.9, Extras: []float32{7}}}
	onEachDevice(t, func(r rig) {
		detect := func(most int, shape ...int) ([][]Detection, error) {
			return r.context.Detect(DetectOptions{NumClasses: Ptr(1), MaxDetections: &most}, DetectInputs{
				Head:        heads.View(0, shape, nil),
				Letterboxes: []Letterbox{{Scale: [2]float64{1, 1}, Clip: [2]float64{9, 9}}},
			})
		}
		gives(r, [][]Detection{{}, one, {}})(detect(9, 3, 6, 1))
		gives(r, [][]Detection{{}, {}, {}})(detect(0, 3, 6, 1))
		gives(r, [][]Detection{{}, {}})(detect(9, 2, 6, 0))
		gives(r, [][]Detection{{}})(detect(9, 0))
		gives(r, [][]Detection{})(detect(9, 0, 6, 1))
	})
}

func TestDetectionsOwnTheirNumbers(t *testing.T) {
	onEachDevice(t, func(r rig) {
		inputs := DetectInputs{Head: scattered(1, 7, 50)}
		images, err := r.context.Detect(DetectOptions{}, inputs)
		r.ok(err)
		_ = append(images[0][0].Box, -1)
		r.ok(second(r.context.Detect(DetectOptions{}, DetectInputs{Head: scattered(1, 6, 50)})))
		gives(r, longForm(r, DetectOptions{}, inputs.tensors(), headSizes{4, 0}))(images, nil)
	})
}

func TestDetectNamesBadInputs(t *testing.T) {
	head := scattered(3, 6, 1)
	onEachDevice(t, func(r rig) {
		for text, inputs := range map[string]DetectInputs{
			"head, boxes, scores:":            {},
			"head: expected shape":            {Head: scattered(3, 2, 3)},
			"head: expected data":             {Head: Placeholder(Float32, 1, 6, 1)},
			"Head: expected a tensor that":    {Head: head.View(1, []int{3, 6, 1}, nil)},
			"Levels[0]: expected one from":    {Levels: Levels{new(Tensor)}},
			"class_filter:":                   {Head: head, ClassFilter: FromSlice(make([]bool, 3), 3)},
			"one for each of 3 images, got 2": {Head: head, Letterboxes: make([]Letterbox, 2)},
			"Letterboxes: expected them or":   {Head: head, Letterboxes: make([]Letterbox, 1), Clip: scattered(3)},
		} {
			r.fails(second(r.context.Detect(DetectOptions{}, inputs)), ErrInvalidArgument, text)
		}
		bytes := DetectInputs{Head: FromSlice(make([]int8, 6), 1, 6, 1)}
		r.fails(second(r.context.Detect(DetectOptions{}, bytes)), ErrInvalidDType, "head:")
		bad := DetectOptions{IoUThreshold: Ptr(math.NaN())}
		r.fails(second(r.context.Detect(bad, DetectInputs{Head: head})), ErrInvalidArgument, "iou_threshold:")
	})
}

// offersEveryInput fails when C gains an input that a one-call form lacks or does not pass on.
func offersEveryInput[I, T any](t *testing.T, tensorsOf func(I) T, outputs ...string) {
	for _, field := range exportedFields(reflect.TypeFor[T]()) {
		if slices.Contains(outputs, field.Name) {
			continue
		}
		var inputs I
		own := reflect.ValueOf(&inputs).Elem().FieldByName(field.Name)
		switch own.Kind() {
		case reflect.Invalid:
			t.Fatalf("%T lacks %s", inputs, field.Name)
		case reflect.Array:
			own = own.Index(0)
		}
		own.Set(reflect.ValueOf(new(Tensor)))
		if reflect.ValueOf(tensorsOf(inputs)).FieldByName(field.Name).IsZero() {
			t.Errorf("%T does not pass on %s", inputs, field.Name)
		}
	}
}

func TestOneCallFormsOfferEveryInput(t *testing.T) {
	offersEveryInput(t, NMSInputs.tensors, "Indices", "Counts", "Suppressors")
	offersEveryInput(t, DetectInputs.tensors,
		"OutBoxes", "OutScores", "OutClasses", "OutIndices", "OutExtras", "OutKeypoints", "Counts")
}
