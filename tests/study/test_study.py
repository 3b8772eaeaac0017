"""Held-out predictions, intervals, given folds, frozen models and thresholds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import spearmanr
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

import fastmil
from fastmil import AutoMILSurvival, BagPooler, SoftBagSVM, evaluate
from oracles import sksurv, within_folds
from samples import multilabel, planted, times_for

POOLED = make_pipeline(BagPooler("max"), LogisticRegression())
BAGS, Y = planted(90, shift=2)


def values(result):
    return {name: own["value"] for name, own in result.metrics.items()}


def binary_metrics(table, prediction):
    truth, probability = table.truth == "b", table.probability_b
    return {
        "accuracy": sk.accuracy_score(truth, prediction),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, prediction),
        "auc": within_folds(sk.roc_auc_score, table, truth, probability),
        "average_precision": within_folds(sk.average_precision_score, table, truth, probability),
        "sensitivity": sk.recall_score(truth, prediction),
        "specificity": sk.recall_score(~truth, ~prediction),
        "ppv": sk.precision_score(truth, prediction),
        "npv": sk.precision_score(~truth, ~prediction),
        "brier": sk.brier_score_loss(truth, probability),
    }


def test_two_classes_for_each_bag_and_each_patient():
    groups, rounded = np.arange(90) // 4 * 2 + Y, [bag.round() for bag in BAGS]  # so scores tie
    result = evaluate(POOLED, rounded, np.array(["b", "a"])[Y], cv=3, n_repeats=2, groups=groups)
    table = pd.DataFrame(result.predictions)
    assert table.groupby(["repeat", "bag"]).size().tolist() == [1] * 180
    assert (table.groupby(["repeat", "group"]).fold.nunique() == 1).all()
    by_patient = table.groupby(["repeat", "fold", "group"], as_index=False)
    each = by_patient.agg({"truth": "first", "probability_b": "mean"})
    expected = binary_metrics(table, table.prediction == "b")
    grouped = binary_metrics(each, each.probability_b > 0.5)
    expected |= {f"{name}_per_group": value for name, value in grouped.items()}
    found = values(result)
    # The patients' folds are small, so their ranks are pooled for precision.
    name = "average_precision_per_group"
    assert found.pop(name) == pytest.approx(expected.pop(name), abs=0.03)
    assert found == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(result)).metrics == result.metrics


def test_several_classes_and_labels():
    result = evaluate(POOLED, *planted(90, 5, 3, shift=2), cv=3)
    table = pd.DataFrame(result.predictions)
    scores, member = table.filter(like="probability").to_numpy(), np.eye(3)[table.truth]
    assert values(result) == pytest.approx(
        {
            "accuracy": sk.accuracy_score(table.truth, table.prediction),
            "balanced_accuracy": sk.balanced_accuracy_score(table.truth, table.prediction),
            "auc": within_folds(sk.roc_auc_score, table, member, scores),
            "average_precision": within_folds(sk.average_precision_score, table, member, scores),
            "brier": sk.brier_score_loss(table.truth, scores),
        }
    )
    bags, labels = multilabel()
    result = evaluate(SoftBagSVM("all"), bags, labels, cv=3)
    table = pd.DataFrame(result.predictions)
    right = within_folds(sk.roc_auc_score, table, labels, table.filter(like="score"))
    assert result.auc == pytest.approx(right)


def test_numbers_and_survival():
    y = np.round([bag[:, 0].max() for bag in BAGS], 1)
    result = evaluate(make_pipeline(BagPooler("mean"), Ridge()), BAGS, y, cv=3)
    pair = result.predictions["truth"], result.predictions["prediction"]
    assert values(result) == pytest.approx(
        {
            "r2": sk.r2_score(*pair),
            "rmse": sk.root_mean_squared_error(*pair),
            "mae": sk.mean_absolute_error(*pair),
            "spearman": within_folds(lambda a, b: spearmanr(a, b)[0], result.predictions, *pair),
        }
    )
    assert result.r2 == result.metrics["r2"]["value"]
    result = evaluate(
        AutoMILSurvival(effort="quick"), BAGS, times_for(y), cv=-(np.arange(len(y)) % 2)
    )
    table = result.predictions
    outcome = table["event"] == 1, table["truth"], table["prediction"]
    right = sksurv("metrics").concordance_index_censored(*outcome)[0]
    assert values(result)["c_index"] == pytest.approx(right)


class FirstValue(ClassifierMixin, BaseEstimator):
    classes_ = np.array([0, 1])

    def __sklearn_is_fitted__(self):
        return True

    def fit(self, bags, y):
        return self

    def decision_function(self, bags):
        return np.array([bag[0, 0] for bag in bags])

    def predict(self, bags):
        return (self.decision_function(bags) > 0).astype(int)


def test_intervals_cover_the_truth_when_a_patient_has_several_bags(rng):
    """A patient's bags share most of their noise, so resampling bags would cover about 80%."""
    covered = []
    for _ in range(150):
        groups = np.repeat(np.arange(80), 3)
        y = rng.integers(2, size=80)[groups]
        scores = y - 0.5 + 0.9 * rng.normal(size=80)[groups] + np.sqrt(0.19) * rng.normal(size=240)
        auc = evaluate(FirstValue(), scores[:, None, None], y, cv="prefit", groups=groups).metrics[
            "auc"
        ]
        covered.append(auc["low"] < ndtr(np.sqrt(0.5)) < auc["high"])
    assert 0.91 < np.mean(covered) < 0.99


