"""Studies side by side, and what a study's folder holds of labels, subgroups and charts."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fastmil
from fastmil.cli.main import main
from oracles import within_folds
from samples import times_for

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.filterwarnings("default::UserWarning"),  # the command prints them
]
RELEASED = Path(__file__).parent.parent / "saving" / "released" / "bf4bbcf" / "study"
ODD = "=<b>&\x07"
LABELS = {
    "two classes": "--label kind",
    "three classes": "--label grade",
    "labels": f"--label gene --label {ODD} --partial-labels",
    "numbers": "--label level",
    "survival": "--time time --event event --times 0.3",
}


@pytest.fixture
def run(capsys):
    def run_line(line, status=0):
        assert main(line.split(" ")) == status
        return capsys.readouterr()[status]

    return run_line


def write_cohort(name, noise, n=60):
    """Patients of two bags, of which a noisier encoder tells less."""
    rng = np.random.default_rng(0)
    level = np.repeat(rng.normal(size=30), 2)
    y = times_for(level[::2]).repeat(2)
    facts = {
        "bag": ["=1+1", *(f"s{b}" for b in range(1, 60))],
        "case": np.arange(60) // 2,
        "kind": np.where(level > 0, ODD, "plain"),
        "grade": np.digitize(level, [-0.4, 0.4]),
        "gene": np.where(np.arange(60) % 10 < 2, np.nan, level > 0.3),
        ODD: (level < 0).astype(int),
        "level": level,
        "time": y["time"],
        "event": y["event"],
        "arm": np.array(["<i>", "@b", ""])[np.arange(60) // 2 % 3],
    }
    pd.DataFrame(facts)[:n].to_csv(f"{name}.csv", index=False)
    Path(name).mkdir()
    for bag, own in list(zip(facts["bag"], level, strict=True))[:n]:
        np.save(f"{name}/{bag}.npy", own + noise * rng.normal(size=(3, 2)))
    return f"{name} --labels {name}.csv --group case"


def study(run, name, noise, labels, n=60):
    return run(
        f"cv {write_cohort(name, noise, n)} {labels} --effort quick --folds 2 -o {name}_study"
    )


@pytest.mark.parametrize("task", LABELS)
def test_a_study_reads_back_as_it_was_measured(run, task):
    study(run, "a", 1, f"{LABELS[task]} --by arm")
    shutil.copytree("a_study", "twin")
    metrics = json.loads(Path("a_study/metrics.json").read_text("utf-8"))
    assert list(metrics["by"]["arm"]) == ["<i>", "@b"]
    assert all(0 <= own["p"] <= own["q"] <= 1 for own in metrics["per_label"].values())
    rows = json.loads(run("compare a_study twin -o both --json"))["differences"]
    assert len(rows) >= 4
    for row in rows:
        own = metrics["per_label"][row["label"]] if row.get("label") else metrics
        assert (row["value"], row["difference"]) == pytest.approx((own[row["metric"]]["value"], 0))
    pictures = list(Path().glob("[ab]*/charts/*.svg"))
    assert len(pictures) >= 2
    for picture in pictures:
        tags = {node.tag.partition("}")[2] for node in ElementTree.parse(picture).iter()}
        assert not tags & {"b", "i"}
        cells = pd.read_csv(picture.with_suffix(".csv")).iloc[:, 0].astype(str)
        assert not cells.str.startswith("=").any()
    for page in ("a_study/report.html", "both/comparison.html"):
        assert "<i>" not in Path(page).read_text("utf-8")
        assert "=<b>" not in Path(page).read_text("utf-8")


def test_three_studies_of_which_one_lacks_slides(run):
    for name, noise, n in (("a", 0.3, 60), ("b", 1, 54), ("c", 20, 60)):
        study(run, name, noise, "--label kind", n)
    text = run("compare a_study b_study c_study -o out")
    assert "6 (not tested in b_study): 's54'" in text
    table = pd.read_csv("out/comparison.csv").query("metric == 'auc'")
    assert list(table.study + table.other) == ["a_studyb_study", "a_studyc_study", "b_studyc_study"]
    shared = pd.read_csv("c_study/predictions.csv")[:54]
    right = within_folds(roc_auc_score, shared, shared.truth == "plain", shared.probability_plain)
    assert table.other_value.iloc[1] == pytest.approx(right)
    assert table.low.iloc[1] > 0


def test_differences_are_those_of_compare_in_python(run):
    results = []
    for name, noise in (("a", 0.5), ("b", 3)):
        study(run, name, noise, "--label level")
        bags, y = fastmil.read(name, labels=f"{name}.csv", label="level", group="case")
        results.append(fastmil.evaluate(fastmil.AutoMILRegressor(effort="quick"), bags, y, cv=2))
    found = json.loads(run("compare a_study b_study --json"))["differences"][0]
    right = results[0].compare(results[1])["r2"]
    assert [found[key] for key in ("difference", "low", "high")] == pytest.approx(
        list(right.values())
    )


def test_a_study_of_an_earlier_release_also_as_a_spreadsheet_saves_it(run):
    Path("saved").mkdir()
    table = pd.read_csv(RELEASED / "predictions.csv")[4:]
    table.to_csv("saved/predictions.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    found = json.loads(run(f"compare {RELEASED} saved --json"))
    assert found["left_out"] == {"saved": ["s0", "s1", "s2", "s3"]}
    (auc,) = (row for row in found["differences"] if row["metric"] == "auc")
    assert auc["value"] == pytest.approx(
        within_folds(roc_auc_score, table, table.truth == "tumor", table.probability_tumor)
    )


def test_studies_that_cannot_be_compared(run):
    table = pd.read_csv(RELEASED / "predictions.csv")
    others = {
        "share 0 bags": table.assign(bag=table.bag + "x"),
        "Bag 's0' has the truth normal in study, but tumor in": table.assign(truth="tumor"),
        "not studies of the same labels": table.iloc[:, :6],
        "not as 'fastmil cv -o'": table.iloc[:, 2:],
    }
    for message, other in others.items():
        Path("other").mkdir(exist_ok=True)
        other.to_csv("other/predictions.csv", index=False)
        assert message in run(f"compare {RELEASED} other", 1)
    assert "two studies or more" in run(f"compare {RELEASED}", 1)


def test_predict_writes_the_probability_of_survival(run):
    run(f"fit {write_cohort('a', 1)} --time time --event event --effort quick -o model")
    run("predict model a --times 0.5 2 -o p.csv")
    right = fastmil.load("model").predict_survival_function(fastmil.read("a")[0], [0.5, 2])
    found = pd.read_csv("p.csv")[["survival_at_0.5", "survival_at_2"]]
    np.testing.assert_allclose(found, right, atol=1e-6)


def test_a_class_may_be_spelled_1_or_1_point_0(run):
    table = pd.read_csv(RELEASED / "predictions.csv")
    for name, (no, yes) in {"a": ("0", "1"), "b": ("0.0", "1.0")}.items():
        Path(name).mkdir()
        text = table.to_csv(index=False).replace("normal", no).replace("tumor", yes)
        Path(name, "predictions.csv").write_text(text)
    assert {row["difference"] for row in json.loads(run("compare a b --json"))["differences"]} == {
        0
    }


def test_a_frozen_model_is_tested_on_its_own_labels(run):
    data = write_cohort("a", 1)
    run(f"fit {data} {LABELS['labels']} --effort quick -o model")
    data = write_cohort("b", 2)
    assert "Bags(60 bags" in run(f"test model {data} --label {ODD} --label gene")
    for labels in ("--label gene", "--label event --label gene"):
        assert "The model predicts 'gene'," in run(f"test model {data} {labels}", 1)
