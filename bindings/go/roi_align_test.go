package cullkit

import "testing"

func TestASmallAlignedRegionIsNotWidened(t *testing.T) {
	onEachDevice(t, func(r rig) {
		cells := make([]float32, 16)
		for i := range cells {
			cells[i] = float32(10*(i/4) + i%4)
		}
		bin := r.zeros(Float32, 1, 1, 1, 1)
		r.ok(build(r, NewRoIAlign, RoIAlignOptions{SamplingRatio: 2, Aligned: true}).Run(RoIAlignTensors{
			Input:  r.upload(FromSlice(cells, 1, 1, 4, 4)),
			RoIs:   r.upload(FromSlice([]float32{1, 1, 1.5, 1.5}, 1, 4)),
			Output: bin,
		}))
		expect[float32](r, bin, 8.25)
	})
}

// Each level is one cell, and has the one region that covers that cell.
func TestEveryLevelIsReadAndHasItsGradientWritten(t *testing.T) {
	onEachDevice(t, func(r rig) {
		options := RoIAlignOptions{CanonicalSize: Ptr(3.), CanonicalLevel: Ptr(2)}
		var levels Levels
		var sides, corners, gradients []float32
		for i := range MaxLevels {
			side := float32(int(1) << i)
			options.SpatialScales[i], levels[i] = 1/float64(side), r.upload(FromSlice([]float32{side}, 1, 1, 1, 1))
			sides, corners, gradients = append(sides, side), append(corners, 0, 0, side, side), append(gradients, -side)
		}
		roiAlign, rois := build(r, NewRoIAlign, options), r.upload(FromSlice(corners, MaxLevels, 4))

		bins := r.zeros(Float32, MaxLevels, 1, 1, 1)
		r.ok(roiAlign.Run(RoIAlignTensors{Levels: levels, RoIs: rois, Output: bins}))
		expect(r, bins, sides...)

		gradBins := r.upload(FromSlice(gradients, MaxLevels, 1, 1, 1))
		r.ok(roiAlign.BackwardRun(RoIAlignBackwardTensors{GradOutput: gradBins, RoIs: rois, GradLevels: levels}))
		for i, level := range levels {
			expect(r, level, gradients[i])
		}
	})
}

func TestBadPyramidsAreNamed(t *testing.T) {
	r := newRig(t, CPU)
	gap := RoIAlignOptions{SpatialScales: SpatialScales{0, 0.5}}
	r.fails(second(NewRoIAlign(r.context, gap)), ErrInvalidArgument, "spatial_scales")
	unmade := RoIAlignBackwardTensors{GradLevels: Levels{Placeholder(Float32, 1, 1, 1, 1), new(Tensor)}}
	r.fails(build(r, NewRoIAlign, RoIAlignOptions{}).BackwardRun(unmade), ErrInvalidArgument, "GradLevels[1]")
}
