"""Thresholds, sensitivities and instance scores are about one class, and names change no model."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import roc_auc_score

import fastmil
from fastmil import AutoMIL, Bags, SoftBagSVM
from fastmil.cli.main import main
from samples import table_of, witnessed


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        (1, 0),
        (1, -1),
        (True, False),
        ("1", "0"),
        ("cancer", "normal"),
        ("tumor", "no_tumor"),
        ("Tumour", "Adjacent normal"),
        ("musk", "non-musk"),
        ("active", "inactive"),
        ("abnormal", "normal"),
        ("not normal", "normal"),
        ("unhealthy", "healthy"),
        ("mutant", "TP53 WT"),
        ("yes", "no"),
        ("Y", "N"),
        ("T", "F"),
        ("dead", "alive"),
        ("HER2+", "HER2-"),
        ("with tumor", "tumor-free"),
        ("triple negative", "normal"),
        ("non-small cell carcinoma", "healthy control"),
    ],
)
def test_a_name_settles_the_positive_class_wherever_the_witnesses_are(positive, negative):
    X, y = witnessed(shift=6)
    for holders in (y, 1 - y):
        labels = np.where(holders, positive, negative)
        assert SoftBagSVM(kernel="linear").fit(X, labels).pos_label_ == positive
    assert fastmil.fit(X, labels, effort="quick").pos_label_ == positive


@pytest.mark.parametrize("names", [("ILC", "IDC"), ("in situ", "invasive"), ("a", "b"), (2, 7)])
def test_else_it_is_the_class_of_the_witnesses(names):
    X, y = witnessed(60, shift=6)
    for holder, other in (names, names[::-1]):
        assert fastmil.fit(X, np.where(y, holder, other), effort="quick").pos_label_ == holder


@pytest.mark.parametrize(
    "model",
    [
        AutoMIL(),
        AutoMIL("soft_bag", effort="quick"),
        SoftBagSVM(),
        fastmil.ISMIL(prototypes="positive"),
        fastmil.MILES(),
        fastmil.classic.MiSVM(),
    ],
    ids=repr,
)
def test_renaming_the_classes_only_turns_the_scores(model):
    X, y = witnessed(shift=2)
    one, other = clone(model).fit(X, y), clone(model).fit(X, 1 - y)
    assert_allclose(one.decision_function(X), -other.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("model", [AutoMIL(effort="quick"), SoftBagSVM(kernel="linear")], ids=repr)
def test_instance_scores_are_for_1_also_if_0_holds_the_witnesses(model):
    X, y = witnessed(80, shift=6)
    model.fit(X, 1 - y)
    assert (np.array(model.instance_scores(X[y == 1])).argmin(axis=1) == 0).all()
    assert (np.array(model.top_instances(X[y == 1], label=0)) == 0).all()


def test_the_shape_that_speaks_most_for_musk_does_so():
    bags, y = fastmil.datasets.load_musk1()
    model = fastmil.fit(bags, y)
    assert model.pos_label_ == 1
    assert roc_auc_score(y, [scores.max() for scores in model.instance_scores(bags)]) > 0.8


@pytest.mark.parametrize("wrapper", ["voting", "calibrated"])
def test_wrappers_that_number_the_classes_keep_the_accuracy(wrapper):
    X, y = witnessed(160, 30, shift=4)
    bags, names = Bags(X), np.where(y, "cancer", "normal")
    model = VotingClassifier([("svm", SoftBagSVM())])
    if wrapper == "calibrated":
        model = CalibratedClassifierCV(SoftBagSVM(kernel="linear"), ensemble=False, cv=3)
    assert model.fit(bags[:80], names[:80]).score(bags[80:], names[80:]) > 0.8


@pytest.mark.parametrize("names", [("cancer", "normal"), ("a", "b")])
def test_a_threshold_is_about_the_positive_class_and_tells_its_price(names):
    X, y = witnessed(2200, shift=2.2)
    labels = np.where(y, *names)
    model = fastmil.fit(X[:200], labels[:200], threshold={"sensitivity": 0.95}, effort="quick")
    right = model.predict(X[200:]) == labels[200:]
    assert right[y[200:] == 1].mean() > 0.9
    assert model.threshold_rates_["specificity"] == pytest.approx(right[::2].mean(), abs=0.12)


@pytest.mark.filterwarnings("ignore:A sensitivity of 0.95 lies beyond")
def test_an_aim_is_met_on_average_with_too_few_bags_to_show_it():
    found = []
    for seed in range(30):
        X, y = witnessed(420, shift=2.5, seed=seed)
        model = fastmil.fit(X[:20], y[:20], threshold={"sensitivity": 0.95}, effort="quick")
        found.append(model.predict(X[21::2]).mean())
    assert np.mean(found) > 0.9


@pytest.mark.parametrize("names", [("cancer", "normal"), ("a", "b")])
def test_a_study_has_one_positive_class_and_names_it(names, in_empty_folder, capsys):
    X, y = witnessed(90, shift=3)
    table_of(X, label=np.where(y, *names)).to_csv("t.csv", index=False)
    options = "--effort quick --threshold sensitivity=0.9"
    assert main(f"cv t.csv --folds 3 {options} -o study".split()) == 0
    assert main(f"cv t.csv --folds 3 {options} -o again --seed 1".split()) == 0
    assert main(f"fit t.csv {options} -o model".split()) == 0
    assert main(["compare", "study", "again"]) == 0
    printed = capsys.readouterr().out
    assert printed.count(f"positive class:    {names[0]}\n") == 4
    assert "to expect:         sensitivity 0.9" in printed

    rows = np.loadtxt("study/predictions.csv", str, delimiter=",", skiprows=1, quotechar='"')
    found = np.mean(rows[rows[:, 4] == names[0], 5] == names[0])
    metrics = json.loads(Path("study/metrics.json").read_text())
    assert metrics["sensitivity"]["value"] == pytest.approx(found)
    assert found > 0.8
    assert f"evidence for {names[1]}" not in Path("study/report.html").read_text("utf-8")
