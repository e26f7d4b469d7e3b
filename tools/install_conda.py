"""Installs a list of conda-forge packages into a folder, with no need for conda or for root.

Usage: install_conda.py LIST PREFIX
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(specs: list[str], prefix: str) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(records, prefix)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]).read_text().split(), sys.argv[2]))
    os._exit(0)  # rattler's worker threads can crash an interpreter that is shutting down
