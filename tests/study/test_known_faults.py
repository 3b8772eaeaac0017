"""A result that is known to be wrong is made right, or refused. Other warnings reach the report."""

import json
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline

import fastmil
from fastmil import AutoMIL, Bags, SoftBagSVM
from fastmil.cli.main import main
from samples import patients, table_of, times_for, witnessed

pytestmark = pytest.mark.usefixtures("in_empty_folder")
QUICK = AutoMIL(effort="quick")
shows_warnings = pytest.mark.filterwarnings("default::UserWarning")


def test_predictions_to_which_a_column_was_added_are_not_replaced():
    result = fastmil.evaluate(QUICK, *witnessed(), cv=2)
    result.save("study")
    path = Path("study/predictions.csv")
    edited = "".join(f'{line},"review"\n' for line in path.read_text().splitlines())
    path.write_text(edited)
    with pytest.raises(FileExistsError):
        result.save("study")
    assert path.read_text() == edited


def study_of(frame, options=""):
    """The metrics and the page that `fastmil cv` writes."""
    frame.to_csv("t.csv", index=False)
    assert main(f"cv t.csv --effort quick -o study {options}".split()) == 0
    page = Path("study/report.html").read_text("utf-8")
    return json.loads(Path("study/metrics.json").read_text()), page


@shows_warnings
@pytest.mark.parametrize("fault", ["repeats the label", "counts the rows", "counts the bags"])
def test_a_leaking_column_is_left_out_and_the_report_says_so(fault):
    X, y = witnessed(60, shift=0)
    frame = table_of(X, label=np.sort(y))
    leaks = 7 - frame["label"], frame.index, frame.index // 10
    frame["n"] = leaks[["label", "rows", "bags"].index(fault.split()[-1])]
    metrics, page = study_of(frame, "--folds 5")
    assert metrics["auc"]["value"] < 0.8
    assert f"which {fault}" in page


@shows_warnings
def test_a_model_leaves_out_a_nameless_leak_in_new_files_too():
    X, y = witnessed()
    frame = table_of(X, label=y).assign(bag=np.arange(400) // 10, leak=np.repeat(y, 10))
    frame[["label", "bag", "f0", "leak", "f1"]].to_csv("t.csv", index=False, header=False)
    assert main(["fit", "t.csv", "--effort", "quick", "-o", "model"]) == 0
    assert fastmil.load("model").n_features_in_ == 2
    assert main(["predict", "model", "t.csv"]) == 0


@pytest.mark.parametrize("task", ["classes", "numbers", "survival"])
def test_arrays_that_give_the_label_away_are_refused(task, rng):
    X, numbers = witnessed(shift=0)[0], rng.normal(size=40)
    y = {"classes": numbers > 0, "numbers": numbers, "survival": times_for(numbers)}[task]
    leak = 30.4 * (y["time"] if task == "survival" else y)
    X[:, :, 2] = leak[:, None]
    with pytest.raises(ValueError, match=r"Feature 3 .*repeats the label"):
        fastmil.fit(X, y)


def test_a_flag_that_follows_a_rare_label_by_chance_is_no_leak():
    X, y = witnessed(16)[0], np.arange(16) == 1
    X[:, :, 2] = y[:, None]
    assert SoftBagSVM(kernel="linear").fit(X, y).n_features_in_ == 6


def test_given_folds_do_not_train_on_the_patients_that_they_test(rng):
    bags, y, patient = patients(rng)
    folds = patient % 4
    folds[:30:3] += 1
    with pytest.warns(UserWarning, match="10 groups on both sides"):
        result = fastmil.evaluate(QUICK, bags, y ^ (patient % 8 < 4), groups=patient, cv=folds % 4)
    assert result.metrics["auc"]["value"] < 0.75
    result.report("report.html")
    page = Path("report.html").read_text("utf-8")
    assert "with no patient on both sides" in page
    assert "10 groups on both sides" in page
    with pytest.raises(ValueError, match="on both sides"):
        fastmil.evaluate(QUICK, bags, y, groups=patient, cv=np.arange(120) % 3)


@shows_warnings
def test_a_column_of_patients_is_the_group(rng):
    patient = np.arange(120) // 4
    X = rng.normal(size=(120, 6, 10)) + 2 * rng.normal(size=(30, 1, 10))[patient]
    metrics, page = study_of(table_of(X, label=rng.permutation(30)[patient] % 2, case_id=patient))
    assert metrics["auc"]["value"] < 0.8
    assert "of 30 patients" in page


def test_a_patient_in_two_spellings_is_one(rng):
    bags, y, patient = patients(rng)
    names = [f"{'pP'[b % 3 == 0]}{number}" for b, number in enumerate(patient)]
    with pytest.warns(UserWarning, match="count as one"):
        result = fastmil.evaluate(SoftBagSVM(), bags, y, groups=names, cv=3)
    assert np.ptp(result.predictions["fold"].reshape(-1, 3), axis=1).max() == 0


def test_sites_that_are_the_label_give_no_accuracy():
    X, y = witnessed()
    with pytest.raises(ValueError, match="cannot be told apart from the label"):
        fastmil.evaluate(QUICK, Bags(X, sites=y), y)


def test_leaving_one_number_out_does_not_make_noise_a_negative_correlation():
    model, found = make_pipeline(fastmil.BagPooler("mean"), Ridge(100)), []
    for seed in range(6):
        X, y = witnessed(48, seed=seed)[0], np.random.default_rng(seed).normal(size=48)
        found.append(fastmil.evaluate(model, X, y, cv=LeaveOneOut()).metrics["spearman"]["value"])
    assert np.mean(found) > -0.25


@pytest.mark.parametrize("name", ["censored", "is_alive", "Survived", "event_free"])
def test_who_is_alive_is_not_the_event(name, capsys):
    X, y = witnessed()[0], times_for(np.zeros(40))
    columns = {name: ~y["event"] * 1, "months": y["time"]}
    with pytest.raises(ValueError, match="says who had no event"):
        fastmil.fit(X, pd.DataFrame(columns), task="survival")
    table_of(X, **columns).to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match="Give it as censored="):
        fastmil.read("t.csv", time="months", event=name)
    assert (fastmil.read("t.csv", time="months", censored=name)[1]["event"] == y["event"]).all()


