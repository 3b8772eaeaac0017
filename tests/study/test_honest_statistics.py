"""Quick simulations of the statistics that are easiest to get wrong."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score

import fastmil
from fastmil import AutoMILSurvival, Bags, evaluate
from fastmil.study import intervals

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _fewer_resamples(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 200)


def firsts(bags):
    return np.array([bag[0] for bag in bags])


class Centroids(ClassifierMixin, BaseEstimator):
    """With a `level`, it ranks by the first feature, and each fit adds a level of its own."""

    def __init__(self, level=None):
        self.level = level

    def fit(self, bags, y):
        self.classes_, self.coef_ = np.array([0, 1]), (y - y.mean()) @ firsts(bags)
        return self

    def decision_function(self, bags):
        if self.level is None:
            return firsts(bags) @ self.coef_
        return firsts(bags)[:, 0] + self.level * np.sin(1000 * self.coef_[-1])

    def predict(self, bags):
        return 1 * (self.decision_function(bags) > 0)


class FirstFeature(RegressorMixin, BaseEstimator):
    def fit(self, bags=None, y=None):
        self.fitted_ = True
        return self

    def predict(self, bags):
        return firsts(bags)[:, 0]


def covers(interval, truth):
    return interval["low"] <= truth <= interval["high"]


def outcomes(rng, risks):
    time, end = rng.exponential(np.exp(-risks)), rng.exponential(2, len(risks))
    return np.rec.fromarrays([time < end, np.minimum(time, end)], names="event,time")


def test_intervals_after_cross_validation_cover():
    y, covered = np.arange(60) % 2, []
    for X in np.random.default_rng(0).normal(size=(80, 60, 1, 30)):
        covered.append(covers(evaluate(Centroids(), X, y, cv=5).metrics["auc"], 0.5))
    assert np.mean(covered) >= 0.93


def test_unseen_sites_are_what_is_resampled():
    """Each site has a look and a prevalence of its own, and a bag tells nothing else."""
    rng, site, covered, rejected = np.random.default_rng(0), np.arange(240) % 24, [], []
    for _ in range(40):
        X = rng.normal(size=(240, 1, 10)) + 1.5 * rng.normal(size=(24, 1, 10))[site]
        y = 1 * (rng.random(240) < rng.random(24)[site])
        result = evaluate(Centroids(), Bags(X, sites=site), y, cv=4)
        covered.append(covers(result.metrics["auc"], 0.5))
        rejected.append(result.per_label[1]["p"] < 0.05)
    assert np.mean(covered) >= 0.9
    assert np.mean(rejected) <= 0.1
    assert result.predictions["site"].tolist() == site.tolist()


def test_the_level_of_a_fold_s_model_changes_no_ranking():
    y = np.arange(62) % 2
    X = np.random.default_rng(0).normal(size=(62, 1, 2)) + y[:, None, None]
    gaps = evaluate(Centroids(3), X, y).compare(evaluate(Centroids(0), X, y))
    perfect = evaluate(Centroids(3), X + 20 * y[:, None, None], y)
    for name in ("auc", "average_precision"):
        assert gaps[name]["value"] == pytest.approx(0, abs=1e-9)
        assert perfect.metrics[name]["value"] == pytest.approx(1)


def test_small_folds_do_not_lift_the_average_precision_of_noise():
    cohorts, y = np.random.default_rng(0).normal(size=(30, 60, 1, 2)), np.arange(60) % 2
    assert np.mean([evaluate(Centroids(3), X, y).average_precision for X in cohorts]) < 0.57


def test_a_patient_s_biopsies_are_not_several_patients():
    rng, patient, covered = np.random.default_rng(0), np.repeat(np.arange(50), 4), []
    X = rng.normal(size=(200, 1, 2))
    model = fastmil.fit(X, outcomes(rng, X[:, 0, 0]), effort="quick")
    for _ in range(50):
        X = rng.normal(size=(50, 1, 2))[patient] + 0.1 * rng.normal(size=(200, 1, 2))
        y = outcomes(rng, np.zeros(50))[patient]
        y["time"] += rng.uniform(0, 0.01, 200)
        result = evaluate(model, X, y, cv="prefit", groups=patient, times=[0.5])
        covered.append(covers(result.metrics["hazard_ratio"], 1))
    assert np.mean(covered) >= 0.88


def test_noise_gets_no_credit_for_a_covariate_with_a_bent_effect(tmp_path):
    rng = np.random.default_rng(0)
    weight = rng.uniform(-1.7, 1.7, 400)
    bags = Bags(rng.normal(size=(400, 2, 4)), covariates={"weight": weight})
    result = evaluate(AutoMILSurvival(effort="quick"), bags, outcomes(rng, 0.8 * weight**2), cv=3)
    assert result.metrics["hazard_ratio"]["low"] > 1
    assert covers(result.metrics["adjusted_hazard_ratio"], 1)
    assert covers(result.compare(result.baselines["covariates"])["c_index"], 0)
    result.report(tmp_path / "report.html")
    lead = (tmp_path / "report.html").read_text("utf-8").partition('"lead"')[2].partition("</p>")[0]
    assert lead.index("the bags add") < lead.index("Together") < lead.index("adjusted for")


def test_intervals_of_errors_with_heavy_tails_cover():
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        X = 2 * rng.normal(size=(120, 1, 1))
        y = X.ravel() + rng.standard_t(3, 120) / np.sqrt(3)
        metrics = evaluate(FirstFeature().fit(), X, y, cv="prefit").metrics
        covered.append([covers(metrics["rmse"], 1), covers(metrics["r2"], 0.8)])
    assert np.mean(covered, axis=0).min() >= 0.88


def test_unknown_numbers_do_not_draw_their_model_toward_the_mean():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 3, 30))
    Y = X.mean(axis=1) @ rng.normal(size=(30, 2)) / np.sqrt(10) + 0.2 * rng.normal(size=(800, 2))
    partly = np.where(np.arange(400)[:, None] < [400, 60], Y[:400], np.nan)
    together = fastmil.fit(X[:400], partly).predict(X[400:])[:, 1]
    alone = fastmil.fit(X[:60], Y[:60, 1]).predict(X[400:])
    assert r2_score(Y[400:, 1], together) > r2_score(Y[400:, 1], alone) - 0.05
