package cullkit

// A BoxFormat is how a box is written, in K numbers.
type BoxFormat int32

// The box formats.
const (
	BoxXYXY    BoxFormat = iota // 4: two opposite corners
	BoxXYWH                     // 4: a corner and the size
	BoxCXCYWH                   // 4: the centre and the size
	BoxCXCYWHR                  // 5: the centre, the size, and an angle in radians that turns +x toward +y
	BoxXYZXYZ                   // 6: two opposite corners in three dimensions
	BoxLidar                    // 7 or more: x, y, z, dx, dy, dz, yaw, seen from above
)

// A Metric is a measure of overlap.
type Metric int32

// The metrics.
const (
	MetricIoU     Metric = iota // intersection over union
	MetricIoS                   // intersection over the smaller area
	MetricDIoU                  // IoU, less a penalty for distant centres; not for rotated boxes
	MetricProbIoU               // 1 less the Hellinger distance of two Gaussians; only for rotated boxes
)
