"""The copies of the project's URL, which is in pyproject.toml, and the pointers to its LICENSE."""

import re

from .header import ROOT, Header
from .text import replaced

CRATES = ("bindings/rust/cullkit/Cargo.toml", "bindings/rust/cullkit-sys/Cargo.toml")
PAGES = ("docs/install.md", "docs/rust.md")
PKG_CONFIG = "pkgconfig/cullkit.pc.in"


def files(_: Header) -> dict[str, str]:
    urls = re.findall(r'(?m)^urls\.Repository = "(.*)"', (ROOT / "pyproject.toml").read_text())
    crate = "".join(f'repository = "{url}"\n' for url in urls)
    if (ROOT / "LICENSE").exists():
        crate += 'license-file = "../../../LICENSE"\n'
    in_crate = r"(description = .*\n)(?:(?:repository|license-file) = .*\n)*"
    in_page = r"(--git )(?:<repository URL>|[^\s`]+)"
    in_pkg_config = r"(Description: .*\n)(?:URL: .*\n)?"
    texts = {name: replaced(name, in_crate, crate) for name in CRATES}
    for name in PAGES:
        texts[name] = replaced(name, in_page, urls[0] if urls else "<repository URL>")
    texts[PKG_CONFIG] = replaced(PKG_CONFIG, in_pkg_config, "".join(f"URL: {u}\n" for u in urls))
    return texts
