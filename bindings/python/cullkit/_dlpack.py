"""The little of DLPack that the package handles itself."""

import ctypes
import functools
import re
from collections.abc import Sequence
from typing import Any

from . import _raw

CPU = -1  # the CPU's device number; any other device number is a GPU's

ON_CPU, ON_CUDA, ON_CUDA_HOST, ON_CUDA_MANAGED = 1, 2, 3, 13
READ_ONLY, COPIED = 1, 2  # flags of a VersionedTensor

_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5}
INTEGER_CODES = _CODES["int"], _CODES["uint"]
_OTHER_TYPES = {
    "bool": (_raw.CULL_DL_BOOL, 8),
    "float8_e4m3fn": (_raw.CULL_DL_FLOAT8_E4M3FN, 8),
    "float8_e5m2": (_raw.CULL_DL_FLOAT8_E5M2, 8),
}


class Tensor(ctypes.Structure):
    """DLTensor, with its nested structs written out."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class ManagedTensor(ctypes.Structure):
    _fields_ = (
        ("tensor", Tensor),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    )


class VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


def dtype_name(tensor: Tensor) -> str:
    names = {own: name for name, own in _OTHER_TYPES.items()}
    names |= {(code, tensor.bits): f"{kind}{tensor.bits}" for kind, code in _CODES.items()}
    if tensor.lanes != 1 or (tensor.code, tensor.bits) not in names:
        raise TypeError(
            f"its DLPack type has code {tensor.code}, {tensor.bits} bits and {tensor.lanes} lanes"
        )
    return names[tensor.code, tensor.bits]


@functools.cache
def code_and_bits(dtype: Any) -> tuple[int, int]:
    """Every framework names its dtypes alike."""
    name = str(dtype).rpartition(".")[2]
    if name in _OTHER_TYPES:
        return _OTHER_TYPES[name]
    parts = re.fullmatch(rf"({'|'.join(_CODES)})(\d+)", name)
    if parts is None:
        raise TypeError(f"DLPack has no {name} that cullkit knows")
    return _CODES[parts[1]], int(parts[2])


@functools.cache
def item_size(dtype: Any) -> int:
    return code_and_bits(dtype)[1] // 8


def describe(
    shape: Sequence[int], strides: Sequence[int] | None, dtype: Any, device: int
) -> Tensor:
    """A tensor with no data yet. Strides count elements, and None means row-major."""
    sizes = ctypes.c_int64 * len(shape)
    return Tensor(
        None,
        *((ON_CPU, 0) if device == CPU else (ON_CUDA, device)),
        len(shape),
        *code_and_bits(dtype),
        1,
        sizes(*shape),
        None if strides is None else sizes(*strides),
    )


# A capsule of this name points at a ManagedTensor that nobody has taken. The prototypes are
# private, as other packages alter the prototypes in ctypes.pythonapi.
CAPSULE_NAME = b"dltensor"
VERSIONED_CAPSULE_NAME = b"dltensor_versioned"
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
capsule_has_name = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
