// Code generated from cullkit.h by ./dev generate. DO NOT EDIT.

package cullkit

import (
	"reflect"
	"testing"

	"cullkit/internal/raw"
)

var constants = map[string]struct{ inGo, inC int }{
	"CULL_INVALID_ARGUMENT":    {int(ErrInvalidArgument), raw.CULL_INVALID_ARGUMENT},
	"CULL_INVALID_DTYPE":       {int(ErrInvalidDType), raw.CULL_INVALID_DTYPE},
	"CULL_UNSUPPORTED":         {int(ErrUnsupported), raw.CULL_UNSUPPORTED},
	"CULL_WORKSPACE_TOO_SMALL": {int(ErrWorkspaceTooSmall), raw.CULL_WORKSPACE_TOO_SMALL},
	"CULL_OUT_OF_MEMORY":       {int(ErrOutOfMemory), raw.CULL_OUT_OF_MEMORY},
	"CULL_NO_DEVICE":           {int(ErrNoDevice), raw.CULL_NO_DEVICE},
	"CULL_CUDA_ERROR":          {int(ErrCUDA), raw.CULL_CUDA_ERROR},
	"CULL_INTERNAL_ERROR":      {int(ErrInternal), raw.CULL_INTERNAL_ERROR},
	"CULL_NO_LIMIT":            {int(NoLimit), raw.CULL_NO_LIMIT},
	"CULL_MEMORY_DEVICE":       {int(MemoryDevice), raw.CULL_MEMORY_DEVICE},
	"CULL_MEMORY_PINNED":       {int(MemoryPinned), raw.CULL_MEMORY_PINNED},
	"CULL_BOX_XYXY":            {int(BoxXYXY), raw.CULL_BOX_XYXY},
	"CULL_BOX_XYWH":            {int(BoxXYWH), raw.CULL_BOX_XYWH},
	"CULL_BOX_CXCYWH":          {int(BoxCXCYWH), raw.CULL_BOX_CXCYWH},
	"CULL_BOX_CXCYWHR":         {int(BoxCXCYWHR), raw.CULL_BOX_CXCYWHR},
	"CULL_BOX_XYZXYZ":          {int(BoxXYZXYZ), raw.CULL_BOX_XYZXYZ},
	"CULL_BOX_LIDAR":           {int(BoxLidar), raw.CULL_BOX_LIDAR},
	"CULL_METRIC_IOU":          {int(MetricIoU), raw.CULL_METRIC_IOU},
	"CULL_METRIC_IOS":          {int(MetricIoS), raw.CULL_METRIC_IOS},
	"CULL_METRIC_DIOU":         {int(MetricDIoU), raw.CULL_METRIC_DIOU},
	"CULL_METRIC_PROBIOU":      {int(MetricProbIoU), raw.CULL_METRIC_PROBIOU},
	"CULL_SUPPRESSION_GREEDY":  {int(SuppressionGreedy), raw.CULL_SUPPRESSION_GREEDY},
	"CULL_SUPPRESSION_FAST":    {int(SuppressionFast), raw.CULL_SUPPRESSION_FAST},
	"CULL_SUPPRESSION_NONE":    {int(SuppressionNone), raw.CULL_SUPPRESSION_NONE},
	"CULL_DECAY_GAUSSIAN":      {int(DecayGaussian), raw.CULL_DECAY_GAUSSIAN},
	"CULL_DECAY_LINEAR":        {int(DecayLinear), raw.CULL_DECAY_LINEAR},
	"CULL_CHANNELS_FIRST":      {int(ChannelsFirst), raw.CULL_CHANNELS_FIRST},
	"CULL_CHANNELS_LAST":       {int(ChannelsLast), raw.CULL_CHANNELS_LAST},
	"CULL_MAX_LEVELS":          {int(MaxLevels), raw.CULL_MAX_LEVELS},
	"CULL_MAX_HEAD_ARRAYS":     {int(MaxHeadArrays), raw.CULL_MAX_HEAD_ARRAYS},
	"CULL_DECODE_PLAIN":        {int(DecodePlain), raw.CULL_DECODE_PLAIN},
	"CULL_DECODE_DISTANCES":    {int(DecodeDistances), raw.CULL_DECODE_DISTANCES},
	"CULL_DECODE_GRID":         {int(DecodeGrid), raw.CULL_DECODE_GRID},
	"CULL_DECODE_ANCHORS":      {int(DecodeAnchors), raw.CULL_DECODE_ANCHORS},
	"CULL_DECODE_DELTAS":       {int(DecodeDeltas), raw.CULL_DECODE_DELTAS},
	"CULL_DECODE_ROWS":         {int(DecodeRows), raw.CULL_DECODE_ROWS},
	"CULL_DECODE_ROTATED_ROWS": {int(DecodeRotatedRows), raw.CULL_DECODE_ROTATED_ROWS},
	"CULL_ANGLE_RADIANS":       {int(AngleRadians), raw.CULL_ANGLE_RADIANS},
	"CULL_ANGLE_YOLOV8":        {int(AngleYOLOv8), raw.CULL_ANGLE_YOLOV8},
	"CULL_KEYPOINTS_PIXELS":    {int(KeypointsPixels), raw.CULL_KEYPOINTS_PIXELS},
	"CULL_KEYPOINTS_YOLOV8":    {int(KeypointsYOLOv8), raw.CULL_KEYPOINTS_YOLOV8},
	"CULL_KEYPOINTS_YOLO26":    {int(KeypointsYOLO26), raw.CULL_KEYPOINTS_YOLO26},
	"CULL_DIALECT_ONNX":        {int(DialectONNX), raw.CULL_DIALECT_ONNX},
	"CULL_DIALECT_TVM":         {int(DialectTVM), raw.CULL_DIALECT_TVM},
	"CULL_POOL_MAX":            {int(PoolMax), raw.CULL_POOL_MAX},
	"CULL_POOL_AVERAGE":        {int(PoolAverage), raw.CULL_POOL_AVERAGE},
	"CULL_PAD_EXPLICIT":        {int(PadExplicit), raw.CULL_PAD_EXPLICIT},
	"CULL_PAD_SAME_UPPER":      {int(PadSameUpper), raw.CULL_PAD_SAME_UPPER},
	"CULL_PAD_SAME_LOWER":      {int(PadSameLower), raw.CULL_PAD_SAME_LOWER},
	"CULL_PAD_VALID":           {int(PadValid), raw.CULL_PAD_VALID},
	"CULL_INDEX_IN_PLANE":      {int(IndexInPlane), raw.CULL_INDEX_IN_PLANE},
	"CULL_INDEX_IN_TENSOR":     {int(IndexInTensor), raw.CULL_INDEX_IN_TENSOR},
	"CULL_MASKS_DENSE":         {int(MasksDense), raw.CULL_MASKS_DENSE},
	"CULL_MASKS_BITS":          {int(MasksBits), raw.CULL_MASKS_BITS},
	"CULL_MASKS_LABELS":        {int(MasksLabels), raw.CULL_MASKS_LABELS},
}

