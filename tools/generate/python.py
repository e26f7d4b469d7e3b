"""Python's raw layer: the ctypes declarations."""

from .header import Function, Header, Variable
from .text import NOTICE, lines

CTYPES = {
    "double": "ctypes.c_double",
    "int32_t": "ctypes.c_int32",
    "int64_t": "ctypes.c_int64",
    "size_t": "ctypes.c_size_t",
    "cull_status": "ctypes.c_int32",
    "char*": "ctypes.c_char_p",
    "void": "None",
}


def ctype(name: str, length: int | None = None) -> str:
    """Pointers other than text are plain addresses, which ctypes passes fastest."""
    element = "ctypes.c_void_p" if name.endswith("*") and name != "char*" else CTYPES[name]
    return element if length is None else f"{element} * {length}"


def structure(name: str, fields: list[Variable]) -> list[str]:
    rows = [f'        ("{field.name}", {ctype(field.type, field.length)}),' for field in fields]
    return ["", "", f"class {name}(ctypes.Structure):", "    _fields_ = (", *rows, "    )"]


def prototype(name: str, function: Function) -> list[str]:
    parameters = function.parameters
    return [
        f"    library.{name}.restype = {ctype(function.result)}",
        f"    library.{name}.argtypes = [" + ("" if parameters else "]"),
        *(f"        {ctype(each.type)},  # {each.name}" for each in parameters),
        *(["    ]"] if parameters else []),
    ]


def files(header: Header) -> dict[str, str]:
    raw_layer = lines(
        f'"""{NOTICE}"""\n\nimport ctypes\n',
        *(f"{name} = {value}" for name, value in header.constants.items()),
        *(line for struct in header.structs.items() for line in structure(*struct)),
        "\n\ndef declare(library: ctypes.CDLL) -> None:",
        *(line for function in header.functions.items() for line in prototype(*function)),
    )
    return {"bindings/python/cullkit/_raw.py": raw_layer}