def test_compare_is_paired():
    one, other = (
        evaluate(clone(POOLED).set_params(logisticregression__C=C), BAGS, Y) for C in (1, 0.5)
    )
    own, gain = one.metrics["auc"], one.compare(other)["auc"]
    assert gain["value"] == pytest.approx(own["value"] - other.metrics["auc"]["value"])
    assert 0 < gain["high"] - gain["low"] < (own["high"] - own["low"]) / 3
    with pytest.raises(ValueError, match="same bags"):
        one.compare(evaluate(POOLED, BAGS[1:], Y[1:]))


def test_a_fold_or_a_site_for_each_bag():
    sites = np.array(["x", "y", "z"])[np.arange(90) // 30]
    assert (
        evaluate(POOLED, BAGS, Y, cv=sites).predictions["fold"].tolist()
        == [0] * 30 + [1] * 30 + [2] * 30
    )
    assert evaluate(POOLED, BAGS, Y, cv=np.arange(90) // 45 - 1).predictions[
        "bag"
    ].tolist() == list(range(45, 90))
    with pytest.warns(UserWarning, match="put 2 groups on both sides"):
        evaluate(POOLED, BAGS, Y, cv=sites, groups=(np.arange(90) + 1) // 2)
    with pytest.raises(ValueError, match="cv needs one value for each of the 90 bags"):
        evaluate(POOLED, BAGS, Y, cv=sites[1:])


def test_a_frozen_model_is_not_fitted_again():
    model = clone(POOLED).fit(BAGS, 1 - Y)
    assert evaluate(model, BAGS, Y, cv="prefit").auc < 0.3
    with pytest.raises(ValueError, match="labels 'a', 'b' are not among"):
        evaluate(model, BAGS, np.array(["a", "b"])[Y], cv="prefit")
    with pytest.raises(ValueError, match="needs a fitted model"):
        evaluate(POOLED, BAGS, Y, cv="prefit")


def test_bags_of_another_encoder_draw_a_warning(rng):
    X = rng.normal(size=(140, 10, 30)) * rng.uniform(0.5, 2, 30) + rng.normal(0, 2, 30)
    X[1::2, 0, 0] += 9
    y = np.arange(140) % 2
    model = fastmil.fit(X[:100], y[:100], effort="quick")
    for usual in (X[100:], X[100:101], X[100:, :3]):
        model.predict(usual)
    for other in (X * 2, X / 2, X[..., ::-1]):
        with pytest.warns(UserWarning, match="far from the training data"):
            evaluate(model, other[100:], y[100:], cv="prefit")


@pytest.mark.parametrize(
    ("aim", "pos_label"), [("sensitivity", None), ("specificity", None), ("sensitivity", "a")]
)
def test_a_threshold_meets_its_aim_on_new_bags(aim, pos_label, tmp_path):
    bags, y = planted(3000, 3, shift=2, sizes=(1, 3))
    y = np.array(["a", "b"])[y]
    fastmil.save(
        fastmil.fit(bags[:500], y[:500], threshold={aim: 0.9}, pos_label=pos_label, effort="quick"),
        tmp_path / "model",
    )
    model = fastmil.load(tmp_path / "model")
    own = y[500:] == (pos_label or "ab"[aim == "sensitivity"])
    rate = np.mean(model.predict(bags[500:])[own] == y[500:][own])
    assert rate == pytest.approx(0.9, abs=0.04)
    assert getattr(evaluate(model, bags[500:], y[500:], cv="prefit"), aim) == pytest.approx(rate)


def test_the_name_of_a_column_of_classes_is_no_class(tmp_path):
    bags, y = planted(n_classes=3)
    result = evaluate(fastmil.SoftBagSVM(kernel="linear"), bags, pd.DataFrame({"grade": y}), cv=2)
    result.report(tmp_path / "report.html")
    assert list(result.predictions)[-3:] == ["score_0", "score_1", "score_2"]


def test_swapped_features_are_noticed_though_all_have_one_mean_and_spread(rng):
    mixing = rng.choice([-1, 1], (3, 64))
    X = rng.normal(size=(160, 1, 3)) @ mixing + rng.normal(size=(160, 5, 64))
    model = fastmil.fit(X[:100], X[:100, :, 0].mean(axis=1) > 0, effort="quick")
    for count in (1, 4, 60):
        model.predict(X[100 : 100 + count])
    with pytest.warns(UserWarning, match="far from the training data"):
        model.predict(X[100:, :, ::-1])
