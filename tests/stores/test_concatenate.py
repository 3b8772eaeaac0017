"""`Bags.concatenate` keeps all that describes the bags, and refuses what does not fit together."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal
from scipy import sparse

from fastmil import Bags


def described(rng, n=9):
    X = [rng.normal(size=(size, 3)) for size in rng.integers(1, 6, n)]
    return Bags(
        X,
        ids=[f"s{b}" for b in range(n)],
        groups=np.arange(n) // 2,
        sites=list("abc") * (n // 3),
        coords=[bag[:, :2] for bag in X],
        weights=[np.abs(bag[:, 0]) for bag in X],
        instance_ids=[np.arange(len(bag)) for bag in X],
        covariates={"age": rng.normal(size=n), "sex": list("fmm") * (n // 3)},
        feature_names=list("xyz"),
    )


def contents(bags):
    names = "ids", "groups", "sites", "coords", "weights", "instance_ids", "covariates"
    return [list(bags), bags.feature_names, *(list(getattr(bags, name)) for name in names)]


def test_slices_join_to_the_whole(rng):
    whole = described(rng)
    joined = Bags.concatenate([whole[6:], whole[:0], whole[:6:2]])
    assert_equal(contents(joined), contents(whole[[6, 7, 8, 0, 2, 4]]))


def test_features_and_covariates_are_matched_by_name():
    old = Bags([pd.DataFrame({"a": [1], "b": [2]})], covariates={"age": [50], "stage": ["IIa"]})
    new = Bags([pd.DataFrame({"b": [4], "a": [3]})], covariates={"stage": [3], "age": [60]})
    joined = Bags.concatenate([old, new])
    assert np.vstack(list(joined)).tolist() == [[1, 2], [3, 4]]
    assert joined.covariates.tolist() == [[50, "IIa"], [60, "3"]]


def test_files_stay_files_and_any_kinds_join(tmp_path):
    X = np.eye(12, dtype="f2").reshape(3, 4, 12)
    for number, bag in enumerate(X):
        np.save(tmp_path / f"{number}.npy", bag)
    files = Bags.from_files(sorted(tmp_path.iterdir()))
    few = Bags([sparse.csr_array(X[0].astype(float))], ids=["sparse"])
    assert_equal(list(Bags.concatenate([Bags(X[:1], ids=["dense"]), files])), X[[0, 0, 1, 2]])
    assert_equal(list(mixed := Bags.concatenate([files, few])), X[[0, 1, 2, 0]])
    assert mixed.is_sparse
    joined = Bags.concatenate([files[2:], files[:1]])
    assert_equal(list(joined), X[[2, 0]])
    (tmp_path / "2.npy").unlink()
    with pytest.raises(FileNotFoundError):
        joined[0]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"groups": [1]}, {}, "Collection 1 lacks groups, but collection 0 has them"),
        ({}, {"weights": [1]}, "Collection 1 has weights, but collection 0 has none"),
        ({"groups": [1]}, {"groups": ["1"]}, "groups are text, and others' are numbers"),
        ({"covariates": {"a": [1]}}, {"covariates": {"b": [1]}}, "has the covariates 'b'"),
        ({"feature_names": "ab"}, {"feature_names": "ac"}, "lacks the feature columns 'b'"),
    ],
)
def test_collections_that_differ_are_refused(first, second, message):
    with pytest.raises(ValueError, match=message):
        Bags.concatenate([Bags([[[1, 2]]], **first), Bags([[[3, 4]]], **second)])


def test_other_widths_and_encoders_are_refused():
    with pytest.raises(ValueError, match="Collection 1 has 1 features"):
        Bags.concatenate([[[[1, 2]]], [[[3]]]])
    old, new = Bags([[[1]]]), Bags([[[2]]])
    old.encoder, new.encoder = "uni", "virchow"
    with pytest.raises(ValueError, match="'uni', 'virchow'"):
        Bags.concatenate([old, new])
