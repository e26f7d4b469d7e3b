"""Derives every list of operators, and each copy of the version, from cullkit.h."""
