"""What every target needs to write source code."""

import re

from .header import ROOT

# Go's tools know a generated file by this form.
NOTICE = "Code generated from cullkit.h by ./dev generate. DO NOT EDIT."


def camel(name: str) -> str:
    return name.title().replace("_", "")


def plain(name: str) -> str:
    """Spells a C name and its Go or Rust name alike."""
    return name.lower().replace("_", "")


def lines(*texts: str) -> str:
    return "\n".join(texts) + "\n"


def replaced(name: str, pattern: str, text: str) -> str:
    """Puts the text in place of what follows the pattern's first group."""
    changed, found = re.subn(pattern, lambda match: match[1] + text, (ROOT / name).read_text())
    if not found:
        raise SystemExit(f"{name}: expected text that matches {pattern}")
    return changed
