"""The C tests' table of operators, and what the stress tests wrap and take their problems from."""

import re

from .header import ROOT, Header, Pass
from .text import NOTICE, lines

OPENING = f"/* {NOTICE} */\n/* clang-format off */"


def operator_rows(header: Header, name: str) -> list[str]:
    options = [
        f"  OPTION({name}, {option.name}, {option.type.removesuffix('_t').upper()}_OPTION),"
        for option in header.options(name)
    ]
    return [f"OPERATOR({name})", f"static const Option {name}_options[] = {{", *options, "};"]


def pass_rows(each: Pass) -> list[str]:
    fields = [
        f'  {{"{slot}", .is_output = {tensor.is_output:d}, .is_optional = {tensor.is_optional:d}}},'
        for tensor in each.tensors
        for slot in tensor.slots
    ]
    return [f"PASS({each.name})", f"static const Slot {each.name}_slots[] = {{", *fields, "};"]


def operator_table(header: Header) -> str:
    return lines(
        OPENING,
        *(row for name in header.operators for row in operator_rows(header, name)),
        *(row for each in header.passes for row in pass_rows(each)),
        "const Operator OPERATORS[] = {",
        *(
            f"  ENTRY({each.name}, {each.operator}, "
            f"{each.name + '_output_shape' if each.is_forward else 'NULL'}),"
            for each in header.passes
        ),
        "};",
        "static const Constant CONSTANTS[] = {",
        *(f'  {{"{name}", {name}}},' for name in header.constants),
        "};",
    )


def problem_makers() -> dict[str, str]:
    """Each random_*_case function, with the test program that defines it."""
    tests = ROOT / "tests"
    return {
        maker: str(source.relative_to(tests))
        for source in sorted(tests.rglob("test_*.c"))
        for maker in re.findall(r"^void (random_\w+_case)\(", source.read_text(), re.MULTILINE)
    }


def cmake_list(name: str, items: list[str]) -> str:
    return "\n  ".join([f"set({name}", *items]) + ")"


def files(header: Header) -> dict[str, str]:
    makers = problem_makers()
    wrapped = [f"cull_{name}_create" for name in header.operators]
    wrapped += [f"cull_{each.name}_run" for each in header.passes]
    return {
        "tests/support/operators.inc": operator_table(header),
        "tests/stress/makers.inc": lines(OPENING, *(f"MAKER({maker})" for maker in makers)),
        "tests/stress/wrapped.inc": lines(
            OPENING,
            *(f"WRAP_CREATE({name})" for name in header.operators),
            *(f"WRAP_RUN({each.name}, {each.operator}, {each.struct})" for each in header.passes),
        ),
        "tests/stress/lists.cmake": lines(
            f"# {NOTICE}",
            cmake_list("maker_sources", sorted(set(makers.values()))),
            cmake_list("wrapped_functions", wrapped),
        ),
    }
