"""ARFF, C4.5, .svm, .mat and .npz."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import savemat

import fastmil
from inputs import TEXTS

BAGS = [[[1.0, 2.0], [3.0, 0.0], [5.0, 6.0]], [[0.0, -1.5]]]
X = np.vstack(BAGS)


def assert_read(path):
    bags, y = fastmil.read(path)
    assert ([bag.tolist() for bag in bags], y.tolist()) == (BAGS, [1, 0])
    return bags


def cells(*items):
    array = np.empty(len(items), object)
    array[:] = [np.array(item) for item in items]
    return array


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n\r\n")])
def test_text_formats(tmp_path, name, start, newline):
    (tmp_path / name).write_bytes((start + TEXTS[name].replace("\n", newline)).encode())
    bags = assert_read(tmp_path / name)
    if name == "a.arff":
        assert (bags.ids.tolist(), bags.feature_names) == (["one", "t, wo"], ["f=1", "f 2"])


def test_arff_with_nominal_features_and_several_labels(tmp_path):
    header = "@attribute id string\n@attribute b relational\n@attribute c {red,green}\n@end b\n"
    labels = "".join(f"@attribute {name} {{0,1}}\n" for name in "pqr")
    (tmp_path / "a.arff").write_text(f"{header}{labels}@data\nx,'green\\nred',1,0,1\n")
    bags, y = fastmil.read(tmp_path / "a.arff")
    assert (bags[0].tolist(), y.tolist()) == ([[0, 1], [1, 0]], [[1, 0, 1]])
    (tmp_path / "a.xml").write_text('<labels><label name="r"/><label name="q"/></labels>')
    with pytest.warns(UserWarning, match="attributes 'p'"):
        assert fastmil.read(tmp_path / "a.arff")[1].tolist() == [[0, 1]]


@pytest.mark.parametrize(
    "variables",
    [
        {"features": sparse.csc_matrix(X), "labels": [1, 1, 1, 0], "bag_ids": [4, 4, 4, 2]},
        {"data": np.stack([cells(*BAGS), cells([1], [0])], axis=1)},
        {
            "D": cells(*(np.array(bag).T.tolist() for bag in BAGS[:1]), [[0.0], [-1.5]], []),
            "L": [[1], [0]],
        },
        {
            "x": {
                "data": X,
                "nlab": [2, 2, 2, 1],
                "lablist": ["negative", "positive"],
                "ident": {"milbag": ["a ", "a ", "a ", "bb"]},
            }
        },
    ],
    ids=["Andrews", "cells", "transposed", "PRTools"],
)
def test_matlab(tmp_path, variables):
    if "D" in variables:
        variables = {**variables, "D": variables["D"][:2]}
    savemat(tmp_path / "a.mat", variables)
    assert_read(tmp_path / "a.mat")


def test_npz(tmp_path):
    np.savez(tmp_path / "a.npz", X=X, offsets=[0, 3, 4], y=[1, 0])
    assert_read(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("a.arff", "3,0,", "3,?,", "line 10 has a missing value for 'f 2'"),
        ("a.arff", "3,0,", "3,", "line 10 has 1 values for the 2 attributes"),
        ("a.arff", "-1.5'", "-1.5", "line 11 has a quote"),
        ("a.arff", "relational", "numeric", "needs one relational attribute"),
        ("a.arff", "@data", "", "line 10 is no part of an ARFF header"),
        ("a.svm", "2:6", "99999999999:6", "line 4 has the index 99,999,999,999"),
        ("a.svm", "2:6", "0:6", "line 4 repeats an index, or has one below 1"),
        ("a.svm", "1:1:+1", "+1", "line 3 is not of the form"),
        ("a.svm", "1:1:+1", "1:1:-1", "conflicting labels"),
    ],
)
def test_errors_name_the_line(tmp_path, name, old, new, message):
    (tmp_path / name).write_text(TEXTS[name].replace(old, new))
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        fastmil.read(tmp_path / name)


@pytest.mark.parametrize("name", ["a.mat", "a.npz", "a.parquet", "a.h5", "a.npy", "a.xlsx"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    (tmp_path / name).write_text("something else\n" * 20)
    with pytest.raises(ValueError, match=name):
        fastmil.read(tmp_path / name)


def summary(bags, y):
    """The same for any order of the bags and any scaling of the features."""
    X = np.vstack(list(bags)).astype(float)[:, :166]
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    rows = np.column_stack(
        [Z.sum(axis=1), np.repeat(y > 0, bags.sizes), np.repeat(bags.sizes, bags.sizes)]
    )
    return rows[np.argsort(rows[:, 0])]


@pytest.mark.parametrize(
    "name",
    [
        "musk1.arff",
        "clean1.data",
        "musk1.csv",
        "musk1norm.svm",
        "musk1norm_matlab.mat",
        "musk1_prtools.mat",
    ],
)
def test_real_copies_of_musk1_agree(data_folder, name):
    found = summary(*fastmil.read(data_folder / "formats" / name))
    assert_allclose(found, summary(*fastmil.datasets.load_musk1()), atol=1e-3)


def test_other_real_files(data_folder, benchmark_set):
    folder = data_folder / "formats"
    assert len(fastmil.read(folder / "eastWest.arff")[0]) == 20
    assert np.vstack(list(fastmil.read(folder / "mutagenesis-atoms.arff")[0])).shape == (1618, 10)
    assert fastmil.read(folder / "miml_birds.arff")[1].shape == (257, 19)
    assert_array_equal(
        fastmil.read(folder / "imagefeatures.mat")[0].sizes, benchmark_set("corel2000")[0].sizes
    )
    with pytest.warns(UserWarning, match="feature 167, which repeats the label"):
        assert len(fastmil.read(folder / "musk1+.mat")[0]) == 92
    with pytest.raises(ValueError, match="MATLAB class object"):
        fastmil.read(folder / "fox_mcos_unreadable.mat")