@pytest.mark.parametrize(
    "y",
    [
        30 + np.arange(40),
        np.column_stack([np.arange(40) % 2, 0.5 + np.arange(40)]),
        np.arange(80).reshape(40, 2) % 3 - 1,
    ],
    ids=["ages", "event and time", "coded gaps"],
)
def test_an_unclear_task_is_asked_for(y):
    X = witnessed()[0]
    with pytest.raises(ValueError, match='task="regression"'):
        fastmil.fit(X, y)
    assert fastmil.fit(X, y, task="regression", effort="quick").predict(X).shape == y.shape


@pytest.mark.parametrize(
    "model",
    [
        QUICK,
        SoftBagSVM(),
        fastmil.ISMIL(),
        fastmil.MILES(),
        fastmil.classic.SIL(),
        make_pipeline(fastmil.EachInstance(PCA(3)), SoftBagSVM()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_frozen_test_refuses_a_training_bag(model):
    X, y = witnessed(80)
    model = clone(model).fit(X[:40], y[:40])
    assert len(fastmil.evaluate(model, X[40:], y[40:], cv="prefit").predictions["bag"]) == 40
    with pytest.raises(ValueError, match=r"trained on 1 of these 41 bags.*'s39'"):
        fastmil.evaluate(
            model, Bags(X[39:, ::-1], ids=[f"s{b}" for b in range(39, 80)]), y[39:], cv="prefit"
        )


@pytest.mark.parametrize("form", ["float32", "sparse", "gaps", "other columns"])
def test_a_training_bag_is_known_in_another_form(form):
    X, y = witnessed()
    X = X * (X > 1)
    if form == "gaps":
        X[:, 3, 2] = np.nan
    names = list("abcdef")
    train = Bags(X, feature_names=names, missing="skip" if form == "gaps" else "error")
    fastmil.save(clone(QUICK).fit(train, y), "model")
    test = {
        "float32": X.astype(np.float32),
        "sparse": list(map(sparse.csr_array, X)),
        "gaps": train,
        "other columns": [pd.DataFrame(bag, columns=names)[names[::-1]] for bag in X],
    }[form]
    with pytest.raises(ValueError, match="trained on 40 of these 40"):
        fastmil.evaluate(fastmil.load("model"), test, y, cv="prefit")


def test_bags_that_are_equal_by_chance_are_no_training_bags(rng):
    X = rng.integers(2, size=(300, 2, 3))
    y = X[:, 0, 0] ^ (rng.random(300) < 0.1)
    model = clone(QUICK).fit(X[:200], y[:200])
    assert fastmil.evaluate(model, X[200:], y[200:], cv="prefit").metrics["auc"]["value"] > 0.6


@pytest.mark.parametrize("unit", [30.4, 1 / 12])
def test_times_in_another_unit_give_no_brier_score(unit):
    X = witnessed(160)[0]
    y = times_for(X[:, :, 0].max(axis=1))
    model = fastmil.fit(X[:80], y[:80], effort="quick")
    same = fastmil.evaluate(model, X[80:], y[80:], cv="prefit").metrics
    y["time"] *= unit
    with pytest.warns(UserWarning, match="convert the times"):
        other = fastmil.evaluate(model, X[80:], y[80:], cv="prefit").metrics
    assert set(same) - set(other) >= {"integrated_brier"}
    assert other["c_index"] == same["c_index"]


@pytest.mark.parametrize("mode", ["r", "r+", None])
def test_nan_that_is_written_into_the_bags_later_is_refused(mode):
    X, y = witnessed()
    np.save("X.npy", X.reshape(-1, 6))
    rows = np.load("X.npy", mmap_mode=mode)
    bags = Bags.from_offsets(rows, 10 * np.arange(41))
    model = fastmil.fit(bags, y)
    writable = np.load("X.npy", mmap_mode="r+") if mode == "r" else rows
    writable[10, 0] = np.nan
    with pytest.raises(ValueError, match=r"bag 1 has NaN|has changed"):
        model.predict(bags)


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.filterwarnings("ignore:.*does not use")
def test_the_folds_warnings_are_kept_once(n_jobs):
    X, y = witnessed()
    bags = Bags(X, covariates={"age": X[:, 1, 1]})
    result = fastmil.evaluate(SoftBagSVM(), bags, y, cv=2, n_jobs=n_jobs)
    assert result.warnings.count("SoftBagSVM does not use the bags' covariates.") == 1


def test_loading_in_threads_leaves_the_warnings_on():
    fastmil.save(fastmil.fit(*witnessed(), effort="quick"), "model")
    before, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(fastmil.load, ["model"] * 80))
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters == before
