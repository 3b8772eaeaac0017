import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import fastmil
from fastmil import SoftBagSVM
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
