"""Where a model that was pickled with release 1.0 looks for `topk`."""

from ._sort import topk

__all__ = ["topk"]
