"""Errors that code written for cullkit catches, and code written for PyTorch too."""

from .._errors import ArgumentError, ArgumentTypeError, naming


class RefusedValueError(ArgumentError, RuntimeError):
    """PyTorch raises a RuntimeError or a ValueError."""


class RefusedAxisError(RefusedValueError, IndexError):
    """PyTorch raises an IndexError for some missing axes."""


class RefusedTypeError(ArgumentTypeError, NotImplementedError):
    """PyTorch raises a TypeError, a RuntimeError or a NotImplementedError."""


_in_pytorchs_words = naming(x="input", kernel="kernel_size", rois="boxes")


def as_refusal(error: ArgumentError | ArgumentTypeError, renames: bool) -> Exception:
    """Takes an error of the plain package, whose message starts with an argument's name.

    `renames` is for a function that has PyTorch's signature, and so PyTorch's names.
    """
    if isinstance(error, RuntimeError):
        return error
    kind = RefusedValueError if isinstance(error, ArgumentError) else RefusedTypeError
    return kind(_in_pytorchs_words(str(error)) if renames else str(error))
