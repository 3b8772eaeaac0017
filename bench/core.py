"""Builds and runs the C++ binaries, which time the core against this machine's own limits."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import faiss
import numpy as np

from common import CACHE, header, main, row, timed
from fastmil import Bags
from fastmil._passes.distances import Kernel
from fastmil._passes.features import Scaling
from fastmil._passes.plan import summarize
from fastmil._passes.summaries import Nearest
from fastmil._util.threads import threads


def _run(name: str) -> None:
    build = CACHE / "build"
    root = Path(__file__).resolve().parent.parent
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


def _faiss_nearest(X: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each bag in a flat index of its own."""
    index, found = faiss.IndexFlatL2(X.shape[2]), []
    for bag in X:
        index.reset()
        index.add(bag)
        found.append(index.search(points, 1)[0][:, 0])
    return np.array(found)


def nearest_instances() -> None:
    """Milliseconds to find each bag's nearest instance to 512 points, in 100 bags of 1,000"""
    header("d", "fastmil", "faiss", "Ratio")
    rng = np.random.default_rng(0)
    for d in (9, 64, 192, 1024):
        X = rng.random((100, 1000, d), np.float32)
        points = rng.random((512, d), np.float32)
        summary = Nearest(Scaling.identity(d), Kernel(points.astype(float), "sqeuclidean", 0))
        with threads(1):
            ours, found = timed(partial(summarize, Bags(X), summary))
        theirs, expected = timed(partial(_faiss_nearest, X, points))
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)
        row(d, 1e3 * ours, 1e3 * theirs, f"{theirs / ours:.1f}×")


if __name__ == "__main__":
    main(__doc__, passes, solvers, gauss, nearest_instances)
