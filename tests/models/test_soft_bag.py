import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from fastmil import GMMWeights, SoftBagSVM
from fastmil._soft_bag import many_bags
from fastmil.datasets import load_musk1, make_soft_bags
from oracles import distance_matrix, hinge_objective, lfp_by_enumeration, top_mean
from samples import planted, rare_witnesses

BAGS, Y = planted(shift=3)
SIGN = 2 * Y - 1


def linear(**options):
    return SoftBagSVM(kernel="linear", standardize=False, **options)


@pytest.mark.parametrize(
    ("k", "count"),
    [(1, lambda n: 1), (3, lambda n: 3), (0.3, lambda n: -(-3 * n // 10)), ("all", lambda n: n)],
)
@pytest.mark.parametrize("init", ["mean", "density"])
def test_the_objective_is_eq_16(k, count, init):
    model = linear(k=k, C=2, init=init).fit(BAGS, Y)
    (w,), (b,) = model.coef_, model.intercept_
    scores = np.array([top_mean(bag @ w + b, count(len(bag))) for bag in BAGS])
    assert_allclose(model.decision_function(BAGS), scores, atol=1e-9)
    assert model.objective_history_[-1] == pytest.approx(hinge_objective(w, scores, SIGN, 2))
    assert model.n_iter_ == len(model.objective_history_)


def test_the_objective_with_the_user_s_weights():
    def weighting(X):
        return np.exp(-X[:, 1])

    model = linear(k=3, C=2, weighting=weighting).fit(BAGS, Y)
    (w,), (b,) = model.coef_, model.intercept_
    scores = [lfp_by_enumeration(bag @ w + b, weighting(bag), min(3, len(bag))) for bag in BAGS]
    assert_allclose(model.decision_function(BAGS), scores, atol=1e-9)
    assert model.objective_history_[-1] == pytest.approx(hinge_objective(w, scores, SIGN, 2))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("C", [1, 100])
def test_more_rounds_never_give_a_worse_model(C):
    bags, y = load_musk1()
    models = [SoftBagSVM(C=C, kernel="linear", max_iter=n).fit(bags, y) for n in range(1, 7)]
    finals = [model.objective_history_[-1] for model in models]
    assert (np.diff(finals) <= 1e-6 * finals[0]).all()
    assert finals[-1] < finals[0]


@pytest.mark.parametrize(("kernel", "metric"), [("rbf", "sqeuclidean"), ("chi2", "chi2")])
def test_whole_bags_give_libsvm_s_normalised_set_kernel(kernel, metric):
    bags = [np.abs(bag) for bag in BAGS]
    gram = [[np.exp(-0.3 * distance_matrix(a, b, metric)).mean() for a in bags] for b in bags]
    expected = SVC(C=5, kernel="precomputed", tol=1e-8).fit(gram, Y).decision_function(gram)
    options = {"gamma": 0.3, "standardize": False, "n_components": 1000, "tol": 1e-7}
    model = SoftBagSVM("all", C=5, kernel=kernel, keep_instances=True, **options).fit(bags, Y)
    assert_allclose(model.decision_function(bags), expected, atol=5e-3)


def test_a_weight_of_two_is_a_repeated_bag():
    weights = np.repeat([2, 1], [10, 50])
    weighted = linear(k="all", tol=1e-8).fit(BAGS, Y, sample_weight=weights)
    repeated = linear(k="all", tol=1e-8).fit(BAGS + BAGS[:10], [*Y, *Y[:10]])
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-3)


def test_coefficients_act_on_raw_features_for_each_class():
    bags, y = planted(n_classes=3)
    bags = [50 * bag + 7 for bag in bags]
    model = SoftBagSVM(kernel="linear").fit(bags, np.array(list("cab"))[y])
    assert_allclose(model.instance_scores(bags)[4], bags[4] @ model.coef_.T + model.intercept_)


def test_accuracy_jumps_once_k_passes_the_negative_bags_witnesses():
    bags, y = make_soft_bags(positive_share=0.8, negative_share=0.4, random_state=0)
    low, high = (
        SoftBagSVM(k, kernel="linear", pos_label=1)
        .fit(bags[::2], y[::2])
        .score(bags[1::2], y[1::2])
        for k in (4, 14)
    )
    assert low < 0.9 < 0.98 < high


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_witnesses_of_one_in_a_hundred_are_found(kernel):
    X, y, truth = rare_witnesses(80, 500, 32, 0.01, shift=10)
    model = SoftBagSVM(kernel=kernel).fit(X[:40], y[:40])
    assert roc_auc_score(y[40:], model.decision_function(X[40:])) > 0.97
    assert roc_auc_score(truth[40:].ravel(), np.ravel(model.instance_scores(X[40:]))) > 0.97


def test_flat_gmm_weights_are_uniform():
    flat = SoftBagSVM("all", weighting=GMMWeights(alpha=0), tol=1e-8).fit(BAGS, Y)
    uniform = SoftBagSVM("all", tol=1e-8).fit(BAGS, Y)
    assert_allclose(flat.decision_function(BAGS), uniform.decision_function(BAGS), atol=1e-3)


def test_gmm_weights_favour_what_is_rare_in_positive_bags(rng):
    bags, y, labels = make_soft_bags(
        positive_share=0.8, return_instance_labels=True, random_state=0
    )
    weights = GMMWeights(2)._fit(bags[y == 1], None, rng)(np.vstack(bags))
    assert roc_auc_score(np.concatenate(labels), -weights) > 0.95


def test_a_share_is_not_rounded_up_by_float_error(rng):
    X = rng.standard_normal((6, 100, 2))
    scores = [linear(k=k).fit(X, Y[:6]).decision_function(X) for k in (0.07, 7)]
    assert_array_equal(*scores)


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        SoftBagSVM(max_iter=1, tol=1e-6).fit(*load_musk1())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"k": k}, "k must be") for k in (0, 1.0, 2.5, -0.1, True, None)],
        ({"C": np.inf}, "C must be a positive number"),
        ({"kernel": "chi2"}, "at least 0, but bag 0 has"),
        ({"weighting": lambda X: X[:, 0]}, "positive, finite weights.* bag 0, row"),
        ({"weighting": lambda X: 1.0}, "one weight a row"),
        ({"weighting": GMMWeights(alpha=-1)}, "alpha must be"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        SoftBagSVM(**options).fit(BAGS, Y)


@pytest.mark.parametrize(("standardize", "power"), [(True, 1), ("pareto", 0.5)])
def test_standardize_equals_scaling_by_hand(standardize, power):
    bags = [bag * [1, 10, 100, 0.1, 3] for bag in BAGS]
    spread = np.vstack(bags).std(axis=0)
    scaled = [bag / spread**power / np.linalg.norm(spread ** (1 - power)) for bag in bags]
    model = SoftBagSVM("all", kernel="linear", standardize=standardize, tol=1e-8).fit(bags, Y)
    expected = linear(k="all", tol=1e-8).fit(scaled, Y).decision_function(scaled)
    assert_allclose(model.decision_function(bags), expected, atol=1e-3)


def test_a_rare_class_in_small_bags_does_not_collapse_the_model(rng):
    y = rng.random(3500) < 0.02
    X = rng.standard_normal((3500, 3, 4))
    X[y, 0, 0] += 3
    assert roc_auc_score(y, SoftBagSVM(kernel="linear").fit(X, y).decision_function(X)) > 0.9


def test_chi2_scores_stay_finite_for_negative_values():
    model = SoftBagSVM(kernel="chi2").fit([np.abs(bag) for bag in BAGS], Y)
    assert np.isfinite(model.decision_function([-np.abs(bag) for bag in BAGS])).all()


@pytest.mark.parametrize("pos_label", [0, 1])
def test_coefficients_have_the_signs_of_the_decision_function(pos_label):
    bags, y = planted()
    model = SoftBagSVM("all", kernel="linear", pos_label=pos_label).fit(bags, y)
    scores = [bag.mean(axis=0) @ model.coef_[0] + model.intercept_[0] for bag in bags]
    assert_allclose(scores, model.decision_function(bags), atol=1e-8)


@pytest.mark.parametrize("k", [1, 2])
def test_very_many_bags_reach_the_objective_of_the_bundle_method(k, rng, monkeypatch):
    X, y = rng.standard_normal((3000, 4, 3)), 1 * (np.arange(3000) % 3 == 0)
    X[y == 1, :k, 0] += 3
    exact = linear(k=k, C=1).fit(X, y).objective_history_[-1]
    for name, value in {"MIN_BAGS": 1000, "MIN_SAMPLE": 100, "SAMPLES_PER_FEATURE": 1}.items():
        monkeypatch.setattr(many_bags, name, value)
    model = linear(k=k, C=1).fit(X, y)
    (w,), scores = model.coef_, model.decision_function(X)
    found = w @ w / 2 + np.maximum(0, 1 - (2 * y - 1) * scores).sum()
    assert model.objective_history_[-1] == pytest.approx(found, rel=1e-4)
    assert found != pytest.approx(exact, rel=1e-9)  # the other way was taken
    assert found < 1.02 * exact
