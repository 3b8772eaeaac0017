"""The search for numbers and for survival times."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import r2_score

import fastmil
from fastmil import AutoMIL, AutoMILRegressor, AutoMILSurvival, Bags
from fastmil._models.linear import fit_cox
from fastmil._targets.reading import read_target
from fastmil._targets.survival_times import c_index, survival_array
from oracles import sksurv
from samples import one_sets_it, planted, ragged, times_for

RULES = {
    "sum": (lambda bag: np.sum(bag[:, 0] + 2), "sum", "highest"),
    "mean": (lambda bag: bag[:, 0].mean(), "all", "highest"),
    "max": (lambda bag: bag[:, 0].max(), 1, "highest"),
    "min": (lambda bag: bag[:, 0].min(), 1, "lowest"),
}


@pytest.mark.parametrize("rule", RULES)
def test_the_search_finds_how_instances_make_the_number(rule, rng):
    label, k, top = RULES[rule]
    bags = ragged(rng, 300, 4, smallest=3)
    y = 100 + 5 * np.array(list(map(label, bags)))
    model = fastmil.fit(bags[:200], y[:200])
    assert model.score(bags[200:], y[200:]) > 0.98
    assert (model.best_k_, model.top_) == (k, top)
    # Instance scores are in the label's units.
    pooled = np.array([getattr(np, rule)(own) for own in model.instance_scores(bags[200:])])
    assert r2_score(y[200:], pooled + 100 * (rule == "sum")) > 0.97
    chosen = [bag[row, 0] for bag, (row,) in zip(bags, model.top_instances(bags), strict=True)]
    assert (
        np.corrcoef(chosen, [(min if rule == "min" else max)(bag[:, 0]) for bag in bags])[0, 1]
        > 0.98
    )


def test_each_of_several_numbers_gets_its_own_blend(rng, tmp_path):
    bags = ragged(rng, 300, 4, smallest=3)
    y = np.array([[1e4 * RULES["sum"][0](bag), bag[:, 1].min()] for bag in bags])
    fastmil.save(fastmil.fit(bags[:200], y[:200]), tmp_path / "model")
    model = fastmil.load(tmp_path / "model")
    assert r2_score(y[200:], model.predict(bags[200:]), multioutput="raw_values").min() > 0.97
    assert (model.best_k_, model.top_) == (["sum", 1], ["highest", "lowest"])
    assert model.predict_interval(bags).shape == (300, 2, 2)
    assert (
        np.mean(
            [
                row == bag[:, 1].argmin()
                for bag, (row,) in zip(bags, model.top_instances(bags, column=1), strict=True)
            ]
        )
        > 0.9
    )
    assert sum(row["weight"] for row in model.blend_) == pytest.approx(1)


def test_one_instance_among_200_sets_the_number():
    X, value = one_sets_it(600)
    y = value + np.random.default_rng(0).normal(0, 0.3, 600)
    model = fastmil.fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > r2_score(y[400:], value[400:]) - 0.03
    assert np.mean(np.array(model.top_instances(X[400:][value[400:] > 0])) == 0) > 0.9


def test_one_instance_among_200_sets_the_hazard():
    X, value = one_sets_it(700)
    y = times_for(value)
    model = fastmil.fit(X[:400], y[:400])
    best = sksurv("metrics").concordance_index_censored(
        y["event"][400:], y["time"][400:], value[400:]
    )[0]
    assert model.score(X[400:], y[400:]) > best - 0.03
    assert np.mean(np.array(model.top_instances(X[400:][value[400:] > 0])) == 0) > 0.9


def test_a_spent_budget_leaves_a_model_of_numbers_and_of_times():
    X, values = one_sets_it(60, size=5)
    for y in (values, times_for(values)):
        assert np.isfinite(fastmil.fit(X, y, time_budget=1e-9).predict(X)).all()


def test_intervals_cover_what_they_say(rng):
    X = rng.normal(size=(3400, 3, 2))
    y = X[..., 0].mean(axis=1) + 0.3 * rng.standard_t(3, 3400)
    model = fastmil.fit(X[:400], y[:400])
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(X[400:], coverage).T
        assert np.mean((low < y[400:]) & (y[400:] < high)) == pytest.approx(coverage, abs=0.04)
    with pytest.raises(ValueError, match=r"needs 999 training bags, but the model had 400"):
        model.predict_interval(X, 0.999)


@pytest.mark.parametrize("seed", range(3))
def test_cox_and_the_c_index_agree_with_scikit_survival_on_tied_times(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 5))
    X -= X.mean(axis=0)
    y = times_for(X[:, 0] - X[:, 1], seed)
    y["time"] = np.ceil(5 * y["time"])
    target = read_target("survival", y, np.ones(150, int), None)
    theirs = sksurv("linear_model").CoxPHSurvivalAnalysis(alpha=2, ties="efron").fit(X, y)
    (w,) = fit_cox(X, target, np.ones((1, 150)), np.array([2.0]), steps=40)
    assert_allclose(w, theirs.coef_, atol=1e-5)
    times, surviving = sksurv("nonparametric").kaplan_meier_estimator(y["event"], y["time"])
    curve = target.readout(np.zeros((150, 1))).survival(np.zeros(1), times)[0]
    assert_allclose(curve, surviving, atol=1e-6)
    risks, counts = np.round(X @ w), rng.integers(3, size=150)
    rows = np.repeat(np.arange(150), counts)
    expected = sksurv("metrics").concordance_index_censored(
        y["event"][rows], y["time"][rows], risks[rows]
    )[0]
    assert c_index(y["event"], y["time"], risks, counts[None] * 1.0) == pytest.approx(expected)


def test_survival_curves_are_near_the_true_ones(rng, tmp_path):
    X = rng.normal(size=(900, 4, 3))
    risk, times = 2 * X[..., 0].mean(axis=1), np.array([0, 0.3, 1])
    y = times_for(risk)
    fastmil.save(
        fastmil.fit(X[:700], sksurv("util").Surv.from_arrays(y["event"], y["time"])[:700]),
        tmp_path / "m",
    )
    curves = fastmil.load(tmp_path / "m").predict_survival_function(X[700:], times)
    assert np.abs(curves - np.exp(-np.outer(np.exp(risk[700:]), times))).mean() < 0.03
    assert (curves[:, 0] == 1).all()


@pytest.mark.parametrize("task", ["regression", "survival"])
def test_every_kind_of_input_and_store_works(task, rng, tmp_path):
    X, age = rng.normal(size=(80, 5, 30)) * (rng.random((80, 5, 30)) < 0.2), rng.normal(size=80)
    y = 3 * age + X[..., 0].sum(axis=1)
    y = times_for(y) if task == "survival" else y
    facts = {"weights": rng.uniform(1, 2, (80, 5)), "covariates": age, "groups": np.arange(80) // 2}
    for b, bag in enumerate(X):
        np.save(tmp_path / f"{b}.npy", bag)
    files = Bags.from_files([tmp_path / f"{b}.npy" for b in range(80)])
    expected = None
    for source in (
        X,
        files,
        list(map(sparse.csr_array, X)),
        Bags(np.where(X == 0, np.nan, X), missing="skip"),
    ):
        bags = Bags(source, **facts)
        with fastmil.memory_limit("1MB"):
            model = fastmil.fit(bags[:60], y[:60], effort="quick", sample_weight=np.arange(60) % 7)
            assert pickle.loads(pickle.dumps(model)).score(bags[60:], y[60:]) > 0.7
            if source is X:
                expected = model.predict(bags)
            elif source is files:
                assert_allclose(model.predict(bags), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (np.arange(20) % 2 * 1.0, AutoMIL),
        (np.array([1, 2.0] * 10, object), AutoMIL),
        (np.array(["0.5", "1.5"] * 10), AutoMIL),
        (np.array([("a", 1), ("b", 1)] * 10, "U1,i4"), AutoMIL),
        (np.eye(2)[np.arange(20) % 2], AutoMIL),
        (np.arange(20) / 3, AutoMILRegressor),
        (np.arange(40).reshape(20, 2), AutoMILRegressor),
        (np.array([(1, t) for t in range(20)], [("dead", bool), ("days", int)]), AutoMILSurvival),
    ],
)
def test_the_task_follows_from_y(y, kind):
    assert type(fastmil.fit(planted(20)[0], y, effort="quick")) is kind


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.full(20, 0.5), {}, "y is constant: it is 0.5"),
        (np.r_[np.nan, np.arange(19) / 2], {}, "y is nan for bag 0"),
        (["1", "high"] * 10, {"task": "regression"}, "bag 1 has 'high'"),
        (np.arange(20) / 3, {"class_weight": "balanced"}, "class_weight= is for classes"),
        (np.arange(20) / 3, {"task": "classification"}, 'use task="regression"'),
        (np.arange(20) / 3, {"task": "survival"}, "structured array"),
        (np.arange(20) / 3, {"method": "cox"}, "another kind of label"),
        (survival_array(np.ones(20), np.arange(20) - 1), {}, "not negative, but bag 0 has -1"),
        (survival_array(np.zeros(20), np.arange(20)), {}, "no events"),
        (survival_array(np.ones(20), np.ones(20)), {}, "y is constant"),
    ],
)
def test_bad_labels_name_their_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        fastmil.fit(planted(20)[0], y, **options)