var tensorStructs = map[string]reflect.Type{
	"cull_nms_tensors":                reflect.TypeFor[NMSTensors](),
	"cull_soft_nms_tensors":           reflect.TypeFor[SoftNMSTensors](),
	"cull_overlap_tensors":            reflect.TypeFor[OverlapTensors](),
	"cull_detect_tensors":             reflect.TypeFor[DetectTensors](),
	"cull_peaks_tensors":              reflect.TypeFor[PeaksTensors](),
	"cull_class_nms_tensors":          reflect.TypeFor[ClassNMSTensors](),
	"cull_tvm_filter_tensors":         reflect.TypeFor[TVMFilterTensors](),
	"cull_tvm_nms_tensors":            reflect.TypeFor[TVMNMSTensors](),
	"cull_sort_tensors":               reflect.TypeFor[SortTensors](),
	"cull_pool_tensors":               reflect.TypeFor[PoolTensors](),
	"cull_pool_backward_tensors":      reflect.TypeFor[PoolBackwardTensors](),
	"cull_unpool_tensors":             reflect.TypeFor[UnpoolTensors](),
	"cull_onnx_unpool_tensors":        reflect.TypeFor[ONNXUnpoolTensors](),
	"cull_masks_tensors":              reflect.TypeFor[MasksTensors](),
	"cull_paste_tensors":              reflect.TypeFor[PasteTensors](),
	"cull_roi_align_tensors":          reflect.TypeFor[RoIAlignTensors](),
	"cull_roi_align_backward_tensors": reflect.TypeFor[RoIAlignBackwardTensors](),
}

var vectorCheckers = map[string]func(rig, vector){
	"nms":                forward[NMSTensors](NewNMS),
	"soft_nms":           forward[SoftNMSTensors](NewSoftNMS),
	"overlap":            forward[OverlapTensors](NewOverlap),
	"detect":             forward[DetectTensors](NewDetect),
	"peaks":              forward[PeaksTensors](NewPeaks),
	"class_nms":          forward[ClassNMSTensors](NewClassNMS),
	"tvm_filter":         forward[TVMFilterTensors](NewTVMFilter),
	"tvm_nms":            forward[TVMNMSTensors](NewTVMNMS),
	"sort":               forward[SortTensors](NewSort),
	"pool":               forward[PoolTensors](NewPool),
	"pool_backward":      backward[PoolBackwardTensors](NewPool),
	"unpool":             forward[UnpoolTensors](NewUnpool),
	"unpool_backward":    backward[PoolBackwardTensors](NewUnpool),
	"onnx_unpool":        forward[ONNXUnpoolTensors](NewONNXUnpool),
	"masks":              forward[MasksTensors](NewMasks),
	"paste":              forward[PasteTensors](NewPaste),
	"roi_align":          forward[RoIAlignTensors](NewRoIAlign),
	"roi_align_backward": backward[RoIAlignBackwardTensors](NewRoIAlign),
}

func TestEveryOptionHasItsDefaultAndReachesC(t *testing.T) {
	checkOptions(t, nmsFunctions, NMSOptions.write)
	checkOptions(t, softNMSFunctions, SoftNMSOptions.write)
	checkOptions(t, overlapFunctions, OverlapOptions.write)
	checkOptions(t, detectFunctions, DetectOptions.write)
	checkOptions(t, peaksFunctions, PeaksOptions.write)
	checkOptions(t, classNMSFunctions, ClassNMSOptions.write)
	checkOptions(t, tvmFilterFunctions, TVMFilterOptions.write)
	checkOptions(t, tvmNMSFunctions, TVMNMSOptions.write)
	checkOptions(t, sortFunctions, SortOptions.write)
	checkOptions(t, poolFunctions, PoolOptions.write)
	checkOptions(t, unpoolFunctions, UnpoolOptions.write)
	checkOptions(t, onnxUnpoolFunctions, ONNXUnpoolOptions.write)
	checkOptions(t, masksFunctions, MasksOptions.write)
	checkOptions(t, pasteFunctions, PasteOptions.write)
	checkOptions(t, roiAlignFunctions, RoIAlignOptions.write)
}
