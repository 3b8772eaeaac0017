"""What earlier releases saved still opens. The files under released/ are never replaced."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import fastmil
from fastmil import AutoMIL, Bags, SoftBagSVM
from fastmil.cli.main import main
from oracles import within_folds
from samples import adds_up, outputs, planted

FOLDER = Path(__file__).parent / "released"
RELEASED = sorted([*FOLDER.glob("*/*.fastmil"), *FOLDER.glob("*/*.pickle")])
ARRAYS = [np.arange(6.0).reshape(3, 2) + 10 * b for b in range(3)]


OTHER_ANSWERS = {
    "instances": lambda model, bags: np.concatenate(model.explain(bags).instances),
    "features": lambda model, bags: model.explain(bags).features,
    "intervals": lambda model, bags: model.predict_interval(bags),
    "curves": lambda model, bags: model.predict_survival_function(bags, [0.1, 0.5, 1, 2]),
}


def assert_same(found, expected):
    if expected.dtype.kind == "f":
        assert_allclose(found, expected, atol=1e-4)
    else:
        assert_array_equal(found, expected)


def opened(path):
    return fastmil.load(path) if path.suffix == ".fastmil" else pickle.loads(path.read_bytes())


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_released_model_gives_its_scores_also_once_saved_again(path, tmp_path):
    models = [opened(path)]
    models.append(pickle.loads(pickle.dumps(models[0])))
    if not path.stem.startswith(("own_", "each_")):
        fastmil.save(models[0], tmp_path / "again")
        models.append(fastmil.load(tmp_path / "again"))
    with np.load(path.parent / "expected.npz") as expected:
        bags = Bags.from_offsets(expected["X"], expected["offsets"])
        if path.with_suffix(".bags").exists():  # sparse ones, or with weights and covariates
            bags = opened(path.with_suffix(".bags"))
        for model in models:
            assert_allclose(outputs(model, bags), expected[path.stem], atol=1e-4)
            if hasattr(model, "explain"):
                adds_up(model, bags)
            assert vars(clone(model)).keys() == vars(type(model)()).keys()
            if f"{path.stem}.predictions" in expected:
                assert_same(model.predict(bags), expected[f"{path.stem}.predictions"])
            for name, answer in OTHER_ANSWERS.items():
                if f"{path.stem}.{name}" in expected:
                    assert_allclose(answer(model, bags), expected[f"{path.stem}.{name}"], atol=2e-3)


@pytest.mark.parametrize("suffix", [".fastmil", ".pickle"])
def test_every_estimator_has_a_kept_file(suffix):
    public = [getattr(fastmil, name) for name in fastmil.__all__]
    public += [getattr(fastmil.classic, name) for name in fastmil.classic.__all__]
    estimators = {kind for kind in public if isinstance(kind, type) and hasattr(kind, "fit")}
    if suffix == ".fastmil":
        estimators.remove(fastmil.EachInstance)  # which holds any transformer, and so is pickled
    assert {type(opened(path)) for path in RELEASED if path.suffix == suffix} == estimators


@pytest.mark.skipif(os.name != "posix", reason="bags in files hold the paths of their system")
def test_released_bags_and_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for b, bag in enumerate(ARRAYS):
        np.save(f"{b}.npy", bag)
        os.utime(f"{b}.npy", ns=(10**18, 10**18))
    old = joblib.load(FOLDER / "1" / "others.pkl")
    for found in (old, pickle.loads(pickle.dumps(old))):
        for name in ("memory", "mapped", "npy", "csv"):
            assert_array_equal(list(found[name]), ARRAYS)
        assert_array_equal(list(found["columns"]), np.array(ARRAYS)[..., ::-1])
        back = found["reversed"]
        assert (back.ids.tolist(), back.groups.tolist()) == (list("cba"), [2, 1, 1])
        assert_array_equal(back.coords[0], back[0])
        assert found["unfitted"].get_params() == AutoMIL("pooled", cv=3).get_params()
        assert found["evaluation"].auc == pytest.approx(5 / 6)


@pytest.mark.parametrize("name", ["classes", "three", "labels", "numbers", "survival"])
@pytest.mark.parametrize("release", ["bf4bbcf", "f96b9f8"])
def test_a_released_study_keeps_its_predictions_and_can_be_reported(release, name, tmp_path):
    old, predictions, folds, *_ = opened(FOLDER / release / "results.pkl")[name]
    for result in (old, pickle.loads(pickle.dumps(old))):
        np.testing.assert_equal(result.predictions, predictions)
        np.testing.assert_equal(result.folds, folds)
        assert list(result.baselines) == ["mean", "covariates", "size"]
        result.report(tmp_path / "report.html")


@pytest.mark.parametrize("name", ["classes", "three", "labels", "numbers", "survival"])
def test_a_released_study_keeps_its_metrics(name):
    old, _, _, metrics = opened(FOLDER / "f96b9f8" / "results.pkl")[name]
    metrics.pop("adjusted_hazard_ratio", None)  # which gave the bags credit for bent covariates
    for metric, interval in metrics.items():
        assert old.metrics[metric]["value"] == pytest.approx(interval["value"], nan_ok=True)


def test_a_released_explanation_and_survival_curve():
    explanation, fields = opened(FOLDER / "f96b9f8" / "explanation.pkl")
    np.testing.assert_equal(vars(explanation), fields)
    curve, x, y = opened(FOLDER / "f96b9f8" / "curve.pkl")
    assert_allclose([curve.x, curve.y, curve(x)], [x, y, y])


@pytest.mark.parametrize("release", ["bf4bbcf", "f96b9f8"])
def test_a_released_study_folder_can_be_compared(release, tmp_path, capsys):
    study = FOLDER / release / "study"
    shutil.copytree(study, tmp_path / "copy")
    assert main(["compare", str(study), str(tmp_path / "copy"), "--json"]) == 0
    (auc,) = (r for r in json.loads(capsys.readouterr().out)["differences"] if r["metric"] == "auc")
    table = pd.read_csv(study / "predictions.csv")
    label = table.truth[0]
    right = within_folds(roc_auc_score, table, table.truth == label, table[f"probability_{label}"])
    assert auc["value"] == pytest.approx(right)


def test_an_old_pickle_loads_before_fastmil_is_imported():
    program = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).pos_label_)"
    command = [sys.executable, "-c", program, FOLDER / "1" / "auto_binary.pickle"]
    assert subprocess.check_output(command, text=True).strip() == "tumor"


def test_a_pickle_names_no_class_of_the_package():
    data = pickle.dumps((fastmil.fit(*planted(), cv=2), Bags(ARRAYS)))
    assert data.count(b"fastmil.") == data.count(b"fastmil._util.records") == 1


class Own(SoftBagSVM):
    def __init__(self, note):
        super().__init__()
        self.note = note


def test_a_user_s_subclass_and_attributes_survive_a_pickle():
    bags, y = planted()
    model = Own("mine").fit(bags, y)
    again = pickle.loads(pickle.dumps(model))
    assert (type(again), again.note) == (Own, "mine")
    assert_array_equal(again.decision_function(bags), model.decision_function(bags))


def test_a_record_of_a_later_release_is_refused():
    maker, arguments, (version, fields) = Bags(ARRAYS).__reduce_ex__(4)
    with pytest.raises(ValueError, match="upgrade fastmil"):
        maker(*arguments).__setstate__((version + 1, fields))
