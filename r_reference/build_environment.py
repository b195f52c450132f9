"""Build the pinned R environment: ``python build_environment.py SPECS PREFIX``.

Needs only ``pip install py-rattler``, so a machine without conda can run the live parity tests.
"""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def build(specs: Path, prefix: Path) -> None:
    lines = specs.read_text(encoding="utf-8").splitlines()
    match_specs = [line for line in lines if line and not line.startswith("#")]
    records = await solve(["conda-forge"], match_specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix.resolve(), show_progress=False, execute_link_scripts=True)


if __name__ == "__main__":
    asyncio.run(build(Path(sys.argv[1]), Path(sys.argv[2])))
