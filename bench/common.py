"""What the benchmark scripts share: the data, the folds, timing and tables."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedShuffleSplit
from threadpoolctl import threadpool_limits

from fastmil import Bags

CLASSIC = ["musk1", "musk2", "elephant", "fox", "tiger"]
NINE = [
    *CLASSIC,
    "mutagenesis1",
    "newsgroups_alt_atheism",
    "newsgroups_sci_med",
    "birds_brown_creeper",
]
TEN_FOLD_TWICE = RepeatedStratifiedKFold(n_splits=10, n_repeats=2, random_state=0)
FIVE_HALVES = StratifiedShuffleSplit(5, test_size=0.5, random_state=0)
CACHE = Path(__file__).parent / ".cache"


def data_folder() -> Path:
    if not os.environ.get("FASTMIL_DATA"):
        sys.exit("Set FASTMIL_DATA to the folder of benchmark data: see docs/benchmarks.md.")
    return Path(os.environ["FASTMIL_DATA"])


def load(name: str) -> tuple[Bags, np.ndarray]:
    with np.load(data_folder() / "bags" / f"{name}.npz") as data:
        return Bags.from_offsets(data["X"], data["offsets"]), data["y"]


def timed(work: Callable[[], Any], runs: int = 5, limit: float = 5.0) -> tuple[float, Any]:
    """The least time of a few runs on one BLAS thread, and the work's result."""
    times: list[float] = []
    with threadpool_limits(1):
        while len(times) < runs and sum(times) < limit:
            begin = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - begin)
    return min(times), result


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    """A line of a Markdown table; a float gets one decimal."""
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def percent(values: Iterable[float]) -> float:
    return 100 * float(np.mean(list(values)))


def main(description: str | None, *experiments: Callable[[], None]) -> None:
    """Run the experiments named on the command line, or all."""
    by_name = {experiment.__name__: experiment for experiment in experiments}
    listing = "\n".join(f"  {name:12} {e.__doc__}" for name, e in by_name.items())
    parser = argparse.ArgumentParser(
        description=f"{description}\n\n{listing}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("experiment", nargs="*", help="by default all")
    names = parser.parse_args().experiment or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"no such experiment: {', '.join(unknown)}")
    for name in names:
        print(f"\n## {by_name[name].__doc__}", flush=True)
        by_name[name]()
