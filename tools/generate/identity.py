"""The copies of the project's URL, which is in pyproject.toml, and the pointers to its LICENSE."""

import re

from .header import ROOT, Header

CRATES = ("bindings/rust/cullkit/Cargo.toml", "bindings/rust/cullkit-sys/Cargo.toml")
PAGES = ("docs/install.md", "docs/rust.md")
PKG_CONFIG = "pkgconfig/cullkit.pc.in"


def replaced(name: str, pattern: str, text: str) -> str:
    """Puts the text in place of what follows the pattern's first group."""
    changed, found = re.subn(pattern, lambda match: match[1] + text, (ROOT / name).read_text())
    if not found:
        raise SystemExit(f"{name}: expected text that matches {pattern}")
    return changed


def files(_: Header) -> dict[str, str]:
    urls = re.findall(r'(?m)^urls\.Repository = "(.*)"', (ROOT / "pyproject.toml").read_text())
    crate = "".join(f'repository = "{url}"\n' for url in urls)
    if (ROOT / "LICENSE").exists():
        crate += 'license-file = "../../../LICENSE"\n'
    in_crate = r"(description = .*\n)(?:(?:repository|license-file) = .*\n)*"
    in_page = r"(--git )(?:<repository URL>|[^\s`]+)"
    in_pkg_config = r"(Description: .*\n)(?:URL: .*\n)?"
    return (
        {name: replaced(name, in_crate, crate) for name in CRATES}
        | {name: replaced(name, in_page, urls[0] if urls else "<repository URL>") for name in PAGES}
        | {
            PKG_CONFIG: replaced(
                PKG_CONFIG, in_pkg_config, "".join(f"URL: {url}\n" for url in urls)
            )
        }
    )
