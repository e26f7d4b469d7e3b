choice! {
    /// How a box is written, in K numbers.
    BoxFormat {
        /// 4: two opposite corners.
        Xyxy = CULL_BOX_XYXY,
        /// 4: a corner and the size.
        Xywh = CULL_BOX_XYWH,
        /// 4: the centre and the size.
        Cxcywh = CULL_BOX_CXCYWH,
        /// 5: the centre, the size, and an angle in radians that turns +x toward +y.
        Cxcywhr = CULL_BOX_CXCYWHR,
        /// 6: two opposite corners in three dimensions.
        Xyzxyz = CULL_BOX_XYZXYZ,
        /// 7 or more: x, y, z, dx, dy, dz and yaw, seen from above.
        Lidar = CULL_BOX_LIDAR,
    }
}

choice! {
    /// How the overlap of two boxes is measured.
    Metric {
        /// The intersection over the union.
        Iou = CULL_METRIC_IOU,
        /// The intersection over the smaller box.
        Ios = CULL_METRIC_IOS,
        /// IoU, less a penalty for the distance of the centres. Not for rotated boxes.
        Diou = CULL_METRIC_DIOU,
        /// 1 less the Hellinger distance of the boxes' Gaussians. Only for rotated boxes.
        ProbIou = CULL_METRIC_PROBIOU,
    }
}
