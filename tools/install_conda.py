"""Installs a list of conda-forge packages into a folder, with no need for conda or for root.

Usage: install_conda.py LIST PREFIX [PLATFORM], the last for packages that an emulator will run
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(specs: list[str], prefix: str, *platform: str) -> None:
    machine = rattler.VirtualPackage.detect()
    platforms = [rattler.Platform(name) for name in (*platform, "noarch")] if platform else None
    records = await rattler.solve(
        ["conda-forge"], specs, platforms=platforms, virtual_packages=machine
    )
    await rattler.install(records, prefix)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]).read_text().split(), *sys.argv[2:]))
    os._exit(0)  # rattler's worker threads can crash an interpreter that is shutting down
