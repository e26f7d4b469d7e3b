"""What every target needs to write source code."""

# Go's tools know a generated file by this form.
NOTICE = "Code generated from cullkit.h by ./dev generate. DO NOT EDIT."


def camel(name: str) -> str:
    return name.title().replace("_", "")


def plain(name: str) -> str:
    """Spells a C name and its Go or Rust name alike."""
    return name.lower().replace("_", "")


def lines(*texts: str) -> str:
    return "\n".join(texts) + "\n"
