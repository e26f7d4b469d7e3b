package cullkit

import "cullkit/internal/raw"

// A MaskFormat is how [Masks] and [Paste] write their masks.
type MaskFormat int32

// The formats of masks.
const (
	MasksDense  MaskFormat = iota // [B, M, H, W] bool or uint8: 1 where a mask is set, and otherwise 0
	MasksBits                     // [B, M, H, ceil(W / 8)] uint8: the same in bits, the first the highest
	MasksLabels                   // [B, H, W] int32: the first mask that is set at each pixel, or -1
)

// Masks makes the instance masks of YOLO and YOLACT: each is a mix of prototypes, cut to its box.
//
// The output's pixel (x, y) lies in the network's input at (x + 0.5) * Scale + Offset, and likewise
// for y. The prototypes cover that input, and their mix is sampled there bilinearly. The pixel is set
// if that is above the threshold, x1 <= x < x2 and y1 <= y < y2.
type Masks struct {
	Operator[MasksTensors]
}

// MasksOptions configure [Masks].
type MasksOptions struct {
	_ needsFieldNames

	Threshold     float64 // a pixel is set above it; 0 is 0.5 after a sigmoid
	Height        int     // H, of the output
	Width         int     // W
	NetworkHeight int     // of the network's input; 0 means H
	NetworkWidth  int     // 0 means W
	Format        MaskFormat
}

// MasksTensors are the arguments of [Masks]: B images of M detections, as [Detect] gives them. For one
// image, leave the B axis out of every tensor.
type MasksTensors struct {
	_ needsFieldNames

	Prototypes   *Tensor // [B, E, h, w] float
	Coefficients *Tensor // [B, M, E] float, such as a detector's OutExtras
	Boxes        *Tensor // [B, M, 4] float or integer: x1, y1, x2, y2 in the output's pixels
	Counts       *Tensor // optional [B] integer: an image's masks from this on are empty

	// Three optional tensors, as of a [Letterbox]. Each is [B, 2], x and then y, or [B] for both.
	Scale  *Tensor // default 1
	Offset *Tensor // default 0
	Clip   *Tensor // only pixels below it are set

	OutMasks *Tensor // out, as the MaskFormat says; every element is written
}

// NewMasks makes an operator that mixes masks from prototypes.
func NewMasks(context *Context, options MasksOptions) (*Masks, error) {
	o := new(Masks)
	if err := open(&o.Operator, context, masksFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o MasksOptions) write(c raw.Cull_masks_options) {
	c.SetThreshold(o.Threshold)
	c.SetHeight(int64(o.Height))
	c.SetWidth(int64(o.Width))
	c.SetNetwork_height(int64(o.NetworkHeight))
	c.SetNetwork_width(int64(o.NetworkWidth))
	c.SetFormat(int64(o.Format))
}
