"""Go's lists: SWIG's operators, each operator's C functions, and the tables of the tests."""

import re
import subprocess

from .header import ROOT, Header
from .text import NOTICE, camel, lines, plain

# Constants that only the raw layer has.
INTERNAL = ("CULL_VERSION_", "CULL_DL_", "CULL_MAX_AXES", "CULL_OK")


class Names:
    """Go capitalises initialisms, as in NewTVMNMS, so names are spelled as the package has them."""

    def __init__(self) -> None:
        texts = [path.read_text() for path in sorted(ROOT.glob("bindings/go/*.go"))]
        code = "".join(re.sub(r'//.*|".*"', "", text) for text in texts if NOTICE not in text)
        self.words = re.findall(r"\b[A-Za-z][A-Za-z0-9]*\b", code)

    def spell(self, guess: str) -> str:
        alike = (word for word in self.words if plain(word) == plain(guess) and word[0] == guess[0])
        return next(alike, guess)

    def exported(self, name: str) -> str:
        return self.spell(camel(name))

    def functions(self, name: str) -> str:
        return self.spell(f"{name[0]}{camel(name)[1:]}Functions")


def source(package: str, *code: str) -> str:
    text = lines(f"// {NOTICE}\n\npackage {package}\n", *code)
    return subprocess.check_output(["gofmt"], input=text, text=True)


def swig_list(header: Header) -> str:
    major = header.version[0]
    return lines(
        f"/* {NOTICE} */",
        "%{",
        f"_Static_assert(CULL_VERSION_MAJOR == {major}, "
        f'"this module needs cullkit {major}.x: install that version");',
        "%}",
        *(f"%handle(cull_{name})" for name in header.operators),
        *(f"%tensors(cull_{struct})" for struct in header.tensor_structs),
    )


def function_tables(header: Header, names: Names) -> str:
    major, minor, _ = header.version
    code = [
        'import "cullkit/internal/raw"',
        "// The oldest library that has all that this package uses.",
        f"const neededMajor, neededMinor = {major}, {minor}",
    ]
    for each in header.passes:
        prefix, options = f"raw.Cull_{each.name}", f"Cull_{each.name}_options"
        run = f"workspaceSize: {prefix}_workspace_size,\nrun: {prefix}_run,\n"
        table = f"runFunctions{{\n{run}}}"
        if each.is_forward:
            table = f"""operatorFunctions[raw.{options}]{{
                options: optionFunctions[raw.{options}]{{
                    raw.New{options}, raw.{options}_init, raw.Delete{options},
                }},
                create: {prefix}_create,
                destroy: {prefix}_destroy,
                forward: runFunctions{{
                    outputShape: {prefix}_output_shape,
                    {run}}},
            }}"""
        code.append(f"\nvar {names.functions(each.name)} = {table}")
    return source("cullkit", *code)


def layouts(header: Header) -> str:
    structs = ["DLDevice", "DLDataType", "DLTensor", *(f"cull_{s}" for s in header.tensor_structs)]
    return source(
        "layout",
        '// #include <cullkit/cullkit.h>\nimport "C"\n\nimport "reflect"\n',
        "// Structs are by C name.\nvar Structs = map[string]reflect.Type{",
        *(f'"{name}": reflect.TypeFor[C.{name}](),' for name in structs),
        "}",
    )


def test_tables(header: Header, names: Names) -> str:
    def constant(name: str) -> str:
        word = name.removeprefix("CULL_")
        is_status = name in header.statuses
        return names.exported(f"err_{word.removesuffix('_ERROR')}" if is_status else word)

    return source(
        "cullkit",
        'import (\n"reflect"\n"testing"\n\n"cullkit/internal/raw"\n)\n',
        "var constants = map[string]struct{ inGo, inC int }{",
        *(
            f'"{name}": {{int({constant(name)}), raw.{name}}},'
            for name in header.constants
            if not name.startswith(INTERNAL)
        ),
        "}\n\nvar tensorStructs = map[string]reflect.Type{",
        *(f'"cull_{s}": reflect.TypeFor[{names.exported(s)}](),' for s in header.tensor_structs),
        "}\n\nvar vectorCheckers = map[string]func(rig, vector){",
        *(
            f'"{each.name}": {"forward" if each.is_forward else "backward"}'
            f"[{names.exported(each.struct)}]({names.exported('new_' + each.operator)}),"
            for each in header.passes
        ),
        "}\n\nfunc TestEveryOptionHasItsDefaultAndReachesC(t *testing.T) {",
        *(
            f"checkOptions(t, {names.functions(name)}, {names.exported(name + '_options')}.write)"
            for name in header.operators
        ),
        "}",
    )


def files(header: Header) -> dict[str, str]:
    names = Names()
    most_tensors = max(sum(len(t.slots) for t in each.tensors) for each in header.passes)
    return {
        "bindings/go/generated.go": function_tables(header, names),
        "bindings/go/generated_test.go": test_tables(header, names),
        "bindings/go/internal/layout/generated.go": layouts(header),
        "bindings/go/internal/raw/generated.i": swig_list(header),
        "bindings/go/internal/raw/generated.go": source(
            "raw",
            "// MaxTensors is the most tensors that an operator takes, counting each level.",
            f"const MaxTensors = {most_tensors}",
        ),
    }
