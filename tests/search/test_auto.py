import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import make_scorer, recall_score, roc_auc_score
from sklearn.model_selection import (
    KFold,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
)

import fastmil
from fastmil import AutoMIL, Bags, SoftBagSVM
from fastmil._search.leaderboard import tried
from fastmil.datasets import load_musk1, make_mixture_bags, make_soft_bags
from samples import multilabel, patients, planted, rare_witnesses

BAGS, Y = planted()
NEW_BAGS, NEW_Y = planted(200, seed=1)


@pytest.mark.parametrize("method", ["soft_bag", "ismil", "pooled"])
def test_each_family_learns_and_still_points_at_instances(method):
    model = fastmil.fit(BAGS, Y, method=method)
    assert {row["family"] for row in model.leaderboard_} == {method}
    assert (model.best_k_ is None) == (method != "soft_bag")
    assert sum(row["weight"] for row in model.blend_) == pytest.approx(1)
    assert model.score(NEW_BAGS, NEW_Y) > 0.85
    tops = model.top_instances(NEW_BAGS)
    assert np.mean([tops[b][0] == len(NEW_BAGS[b]) - 1 for b in range(1, 200, 2)]) > 0.9


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_calibrated_and_agree_with_predictions(n_classes):
    model = fastmil.fit(*planted(150, n_classes=n_classes, shift=2.5))
    bags, y = planted(3000, n_classes=n_classes, shift=2.5, seed=1)
    p = model.predict_proba(bags)
    assert_allclose(p.sum(axis=1), 1)
    assert_array_equal(p.argmax(axis=1), model.predict(bags))
    assert p.max(axis=1).mean() == pytest.approx(np.mean(p.argmax(axis=1) == y), abs=0.08)


def test_multilabel_probabilities():
    bags, Y = multilabel()
    model = fastmil.fit(bags, Y)
    new, truth = multilabel(seed=1)
    assert_array_equal(model.predict_proba(new) > 0.5, model.predict(new))
    assert np.mean(np.abs(model.predict_proba(new) - truth)) < 0.1


def test_a_class_that_is_never_predicted_warns_and_balancing_finds_it(rng):
    bags, y = [np.ones((2, 2))] * 100, np.arange(100) % 10 == 0
    with pytest.warns(UserWarning, match='predicted as True .* class_weight="balanced"'):
        assert fastmil.fit(bags, y).predict_proba(bags)[0, 1] == pytest.approx(0.1, abs=0.03)
    balanced = fastmil.fit(bags, y, class_weight="balanced")
    assert balanced.predict_proba(bags)[0, 1] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_two_bags_a_class(n_classes):
    bags, y = planted(2 * n_classes, n_classes=n_classes, shift=30)
    assert fastmil.fit(bags, y).score(bags, y) == 1


def test_the_best_k_follows_the_number_of_witnesses():
    """One witness is lost in a larger k. Eight in every negative bag need a k past eight."""
    one = planted(200, shift=4, sizes=(30, 40))
    assert fastmil.fit(*one).best_k_ in (1, 2)
    bags, y = make_soft_bags(100, 100, positive_share=0.6, negative_share=0.4, random_state=0)
    k = fastmil.fit(bags, y).best_k_
    assert (20 if k == "all" else 20 * k if isinstance(k, float) else k) > 8


def test_witnesses_that_no_line_separates():
    model = fastmil.fit(*make_mixture_bags(random_state=0))
    bags, _, truth = make_mixture_bags(return_instance_labels=True, random_state=1)
    assert roc_auc_score(np.ravel(truth), np.ravel(model.instance_scores(bags))) > 0.98


def test_rare_witnesses_in_large_bags_whichever_class_has_them():
    X, y, truth = rare_witnesses(80, 1000, 16, 0.005, shift=9)
    model = fastmil.fit(X[:40], 1 - y[:40], cv=3)
    assert model.pos_label_ == 1
    assert model.score(X[40:], 1 - y[40:]) >= 0.95
    assert roc_auc_score(truth[40:].ravel(), -np.ravel(model.instance_scores(X[40:]))) > 0.95


@pytest.mark.filterwarnings("ignore:No bag was predicted")
def test_groups_keep_the_inner_scores_honest(rng):
    bags, y, groups = patients(rng)
    leaky, honest = (fastmil.fit(bags, y, method="pooled", groups=g) for g in (None, groups))
    assert leaky.leaderboard_[0]["inner_score"] > 0.9 > 0.75 > honest.leaderboard_[0]["inner_score"]
    carried = fastmil.fit(Bags(bags, groups=groups), y, method="pooled")
    assert carried.leaderboard_ == honest.leaderboard_
    with pytest.raises(ValueError, match="on both sides"):
        fastmil.fit(bags, y, groups=groups, cv=[(np.arange(100), np.arange(100, 120))])


@pytest.mark.parametrize(
    "cv",
    [
        RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        ShuffleSplit(2, test_size=0.4, random_state=0),
        list(KFold(3).split(Y)),
    ],
)
def test_the_user_s_folds(cv):
    model = fastmil.fit(BAGS, Y, cv=cv)
    assert model.score(NEW_BAGS, NEW_Y) > 0.9
    tested = sum(len(test) for _, test in (cv if isinstance(cv, list) else cv.split(Y, Y)))
    right = [tested * row["inner_score"] for row in tried(model.leaderboard_)]
    assert_allclose(right, np.round(right))  # each is a count among the bags of those folds
    assert model.leaderboard_ != fastmil.fit(BAGS, Y).leaderboard_


