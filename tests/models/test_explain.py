"""Contributions add up, equal the closed form, and follow what leaving an instance out does."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

import fastmil
from fastmil import ISMIL, MILES, AutoMIL, Bags, SoftBagSVM
from fastmil._models.fitted import Blend
from fastmil._search import searcher
from samples import adds_up


def cohort(n=60, d=6, seed=0, least=5, most=25):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    bags = [rng.normal(size=(size, d)) for size in rng.integers(least, most, n)]
    for bag, label in zip(bags, y, strict=True):
        bag[:2, 0] += 2.5 * label
    return bags, y


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        SoftBagSVM(),
        SoftBagSVM(0.3, kernel="linear"),
        SoftBagSVM(3, kernel="chi2"),
        SoftBagSVM(3, weighting="gmm"),
        ISMIL(),
        ISMIL(metric=cdist),
        MILES(),
    ],
    ids=lambda model: repr(model)[:24],
)
def test_contributions_add_up(model, classes):
    bags = [np.abs(bag) for bag in cohort(least=1)[0]]
    adds_up(model.fit(bags, np.array(list("cab"))[np.arange(60) % classes]), bags)


def test_a_linear_model_on_the_mean_gives_the_closed_form():
    bags, y = cohort()
    model = SoftBagSVM("all", kernel="linear").fit(bags, y)
    found, w, center = model.explain(bags), model.coef_[0], np.vstack(bags).mean(axis=0)
    assert found.base == pytest.approx(w @ center + model.intercept_[0])
    assert found.covariates is None
    for bag, instances, features in zip(bags, found.instances, found.features, strict=True):
        assert_allclose(instances, (bag - center) @ w / len(bag), atol=1e-5)
        assert_allclose(features, (bag.mean(axis=0) - center) * w, atol=1e-5)


@pytest.mark.filterwarnings("ignore::fastmil.base.ForeignBagsWarning")
def test_every_model_of_a_search_follows_leaving_an_instance_out(monkeypatch):
    searches, explore = [], searcher.explore
    monkeypatch.setattr(searcher, "explore", lambda s, *own: searches.append(s) or explore(s, *own))
    bags, y = cohort(80, least=16, most=40)
    number = 3 * y + np.array([bag[:, 1].mean() for bag in bags])
    model = fastmil.fit(Bags(bags, sites=np.arange(80) // 10), number, effort="thorough")
    new = cohort(5, seed=1, least=16, most=40)[0]
    for c in searches[0].candidates:
        if c.k not in (None, "all", "sum") or c.params.get("rows") == "concepts":
            continue  # their top instances are set against all the others, not the next one
        model._model = replace(Blend.of(c.model), average=np.zeros(1))
        agreement = []
        for bag in new:
            scores = model.predict([np.delete(bag, i, 0) for i in range(len(bag))])
            agreement.append(spearmanr(model.explain([bag]).instances[0], -scores)[0])
        assert np.mean(agreement) > 0.6, c.params


def test_the_witness_and_its_feature_get_the_most():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, 30, 12))
    X[y == 1, 7, 4] += 6
    found = fastmil.fit(X[:140], y[:140]).explain(X[141::2])
    assert np.mean(np.argmax(found.instances, axis=1) == 7) > 0.9
    assert np.argmax(found.features.mean(axis=0)) == 4


def test_a_covariate_gets_its_own_part():
    rng, (bags, _) = np.random.default_rng(0), cohort(200)
    facts = {"noise": rng.choice(["a", "b", None], 200), "age": rng.normal(size=200)}
    y = 2 * facts["age"] + np.array([bag[:, 0].mean() for bag in bags])
    given = Bags(bags, covariates=facts)
    found = adds_up(fastmil.fit(given, y), given)
    errors = found.covariates[:, 1] - 2 * (facts["age"] - facts["age"].mean())
    assert np.quantile(np.abs(errors), 0.9) < 0.2  # a kernel levels off at the far ends
    assert np.quantile(np.abs(found.covariates[:, 0]), 0.9) < 0.2


def test_sparse_bags_give_what_their_dense_copies_do():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.random((60, 6, 400)) * (rng.random((60, 6, 400)) < 0.03)
    X[:, 0, 9] = y
    bags = [sparse.csr_array(bag) for bag in X]
    model = fastmil.fit(bags, y)
    found = adds_up(model, bags)
    assert_allclose(found.features, model.explain(X).features, atol=1e-3)
    assert np.argmax(found.features[1::2].mean(axis=0)) == 9


def test_a_healthy_class_holds_no_witnesses_by_chance():
    for seed in range(6):
        rng, y = np.random.default_rng(seed), np.array(["healthy", "leukaemia"] * 20)
        X = rng.normal(size=(40, 30, 5)) + 0.5 * (y == "leukaemia")[:, None, None]
        assert AutoMIL().fit(X, y).pos_label_ == "leukaemia"
