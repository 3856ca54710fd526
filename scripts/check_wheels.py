"""Check that the required dependencies install without a compiler on every supported platform.

    pip install uv
    python scripts/check_wheels.py [arguments for `uv pip compile`, such as --extra serve]

uv reads the packages' metadata from its configured index, and installs nothing.
"""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
)
OLDEST_MACOS = "14.0"
PROJECT = Path(__file__).parent.parent / "pyproject.toml"


def main() -> int:
    """Print a line for each platform and Python. The exit code is 1 if any lacks a wheel."""
    environment = {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS, **os.environ}
    failed = False
    for platform, python in product(PLATFORMS, PYTHONS):
        command = [sys.executable, "-m", "uv", "pip", "compile", str(PROJECT), "--only-binary", ":all:"]
        command += ["--python-platform", platform, "--python-version", python, *sys.argv[1:]]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        print(f"{platform}, Python {python}: {result.stderr if result.returncode else 'ok'}", flush=True)
        failed |= result.returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
