"""The C++ header's constants, options, tensors and operators."""

import os
import re
from dataclasses import dataclass

from .header import HEADER, Header, Pass, Tensor, Variable
from .text import NOTICE, camel, lines

# An enum is named after the first option that takes it, and its members lose their common prefix.
# These differ. Each is found by its first constant, and has a name and a prefix.
IRREGULAR_ENUMS = {
    "CULL_OK": ("StatusCode", "CULL_"),  # X11 has a macro named Status
    "CULL_MEMORY_DEVICE": ("Memory", "CULL_MEMORY_"),
    "CULL_CHANNELS_FIRST": ("Layout", "CULL_"),
    "CULL_MASKS_DENSE": ("MaskFormat", "CULL_MASKS_"),
}

# How the comment of an option that is 0 or 1 opens.
FLAG = re.compile(r"1:|1 is|[01] \(default\)(:| or 1)")
COMMENT = r"/\*((?:(?!\*/).)*)\*/"


@dataclass(frozen=True)
class Enum:
    name: str
    prefix: str
    constants: list[str]


def option_comments(text: str) -> list[tuple[str, str]]:
    """Each option's name, with the comment beside it or else the one above it."""
    field = rf"(?:{COMMENT}\s*)?\b\w+ (\w+)(?:\[\w+\])?;(?: +{COMMENT})?"
    return [
        (name, (beside or above).strip())
        for body in re.findall(r"_options \{(.*?)\n\}", text, re.DOTALL)
        for above, name, beside in re.findall(field, body, re.DOTALL)
    ]


def constant_groups(text: str) -> list[list[str]]:
    bodies = re.findall(r"enum \{(.*?)\}", re.sub(COMMENT, "", text, flags=re.DOTALL), re.DOTALL)
    return [re.findall(r"(\w+) =", body) for body in bodies]


def read_types(text: str) -> tuple[list[Enum], dict[str, str]]:
    """The enums, and the type of each option that is no number. A name has one type everywhere."""
    comments = option_comments(text)
    types = {name: "bool" for name, comment in comments if FLAG.match(comment)}
    types["device_type"] = "DLDeviceType"
    enums = []
    for constants in constant_groups(text):
        prefix = os.path.commonprefix(constants).rpartition("_")[0] + "_"
        is_choice = len(constants) > 1 and prefix not in ("CULL_", "CULL_MAX_")
        takers = [name for name, comment in comments if is_choice and prefix in comment]
        if takers or constants[0] in IRREGULAR_ENUMS:
            name, prefix = IRREGULAR_ENUMS.get(constants[0]) or (camel(takers[0]), prefix)
            enums.append(Enum(name, prefix, constants))
            types |= dict.fromkeys(takers, name)
    return enums, types


def source(name: str, subject: str, includes: list[str], body: list[str]) -> tuple[str, str]:
    return f"include/cullkit/cpp/{name}.hpp", lines(
        f"// {NOTICE}\n// {subject}\n// clang-format off\n#pragma once\n",
        *(f"#include {include}" for include in includes),
        "\nnamespace cullkit {",
        *body,
        "\n}  // namespace cullkit",
    )


def constant_name(constant: str, prefix: str) -> str:
    return "k" + "".join(word.capitalize() for word in constant.removeprefix(prefix).split("_"))


def constants_of(header: Header, enums: list[Enum]) -> list[str]:
    typed = {constant for enum in enums for constant in enum.constants}
    rows = [""] + [
        f"inline constexpr int32_t {constant_name(constant, 'CULL_')} = {constant};"
        for constant in header.constants
        if constant not in typed and not constant.startswith("CULL_DL_")
    ]
    for enum in enums:
        members = [f"  {constant_name(each, enum.prefix)} = {each}," for each in enum.constants]
        rows += [f"\nenum class {enum.name} : int32_t {{", *members, "};"]
    return rows


def struct(name: str, members: dict[str, str], preamble: str = "") -> list[str]:
    """A struct like cull_NAME, and the list that pairs their fields."""
    own = camel(name)
    return [
        f"\nstruct {own} {{{preamble}",
        *(f"  {member};" for member in members.values()),
        "};\n",
        f"template <>\nstruct detail::Fields<{own}> {{\n  using Raw = cull_{name};",
        "  template <class Visit>\n  static void each(Visit visit) {",
        *(f'    visit("{field}", &{own}::{field}, &Raw::{field});' for field in members),
        "  }\n};",
    ]


def option(field: Variable, types: dict[str, str]) -> str:
    default = f"defaults().{field.name}"
    if field.length:
        array = f"std::array<{field.type}, {field.length}>"
        return f"{array} {field.name} = detail::array_of({default})"
    kind = types.get(field.name, field.type)
    value = default if kind == field.type else f"static_cast<{kind}>({default})"
    return f"{kind} {field.name} = {value}"


