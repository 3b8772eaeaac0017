import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import fastmil
from fastmil import BagPooler, SoftBagSVM
from samples import multilabel, patients, planted

BAGS, Y = planted()


@pytest.mark.parametrize(
    "model", [SoftBagSVM(), make_pipeline(BagPooler(), RandomForestClassifier(10, random_state=0))]
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_evaluate_equals_scikit_learn(model, n_classes):
    bags, y = planted(n_classes=n_classes, shift=2)
    result = fastmil.evaluate(model, bags, y, cv=3, n_repeats=2)
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
    names = {"accuracy": "accuracy", "balanced_accuracy": "balanced_accuracy"}
    for name, scoring in (names | ({"auc": "roc_auc"} if n_classes == 2 else {})).items():
        expected = cross_val_score(model, bags, y, cv=cv, scoring=scoring)
        assert_allclose(result.folds[name], expected)
    assert f"{result.auc:.3f}" in repr(result)


def test_evaluate_keeps_groups_together_and_takes_several_labels(rng):
    bags, y, groups = patients(rng)
    leaky, honest = (fastmil.evaluate(SoftBagSVM(C=100), bags, y, groups=g) for g in (None, groups))
    assert leaky.accuracy > 0.9 > 0.7 > honest.accuracy
    assert fastmil.evaluate(SoftBagSVM(), *multilabel(), cv=3).auc > 0.95
