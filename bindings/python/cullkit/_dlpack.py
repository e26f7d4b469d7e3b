"""The little of DLPack that the package handles itself."""

import ctypes

CPU, CUDA, CUDA_HOST = 1, 2, 3
INT, FLOAT = 0, 2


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
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


# A capsule of this name points at a DLTensor. It is only borrowed, so it keeps its name and its
# producer's destructor. The prototype is our own, as other packages alter ctypes.pythonapi's.
CAPSULE_NAME = b"dltensor"
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
