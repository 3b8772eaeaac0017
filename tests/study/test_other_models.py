"""A study rates a model for what it is, also one that is unlike the cohort or unlike our own."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, HalvingGridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import fastmil
from fastmil import BagPooler, Bags, SoftBagSVM, evaluate
from fastmil.study import Comparison
from samples import witnessed

pytestmark = [pytest.mark.usefixtures("in_empty_folder"), pytest.mark.filterwarnings("ignore")]
X, Y = witnessed(60)
AGE = {"age": np.random.default_rng(0).normal(size=60)}


def test_a_class_that_the_cohort_lacks_is_a_wrong_answer():
    names, kinds = np.array(["adeno", "normal", "squamous"]), np.arange(60) % 3
    bags = Bags(X + 4 * np.eye(6)[kinds][:, None], covariates=AGE)
    model = fastmil.fit(bags, names[kinds], effort="quick")
    new = Bags(0.9 * X + 4 * np.eye(6)[2 * Y][:, None], covariates=AGE)  # normal looks squamous
    result = evaluate(model, new, names[Y], cv="prefit")
    assert result.accuracy == result.balanced_accuracy == 0.5
    result.save("a")
    result.save("b")
    rows = {row[0]: row[2] for row in Comparison(["a", "b"]).rows()}
    assert rows["accuracy"] == 0.5


def test_a_model_without_covariates_does_not_show_what_the_bags_add():
    result = evaluate(SoftBagSVM(), Bags(X, covariates=AGE), Y, cv=3)
    result.report("report.html")
    assert "covariates" in result.baselines
    assert "bags add" not in str(result) + Path("report.html").read_text("utf-8")


def test_a_forest_that_never_saw_a_label_gives_it_no_chance():
    labels = np.column_stack([Y, np.isin(np.arange(60), [0, 3, 6])])
    forest = make_pipeline(BagPooler(), RandomForestClassifier(5, random_state=0))
    table = evaluate(forest, X, labels, cv=np.arange(60) % 3).predictions
    assert not table["probability_1"][table["fold"] == 0].any()


def test_scores_of_pairs_are_not_taken_for_those_of_classes():
    pairs = make_pipeline(BagPooler(), SVC(decision_function_shape="ovo"))
    with pytest.raises(ValueError, match="a score for each class"):
        evaluate(pairs, X, np.arange(60) % 3, cv=2)


def test_a_halving_search_gets_the_groups():
    search = HalvingGridSearchCV(SoftBagSVM(), {"k": [1, 2]}, cv=GroupKFold(2))
    assert evaluate(search, X, Y, groups=np.arange(60) // 2, cv=2).auc > 0.7


def test_a_frozen_estimator_is_not_cross_validated_on_its_training_bags():
    with pytest.raises(ValueError, match="was trained on 60"):
        evaluate(FrozenEstimator(fastmil.fit(X, Y, effort="quick")), X, Y, cv=3)


def test_folders_compare_as_results_do_where_bags_have_copies():
    bags, y = np.tile(X[:20], (3, 1, 1)), np.tile(X[:20, :, 0].max(axis=1), 3)
    a, b = (evaluate(make_pipeline(BagPooler(s), Ridge()), bags, y, cv=4) for s in ("max", "mean"))
    a.save("a")
    b.save("b")
    assert Comparison(["a", "b"]).differences["a", "b"]["r2"] == pytest.approx(a.compare(b)["r2"])


def test_small_errors_keep_their_digits_and_a_repr_is_one_line():
    result = evaluate(make_pipeline(BagPooler(), Ridge()), X, 1e-4 * X[:, :, 0].max(axis=1), cv=3)
    line = next(line for line in str(result).splitlines() if line.startswith("RMSE"))
    assert float(line.split()[4]) == pytest.approx(result.rmse, rel=0.01)
    assert "\n" not in repr(result)
