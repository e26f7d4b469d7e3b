"""Lets cullkit's own classes into and out of a transformed function."""

import jax

from .._detections import Detections, ImageDetections
from .._letterbox import ImageSizes

jax.tree_util.register_dataclass(Detections)
jax.tree_util.register_dataclass(ImageDetections)
jax.export.register_pytree_node_serialization(
    Detections,
    serialized_name="cullkit.Detections",
    serialize_auxdata=lambda _: b"",
    deserialize_auxdata=lambda _: (),
)
jax.tree_util.register_pytree_node(
    ImageSizes, lambda sizes: (sizes.plain, None), lambda _, sizes: ImageSizes(tuple(sizes))
)
