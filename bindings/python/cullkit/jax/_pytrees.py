"""Lets cullkit's own classes into and out of a transformed function."""

import jax

from .._detections import Detections, ImageDetections
from .._letterbox import ImageSizes

jax.tree_util.register_dataclass(Detections)
jax.tree_util.register_dataclass(ImageDetections)
jax.tree_util.register_pytree_node(
    ImageSizes, lambda sizes: (sizes.plain, ()), lambda _, sizes: ImageSizes(tuple(sizes))
)
for _kind in (Detections, ImageDetections, ImageSizes):
    jax.export.register_pytree_node_serialization(
        _kind,
        serialized_name=f"cullkit.{_kind.__name__}",
        serialize_auxdata=lambda _: b"",
        deserialize_auxdata=lambda _: (),
    )
