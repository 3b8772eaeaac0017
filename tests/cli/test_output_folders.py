"""An output folder is replaced whole or not at all, and only fastmil's own files are replaced."""

import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from fastmil.cli.main import main
from samples import witnessed, write_slides

CV = "cv slides --labels labels.csv --folds 2 --effort quick"
PREDICT = "predict model few --heatmaps out --geojson out"


def run(line):
    return main(line.split())


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def cohort(in_empty_folder, rng):
    X, y = witnessed(24)
    write_slides(X, "slides")
    write_slides(X[:2], "few")
    columns = {"slide_id": [f"s{b}" for b in range(24)], "label": y, "dead": 1}
    pd.DataFrame(columns | {"months": rng.exponential(9, 24)}).to_csv("labels.csv", index=False)
    assert run("fit slides --labels labels.csv --effort quick -o model") == 0


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (PREDICT, "s1.geojson"),
        (PREDICT, "s1.png"),
        (f"{CV} -o out", "report.html"),
        (f"{CV} -o out", "predictions.csv"),
        (f"{CV} -o out", "metrics.json"),
        (f"{CV} -o out", "features.csv"),
        (f"{CV} -o out", "charts/roc.svg"),
        (f"{CV} -o out", "charts/roc.csv"),
        ("compare a b -o out", "comparison.csv"),
    ],
)
def test_our_files_are_replaced_and_no_others(line, name, capsys):
    if line.startswith("compare"):
        assert run(f"{CV} -o a") == run(f"{CV} -o b") == 0
    assert run(line) == run(line) == 0
    Path("out", name).write_text("mine")
    before = contents("out")
    assert run(line) == 1
    assert contents("out") == before
    assert "was not written by fastmil" in capsys.readouterr().err


def test_annotations_beside_our_tiles_are_kept():
    assert run(PREDICT) == 0
    tiles = json.loads(Path("out/s0.geojson").read_text())
    tiles["features"].append({"type": "Feature", "properties": {"objectType": "annotation"}})
    Path("out/s0.geojson").write_text(json.dumps(tiles))
    assert run(PREDICT) == 1
    assert "annotation" in Path("out/s0.geojson").read_text()


@pytest.mark.parametrize("release", ["bf4bbcf", "f96b9f8"])
def test_a_new_study_leaves_nothing_of_the_old_but_the_user_s_files(release):
    shutil.copytree(Path(__file__).parents[1] / "saving" / "released" / release / "study", "out")
    assert run(f"{CV} -o out") == 0
    shutil.copy("out/charts/roc.svg", "out/charts/figure 2.svg")
    Path("out/notes.txt").write_text("mine")
    assert run(f"{CV} --time months --event dead -o out") == 0
    assert set(os.listdir("out/charts")) == {"figure 2.svg", "kaplan_meier.csv", "kaplan_meier.svg"}
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "Full")], ids=repr)
@pytest.mark.parametrize(("step", "call"), [("fsync", 4), ("replace", 3), ("replace", 14)])
def test_a_fault_while_a_study_is_written_leaves_the_old_one(fault, step, call, monkeypatch):
    assert run(f"{CV} --seed 1 -o out") == 0
    before, calls, real = contents("out"), itertools.count(1), getattr(os, step)

    def failing(*arguments):
        if next(calls) == call:
            raise fault
        real(*arguments)

    monkeypatch.setattr(os, step, failing)
    assert run(f"{CV} -o out") != 0
    assert contents("out") == before
