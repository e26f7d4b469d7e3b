"""Errors that code written for cullkit catches, and code written for PyTorch too."""

from .._errors import ArgumentError, ArgumentTypeError


class RefusedValueError(ArgumentError, RuntimeError):
    """PyTorch raises a RuntimeError or a ValueError."""


class RefusedAxisError(RefusedValueError, IndexError):
    """PyTorch raises an IndexError for some missing axes."""


class RefusedTypeError(ArgumentTypeError, NotImplementedError):
    """PyTorch raises a TypeError, a RuntimeError or a NotImplementedError."""


_PYTORCH_NAMES = {"x": "input", "kernel": "kernel_size"}


def as_refusal(error: ArgumentError | ArgumentTypeError, renames: bool) -> Exception:
    """Takes an error of the plain package, whose message starts with an argument's name.

    `renames` is for a function that has PyTorch's signature, and so PyTorch's names.
    """
    if isinstance(error, RuntimeError):
        return error
    name, colon, rest = str(error).partition(":")
    kind = RefusedValueError if isinstance(error, ArgumentError) else RefusedTypeError
    return kind((_PYTORCH_NAMES.get(name, name) if renames else name) + colon + rest)
