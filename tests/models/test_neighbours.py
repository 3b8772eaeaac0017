"""What scikit-learn's newer features, and a server, expect of a model."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastmil
from fastmil import BagPooler, Bags, EachInstance, SoftBagSVM

Y = np.arange(24) % 2
X = np.random.default_rng(0).normal(size=(24, 9, 3)) + 0.3 * Y[:, None, None]


@pytest.mark.parametrize("cv", [2, GroupKFold(2)])
def test_a_grid_search_on_grouped_bags_under_metadata_routing(cv):
    search = GridSearchCV(SoftBagSVM(kernel="linear"), {"C": [1, 2]}, cv=cv)
    bags = Bags(X, groups=np.arange(24) // 2)
    right = fastmil.evaluate(search, bags, Y, cv=2).auc
    with config_context(enable_metadata_routing=True):
        assert fastmil.evaluate(search, bags, Y, cv=2).auc == right


def test_a_pipeline_can_set_its_output():
    model = make_pipeline(EachInstance(StandardScaler()), BagPooler("mean"), LogisticRegression())
    assert model.set_output(transform="pandas").fit(X, Y)[-1].feature_names_in_[0] == "mean(x0)"


def test_threads_may_share_a_model():
    model = fastmil.fit(X, Y)

    def ask(first):
        return model.predict_proba(X[first:]), model.explain(X[first:]).features

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(ask, list(range(8)) * 4))
    for first, answers in enumerate(together):
        for found, right in zip(answers, ask(first % 8), strict=True):
            assert_array_equal(found, right)


class Pipe(io.RawIOBase):
    """A stream that cannot seek, as an upload is."""

    written = b""

    def write(self, data):
        self.written += bytes(data)
        return len(data)


def test_a_model_goes_through_an_open_file():
    model, buffer, pipe = SoftBagSVM().fit(X, Y), io.BytesIO(), Pipe()
    for file in (buffer, pipe):
        fastmil.save(model, file)
    buffer.seek(0)
    for file in (buffer, io.BytesIO(pipe.written)):
        assert_array_equal(fastmil.load(file).decision_function(X), model.decision_function(X))
    with pytest.raises(ValueError, match="The open file is damaged"):
        fastmil.load(io.BytesIO(pipe.written[:-40]))
    with pytest.raises(TypeError, match="binary mode"):
        fastmil.save(model, io.StringIO())