def options_of(header: Header, name: str, types: dict[str, str]) -> list[str]:
    raw = f"cull_{name}_options"
    defaults = (
        f"\n private:\n  static const {raw}& defaults() {{"
        f"\n    return detail::defaults({raw}_init);\n  }}\n\n public:"
    )
    members = {field.name: option(field, types) for field in header.options(name)}
    return struct(f"{name}_options", members, defaults)


def tensor(field: Tensor) -> str:
    view = "MutableView" if field.is_output else "View"
    return f"{f'std::vector<{view}>' if field.length else view} {field.name}{{}}"


def inputs_of(header: Header, name: str, *more: str) -> list[str]:
    """What a one-call form takes, and the function that makes it the operator's tensors."""
    own = camel(name)
    fields = [each for each in header.tensor_structs[f"{name}_tensors"] if not each.is_output]
    return [
        f"\nstruct {own}Inputs {{",
        *(f"  {tensor(field)};" for field in fields),
        *more,
        "};\n\nnamespace detail {",
        f"inline {own}Tensors tensors_of(const {own}Inputs& inputs) {{\n  {own}Tensors tensors;",
        *(f"  tensors.{field.name} = inputs.{field.name};" for field in fields),
        "  return tensors;\n}\n}  // namespace detail",
    ]


def methods(each: Pass) -> list[str]:
    stem = "" if each.is_forward else "backward_"
    tensors = f"const {camel(each.struct)}& tensors"

    def method(result: str, name: str, parameters: str = "", arguments: str = "") -> str:
        return (
            f"  {result} {stem}{name}({tensors}{parameters}) const {{\n"
            f"    return detail::{name}(cull_{each.name}_{name}, get(), tensors{arguments});\n  }}"
        )

    return [
        *([method("[[nodiscard]] Shape", "output_shape")] if each.is_forward else []),
        method("[[nodiscard]] size_t", "workspace_size"),
        method(
            "void",
            "run",
            ", StreamView stream = {}, Workspace workspace = {}",
            ", stream, workspace",
        ),
    ]


def operator(header: Header, name: str) -> list[str]:
    own, raw = camel(name), f"cull_{name}"
    return [
        f"\nclass {own} {{\n public:",
        f"  explicit {own}(const Context& context, const {own}Options& options = {{}})",
        f"      : handle_(detail::create({raw}_create, context, options), {raw}_destroy) {{}}",
        *(row for each in header.passes if each.operator == name for row in methods(each)),
        f"  [[nodiscard]] const {raw}* get() const {{ return handle_.get(); }}",
        f"\n private:\n  std::shared_ptr<{raw}> handle_;\n}};",
    ]


def tested_passes(header: Header) -> str:
    return lines(
        f"// {NOTICE}\n// clang-format off",
        *(
            f"PASS({each.name}, {camel(each.operator)}, {camel(each.struct)}, "
            f"{'' if each.is_forward else 'backward_'})"
            for each in header.passes
        ),
    )


def files(header: Header) -> dict[str, str]:
    enums, types = read_types(HEADER.read_text())
    options = [
        row for name in ("context", *header.operators) for row in options_of(header, name, types)
    ]
    tensors = [
        row
        for name, fields in header.tensor_structs.items()
        for row in struct(name, {field.name: tensor(field) for field in fields})
    ]
    letterboxes = (
        "  // In place of scale, offset and clip: one for all images, or one for each.\n"
        "  std::vector<Letterbox> letterboxes{};"
    )
    return dict(
        (
            ("tests/cpp/passes.inc", tested_passes(header)),
            source(
                "constants",
                "The constants of cullkit.h, which says what each means.",
                ["<cullkit/cullkit.h>"],
                constants_of(header, enums),
            ),
            source(
                "options",
                "The options of cullkit.h, which says what each means. All start at their defaults.",
                ['"fields.hpp"'],
                options,
            ),
            source(
                "tensors",
                "Each operator's tensors, whose shapes are in cullkit.h. All start absent.",
                ['"fields.hpp"'],
                tensors,
            ),
            source(
                "inputs",
                "The inputs of the one-call forms, which are those of their operators.",
                ['"letterbox.hpp"', '"tensors.hpp"'],
                inputs_of(header, "detect", letterboxes) + inputs_of(header, "nms"),
            ),
            source(
                "operators",
                "The operators of cullkit.h. One never changes, and its copies share it.",
                ['"calls.hpp"', '"options.hpp"', '"tensors.hpp"'],
                [row for name in header.operators for row in operator(header, name)],
            ),
        )
    )
