"""The exceptions."""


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
