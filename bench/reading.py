"""Getting data in."""

import numpy as np
import pandas as pd
from pyarrow import Table, csv

import fastmil
from common import CACHE, header, main, row, timed


def table() -> None:
    """A CSV file of 1 GB"""
    path = CACHE / "table.csv"
    rng = np.random.default_rng(0)
    n = 1_070_000
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        columns = {"bag": np.char.add("m", (np.arange(n) // 50).astype(str))}
        columns |= {"label": np.arange(n) // 50 % 2}
        columns |= {f"f{j}": rng.standard_normal(n).round(6) for j in range(100)}
        csv.write_csv(Table.from_pydict(columns), path)
    ours, theirs = (timed(lambda f=f: len(f(path)), 2, 60)[0] for f in (fastmil.read, pd.read_csv))
    header("GB", "`fastmil.read`, s", "`pandas.read_csv`, s", "Ratio")
    row(path.stat().st_size / 1e9, ours, theirs, f"{ours / theirs:.2f}")


def arrays() -> None:
    """A list of a million small arrays"""
    header("Each", "`Bags`, ms", "`numpy.concatenate`, ms", "Ratio")
    for shape in [(3, 8), (10, 32)]:
        bags = [bag.copy() for bag in np.random.default_rng(0).random((10**6, *shape), np.float32)]
        ours, theirs = (
            timed(lambda f=f, b=bags: len(f(b)))[0] for f in (fastmil.Bags, np.concatenate)
        )
        row(shape, 1e3 * ours, 1e3 * theirs, f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main(__doc__, table, arrays)
