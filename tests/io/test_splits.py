"""Splits as benchmarks publish them."""

import json
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastmil
from downloads import (
    IDS,
    PATIENTS,
    Y,
    bag_folder,
    held_out,
    noise,
    said,
    table,
)
from inputs import write

pytestmark = pytest.mark.usefixtures("in_empty_folder")
TASK = pd.DataFrame({"case_id": PATIENTS, "slide_id": IDS, "label": Y})
TESTED = [IDS[:6], IDS[6:12]]
PARTS = [np.where(np.isin(IDS, own), "test", ["train", "train", "Val"] * 8) for own in TESTED]


@pytest.fixture
def cohort():
    task = table("task.tsv", TASK.assign(fold_0=PARTS[0], fold_1=PARTS[1]))
    return f"{bag_folder()} --labels {task}"


def test_a_column_of_train_and_test_is_one_split(cohort):
    assert held_out(f"{cohort} --fold-column fold_1") == TESTED[1:]
    model = fastmil.SoftBagSVM()
    result = fastmil.evaluate(model, noise((24, 2, 2)), Y, cv=PARTS[0])
    assert result.predictions["bag"].tolist() == list(range(6))
    with pytest.raises(ValueError, match="one is 'external'"):
        fastmil.evaluate(model, noise((24, 2, 2)), Y, cv=["external", *PARTS[0][1:]])


def test_patho_bench_has_a_column_for_each_split(cohort):
    assert held_out(f"{cohort} --splits task.tsv") == TESTED
    table("odd.tsv", TASK.assign(fold_0=["tset", *PARTS[0][1:]]))
    assert "line 2 has 'tset' among train and test" in said(f"cv {cohort} --splits odd.tsv")


def test_panther_has_a_folder_for_each_split():
    for n, parts in enumerate(PARTS):
        Path(f"splits/k={n}").mkdir(parents=True)
        for part, rows in TASK.groupby(np.char.lower(parts)):
            table(f"splits/k={n}/{part}.csv", rows)
    labels = " ".join(f"--labels splits/k=0/{part}.csv" for part in ("train", "val", "test"))
    assert held_out(f"{bag_folder()} {labels} --splits splits") == TESTED
    assert held_out(f"bags {labels} --splits splits/k=1 --splits splits/k=0") == TESTED[::-1]


def test_stamp_lists_patients_in_json(cohort):
    splits = [
        {
            f"{p}_patients": list(TASK.case_id[(own == "test") == (p == "test")])
            for p in ("train", "test")
        }
        for own in PARTS
    ]
    write("splits.json", json.dumps({"splits": splits}))
    assert held_out(f"{cohort} --splits splits.json") == TESTED


@pytest.mark.parametrize("kind", [bool, int])
def test_clam_s_flags(cohort, kind):
    flags = {part: np.char.lower(PARTS[0]) == part for part in ("train", "val", "test")}
    pd.DataFrame(flags, IDS).astype(kind).to_csv("splits_0_bool.csv")
    assert held_out(f"{cohort} --splits splits_0_bool.csv") == TESTED[:1]


@pytest.mark.parametrize("sep", [",", ";", "\t", ", "])
def test_clam_s_lists_of_unequal_length(cohort, sep):
    rows = zip_longest(["train", *IDS[6:]], ["test", *IDS[:6]], fillvalue="")
    write("splits_0.csv", *map(sep.join, rows))
    assert held_out(f"{cohort} --splits splits_0.csv") == TESTED[:1]
