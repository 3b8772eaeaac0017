"""A small cohort, for the tests of tables as people download them."""

import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from fastmil.cli.main import main

IDS = [f"S{n:02}" for n in range(24)]
PATIENTS = [f"P{n:02}" for n in range(24)]
Y = [n % 2 for n in range(24)]
DAYS = [400 + 70 * n for n in range(24)]  # on both sides of 1,000
OUTCOMES = [(bool(event), time) for event, time in zip(Y, DAYS, strict=True)]


def by_id(values=Y, ids=IDS):
    return dict(zip(ids, values, strict=True))


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n).round(4)


def table(name, columns, **options):
    sep = "\t" if name.endswith((".tsv", ".txt")) else ","
    pd.DataFrame(columns).to_csv(name, index=False, **{"sep": sep} | options)
    return name


def bag_folder(names=IDS, folder="bags"):
    Path(folder).mkdir(exist_ok=True)
    for n, name in enumerate(names):
        np.save(f"{folder}/{name}.npy", noise((6, 3), n) + 5 * (n % 2) * np.eye(6, 3))
    return folder


def said(line):
    """All that a command prints."""
    text = StringIO()
    with (
        redirect_stdout(text),
        redirect_stderr(text),
        warnings.catch_warnings(action="default"),
        suppress(SystemExit),
    ):
        main(line.split())
    return text.getvalue()


def held_out(line):
    """The bags that each fold of a study tests."""
    text = said(f"cv {line} --effort quick --method pooled -o study")
    assert "error" not in text, text
    folds = pd.read_csv("study/predictions.csv").groupby(["repeat", "fold"])
    return [sorted(own) for _, own in folds.bag]
