import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from fastmil import ISMIL, MILES
from fastmil._models import linear
from fastmil._passes import distances
from fastmil.datasets import load_musk1, make_mixture_bags, make_soft_bags
from oracles import distance_matrix, hinge_objective
from samples import planted, rare_witnesses

BAGS, Y = planted(shift=2.5)


def similarities(model, train, bags, metric="euclidean"):
    points = np.array([train[bag][row] for bag, row in model.prototypes_])
    return np.exp([-model.gamma_ * distance_matrix(b, points, metric).min(axis=0) for b in bags])


@pytest.mark.parametrize("seed", range(5))
def test_figure_3_starts_from_the_true_positives(seed):
    bags, y, labels = make_mixture_bags(return_instance_labels=True, random_state=seed)
    model = ISMIL(prototypes="positive", standardize=False, max_iter=1).fit(bags, y)
    assert model.prototypes_.tolist() == np.argwhere(labels).tolist()


@pytest.mark.parametrize("init", ["density", "ratio"])
def test_the_start_is_eq_6_or_eq_11(init):
    bags, y = planted(n_classes=3, shift=2)
    model = ISMIL(init=init, bandwidth=0.8, standardize=False, max_iter=1).fit(bags, y)
    classes = [np.vstack(bags[c::3]) for c in range(3)]
    for bag, row in model.prototypes_:
        logs = [
            logsumexp(-(cdist(bags[bag], X) ** 2) / 1.28, axis=1, b=1 / len(X)) for X in classes
        ]
        own = logs.pop(y[bag])
        assert row == np.argmax(own * (init == "ratio") - np.max(logs, axis=0))


@pytest.mark.parametrize("bandwidth", [0.01, 0.2, 2])
@pytest.mark.parametrize("init", ["density", "ratio"])
@pytest.mark.parametrize("cap", [None, 3])
def test_the_kde_method_changes_no_prototype(bandwidth, init, cap):
    bags, y = make_soft_bags(40, 60, random_state=0)
    options = {"bandwidth": bandwidth, "init": init, "max_candidates": cap}
    exact, ifgt = (ISMIL(kde=kde, **options).fit(bags, y) for kde in ("exact", "ifgt"))
    assert_array_equal(exact.prototypes_, ifgt.prototypes_)


@pytest.mark.parametrize("prototypes", ["all", "positive"])
@pytest.mark.parametrize("metric", ["euclidean", "chi2"])
def test_eq_1_falls_from_round_to_round(prototypes, metric):
    bags, objectives = [np.abs(bag) for bag in BAGS], []
    for rounds in (1, 2, 3):
        options = {"prototypes": prototypes, "metric": metric, "max_iter": rounds}
        model = ISMIL(0.5, standardize=False, **options).fit(bags, Y)
        scores = similarities(model, bags, bags, metric) @ model.coef_[0] + model.intercept_
        assert_allclose(model.decision_function(bags), scores, atol=1e-9)
        objectives.append(hinge_objective(model.coef_, scores, 2 * Y - 1, 0.5))
    assert model.n_iter_ > 1
    assert_allclose(model.objective_history_, objectives[: model.n_iter_], rtol=1e-5)
    assert (np.diff(objectives[: model.n_iter_]) < 0).all()


def test_the_paper_s_rule_raises_eq_1():
    model = ISMIL(prototypes="positive", update="dual").fit(*load_musk1())
    assert model.objective_history_[-1] > model.objective_history_[0]


def test_both_solvers_give_one_model(monkeypatch):
    on_gram = ISMIL(max_iter=1).fit(BAGS, Y)
    monkeypatch.setattr(linear, "MAX_GRAM_BAGS", 0)
    on_features = ISMIL(max_iter=1).fit(BAGS, Y)
    assert_allclose(on_features.objective_history_, on_gram.objective_history_, rtol=2e-3)
    assert_allclose(on_features.decision_function(BAGS), on_gram.decision_function(BAGS), atol=0.05)


@pytest.mark.parametrize("estimator", [ISMIL, MILES])
def test_the_user_s_distance_equals_the_built_in_one(estimator, monkeypatch):
    monkeypatch.setattr(distances, "VALUES_AT_ONCE", 400)  # blocks end inside bags
    built_in, own = (
        estimator(metric=metric, standardize=False).fit(BAGS, Y) for metric in ("euclidean", cdist)
    )
    assert_array_equal(own.prototypes_, built_in.prototypes_)
    assert_allclose(own.decision_function(BAGS), built_in.decision_function(BAGS), atol=1e-4)
    assert_allclose(own.instance_scores(BAGS)[7], built_in.instance_scores(BAGS)[7], atol=1e-4)


@pytest.mark.parametrize(
    "metric", [lambda a, b: 1.0, lambda a, b: -cdist(a, b), lambda a, b: a @ b]
)
def test_a_distance_function_of_another_form_is_explained(metric):
    with pytest.raises(ValueError, match=r"metric\(A, B\) must return"):
        ISMIL(metric=metric).fit(BAGS, Y)


def test_caps_spread_over_the_data_and_keep_rare_witnesses():
    X, y, truth = rare_witnesses(60, 300, 16, 0.01, shift=10)
    order = np.argsort(y, kind="stable")
    model = ISMIL(max_prototypes=20, max_candidates=2, max_sources=400).fit(X[order], y[order])
    bags, rows = model.prototypes_.T
    assert np.bincount(y[order][bags]).tolist() == [10, 10]
    assert np.ptp(bags[:10]) > 20
    assert truth[order][bags[10:], rows[10:]].mean() >= 0.8


def test_prototypes_are_numbered_as_the_user_s_bags():
    model = ISMIL().fit(BAGS, Y, sample_weight=np.arange(60) >= 10)
    assert model.prototypes_[:, 0].tolist() == list(range(10, 60))


def test_miles_is_sparse_and_shows_its_weights():
    bags, y = planted(n_classes=3)
    model = MILES(standardize=False).fit(bags, y)
    assert len(model.prototypes_) < 30
    scores = similarities(model, bags, BAGS, "sqeuclidean") @ model.coef_.T + model.intercept_
    assert_allclose(model.decision_function(BAGS), scores, atol=1e-9)


def test_an_svm_that_runs_out_of_steps_warns(rng):
    svm = linear.LinearSvm(rng.standard_normal((60, 2)))
    with pytest.warns(ConvergenceWarning, match="ran out of steps"):
        svm.solve(1e12 * rng.choice([-1.0, 1.0], (1, 60)))
