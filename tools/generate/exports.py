"""The linker's version script. Each function stays in the node of the release that added it."""

from .header import ROOT, Header, read_functions
from .text import NOTICE, lines


def functions_by_release(header: Header) -> dict[tuple[int, int], set[str]]:
    """The recorded releases, and then the next minor version with all of today's functions."""
    releases = {}
    for recorded in ROOT.glob("tests/abi/*/cullkit/cullkit.h"):
        major, minor = map(int, recorded.parents[1].name.split("."))
        releases[major, minor] = set(read_functions(recorded.read_text()))
    major, minor = max(releases)
    return dict(sorted(releases.items())) | {(major, minor + 1): set(header.functions)}


def files(header: Header) -> dict[str, str]:
    script = [f"/* {NOTICE} */"]
    exported: set[str] = set()
    previous = ""
    for (major, minor), functions in functions_by_release(header).items():
        if added := sorted(functions - exported):
            node = f"CULLKIT_{major}.{minor}"
            script += [f"{node} {{", "  global:", *(f"    {name};" for name in added)]
            script.append(f"}} {previous};" if previous else "  local: *;\n};")
            exported |= functions
            previous = node
    return {"src/api/exports.map": lines(*script)}
