"""Each statistic of survival equals that of scikit-survival, with tied times."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import fastmil
from fastmil import AutoMILSurvival, BagPooler, Bags, evaluate
from samples import times_for

oracle = pytest.importorskip("sksurv.metrics")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4, 3))
FACTS = pd.DataFrame(
    {"age": X[:, 0, 0] + RNG.normal(size=300), "stage": RNG.choice(list("abc"), 300)}
)
Y = times_for(2 * X[:, :, 0].mean(axis=1) + 0.3 * FACTS.age.to_numpy())
Y["time"] = np.ceil(5 * Y["time"])
BAGS, TRAIN, TEST, TIMES = Bags(X, covariates=FACTS), slice(150), slice(150, None), [2, 5.5, 8]


@pytest.fixture(scope="module")
def model():
    return fastmil.fit(BAGS[TRAIN], Y[TRAIN], effort="quick")


@pytest.fixture(scope="module")
def result(model):
    return evaluate(model, BAGS[TEST], Y[TEST], cv="prefit", times=TIMES)


@pytest.fixture(scope="module")
def patients(model):
    riskier = model.predict(BAGS[TEST]) > model._readout.median
    assert 0.35 < riskier.mean() < 0.65
    return pd.DataFrame(Y[TEST]).assign(riskier=riskier)


def test_auc_at_times_and_the_integrated_brier_score(model, result):
    y, metrics = Y[TEST].copy(), result.metrics
    y["time"] -= 1e-6 * y["event"]  # at one time, events come before the end of watching
    right, _ = oracle.cumulative_dynamic_auc(y, y, model.predict(BAGS[TEST]), TIMES)
    assert_allclose([metrics[f"auc_at_{time}"]["value"] for time in TIMES], right)
    grid = np.linspace(0, 8, 51)
    curves = model.predict_survival_function(BAGS[TEST], grid)
    inside = grid >= y["time"].min()  # before that, all live and are said to
    scores = np.r_[0 * grid[~inside], oracle.brier_score(y, y, curves[:, inside], grid[inside])[1]]
    right = np.sum(np.diff(grid) * (scores[1:] + scores[:-1]) / 2) / 8
    assert metrics["integrated_brier"]["value"] == pytest.approx(right)
    assert pickle.loads(pickle.dumps(result)).metrics == metrics


def efron_loss(table, y, coef):
    risks, loss = np.exp(table @ coef), -np.sum(table[y["event"]] @ coef)
    for time in np.unique(y["time"][y["event"]]):
        dying = risks[y["event"] & (y["time"] == time)]
        gone = np.arange(len(dying)) * dying.mean()
        loss += np.log(risks[y["time"] >= time].sum() - gone).sum()
    return loss


@pytest.mark.parametrize("name", ["hazard_ratio", "adjusted_hazard_ratio"])
def test_hazard_ratios(result, patients, name):
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    columns = patients[["riskier"]]
    if name.startswith("adjusted"):
        columns = columns.join(pd.get_dummies(FACTS[TEST], drop_first=True).reset_index(drop=True))
        # Harrell's form of the natural cubic spline.
        *knots, before, last = np.quantile(columns.age, [0.05, 0.35, 0.65, 0.95])
        for knot in knots:
            a, b, c = ((columns.age - own).clip(0) ** 3 for own in (knot, before, last))
            columns[str(knot)] = a - (b * (last - knot) - c * (before - knot)) / (last - before)
    cox = CoxPHSurvivalAnalysis(ties="efron").fit(columns.astype(float), Y[TEST])
    assert result.metrics[name]["value"] == pytest.approx(np.exp(cox.coef_[0]), 1e-5)
    table, y = columns.to_numpy(float), Y[TEST]
    gradient = partial(approx_fprime, f=partial(efron_loss, table, y), epsilon=1e-5)
    error = np.sqrt(np.linalg.inv(np.atleast_2d(approx_fprime(cox.coef_, gradient, 1e-4)))[0, 0])
    right = np.exp(cox.coef_[0] + 1.959964 * error * np.array([0, -1, 1]))
    assert_allclose(list(result.metrics[name].values()), right, 1e-3)


def test_the_log_rank_test_and_the_curves(result, patients, tmp_path):
    from sksurv.compare import compare_survival
    from sksurv.nonparametric import kaplan_meier_estimator

    assert_allclose(list(result.log_rank.values()), compare_survival(Y[TEST], patients.riskier))
    result.report(tmp_path / "report.html", charts=tmp_path)
    curves = pd.read_csv(tmp_path / "kaplan_meier.csv").groupby("series", sort=False)
    for (_, curve), (_, own) in zip(curves, patients.groupby("riskier"), strict=True):
        times, shares, band = kaplan_meier_estimator(own.event, own.time, conf_type="log-log")
        # Where a curve has reached 0, it has no band.
        assert_allclose(curve.iloc[1:, 1:5].fillna(0).T, [times, shares, *band], atol=1e-12)
        assert curve["at risk"].tolist() == [sum(own.time >= time) for time in curve.time]


def test_a_patient_counts_once_however_many_bags_they_have(model, result):
    each = np.repeat(np.arange(150, 300), np.arange(150) % 3 + 1)
    again = evaluate(model, BAGS[each], Y[each], cv="prefit", times=TIMES, groups=each)
    assert again.log_rank == pytest.approx(result.log_rank)
    assert again.metrics["hazard_ratio"] == pytest.approx(result.metrics["hazard_ratio"])
    for name in ("auc_at_2", "integrated_brier"):
        assert again.metrics[f"{name}_per_group"] == pytest.approx(result.metrics[name])


def test_any_model_s_halves_are_cut_at_its_training_bags_median():
    from sksurv.compare import compare_survival
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    cox, riskier = make_pipeline(BagPooler("mean"), CoxPHSurvivalAnalysis()), np.zeros(300, bool)
    for train, test in KFold(3).split(X):
        risks = cox.fit(X[train], Y[train]).predict(X)
        riskier[test] = risks[test] > np.median(risks[train])
    assert evaluate(cox, X, Y, cv=KFold(3)).log_rank["chi2"] == pytest.approx(
        compare_survival(Y, riskier)[0] / 2  # since the folds share their training bags
    )
    assert "hazard_ratio" not in evaluate(cox, X, Y, cv="prefit").metrics  # its median is not known


def test_the_log_rank_test_is_printed(result):
    assert "log-rank" in str(result)


def test_a_half_without_events_has_no_hazard_ratio(model, patients, tmp_path):
    y = Y[TEST].copy()
    y["event"] &= patients.riskier.to_numpy()
    result = evaluate(model, BAGS[TEST], y, cv="prefit")
    assert np.isnan(list(result.metrics["hazard_ratio"].values())).all()
    assert result.log_rank["p"] < 1e-6
    result.report(tmp_path / "report.html")


def test_times_outside_the_follow_up_are_refused(model):
    with pytest.raises(ValueError, match=r"end of the follow-up.*One is 1e\+06"):
        evaluate(model, BAGS[TEST], Y[TEST], cv="prefit", times=[2, 1e6])


def test_curves_as_functions_suit_scikit_survival_s_scorer(model):
    curves = model.predict_survival_function(BAGS[:3])
    assert_array_equal(
        [curve(TIMES) for curve in curves], model.predict_survival_function(BAGS[:3], TIMES)
    )
    assert_array_equal(curves[0](model.unique_times_), curves[0].y)
    scorer = oracle.as_integrated_brier_score_scorer(AutoMILSurvival(effort="quick"), TIMES)
    assert -0.25 < scorer.fit(X, Y).score(X, Y) < 0


def test_the_patients_of_one_hospital_are_not_one_patient(model, result):
    again = evaluate(model, BAGS[TEST], Y[TEST], cv="prefit", groups=np.arange(150) % 5)
    ratios = again.metrics["hazard_ratio"], result.metrics["hazard_ratio"]
    assert ratios[0]["value"] == pytest.approx(ratios[1]["value"])
    assert 1 < ratios[0]["low"] <= ratios[1]["low"]  # five hospitals tell less than 150 patients
    assert result.log_rank["p"] <= again.log_rank["p"] < 0.01
