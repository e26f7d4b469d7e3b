package cullkit_test

import (
	"reflect"
	"testing"

	"cullkit"
)

// The documentation promises that these structs never grow. A new field stops this test from
// compiling, and a swap of two fields fails it.
func TestShortStructsNeedNoFieldNames(t *testing.T) {
	one, two := cullkit.Ptr(1), cullkit.Ptr(2)
	tensor := func(size int) *cullkit.Tensor { return cullkit.Placeholder(cullkit.Float32, size) }
	a, b, c, d := tensor(1), tensor(2), tensor(3), tensor(4)
	for _, pair := range [][2]any{
		{
			cullkit.ContextOptions{cullkit.CUDA, 1, 2},
			cullkit.ContextOptions{DeviceType: cullkit.CUDA, DeviceID: 1, CPUThreads: 2},
		}, {
			cullkit.Error{cullkit.ErrCUDA, "text"},
			cullkit.Error{Status: cullkit.ErrCUDA, Message: "text"},
		}, {
			cullkit.Letterbox{[2]float64{1}, [2]float64{2}, [2]float64{3}},
			cullkit.Letterbox{Scale: [2]float64{1}, Offset: [2]float64{2}, Clip: [2]float64{3}},
		}, {
			cullkit.OverlapOptions{cullkit.BoxXYWH, cullkit.MetricDIoU},
			cullkit.OverlapOptions{BoxFormat: cullkit.BoxXYWH, Metric: cullkit.MetricDIoU},
		}, {
			cullkit.OverlapTensors{a, b, c},
			cullkit.OverlapTensors{Boxes: a, Others: b, Overlaps: c},
		}, {
			cullkit.PoolTensors{a, b, c},
			cullkit.PoolTensors{Input: a, Output: b, Indices: c},
		}, {
			cullkit.PoolBackwardTensors{a, b, c},
			cullkit.PoolBackwardTensors{GradOutput: a, Indices: b, GradInput: c},
		}, {
			cullkit.SortOptions{one, two, true},
			cullkit.SortOptions{K: one, Axis: two, Descending: true},
		}, {
			cullkit.SortTensors{a, b, c, d},
			cullkit.SortTensors{Input: a, ValidCounts: b, Values: c, Indices: d},
		}, {
			cullkit.TVMFilterOptions{0.5, 1, two},
			cullkit.TVMFilterOptions{ScoreThreshold: 0.5, IDIndex: 1, ScoreIndex: two},
		}, {
			cullkit.UnpoolOptions{[]int{3}},
			cullkit.UnpoolOptions{OutputSize: []int{3}},
		}, {
			cullkit.UnpoolTensors{a, b, c},
			cullkit.UnpoolTensors{Input: a, Indices: b, Output: c},
		},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("the fields of %T have changed places", pair[0])
		}
	}
}

// What came after 1.0 may grow, so no program may write it without field names.
func TestNewerStructsNeedFieldNames(t *testing.T) {
	for _, value := range []any{
		cullkit.DetectInputs{}, cullkit.Detection{}, cullkit.Keypoint{}, cullkit.NMSInputs{},
		cullkit.TopKInputs{}, cullkit.Ranked[int]{}, cullkit.MasksOptions{}, cullkit.MasksTensors{},
		cullkit.ONNXUnpoolOptions{}, cullkit.ONNXUnpoolTensors{}, cullkit.PasteOptions{},
		cullkit.PasteTensors{}, cullkit.PeaksOptions{}, cullkit.PeaksTensors{}, cullkit.RoIAlignOptions{},
		cullkit.RoIAlignTensors{}, cullkit.RoIAlignBackwardTensors{},
	} {
		if reflect.TypeOf(value).Field(0).IsExported() {
			t.Errorf("%T can be written without field names", value)
		}
	}
}

// Programs compare these structs and use them as keys, which a slice among their fields would stop.
func TestStructsStayComparable(t *testing.T) {
	for _, value := range []any{
		cullkit.DetectOptions{}, cullkit.DetectTensors{}, cullkit.NMSOptions{}, cullkit.NMSTensors{},
	} {
		if !reflect.TypeOf(value).Comparable() {
			t.Errorf("%T cannot be compared with ==", value)
		}
	}
}