@pytest.mark.parametrize(
    "scoring", ["roc_auc", "neg_log_loss", make_scorer(recall_score, pos_label="b")]
)
def test_scoring_ranks_the_leaderboard(scoring):
    model = fastmil.fit(BAGS, np.array(["b", "a"])[Y], scoring=scoring, method="pooled")
    scores = [row["inner_score"] for row in model.leaderboard_]
    assert scores == sorted(scores, reverse=True)
    if scoring == "neg_log_loss":
        assert_allclose(scores, [-row["inner_log_loss"] for row in model.leaderboard_], atol=1e-6)
    else:
        assert scores[0] > 0.9


def test_a_spent_budget_leaves_one_working_model():
    model = fastmil.fit(BAGS, Y, time_budget=1e-9)
    (row,) = tried(model.leaderboard_)
    assert row["params"]["k"] == "all"
    assert "the time budget was spent" in {row["untried"] for row in model.leaderboard_}
    assert model.score(NEW_BAGS, NEW_Y) > 0.65
    assert len(model.instance_scores(BAGS)) == 60


def test_it_tells_what_it_found_and_stays_quiet(capfd):
    model = fastmil.fit(*load_musk1())
    assert capfd.readouterr() == ("", "")
    assert len(repr(model)) < 160
    assert f"best k: {model.best_k_}" in repr(model)
    assert repr(AutoMIL(cv=3)) == "AutoMIL(cv=3)"
    best = next(row for row in model.leaderboard_ if row["family"] == "soft_bag")
    assert best["params"]["k"] == model.best_k_


def test_a_row_s_parameters_make_a_model_as_good_as_its_inner_score():
    bags, y = planted(150, shift=4)
    rows = tried(fastmil.fit(bags, y, method="soft_bag").leaderboard_)
    new = planted(1000, shift=4, seed=1)
    best = SoftBagSVM(**rows[0]["params"]).fit(bags, y).score(*new)
    assert best == pytest.approx(rows[0]["inner_score"], abs=0.06)


def test_a_class_of_one_bag_is_refused():
    with pytest.raises(ValueError, match="but 'rare' has one"):
        fastmil.fit(BAGS[:4], ["x", "rare", "x", "x"])


def test_benchmark_accuracy(benchmark_set):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert fastmil.evaluate(AutoMIL(), *benchmark_set("elephant"), cv=folds).accuracy > 0.85


def test_plain_instances_count_for_the_background_class():
    bags, y = planted(90, n_classes=3)
    scores = fastmil.fit(bags, y).instance_scores(bags)
    assert np.mean(np.vstack(scores[::3])[:, 0] > 0) > 0.9
    assert np.mean([own[-1, 1] > 0 for own in scores[1::3]]) > 0.8


@pytest.mark.parametrize(("scoring", "n_classes"), [("f1", 2), ("roc_auc", 3)])
def test_named_scorers_take_any_labels(scoring, n_classes):
    bags, y = planted(n_classes=n_classes)
    model = fastmil.fit(bags, np.array(list("abc"))[y], scoring=scoring, method="pooled")
    assert model.leaderboard_[0]["inner_score"] > 0.9


def test_a_spent_budget_still_tells_the_side():
    for names in (["a", "b"], ["b", "a"]):
        assert (
            fastmil.fit(BAGS[1:], np.array(names)[Y[1:]], time_budget=1e-9).pos_label_ == names[1]
        )
        assert fastmil.fit(BAGS, np.array(names)[Y], time_budget=1e-9).pos_label_ == names[1]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_wild_value_costs_only_the_unscaled_models():
    bags = [bag.astype("f4") for bag in BAGS]
    bags[0][0, 3] = 1e20
    assert fastmil.fit(bags, Y).score(NEW_BAGS, NEW_Y) > 0.9


def faint_shift(n, seed):
    """Positive bags' instances are all a little higher in feature 0 than in feature 1.

    Each bag also has an offset in both, which only a closely fitted model cancels.
    """
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    X = rng.standard_normal((n, 400, 8))
    X[:, :, 2:] *= 3
    X[:, :, :2] += rng.normal(0, 0.3, (n, 1, 1))
    X[:, :, 0] += 0.25 * y[:, None]
    return X, y


def test_evidence_that_is_spread_over_the_whole_bag():
    model, (X, y) = fastmil.fit(*faint_shift(60, 0), method="soft_bag"), faint_shift(200, 1)
    assert model.score(X, y) > 0.88  # the best possible is 0.96
    signal = (X[:, :, 0] - X[:, :, 1]).ravel()
    assert np.corrcoef(np.ravel(model.instance_scores(X)), signal)[0, 1] > 0.7


def test_a_named_scorer_s_positive_class_holds_the_witnesses():
    bags, y = planted(40)
    names = np.array(["normal", "cancer"])[y]
    numbered, named = (fastmil.fit(bags, labels, scoring="recall", cv=2) for labels in (y, names))
    assert named.pos_label_ == "cancer"
    assert [r["inner_score"] for r in named.leaderboard_] == [
        r["inner_score"] for r in numbered.leaderboard_
    ]


def test_predefined_folds_count_bags_of_zero_weight():
    weights, folds = np.arange(len(Y)) > 0, PredefinedSplit(np.arange(len(Y)) // 2 % 2)
    models = (
        fastmil.fit(BAGS, Y, sample_weight=weights, cv=cv, method="pooled")
        for cv in (folds, list(folds.split()))
    )
    assert_array_equal(*(model.decision_function(BAGS) for model in models))
