"""Prints the version, the back ends and their devices."""

import ctypes

from ._context import context_of
from ._dlpack import CPU
from ._errors import Error
from ._library import PATH, VERSION, lib


def _describe(device: int) -> str:
    try:
        context = context_of(device).handle
    except Error as refusal:
        return f"refused: {refusal}"
    name: str = lib.cull_context_name(context).decode()
    if not lib.cull_context_compiles_ptx(context):
        return name
    return (
        f"{name}. The driver will compile PTX for it, which takes seconds in each operator's first "
        "call. A build from source on this machine, with a CUDA that knows the card, avoids that."
    )


print(f"cullkit {VERSION}, from {PATH}")
print(f"CPU back end: {_describe(CPU)}")
gpus = ctypes.c_int32()
if lib.cull_cuda_device_count(ctypes.byref(gpus)):
    print(f"CUDA back end: no GPU, because {lib.cull_last_error().decode()}")
for number in range(gpus.value):
    print(f"CUDA back end: GPU {number} is {_describe(number)}")
if build := lib.cull_cuda_build().decode():
    print(f"Built with {build}")
