import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastmil import Bags
from samples import ragged


def assert_bags_equal(bags, expected):
    assert len(bags) == len(expected)
    for bag, other in zip(bags, expected, strict=True):
        assert_array_equal(bag, other)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        read_only,
        lambda bag: np.repeat(bag, 2, axis=1)[:, ::2],
        lambda bag: bag[::-1].copy()[::-1],
        lambda bag: bag.astype(">f8"),
        np.ndarray.tolist,
        pd.DataFrame,
        sparse.csr_matrix,
        sparse.coo_array,
    ],
)
def test_any_layout_gives_the_same_bags(rng, form):
    arrays = ragged(rng, 9, 4)
    assert_bags_equal(Bags([form(bag) for bag in arrays]), arrays)


@pytest.mark.parametrize(
    ("given", "kept"),
    [("f2", "f2"), ("f4", "f4"), ("f8", "f8"), ("u1", "f4"), ("?", "f4"), ("i8", "f8")],
)
def test_precision_is_kept_and_never_inflated(given, kept):
    array = np.ones((2, 3, 4), given)
    assert Bags(array).dtype == Bags(list(array)).dtype == kept


def test_from_offsets_and_slices_share_the_data(rng):
    X = rng.random((10, 3), np.float32)
    bags = Bags.from_offsets(X, [0, 4, 5, 10])
    assert_bags_equal(bags, [X[:4], X[4:5], X[5:]])
    assert np.shares_memory(bags[[2, 0]][0], X)


def test_from_ids_keeps_the_order_of_first_appearance():
    X = np.arange(5.0)[:, None]
    bags = Bags.from_ids(X, ["z", "a", "z", "m", "a"])
    assert bags.ids.tolist() == ["z", "a", "m"]
    assert_bags_equal(bags, [X[[0, 2]], X[[1, 4]], X[[3]]])


@pytest.mark.parametrize("key", [slice(None, None, -2), [3, 1], np.array([0, 1, 0, 1], bool)])
def test_descriptions_follow_their_bags(rng, key):
    arrays = ragged(rng, 4, 2)
    bags = Bags(arrays, ids=list("abcd"), groups=[1, 1, 2, 3], coords=[-bag for bag in arrays])
    chosen, places = pickle.loads(pickle.dumps(bags[key])), np.arange(4)[key]
    assert_bags_equal(chosen, [arrays[b] for b in places])
    assert_bags_equal(chosen.coords, [-arrays[b] for b in places])
    assert_array_equal(chosen.ids, bags.ids[places])
    assert_array_equal(chosen.groups, bags.groups[places])


def test_frames_are_matched_by_column_name():
    frame = pd.DataFrame({"a": [1.0], "b": [2.0]})
    bags = Bags([frame, frame[["b", "a"]]])
    assert bags.feature_names == ["a", "b"]
    assert_array_equal(bags[0], bags[1])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_located(dtype, value, word):
    X = np.full((3, 5, 4), np.finfo(dtype).max, dtype)
    X[1, 3, 2] = value
    with pytest.raises(ValueError, match=rf"bag 1 \(id 'b'\) has {word}.* row 3, column 2"):
        Bags(list(X), ids=list("abc"))


ONE = np.ones((2, 3))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Bags([]), "no bags"),
        (lambda: Bags([ONE, np.ones((0, 3))]), "bag 1 is empty"),
        (lambda: Bags([ONE, []]), "bag 1 is empty"),
        (lambda: Bags([ONE, np.ones((2, 4))]), "bag 1 has 4 features, but bag 0 has 3"),
        (lambda: Bags([ONE, np.ones(3)]), "bag 1 must be 2-D"),
        (lambda: Bags([ONE, [[1, 2, 3], [1]]]), "bag 1 has rows of unequal length"),
        (lambda: Bags([ONE, ONE * 1j]), "bag 1 holds complex"),
        (lambda: Bags([np.ma.masked_equal(ONE, 1)]), "bag 0 has masked"),
        (lambda: Bags([np.ones((2, 0))]), "no features"),
        (lambda: Bags([pd.DataFrame({"x": [1], "name": ["cat"]})]), "bag 0, column 'name'"),
        (lambda: Bags(ONE), "from_ids"),
        (lambda: Bags([ONE], ids=[1, 2]), "ids needs one value for each"),
        (lambda: Bags([ONE], coords=[np.ones((3, 2))]), "2 instances, but coords"),
        (lambda: Bags([sparse.csr_matrix((10**4, 10**6))] * 2)[0], "made dense.* too large"),
        (lambda: Bags.from_offsets(ONE, [0, 1]), "from 0 to the 2 rows"),
        (lambda: Bags.from_offsets(ONE, [0, 3, 2]), "fall at bag 1"),
        (lambda: Bags.from_ids(ONE, [1]), "one id for each"),
        (lambda: Bags.from_ids(ONE, ["a", None]), "no value at position 1"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()
