"""Puts conda-forge's Highway and DLPack into PREFIX, for a system that lacks their headers.

Usage: fetch_headers.py PREFIX
"""

import asyncio
import os
import sys

import rattler

PACKAGES = ["dlpack=1", "libhwy=1.4"]


async def fetch(prefix: str) -> None:
    # Only the headers are used, and they are the same on every processor.
    found = await rattler.Gateway().query(["conda-forge"], ["linux-64"], PACKAGES, recursive=False)
    by_age = sorted(found[0], key=lambda record: (record.version, record.build_number))
    newest = {record.name.normalized: record for record in by_age}
    await rattler.install(list(newest.values()), prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[1]))
    os._exit(0)  # rattler's worker threads can crash an interpreter that is shutting down
