package cullkit

// These are the sizes of a head that its outputs need and that C has no query for. The run checks them.

func (o DetectOptions) hasRows() bool { return o.Decode == DecodeRows || o.Decode == DecodeRotatedRows }

// angles gives 1 for rotated boxes, and otherwise 0.
func (o DetectOptions) angles() int {
	if o.hasRows() {
		return int(flag(o.Decode == DecodeRotatedRows))
	}
	return int(flag(o.BoxFormat != nil && *o.BoxFormat == BoxCXCYWHR))
}

// countImagesAndBoxes gives B and N, which are the output's shape when every box is one candidate and
// nothing is capped.
func countImagesAndBoxes(context *Context, options DetectOptions, tensors DetectTensors) (int, int, error) {
	options.MaxCandidates, options.MaxDetections, options.MultiLabel = nil, Ptr(NoLimit), false
	options.ClipFirst = false // since a letterbox's clip is not there yet
	uncapped, err := NewDetect(context, options)
	if err != nil {
		return 0, 0, err
	}
	defer uncapped.Close()
	shape, err := uncapped.OutputShape(tensors)
	if err != nil {
		return 0, 0, err
	}
	return shape[0], shape[1], nil
}

// countExtras gives E, or 0 if the extras are keypoints or there is no box.
func countExtras(context *Context, options DetectOptions, tensors DetectTensors) (int, error) {
	// The tensors that hold the extras, and how many channels of a box there are something else.
	holders, others := tensors.Levels, options.angles()
	if tensors.Head != nil {
		holders = Levels{tensors.Head}
	}
	boxesAreApart := tensors.Boxes != nil || tensors.BoxLevels[0] != nil
	switch {
	case options.KeypointCount != 0:
		return 0, nil
	case tensors.Extras[0] != nil && options.AngleAfterBox:
		holders, others = tensors.Extras, 0
	case tensors.Extras[0] != nil:
		holders = tensors.Extras
	case options.hasRows():
		others += 6
	case !boxesAreApart && options.NumClasses != nil && *options.NumClasses != NoLimit:
		others += 4*max(options.Bins, 1) + int(flag(options.HasObjectness)) + *options.NumClasses
	default:
		return 0, nil
	}
	images, boxes, err := countImagesAndBoxes(context, options, tensors)
	if images*boxes == 0 {
		return 0, err
	}
	values := 0
	for _, t := range holders {
		if t != nil {
			values = saturatingSum(values, saturatingProduct(t.shape...))
		}
	}
	return max(values/(images*boxes)-others, 0), nil
}
