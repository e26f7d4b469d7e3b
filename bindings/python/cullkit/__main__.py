"""Prints the version, the back ends and their devices."""

import ctypes

from ._context import context_of
from ._dlpack import CPU
from ._library import PATH, VERSION, lib


def _name(device: int) -> str:
    name: bytes = lib.cull_context_name(context_of(device).handle)
    return name.decode()


print(f"cullkit {VERSION}, from {PATH}")
print(f"CPU back end: {_name(CPU)}")
gpus = ctypes.c_int32()
if lib.cull_cuda_device_count(ctypes.byref(gpus)):
    print(f"CUDA back end: no GPU, because {lib.cull_last_error().decode()}")
for number in range(gpus.value):
    print(f"CUDA back end: GPU {number} is {_name(number)}")
