import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import fastmil
from fastmil import SoftBagSVM
from fastmil._targets.folds import make_folds
from fastmil._targets.reading import read_target
from samples import planted

BAGS, Y = planted()


def test_a_class_that_lies_in_one_group_cannot_be_tested():
    y, groups = np.repeat([1, 0], [15, 45]), np.arange(60) // 15
    with pytest.raises(ValueError, match="lie in one group"):
        fastmil.evaluate(SoftBagSVM(), BAGS, y, groups=groups)


def test_folds_may_be_masks():
    bags, y = planted(shift=1.5)
    cv = [(np.arange(60) < 30, np.arange(60) >= 30)]
    expected = cross_val_score(SoftBagSVM(), bags, y, cv=cv)[0]
    assert fastmil.evaluate(SoftBagSVM(), bags, y, cv=cv).accuracy == expected < 1


@pytest.mark.parametrize(
    ("test", "message"), [(range(9, 20), "bag 9 on both sides"), (range(10, 999), "from 0 to")]
)
def test_dishonest_folds_are_refused(test, message):
    with pytest.raises(ValueError, match=message):
        fastmil.evaluate(SoftBagSVM(), BAGS, Y, cv=[(range(10), test)])


def test_rough_folds_keep_groups_whole_and_classes_even(rng):
    groups = rng.integers(150, size=400)
    y = (groups % 10 == 0).astype(int)
    target = read_target("classification", y, np.ones(400, int), None)
    folds = make_folds(5, target, groups, np.random.RandomState(0), rough=True)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(400))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert len(test) == pytest.approx(80, abs=8)
        assert len(set(groups[test][y[test] == 1])) in (2, 3)
