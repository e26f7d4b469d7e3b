"""One context for each device. A GPU's lasts as long as the process."""

import ctypes
import os
import weakref

from . import _dlpack, _raw
from ._errors import ArgumentError
from ._library import check, defaults, lib

# Polling lasts up to some hundred microseconds. Then a blocking wait lets other threads run.
_POLLS = range(3000)
_PENDING = -1


class HostCount:
    """An int32 that a device writes in host memory: quicker than copying a count back."""

    def __init__(self, context: "Context") -> None:
        buffer = ctypes.c_void_p()
        check(
            lib.cull_buffer_create(context.handle, _raw.CULL_MEMORY_PINNED, 4, ctypes.byref(buffer))
        )
        context.buffers.append(buffer)
        self._context = weakref.proxy(context)  # a cycle would put off the end of its threads
        self._cell = ctypes.cast(buffer, ctypes.POINTER(ctypes.c_int32)).contents
        self._cell.value = _PENDING
        self._tensor = _dlpack.describe((), None, "int32", _dlpack.CPU)
        self._tensor.data, self._tensor.device_type = buffer, _dlpack.ON_CUDA_HOST
        self.tensor = ctypes.addressof(self._tensor)

    def collect(self, stream: int) -> int:
        """Waits for the count, and hands this object back to its context.

        The count arrives a few microseconds before the stream reports that it is idle. Everything
        else that the run writes is ordered by the stream, like any other operator's result.
        """
        cell = self._cell
        for _ in _POLLS:
            if cell.value != _PENDING:
                break
        else:
            self._context.wait(stream)
        count, cell.value = cell.value, _PENDING
        self._context.idle_counts.append(self)
        return count


def _destroy(handle: int | None, buffers: list[ctypes.c_void_p]) -> None:
    for buffer in buffers:
        lib.cull_buffer_destroy(handle, buffer)
    lib.cull_context_destroy(handle)


class Context:
    def __init__(self, device: int, threads: int = 0) -> None:
        options = defaults(_raw.cull_context_options)
        options.cpu_threads = self.threads_asked = min(threads, 2**63 - 1)
        if device != _dlpack.CPU:
            options.device_type, options.device_id = _dlpack.ON_CUDA, device
        handle = ctypes.c_void_p()
        check(lib.cull_context_create(ctypes.byref(options), ctypes.byref(handle)))
        self.handle = handle.value
        self.idle_counts: list[HostCount] = []
        self.buffers: list[ctypes.c_void_p] = []
        if device == _dlpack.CPU:
            weakref.finalize(self, _destroy, self.handle, self.buffers).atexit = False

    def wait(self, stream: int) -> None:
        check(lib.cull_stream_wait(self.handle, stream))

    def copy(self, target: int, source: int, size: int, stream: int) -> None:
        check(lib.cull_buffer_copy(self.handle, target, source, size, stream))

    def write(self, target: int, source: bytes, stream: int) -> None:
        """Never waits, and a captured graph keeps the bytes."""
        check(lib.cull_buffer_write(self.handle, target, source, len(source), stream))

    def create_tensor(self, like: _dlpack.Tensor) -> _dlpack.ManagedTensor:
        made = ctypes.POINTER(_dlpack.ManagedTensor)()
        check(lib.cull_tensor_create(self.handle, ctypes.byref(like), ctypes.byref(made)))
        return made.contents

    def take_count(self) -> HostCount:
        """Counts are reused, as freeing a count would wait for the whole GPU."""
        try:
            return self.idle_counts.pop()
        except IndexError:
            return HostCount(self)


contexts: dict[int, Context] = {}


def _threads_of_environment() -> int:
    """0 leaves the choice to the library. A bad OMP_NUM_THREADS is OpenMP's to complain of."""
    if own := os.environ.get("CULLKIT_NUM_THREADS", "").strip():
        if not own.isdecimal():
            raise ArgumentError(f"CULLKIT_NUM_THREADS: expected a count of threads, got {own!r}")
        return int(own)
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0


def context_of(device: int) -> Context:
    if device not in contexts:
        threads = _threads_of_environment() if device == _dlpack.CPU else 0
        contexts.setdefault(device, Context(device, threads))
    return contexts[device]
