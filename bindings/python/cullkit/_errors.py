"""The exceptions, and the warning."""

import os
import sys
import warnings
from collections.abc import Callable

_FOLDER = os.path.dirname(__file__) + os.sep


class Error(Exception):
    """The base of every exception that cullkit raises."""


class ArgumentError(Error, ValueError):
    """A bad value, shape or device, or input past a limit."""


class ArgumentTypeError(Error, TypeError):
    """An argument or an array's elements have the wrong type."""


class OutOfMemoryError(Error, MemoryError):
    """Host or device memory ran out."""


class DeviceError(Error, RuntimeError):
    """There is no usable GPU, or CUDA failed."""


class InputWarning(UserWarning):
    """The arguments are valid, but probably not what was meant."""


def warn(message: str) -> None:
    """Points at the line that called the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith((_FOLDER, "<cullkit ")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, InputWarning, stacklevel=level)


def naming(**arguments: str) -> Callable[[str], str]:
    """Rewords a message that starts with one of these C fields, or with a slot of one."""

    def reword(message: str) -> str:
        start, colon, rest = message.partition(":")
        field, bracket, slot = start.partition("[")
        return arguments.get(field, field) + bracket + slot + colon + rest

    return reword
