"""The results of detect."""

import dataclasses
from collections.abc import Iterator
from typing import SupportsIndex, overload

from ._arguments import integer
from ._errors import ArgumentError, ArgumentTypeError
from ._frameworks import Array, framework_of, inspect


@dataclasses.dataclass(eq=False)
class ImageDetections:
    """One image's detections, best first and without padding. The length is their number, n."""

    boxes: Array
    """[n, 4] corners x1, y1, x2, y2; or [n, 5] rotated boxes cx, cy, w, h, angle."""
    scores: Array
    """[n]."""
    classes: Array
    """[n]."""
    indices: Array
    """[n]: which of the N boxes each detection is."""
    extras: Array | None = None
    """[n, E], if return_extras was set."""
    keypoints: Array | None = None
    """[n, count, 2 or 3], if keypoints was set."""

    def __len__(self) -> int:
        return _length(self.scores)


@dataclasses.dataclass(eq=False)
class Detections:
    """Each image's detections, best first. Past the count, integers are -1 and floats are 0.

    The length is B. An index or an iteration waits for the counts, and gives `ImageDetections`. A
    slice gives `Detections`, and never waits. Both hold views, where the framework has them.
    """

    boxes: Array
    """[B, M, 4] corners x1, y1, x2, y2; or [B, M, 5] rotated boxes cx, cy, w, h, angle."""
    scores: Array
    """[B, M]."""
    classes: Array
    """[B, M]."""
    indices: Array
    """[B, M]: which of the N boxes each detection is."""
    counts: Array
    """[B] int32."""
    extras: Array | None = None
    """[B, M, E]: the channels after the classes, if return_extras was set."""
    keypoints: Array | None = None
    """[B, M, count, 2 or 3]: x, y and any confidence, if keypoints was set."""

    def __len__(self) -> int:
        return _length(self.scores)

    def __bool__(self) -> bool:
        """A result is true even for an empty batch."""
        return True

    @overload
    def __getitem__(self, index: SupportsIndex) -> ImageDetections: ...

    @overload
    def __getitem__(self, index: slice) -> "Detections": ...

    def __getitem__(self, index: SupportsIndex | slice) -> "ImageDetections | Detections":
        if isinstance(index, slice):
            return Detections(*[_part(array, index) for array in vars(self).values()])
        image, images = integer(index, "index"), len(self)
        if not -images <= image < images:
            raise IndexError(f"index: expected one of {images} images, got {image}")
        return self._image(image % images, self._counts()[image])

    def __iter__(self) -> Iterator[ImageDetections]:
        return map(self._image, range(len(self)), self._counts())

    def _counts(self) -> list[int]:
        framework = framework_of(self.counts, "counts")
        try:
            counts: list[int] = framework.tolist(self.counts)
        except TypeError as error:
            raise ArgumentTypeError(f"counts: {error}: use the padded arrays") from None
        if counts and isinstance(counts[0], list):
            raise ArgumentError(
                f"counts: expected shape [B], got {list(self.counts.shape)}: "
                "merge vmap's axis with the batch's in every array"
            )
        return counts

    def _image(self, image: int, count: int) -> ImageDetections:
        arrays = self.boxes, self.scores, self.classes, self.indices, self.extras, self.keypoints
        return ImageDetections(*[_part(array, image, slice(count)) for array in arrays])


def _length(array: Array) -> int:
    """DLPack alone promises no shape."""
    shape = array.shape if hasattr(array, "shape") else inspect(array, "scores")[0][0]
    return shape[0]


def _part(array: Array | None, *index: int | slice) -> Array | None:
    return None if array is None else framework_of(array, "Detections").part(array, index)


def arrays_of(found: Detections) -> list[Array]:
    return [array for array in vars(found).values() if array is not None]
