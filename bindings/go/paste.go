package cullkit

import "cullkit/internal/raw"

// Paste brings Mask R-CNN's small masks to the image's size, as torchvision's paste_masks_in_image and
// a threshold do.
type Paste struct {
	Operator[PasteTensors]
}

// PasteOptions configure [Paste].
type PasteOptions struct {
	_ needsFieldNames

	Threshold *float64 // a pixel is set above it; default 0.5
	Height    int      // H, of the output
	Width     int      // W
	Format    MaskFormat
}

// PasteTensors are the arguments of [Paste]. For one image, leave the B axis out of every tensor.
type PasteTensors struct {
	_ needsFieldNames

	Masks    *Tensor // [B, M, h, w] or [B, M, 1, h, w] float: probabilities
	Boxes    *Tensor // [B, M, 4] float or integer: x1, y1, x2, y2 in the output's pixels
	Counts   *Tensor // optional [B] integer: an image's masks from this on are empty
	OutMasks *Tensor // out, as the MaskFormat says; every element is written
}

// NewPaste makes an operator that pastes small masks.
func NewPaste(context *Context, options PasteOptions) (*Paste, error) {
	o := new(Paste)
	if err := open(&o.Operator, context, pasteFunctions, options.write); err != nil {
		return nil, err
	}
	return o, nil
}

func (o PasteOptions) write(c raw.Cull_paste_options) {
	setFloat(c.SetThreshold, o.Threshold)
	c.SetHeight(int64(o.Height))
	c.SetWidth(int64(o.Width))
	c.SetFormat(int64(o.Format))
}
