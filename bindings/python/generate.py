"""Writes cullkit/_raw.py, the ctypes declarations, from the C header."""

import re
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast, c_generator

HERE = Path(__file__).resolve().parent
HEADER = HERE.parent.parent / "include" / "cullkit" / "cullkit.h"

SCALARS = {
    "double": "ctypes.c_double",
    "int32_t": "ctypes.c_int32",
    "int64_t": "ctypes.c_int64",
    "size_t": "ctypes.c_size_t",
    "cull_status": "ctypes.c_int32",
    "void": "None",
}
# Stands in for the header's includes; the parser only needs to know that these are types.
PRELUDE = "typedef int int32_t, int64_t, size_t, DLTensor;"


def parse_header() -> Any:
    text = re.sub(r"/\*.*?\*/", "", HEADER.read_text(), flags=re.DOTALL)
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", text, flags=re.DOTALL)
    return CParser().parse(PRELUDE + re.sub(r"^#.*", "", text, flags=re.MULTILINE))


def ctype(node: Any) -> str:
    """Pointers other than text are plain addresses, which ctypes passes fastest."""
    if isinstance(node, c_ast.ArrayDecl):
        return f"{ctype(node.type)} * {node.dim.value}"
    if not isinstance(node, c_ast.PtrDecl):
        return SCALARS[node.type.names[0]]
    is_text = getattr(node.type.type, "names", None) == ["char"]
    return "ctypes.c_char_p" if is_text else "ctypes.c_void_p"


def constants(enum: Any) -> list[str]:
    expression = c_generator.CGenerator().visit
    return [f"{item.name} = {expression(item.value)}" for item in enum.values.enumerators]


def structure(struct: Any) -> list[str]:
    fields = [f'        ("{field.name}", {ctype(field.type)}),' for field in struct.decls]
    return ["", "", f"class {struct.name}(ctypes.Structure):", "    _fields_ = (", *fields, "    )"]


def prototype(name: str, function: Any) -> list[str]:
    parameters = [p for p in function.args.params if p.name is not None]
    return [
        f"    library.{name}.restype = {ctype(function.type)}",
        f"    library.{name}.argtypes = [" + ("" if parameters else "]"),
        *(f"        {ctype(p.type)},  # {p.name}" for p in parameters),
        *(["    ]"] if parameters else []),
    ]


def generate() -> str:
    values: list[str] = []
    structures: list[str] = []
    prototypes: list[str] = []
    for node in parse_header().ext:
        if isinstance(node.type, c_ast.Enum):
            values += constants(node.type)
        elif isinstance(node.type, c_ast.FuncDecl):
            prototypes += prototype(node.name, node.type)
        elif isinstance(node, c_ast.Typedef) and getattr(node.type.type, "decls", None):
            structures += structure(node.type.type)
    opening = [
        '"""Generated from cullkit.h by generate.py. Do not edit."""',
        "",
        "import ctypes",
        "",
    ]
    declare = ["", "", "def declare(library: ctypes.CDLL) -> None:"]
    return "\n".join([*opening, *values, *structures, *declare, *prototypes, ""])


if __name__ == "__main__":
    (HERE / "cullkit" / "_raw.py").write_text(generate())
