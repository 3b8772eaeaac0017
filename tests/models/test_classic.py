"""Each classic method against a plain version of its definition, and as an estimator."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

import fastmil
import plain
from fastmil import ISMIL, SoftBagSVM, _core, classic
from fastmil.classic._diverse_density import _objective, _powers
from samples import multilabel, outputs, planted, sparse_planted

BAGS, Y = planted(120, 4, shift=5, sizes=(2, 6))
NAMES = classic.__all__


def scaled(bags):
    X = np.vstack(BAGS[:60])
    return [(bag - X.mean(axis=0)) / X.std(axis=0) / 2 for bag in bags]


@pytest.mark.parametrize("name", NAMES)
def test_against_the_plain_version(name):
    found = getattr(classic, name)().fit(BAGS[:60], Y[:60]).decision_function(BAGS[60:])
    expected = list(map(plain.METHODS[name](scaled(BAGS[:60]), Y[:60]), scaled(BAGS[60:])))
    if name in ("SIL", "MiSVM", "MILR", "MiGraph"):
        assert_allclose(
            found, expected, atol=0.2 if name == "MiGraph" else 0.08
        )  # its norms are rough
    else:  # these draw their starts, or break ties between splits, in another way
        assert np.corrcoef(found, expected)[0, 1] > 0.85
        assert roc_auc_score(Y[60:], found) > roc_auc_score(Y[60:], expected) - 0.05


def test_the_diverse_density_s_gradient_is_the_plain_one(rng):
    nearest, concept, y = rng.normal(size=(9, 3)), rng.normal(size=6), np.arange(9) % 2
    value, gradient = _objective(_powers(nearest.astype("f4"))[None], 2.0 * y - 1, concept[None])
    expected = plain.neg_log_density(concept, nearest, y)
    assert_allclose(np.r_[value, gradient[0]], np.r_[expected], rtol=1e-3, atol=1e-3)


def test_offsets_give_each_row_its_own_margin():
    """With w x + b >= 0 at x = 1 and <= -1 at x = -1, the least w is a half."""
    x, cost = np.array([1.0, -1.0]), np.array([[10.0, -10.0]])
    solved = _core.svm_on_gram(
        np.outer(x, x), cost, 0 * cost, 1e-9, _core.Workers(1), np.array([1.0, 0])
    )
    assert_allclose([solved.dual[0] @ x, solved.bias[0], solved.objective[0]], [0.5, -0.5, 0.125])


@pytest.mark.parametrize("name", NAMES)
def test_any_labels_and_model_files(name, tmp_path):
    model = getattr(classic, name)()
    three, y = planted(60, 4, 3)
    for bags, labels in [
        (three, np.array(list("abc"))[y]),
        multilabel(50),
        (BAGS, np.array(["z", "a"])[Y]),
    ]:
        fastmil.save(model.fit(bags, labels), tmp_path / "model")
        for other in (
            fastmil.load(tmp_path / "model"),
            pickle.loads(pickle.dumps(model)),
            clone(model).set_params(n_jobs=1).fit(bags, labels),
        ):
            assert_array_equal(outputs(other, bags), outputs(model, bags))
        assert model.predict(bags).shape == labels.shape
        assert list(map(len, model.instance_scores(bags))) == list(map(len, bags))
    assert roc_auc_score(labels == "z", model.decision_function(bags)) > 0.95


@pytest.mark.parametrize("name", NAMES)
def test_awkward_bags(name):
    model = getattr(classic, name)()
    for bags, y in [
        sparse_planted(20, 40),
        (np.ones((4, 1, 2)), [0, 1, 0, 1]),
        ([[[0.0]], [[1.0], [2.0]]], [0, 1]),
    ]:
        assert np.isfinite(outputs(model.fit(bags, y), bags)).all()
    with pytest.raises(ValueError, match=f"{name}'s standardize must be"):
        model.set_params(standardize="yes").fit(BAGS, Y)


@pytest.mark.parametrize("name", ["MiSVM", "EMDD", "MILR"])
def test_the_top_instance_is_the_witness(name):
    model = getattr(classic, name)().fit(BAGS, Y)
    assert (
        np.mean(
            [
                top == len(bag) - 1
                for bag, (top,) in zip(BAGS[1::2], model.top_instances(BAGS[1::2]), strict=True)
            ]
        )
        > 0.9
    )


@pytest.mark.filterwarnings("ignore:Liblinear failed")  # at random, in scikit-learn 1.8
def test_crammer_singer_is_that_svm_on_the_similarities():
    bags, y = planted(90, 5, 3)
    model = ISMIL(multiclass="crammer_singer", standardize=False).fit(bags, y)
    prototypes = [bags[b][row] for b, row in model.prototypes_]
    Z = np.exp(-model.gamma_ * np.array([cdist(bag, prototypes).min(axis=0) for bag in bags]))
    Z -= Z.mean(axis=0)
    expected = LinearSVC(multi_class="crammer_singer", C=2).fit(Z, y).decision_function(Z)
    assert_allclose(model.decision_function(bags), expected, atol=0.15)


def soft_negatives(n_negative, seed):
    """Every bag is noise, and a positive one is a little brighter in feature 0."""
    X = np.random.default_rng(seed).normal(size=(60 + n_negative, 30, 3))
    y = np.arange(60 + n_negative) < 60
    X[y, :, 0] += 0.5
    return X, y


def test_many_negative_bags_do_not_collapse_the_soft_bag_svm():
    (X, y), (test, truth) = soft_negatives(1500, 0), soft_negatives(300, 1)
    model = SoftBagSVM(3, kernel="linear").fit(X, y)
    assert roc_auc_score(truth, model.decision_function(test)) > 0.8  # at w = 0 it is 0.5
    assert np.abs(model.coef_).max() > 0.3
    assert model.predict(test).mean() < 0.2  # the bias still knows that positives are rare


def test_a_fit_that_ends_at_zero_warns(rng):
    X = rng.normal(size=(20, 10, 2))
    with pytest.warns(UserWarning, match="ended at w ≈ 0"):
        SoftBagSVM(kernel="linear").fit(np.vstack([X, X]), np.arange(40) // 20)
