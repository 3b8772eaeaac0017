"""Labels that are partly known, each label's own result, and subgroups."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import false_discovery_control, mannwhitneyu
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline

import claims
import fastmil
from fastmil import AutoMIL, AutoMILRegressor, BagPooler, Bags, classic, evaluate
from oracles import within_folds

pytestmark = pytest.mark.filterwarnings("ignore:No bag was predicted")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 5, 4))
LABELS = (RNG.random((240, 3)) < [0.5, 0.3, 0.4]).astype(int)
X[:, 0, :2] += 7 * LABELS[:, :2]  # the third label is noise
NUMBERS = X.mean(axis=1)[:, 1:] * [1, 10, 100]
HIDDEN = RNG.random((240, 3)) < 0.4
PLAIN = make_pipeline(BagPooler("mean"), LogisticRegression())


def hidden(y):
    return np.where(HIDDEN, np.nan, y)


@pytest.mark.parametrize(
    "model",
    [
        AutoMIL(),
        AutoMIL("soft_bag", effort="quick", class_weight="balanced"),
        fastmil.SoftBagSVM(kernel="linear"),
        fastmil.ISMIL(),
        fastmil.MILES(),
        *(getattr(classic, name)() for name in classic.__all__),
    ],
    ids=repr,
)
def test_an_unknown_label_is_not_taken_for_a_negative_one(model):
    """Most positives are hidden. Taken for negatives, they would leave none predicted."""
    y = LABELS[:160, :2].astype(float)
    y[np.random.default_rng(1).random(y.shape) < 0.6] = np.nan
    found = model.fit(X[:160], y).predict(X[160:])
    assert np.mean(found == LABELS[160:, :2]) > 0.75
    assert recall_score(LABELS[160:, 0], found[:, 0]) > 0.6


def test_numbers_that_are_partly_known():
    model = fastmil.fit(X[:160], hidden(NUMBERS)[:160])
    assert r2_score(NUMBERS[160:], model.predict(X[160:]), multioutput="raw_values").min() > 0.8
    low, high = np.moveaxis(model.predict_interval(X[160:], 0.9), -1, 0)
    assert np.mean((low <= NUMBERS[160:]) & (NUMBERS[160:] <= high)) > 0.83


def test_any_kind_of_gap_means_not_known():
    forms = pd.DataFrame(hidden(LABELS)).astype("Int64"), np.ma.array(LABELS, mask=HIDDEN)
    right = fastmil.fit(X, hidden(LABELS), effort="quick").predict_proba(X)
    for y in forms:
        assert_array_equal(fastmil.fit(X, y, effort="quick").predict_proba(X), right)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (LABELS * [1, np.nan, 1], {}, "Column 1 of y is not known for any bag"),
        (hidden(LABELS), {"scoring": "roc_auc"}, "scoring= needs every label"),
        (hidden(NUMBERS)[:, 0], {}, "y is nan for bag"),
    ],
)
def test_gaps_that_cannot_be_meant(y, options, message):
    with pytest.raises(ValueError, match=message):
        fastmil.fit(X, y, **options)


@pytest.mark.parametrize(
    ("model", "y", "metric", "oracle", "column"),
    [
        (AutoMIL(effort="quick"), LABELS, "auc", roc_auc_score, "probability"),
        (AutoMILRegressor(effort="quick"), NUMBERS, "r2", r2_score, "prediction"),
    ],
)
def test_each_label_is_rated_where_it_is_known(model, y, metric, oracle, column):
    result = evaluate(
        model, X, pd.DataFrame(hidden(y), columns=list("abc")), cv=np.repeat([-1, 0], 120)
    )
    table, each = pd.DataFrame(result.predictions), result.per_label
    assert len(table) == 120
    for name, own in each.items():
        known = table.dropna(subset=f"truth_{name}")
        right = oracle(known[f"truth_{name}"], known[f"{column}_{name}"])
        assert own[metric]["low"] <= own[metric]["value"] == pytest.approx(right)
    values = [own[metric]["value"] for own in each.values()]
    assert result.metrics[metric]["value"] == pytest.approx(np.mean(values))
    p, q = ([own[test] for own in each.values()] for test in "pq")
    assert_allclose(q, false_discovery_control(p))
    assert max(q[:2]) < 1e-3
    assert (q[2] < 0.05) == (metric == "r2")
    assert result.compare(result.baselines["mean"]).keys() == result.metrics.keys()
    np.testing.assert_equal(pickle.loads(pickle.dumps(result)).per_label, each)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_class_is_rated_against_the_rest(n_classes):
    y = np.array(list("zyx"))[LABELS[:, : n_classes - 1].sum(axis=1)]
    result = evaluate(PLAIN, X, y, cv=3)
    table = pd.DataFrame(result.predictions)
    assert list(result.per_label) == sorted(set(y))
    for name, own in result.per_label.items():
        truth = table.truth == name
        assert own["auc"]["value"] == pytest.approx(
            within_folds(roc_auc_score, table, truth, table[f"probability_{name}"])
        )
        assert own["sensitivity"]["value"] == pytest.approx(
            recall_score(truth, table.prediction == name)
        )


def test_the_p_value_of_a_frozen_model_is_wilcoxon_s_and_counts_patients():
    y, model = LABELS[:, 2], claims.FirstValue("classes").fit(None, None)
    bags = X[:, :, 3:] + 0.25 * y[:, None, None]
    p = evaluate(model, bags, y, cv="prefit").per_label[1]["p"]
    right = mannwhitneyu(bags[y == 1, 0, 0], bags[y == 0, 0, 0], alternative="greater").pvalue
    assert p == pytest.approx(right, rel=0.15)
    patients = np.repeat(np.arange(len(y)), 4)
    again = evaluate(model, bags[patients], y[patients], cv="prefit", groups=patients)
    assert again.per_label[1]["p"] == pytest.approx(p, rel=0.01)


def test_shuffled_labels_seldom_seem_predicted():
    found = [claims.false_alarms("labels", "several bags", 30, seed) for seed in range(20)]
    assert np.mean(np.less(found, 0.05)) <= 0.07


def test_subgroups_by_values_a_covariate_or_the_site():
    stage = np.array(["II", "I", None], object)[np.arange(len(X)) % 3]
    bags = Bags(X, covariates={"stage": stage}, sites=np.arange(len(X)) // 60)
    result = evaluate(AutoMIL(effort="quick"), bags, LABELS[:, 0], cv=2)
    table, parts = pd.DataFrame(result.predictions), result.by("stage")
    assert list(parts) == ["I", "II"]
    assert parts == result.by(stage) == result.by(pd.Series(stage, dtype="category"))
    for name, own in parts.items():
        rows = table[stage == name]
        assert own["accuracy"]["value"] == pytest.approx(np.mean(rows.truth == rows.prediction))
    assert list(result.by("site")) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match=r"no 'sex'.*one of 'stage', 'site'"):
        result.by("sex")


def test_partial_labels_keep_the_bags_that_have_any(in_empty_folder):
    pd.DataFrame(
        {"bag": list("abc"), "f": [0.5, 2, 1], "p": [1, None, None], "q": [0, 1, None]}
    ).to_csv("t.csv")
    with pytest.warns(UserWarning, match=r"without a label \(1\): 'c'"):
        _, y = fastmil.read("t.csv", label=["p", "q"], partial_labels=True)
    assert_array_equal(y, [[1, 0], [np.nan, 1]])


def test_a_subgroup_of_two_gets_no_interval_of_no_width():
    result = evaluate(make_pipeline(BagPooler("mean"), Ridge()), X, NUMBERS[:, 0], cv=2)
    for own in result.by(np.arange(len(X)) < 2)[True].values():
        assert np.isnan([own["low"], own["high"]]).all()


def test_a_fold_whose_scores_are_shrunk_does_not_lower_the_pooled_metric():
    y, fold = LABELS[:, 0], np.arange(len(X)) % 2
    bags = (y + X[:, 0, 3]) * np.where(fold, 0.01, 1)
    bags = (bags - np.where(fold, *(bags[fold == n].mean() for n in (1, 0))))[:, None, None]
    result = evaluate(claims.FirstValue("classes"), bags, y, cv=fold)
    assert result.metrics["auc"]["value"] == pytest.approx(result.auc, abs=0.002)
