"""Records what the package hands to the C library."""

import ctypes

from cullkit import _dlpack, _raw


def _fields(struct):
    return {name: getattr(struct, name) for name, _ in struct._fields_ if name != "struct_size"}


def _slots(fields):
    """An array of tensors has an entry for each slot, such as "levels[0]"."""
    for field, value in fields.items():
        if isinstance(value, ctypes.Array):
            yield from ((f"{field}[{slot}]", each) for slot, each in enumerate(value))
        else:
            yield field, value


def _described(address):
    tensor = _dlpack.Tensor.from_address(address)
    return {
        "data": tensor.data,
        "bits": tensor.bits,
        "shape": tuple(tensor.shape[: tensor.ndim]),
        "strides": tuple(tensor.strides[: tensor.ndim]) if tensor.strides else None,
    }


class Spy:
    """Stands in for the library, and keeps the last call's `options`, `tensors` and `workspace`."""

    def __init__(self, library):
        self._library, self._options_by_handle = library, {}
        self.forget()

    def forget(self):
        self.options, self.tensors, self.workspace = None, {}, None

    def __getattr__(self, name):
        function = getattr(self._library, name)

        def create(context, options, handle):
            status = function(context, options, handle)
            self.options = self._options_by_handle[handle._obj.value] = {
                field: tuple(value) if isinstance(value, ctypes.Array) else value
                for field, value in _fields(options._obj).items()
            }
            return status

        def output_shape(handle, *others):
            self.options = self._options_by_handle[handle]
            return function(handle, *others)

        def run(handle, tensors, workspace, size, stream):
            struct = name.replace("_run", "_tensors").replace("unpool_backward", "pool_backward")
            given = _fields(getattr(_raw, struct).from_address(tensors))
            self.options, self.workspace = self._options_by_handle[handle], workspace
            self.tensors = {field: _described(at) for field, at in _slots(given) if at}
            return function(handle, tensors, workspace, size, stream)

        spies = (create, output_shape, run)
        return next((spy for spy in spies if name.endswith(f"_{spy.__name__}")), function)
