//! How the channels of a raw head are decoded.

choice! {
    /// What a head's numbers say of a box. A cell is (column, row), and a stride is its level's.
    Decode {
        /// They are the box, in the [`BoxFormat`](crate::BoxFormat).
        Plain = CULL_DECODE_PLAIN,
        /// Left, top, right and bottom of `cell + 0.5`, in strides, as from YOLOv8. With bins, each
        /// side has that many channels, and is the mean bin under their softmax.
        Distances = CULL_DECODE_DISTANCES,
        /// The centre is `(cell + xy) * stride`, and the size `exp(wh) * stride`, as from YOLOX.
        Grid = CULL_DECODE_GRID,
        /// The centre is `(cell + 2 * sigmoid(xy) - 0.5) * stride`, and the size is the anchor's
        /// times the square of `2 * sigmoid(wh)`, as from YOLOv5.
        Anchors = CULL_DECODE_ANCHORS,
        /// After division by the weights, the centre is the anchor's plus `xy` times its size, and
        /// the size is the anchor's times `exp(wh)`, at most 62.5 times, as from SSD and R-CNN.
        Deltas = CULL_DECODE_DELTAS,
        /// The head is `[B, N, 6 + E]` rows of x1, y1, x2, y2, score, class and extras, whatever
        /// the layout and the box format say.
        Rows = CULL_DECODE_ROWS,
        /// The same for `[B, N, 7 + E]` rows of cx, cy, w, h, score, class, extras and angle.
        RotatedRows = CULL_DECODE_ROTATED_ROWS,
    }
}

choice! {
    /// What a rotated head's channel `a` says of the angle.
    AngleCoding {
        /// It is the angle.
        Radians = CULL_ANGLE_RADIANS,
        /// The angle is `(sigmoid(a) - 0.25) * pi`.
        Yolov8 = CULL_ANGLE_YOLOV8,
    }
}

choice! {
    /// What a head's channels `xy` and `c` say of a keypoint. The last two need strides.
    KeypointCoding {
        /// They are its place and confidence.
        Pixels = CULL_KEYPOINTS_PIXELS,
        /// It is at `(cell + 2 * xy) * stride`, with `sigmoid(c)`.
        Yolov8 = CULL_KEYPOINTS_YOLOV8,
        /// It is at `(cell + 0.5 + xy) * stride`, with `sigmoid(c)`.
        Yolo26 = CULL_KEYPOINTS_YOLO26,
    }
}
