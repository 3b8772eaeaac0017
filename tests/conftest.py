import os
from pathlib import Path

import numpy as np
import pytest

from fastmil import Bags

os.environ["MPLBACKEND"] = "agg"  # no test opens a window


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("FASTMIL_DATA"):
        pytest.skip("FASTMIL_DATA does not name the folder of benchmark data")
    return Path(os.environ["FASTMIL_DATA"])


@pytest.fixture(scope="session")
def benchmark_set(data_folder):
    def load(name):
        with np.load(data_folder / "bags" / f"{name}.npz") as data:
            return Bags.from_offsets(data["X"], data["offsets"]), data["y"]

    return load


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
