"""A study from files to report."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

import fastmil
from fastmil import ISMIL, Bags, evaluate
from fastmil.cli.main import main
from samples import times_for

pytestmark = pytest.mark.filterwarnings("default::UserWarning")  # the command prints them
IDS = ["<script>x()<" if os.name == "posix" else "&lt;", "=1+1", *(f"s{n}" for n in range(2, 48))]
GRID = 1000 + 256 * np.column_stack(np.divmod(np.arange(12), 4))
DATA = "slides --labels slides.csv --labels patients.xlsx --where kind=a,<b>"
QUICK = f"{DATA} --group case_id --effort quick"


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    (folder / "slides").mkdir()
    level = np.arange(24) % 2
    for b, name in enumerate(IDS[:-2]):
        with h5py.File(folder / "slides" / f"{name}.h5", "w") as file:
            file["features"] = (
                rng.normal(size=(12, 4)) + 9 * level[b // 2] * np.eye(12, 4, -5)[:, :1]
            )
            file["coords"] = GRID
    cases, y = [f"p{n}" for n in range(24)], times_for(2.0 * level)
    pd.DataFrame(
        {"slide_id": [f"{name}.svs" for name in IDS], "case_id": np.repeat(cases, 2)}
    ).to_csv(folder / "slides.csv", index=False)
    patients = {
        "Case ID": cases,
        "kind": [*np.array(["a", "<b>"])[level[:-1]], "other"],
        "level": level + rng.normal(0, 0.1, 24),
        "months": y["time"],
        "censorship": 1.0 - y["event"],
        "status": np.where(y["event"], "Dead", "Alive"),
        "site": np.arange(24) // 8,
    }
    pd.DataFrame(patients)[::-1].to_excel(folder / "patients.xlsx", index=False)
    return folder


@pytest.fixture
def run(cohort, monkeypatch, capsys):
    monkeypatch.chdir(cohort)

    def run_line(line, status=0):
        assert main(line.split()) == status
        return "".join(capsys.readouterr())

    return run_line


def test_info_says_who_was_left_out(run):
    info = json.loads(run(f"info {DATA} --label kind --group case_id --json"))
    assert (info["classes"], info["groups"]) == ({"<b>": 22, "a": 24}, 23)
    assert info["left_out"] == {"kind is not a or <b>": ["s46.svs", "s47.svs"]}
    assert "no row has 'c' in column 'kind', which holds" in run(f"info {DATA},c", 1)


def test_the_files_of_a_study_agree(run):
    run(f"cv {QUICK} --label kind --leave-out site -o out")
    table = pd.read_csv("out/predictions.csv")
    metrics = json.loads(Path("out/metrics.json").read_text())
    assert table.bag[:2].tolist() == [IDS[0], "'=1+1"]
    assert table.fold.tolist() == (np.arange(46) // 16).tolist()
    assert metrics["auc"]["value"] == pytest.approx(
        roc_auc_score(table.truth == "a", table.probability_a)
    )
    assert metrics["auc_per_group"]["value"] > 0.9
    assert list(metrics["baselines"]) == ["mean"]
    assert metrics["baselines"]["mean"]["auc"].keys() == {"value", "low", "high"}


@pytest.mark.parametrize(
    ("labels", "chart"),
    [
        ("--label kind", "ROC"),
        ("--label level", "Predicted against true"),
        ("--time months --censored censorship", "Kaplan"),
        ("--label site", "Confusion"),
    ],
)
def test_the_report_in_a_browser(run, labels, chart, tmp_path):
    run(f"cv {QUICK} {labels} --folds 2 -o {tmp_path}")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search(r'<script|src="(?!data:)|href="(?!#)|url\((?!#)', page)
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
    ]
    dom = subprocess.run(
        [browser, *options, (tmp_path / "report.html").as_uri()],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    ).stdout
    assert "<script" not in dom
    for text in (
        chart,
        "Baseline",
        "Worst errors",
        "kind is not a or &lt;b&gt;",
        "fastmil cv slides",
        'alt="heat map"',
    ):
        assert text in dom


def test_ids_stay_text_in_a_report(tmp_path):
    bags = Bags(
        np.random.default_rng(0).normal(size=(8, 2, 2)), ids=[f"<script>{n}" for n in range(8)]
    )
    evaluate(ISMIL(), bags, ["<i>", "=1+1"] * 4, cv=2).report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<i>", page)


def test_split_files_of_slides_and_of_patients(run):
    Path("splits").mkdir()
    pd.DataFrame(
        {"train": pd.Series(IDS[:25]), "val": pd.Series(IDS[25:31]), "test": pd.Series(IDS[31:])}
    ).to_csv("splits/splits_0.csv")
    pd.DataFrame(
        {"train": pd.Series([f"p{n}" for n in range(6, 23)]), "val": pd.Series(["p0", "p1"])}
    ).to_csv("splits/splits_1.csv")
    Path("splits/splits_0_descriptor.csv").write_text(",train,val,test\na,1,2,3\n")
    said = run(f"cv {QUICK} --label kind --splits splits -o split")
    assert "put 1 groups on both sides" in said
    assert "2 ids in the splits are no bags" in said
    assert pd.read_csv("split/predictions.csv").groupby("fold").bag.size().tolist() == [15, 4]


def test_event_and_censored_are_named_and_never_guessed(run):
    options = {
        "labels": ["slides.csv", "patients.xlsx"],
        "where": {"site": [0, 1]},
        "time": "months",
        "group": "case_id",
    }
    (_, by_words), (_, by_marks) = (
        fastmil.read("slides", **options, **own)
        for own in ({"event": "status"}, {"censored": "censorship"})
    )
    assert_array_equal(by_words, by_marks)
    assert_array_equal(
        by_words["event"], np.repeat(times_for(2.0 * (np.arange(24) % 2))["event"][:16], 2)
    )
    assert "--event if it marks who had the event" in run(f"info {DATA} --time months", 1)
    assert "Give it as --censored" in run(f"info {DATA} --time months --event censorship", 1)
    assert "holds 2, but --event takes 1 and 0" in run(f"info {DATA} --time months --event site", 1)


@pytest.mark.parametrize(
    ("options", "metric", "columns"),
    [
        (
            "--label kind --threshold specificity=0.8 --no-keep-instances",
            "auc",
            "prediction probability_<b> probability_a",
        ),
        ("--label level", "r2", "prediction low high"),
        ("--time months --event status", "c_index", "prediction"),
    ],
)
def test_fit_then_test_and_predict(run, options, metric, columns, tmp_path):
    run(f"fit {QUICK} {options} --where site=0,1 -o {tmp_path}/m")
    run(f"test {tmp_path}/m {DATA} --where site=2 --group case_id -o {tmp_path}/out")
    assert json.loads((tmp_path / "out" / "metrics.json").read_text())[metric]["value"] > 0.6
    assert "frozen model" in (tmp_path / "out" / "report.html").read_text("utf-8")
    run(f"predict {tmp_path}/m slides -o {tmp_path}/p.csv --geojson {tmp_path}/qupath")
    assert pd.read_csv(tmp_path / "p.csv").columns.tolist() == [
        "bag",
        *columns.split(),
        "familiarity",
    ]


def test_merged_slides_keep_their_own_tiles_and_share_a_scale(run, tmp_path):
    run(f"fit {DATA} --label kind --merge case_id --effort quick -o {tmp_path}/m")
    run(f"predict {tmp_path}/m {DATA} --geojson {tmp_path} --instances {tmp_path}/tiles.csv")
    table = pd.read_csv(tmp_path / "tiles.csv").query("bag == 'p1'")
    assert table.slide.tolist() == ["s2"] * 12 + ["s3"] * 12
    marked, blank = (
        json.loads((tmp_path / f"{name}.geojson").read_text())["features"] for name in ("s3", "s4")
    )
    assert marked[5]["geometry"]["coordinates"] == [
        [[1256, 1256], [1512, 1256], [1512, 1512], [1256, 1512], [1256, 1256]]
    ]
    assert [tile["properties"]["measurements"]["score_<b>"] for tile in marked] == table[
        "score_<b>"
    ][12:].tolist()
    red, _, blue = marked[5]["properties"]["color"]
    assert red > blue
    assert all(tile["properties"]["color"][0] <= tile["properties"]["color"][2] for tile in blank)
