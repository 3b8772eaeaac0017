"""A study's figures, and what it says with few sites or of a classifier without scores."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import config_context
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastmil
from fastmil import BagPooler, Bags, EachInstance, SoftBagSVM, evaluate, plot

N = 140
Y = np.arange(N) % 2
X = np.random.default_rng(0).normal(size=(N, 5, 3)) + 0.6 * Y[:, None, None]
TIMES = np.rec.fromarrays([np.arange(N) % 3 > 0, 1.0 + np.arange(N) * (2 - Y)], names="event,time")
POOLED = make_pipeline(BagPooler("mean"), LogisticRegression())


def axes():
    return Figure().add_subplot()


class OnlyPredicts(ClassifierMixin, BaseEstimator):
    def fit(self, bags, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, bags):
        return np.array([int(bag.mean() > 0.3) for bag in bags])


def test_the_roc_curve_has_the_area_that_it_states_and_lies_in_its_band(tmp_path):
    result = evaluate(POOLED.fit(X[:40], Y[:40]), X[40:], Y[40:], cv="prefit")
    auc = sk.roc_auc_score(Y[40:], result.predictions["probability_1"])
    assert f"AUC {auc:.2f}" in plot.roc(result, axes()).get_legend().get_texts()[0].get_text()
    result.report(tmp_path / "report.html", charts=tmp_path)
    curve = pd.read_csv(tmp_path / "roc.csv")
    assert sk.auc(curve["1 − specificity"], curve.sensitivity) == pytest.approx(auc, abs=0.01)
    assert (curve.low <= curve.sensitivity).all()
    assert (curve.sensitivity <= curve.high).all()


def test_kaplan_meier_marks_the_censored_and_names_its_unit():
    result = evaluate(fastmil.AutoMILSurvival(effort="quick"), X, TIMES, cv=3)
    ax = plot.kaplan_meier(result, axes(), unit="days")
    marked = np.concatenate([line.get_xdata() for line in ax.lines if line.get_marker() == "|"])
    assert set(marked) == set(TIMES.time[~TIMES.event])
    assert ax.get_xlabel() == "Time (days)"
    with pytest.raises(ValueError, match="study of classes"):
        plot.roc(result, axes())


def test_sites_that_agree_give_a_narrow_interval_and_a_forest_plot():
    result = evaluate(POOLED, Bags(X, sites=np.arange(N) % 7), Y, cv=5)
    assert result.metrics["auc"]["low"] > 0.7
    assert result.per_label[1]["p"] < 0.01
    dots = plot.forest(result, "site", axes()).lines[-1].get_xdata()
    assert list(dots) == [*(own["auc"]["value"] for own in result.by("site").values()), result.auc]


def test_three_held_out_sites_give_no_interval_and_the_report_says_why(tmp_path):
    result = evaluate(POOLED, Bags(X, sites=np.arange(N) % 3), Y)
    assert np.isnan([result.metrics["auc"]["low"], result.per_label[1]["p"]]).all()
    assert all(own["auc"]["low"] > 0.5 for own in result.by("site").values())
    result.report(tmp_path / "report.html")
    assert "fewer than five held-out sites" in (tmp_path / "report.html").read_text("utf-8")


def test_each_label_within_each_subgroup():
    labels, half = np.column_stack([Y, np.arange(N) % 3 == 0]), np.arange(N) < N / 2
    result = evaluate(fastmil.AutoMIL(effort="quick", class_weight="balanced"), X, labels, cv=2)
    right = result.predictions["prediction_0"] == Y
    found = result.by(half, label=0)[True]["accuracy"]["value"]
    assert found == pytest.approx(right[half].mean())


def test_a_classifier_that_only_predicts_gets_no_auc(tmp_path):
    result = evaluate(OnlyPredicts(), X, Y, cv=2)
    assert result.accuracy == pytest.approx(np.mean((X.mean(axis=(1, 2)) > 0.3) == Y))
    assert "auc" not in result.metrics
    result.save(tmp_path)
    assert "ROC" not in (tmp_path / "report.html").read_text("utf-8")


def test_patients_are_judged_at_a_threshold_classifier_s_threshold():
    model = FixedThresholdClassifier(POOLED, threshold=0.99999)
    result = evaluate(model, Bags(X, groups=np.arange(N) % 70), Y, cv=2)
    assert result.sensitivity == result.metrics["sensitivity_per_group"]["value"] == 0


def test_a_search_at_the_end_of_a_pipeline_gets_the_groups():
    search = GridSearchCV(SoftBagSVM(kernel="linear"), {"C": [1]}, cv=GroupKFold(2))
    model = make_pipeline(EachInstance(StandardScaler()), search)
    assert evaluate(model, Bags(X, groups=np.arange(N) % 70), Y, cv=2).auc > 0.7


def test_a_survival_pipeline_is_scored_under_metadata_routing():
    model = make_pipeline(EachInstance(StandardScaler()), fastmil.AutoMILSurvival(effort="quick"))
    with config_context(enable_metadata_routing=True):
        assert np.isfinite(cross_val_score(model, X, TIMES, cv=2)).all()
