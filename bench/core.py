"""Builds and runs the C++ binaries, which time the core against this machine's own limits."""

import os
import subprocess
import sys
from pathlib import Path

from common import CACHE, main


def _run(name: str) -> None:
    build, root = CACHE / "build", Path(__file__).resolve().parent.parent
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command in (
        ["cmake", "-S", root, "-B", build, "-G", "Ninja", f"-DPython_EXECUTABLE={sys.executable}"],
        ["cmake", "--build", build, "--target", f"bench_{name}"],
    ):
        subprocess.run(command, check=True, stdout=sys.stderr, env=os.environ | {"PATH": path})
    subprocess.run([build / f"bench_{name}"], check=True)


def passes() -> None:
    """Scoring and distances"""
    _run("passes")


def solvers() -> None:
    """Selection, the bundle method, SVMs and prototype updates"""
    _run("solvers")


def gauss() -> None:
    """The Gauss transform"""
    _run("gauss")


if __name__ == "__main__":
    main(__doc__, passes, solvers, gauss)
