"""Cargo's copies of the version, and the table by which Rust's tests run the shared vectors."""

import re

from .header import ROOT, Header, Pass, Tensor
from .text import NOTICE, camel, lines, plain, replaced

# What comes before each copy of the version.
VERSION_PLACES = {
    "bindings/rust/Cargo.toml": r'\[workspace.package\]\nversion = "',
    "bindings/rust/cullkit/Cargo.toml": r'cullkit-sys = .*version = "=',
    "bindings/rust/Cargo.lock": r'name = "cullkit(?:-sys)?"\nversion = "',
}

# The options without a setter of their own name. Rust gives the number of spatial axes as the
# length of a slice, and each zero point beside its scale.
SETTERS = {"spatial_axes": None, "quantization_scales": "quantization", "zero_points": None}

# The constants that are not the value of an operator's option, besides the statuses.
NOT_CHOICES = ("CULL_VERSION_", "CULL_DL_", "CULL_MAX_", "CULL_NO_LIMIT", "CULL_MEMORY_")


def choices() -> list[str]:
    """The enums that the crate declares with choice!, whose variants must echo their constants."""
    rows = []
    for path in sorted(ROOT.glob("bindings/rust/cullkit/src/operators/*.rs")):
        code = re.sub(r"//.*", "", path.read_text())
        for name, body in re.findall(r"\bchoice! \{\s*(\w+) \{(.*?)\}", code, re.DOTALL):
            rows.append(f"choice!({name}:")
            for variant, constant in re.findall(r"(\w+) = (\w+)", body):
                if not plain(constant).endswith(plain(variant)):
                    raise SystemExit(f"{name}::{variant}: expected the end of {constant}'s name")
                rows.append(f"    {variant} = {constant},")
            rows.append(");")
    return rows


def missing_choices(header: Header, rows: list[str]) -> list[str]:
    """Rows that stop the tests from compiling while a constant has no variant."""
    covered = {*re.findall(r"CULL_\w+", " ".join(rows)), *header.statuses}
    return [
        f'compile_error!("no choice! has {name}");'
        for name in header.constants
        if name not in covered and not name.startswith(NOT_CHOICES)
    ]


def tensor_names(tensors: list[Tensor]) -> str:
    """Lists of levels come last, in brackets."""
    single = [tensor.name for tensor in tensors if not tensor.length]
    return " ".join(single + [f"[{tensor.name}]" for tensor in tensors if tensor.length])


def pass_rows(header: Header, each: Pass) -> list[str]:
    setters = (SETTERS.get(option.name, option.name) for option in header.options(each.operator))
    options = [setter for setter in setters if setter]
    inputs = tensor_names([tensor for tensor in each.tensors if not tensor.is_output])
    outputs = tensor_names([tensor for tensor in each.tensors if tensor.is_output])
    operator = camel(each.operator)
    return [
        f"    {each.name}: {'forward' if each.is_forward else 'backward'} {operator},",
        f"        {operator}Options({' '.join(options)}),",
        f"        {camel(each.struct)}({inputs} => {outputs});",
    ]


def files(header: Header) -> dict[str, str]:
    passes = [row for each in header.passes for row in pass_rows(header, each)]
    enums = choices()
    table = lines(
        f"// {NOTICE}", *enums, *missing_choices(header, enums), "passes! {", *passes, "}"
    )
    version = ".".join(map(str, header.version))
    versions = {
        name: replaced(name, rf"({before})[\d.]+", version)
        for name, before in VERSION_PLACES.items()
    }
    return versions | {"bindings/rust/cullkit/tests/api/generated.rs": table}
