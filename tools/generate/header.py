"""Reads cullkit.h: its constants, structs and functions, and the operators that they make up."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast, c_generator

ROOT = Path(__file__).resolve().parents[2]
HEADER = ROOT / "include/cullkit/cullkit.h"

# Stands in for the header's includes; the parser only needs to know that these names are types.
PRELUDE = "typedef int int32_t, int64_t, size_t, DLTensor;"


@dataclass(frozen=True)
class Variable:
    """A struct's field or a function's parameter."""

    name: str
    type: str  # without const, such as "int64_t" or "DLTensor*"
    length: int | None  # of an array


@dataclass(frozen=True)
class Function:
    result: str
    parameters: list[Variable]


@dataclass(frozen=True)
class Tensor:
    name: str
    is_output: bool
    is_optional: bool
    length: int | None  # of a list of levels

    @property
    def slots(self) -> list[str]:
        """A name for each pointer."""
        return [f"{self.name}[{i}]" for i in range(self.length)] if self.length else [self.name]


@dataclass(frozen=True)
class Pass:
    """An operator's forward or backward run. No name has the prefix cull_."""

    name: str  # such as "unpool_backward"
    operator: str  # "unpool"
    struct: str  # "pool_backward_tensors"
    tensors: list[Tensor]

    @property
    def is_forward(self) -> bool:
        return self.name == self.operator


@dataclass(frozen=True)
class Header:
    constants: dict[str, int]
    statuses: list[str]  # among the constants
    structs: dict[str, list[Variable]]
    functions: dict[str, Function]
    passes: list[Pass]

    @property
    def operators(self) -> list[str]:
        return [each.name for each in self.passes if each.is_forward]

    @property
    def tensor_structs(self) -> dict[str, list[Tensor]]:
        return {each.struct: each.tensors for each in self.passes}

    @property
    def version(self) -> list[int]:
        return [self.constants[f"CULL_VERSION_{part}"] for part in ("MAJOR", "MINOR", "PATCH")]

    def options(self, operator: str) -> list[Variable]:
        """All but struct_size."""
        return self.structs[f"cull_{operator}_options"][1:]


def declarations(text: str) -> Any:
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", text, flags=re.DOTALL)
    return CParser().parse(PRELUDE + re.sub(r"^#.*", "", text, flags=re.MULTILINE)).ext


def type_name(node: Any) -> str:
    if isinstance(node, c_ast.IdentifierType):
        return " ".join(node.names)
    if isinstance(node, c_ast.Struct):
        return str(node.name)
    return type_name(node.type) + "*" * isinstance(node, c_ast.PtrDecl)


def variable(node: Any, constants: dict[str, int]) -> Variable:
    length = None
    if isinstance(node.type, c_ast.ArrayDecl):
        size = node.type.dim
        length = constants[size.name] if isinstance(size, c_ast.ID) else int(size.value)
    return Variable(node.name, type_name(node.type), length)


def read_functions(text: str) -> dict[str, Function]:
    return {
        node.name: Function(
            type_name(node.type),
            [variable(each, {}) for each in node.type.args.params if each.name],
        )
        for node in declarations(text)
        if isinstance(node.type, c_ast.FuncDecl)
    }


def read_tensor(text: str, struct: str, field: Variable) -> Tensor:
    body = text[text.index(f"struct {struct} {{") : text.index(f"}} {struct};")]
    declared = rf"const DLTensor\*\s+{field.name}(?:\[\w+\])?;"
    role = re.search(rf"{declared} +/\* (optional )?(in|out)\b", body)
    if role is None:
        raise SystemExit(
            f"{struct}.{field.name}: expected a const DLTensor* with a trailing comment that opens "
            "with its role: in, optional in, out or optional out"
        )
    return Tensor(field.name, role[2] == "out", bool(role[1]), field.length)


def bare(name: str) -> str:
    return name.removeprefix("cull_")


def read_header(text: str) -> Header:
    header = Header({}, [], {}, read_functions(text), [])
    expression = c_generator.CGenerator().visit
    for node in declarations(text):
        if isinstance(node.type, c_ast.Enum):
            values = {e.name: int(expression(e.value), 0) for e in node.type.values.enumerators}
            header.constants.update(values)
            if "CULL_OK" in values:
                header.statuses.extend(values)
        elif isinstance(node, c_ast.Typedef) and getattr(node.type.type, "decls", None):
            fields = node.type.type.decls
            header.structs[node.name] = [variable(field, header.constants) for field in fields]
    for name, function in header.functions.items():
        if name.endswith("_run"):
            handle, struct = (each.type.removesuffix("*") for each in function.parameters[:2])
            if name not in (f"{handle}_run", f"{handle}_backward_run"):
                raise SystemExit(f"{name}: expected {handle}_run or {handle}_backward_run")
            tensors = [read_tensor(text, struct, field) for field in header.structs[struct][1:]]
            header.passes.append(
                Pass(bare(name.removesuffix("_run")), bare(handle), bare(struct), tensors)
            )
    return header
