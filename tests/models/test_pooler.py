import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastmil import BagPooler, Bags
from samples import planted

BAGS, Y = planted()


def test_pooler_equals_numpy_and_names_its_columns():
    pooler = BagPooler(["max", "std", "mean", "min"]).fit(Bags(BAGS, feature_names=list("abcde")))
    expected = [np.r_[b.max(0), b.std(0), b.mean(0), b.min(0)] for b in BAGS]
    assert_allclose(pooler.transform(BAGS), expected, atol=1e-12)
    assert pooler.get_feature_names_out()[[0, 6]].tolist() == ["max(a)", "std(b)"]
    with pytest.raises(ValueError, match="statistics must be"):
        BagPooler("mode").fit(BAGS)
