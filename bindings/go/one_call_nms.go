package cullkit

// NMSInputs are the inputs of [Context.NMS]. The tensors are as in [NMSTensors].
type NMSInputs struct {
	_ needsFieldNames

	Boxes       *Tensor
	Scores      *Tensor
	Classes     *Tensor
	ValidCounts *Tensor
	ValidMask   *Tensor

	Stream *Stream // the work follows what is queued on it; default: the legacy default stream
}

// NMS gives the indices of each image's kept boxes, best first, as the operator [NMS] finds them.
// Inputs without a B axis are one image. The package's overview says what one call does.
func (c *Context) NMS(options NMSOptions, inputs NMSInputs) ([][]int, error) {
	nms, err := NewNMS(c, options)
	if err != nil {
		return nil, err
	}
	defer nms.Close()
	tensors := inputs.tensors()
	shape, err := nms.OutputShape(tensors)
	if err != nil {
		return nil, err
	}
	batch, slots := shape[:len(shape)-1], shape[len(shape)-1]
	var trip roundTrip
	var indices, counts []int32
	fetch(&trip, &indices, &tensors.Indices, Int32, shape...)
	fetch(&trip, &counts, &tensors.Counts, Int32, batch...)
	if err := makeTrip(&trip, c, &nms.Operator, &tensors, inputs.Stream); err != nil {
		return nil, err
	}
	images := make([][]int, len(counts))
	for image, count := range counts {
		images[image] = make([]int, count)
		for i := range images[image] {
			images[image][i] = int(indices[image*slots+i])
		}
	}
	return images, nil
}

func (in NMSInputs) tensors() NMSTensors {
	return NMSTensors{
		Boxes: in.Boxes, Scores: in.Scores, Classes: in.Classes,
		ValidCounts: in.ValidCounts, ValidMask: in.ValidMask,
	}
}
