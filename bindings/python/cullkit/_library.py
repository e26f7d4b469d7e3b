"""Loads the shared library, and turns its statuses into exceptions."""

import ctypes
import os
from pathlib import Path
from typing import TypeVar

from . import _errors, _raw

PATH = os.environ.get("CULLKIT_LIBRARY") or str(Path(__file__).with_name("libcullkit.so.1"))
try:
    lib = ctypes.CDLL(PATH)
except OSError as error:
    raise ImportError(
        f"{error}. Install cullkit with pip, or set CULLKIT_LIBRARY to a built libcullkit.so.1."
    ) from error

_major, _minor, _patch = (lib.cull_version() // unit % 100 for unit in (10000, 100, 1))
VERSION = f"{_major}.{_minor}.{_patch}"
if _major != _raw.CULL_VERSION_MAJOR or _minor < _raw.CULL_VERSION_MINOR:
    raise ImportError(
        f"{PATH} is version {VERSION}, but this package was made for "
        f"{_raw.CULL_VERSION_MAJOR}.{_raw.CULL_VERSION_MINOR}"
    )
_raw.declare(lib)

_EXCEPTIONS = {
    _raw.CULL_INVALID_ARGUMENT: _errors.ArgumentError,
    _raw.CULL_INVALID_DTYPE: _errors.ArgumentTypeError,
    _raw.CULL_UNSUPPORTED: _errors.ArgumentError,
    _raw.CULL_WORKSPACE_TOO_SMALL: _errors.ArgumentError,
    _raw.CULL_OUT_OF_MEMORY: _errors.OutOfMemoryError,
    _raw.CULL_NO_DEVICE: _errors.DeviceError,
    _raw.CULL_CUDA_ERROR: _errors.DeviceError,
}


def check(status: int) -> None:
    if status:
        raise _EXCEPTIONS.get(status, _errors.Error)(lib.cull_last_error().decode())


_Options = TypeVar("_Options", bound=ctypes.Structure)


def defaults(kind: type[_Options]) -> _Options:
    options = kind()
    check(
        lib[f"{kind.__name__}_init"](ctypes.byref(options), ctypes.c_size_t(ctypes.sizeof(options)))
    )
    return options
