"""Sparse files stay sparse, and weights, covariates and gaps are read."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

import fastmil
from fastmil.cli.main import main

pytestmark = pytest.mark.usefixtures("in_empty_folder")
X = np.eye(4, 30) * [[1], [2], [3], [4]]
TABLE = """bag,label,share,age,stage,a,b
p,1,0.25,61,II,1,
q,0,2,N/A,I,2,5
p,1,0.75,,II,3,6
"""


def write_sparse(name):
    if name == "x.svm":
        Path(name).write_text(
            "".join(f"{i}:{i // 2}:{i // 2} {i + 1}:{i + 1} 30:0\n" for i in range(4))
        )
    elif name == "x.arff":
        attributes = "".join(f"@attribute f{j} numeric\n" for j in range(30))
        rows = "".join(f"{{0 {'ab'[i // 2]}, {i + 1} {i + 1}, 31 {i // 2}}}\n" for i in range(4))
        Path(name).write_text(
            f"@relation r\n@attribute bag {{a,b}}\n{attributes}@attribute class "
            f"{{0,1}}\n@data\n{rows}"
        )
    elif name == "x.mat":
        savemat(
            name,
            {"features": sparse.csc_matrix(X), "bag_ids": [1, 1, 2, 2], "labels": [0, 0, 1, 1]},
        )
    elif name == "x.npz":
        S = sparse.csr_array(X)
        np.savez(
            name,
            data=S.data,
            indices=S.indices,
            indptr=S.indptr,
            shape=S.shape,
            offsets=[0, 2, 4],
            y=[0, 1],
        )
    else:
        obs = pd.DataFrame(
            {"bag": [1, 1, 2, 2], "label": [0, 0, 1, 1]}, pd.Index(list("wxyz"), object)
        )
        var = pd.DataFrame(index=pd.Index([f"g{j}" for j in range(30)], object))
        anndata.AnnData(sparse.csr_matrix(X), obs, var).write_h5ad(name)


@pytest.mark.parametrize("name", ["x.svm", "x.arff", "x.mat", "x.npz", "x.h5ad"])
def test_sparse_files_stay_sparse(name):
    write_sparse(name)
    bags, y = fastmil.read(name)
    assert "sparse" in repr(bags)
    assert_array_equal(np.vstack(list(bags)), X)
    assert y.tolist() == [0, 1]


def test_a_table_with_weights_covariates_and_gaps():
    Path("t.csv").write_text(TABLE)
    options = {"weight": "share", "covariates": ["age", "stage"]}
    with pytest.raises(ValueError, match=r"line 2 has no value in column 'b'.*missing=.skip"):
        fastmil.read("t.csv", **options)
    bags, _ = fastmil.read("t.csv", missing="skip", **options)
    assert_array_equal(bags[0], [[1, np.nan], [3, 6]])
    assert [own.tolist() for own in bags.weights] == [[0.25, 0.75], [2]]
    assert str(bags.covariates.tolist()) == "[[61.0, 'II'], [nan, 'I']]"
    Path("t.csv").write_text(TABLE.replace("0.75,,", "0.75,62,"))
    with pytest.raises(ValueError, match="bag 'p' has conflicting age values"):
        fastmil.read("t.csv", missing="skip", **options)


def test_a_folder_from_the_command_line(rng, capsys):
    Path("bags").mkdir()
    for b in range(20):
        with h5py.File(f"bags/s{b}.h5", "w") as file:
            file["features"] = np.where(rng.random((4, 3)) < 0.2, np.nan, rng.normal(size=(4, 3)))
            file["area"] = 1 + rng.random(4)
    table = {
        "slide_id": [f"s{b}" for b in range(20)],
        "label": np.arange(20) % 2,
        "sex": ["f", "m"] * 10,
    }
    pd.DataFrame(table).to_csv("labels.csv", index=False)
    line = "fit bags --labels labels.csv --covariates sex --weight area --missing skip -o m"
    assert main(line.split()) == 0
    assert "covariates alone:  inner score 1.000" in capsys.readouterr().out
    assert main(["predict", "m", "bags", "--labels", "labels.csv", "-o", "p.csv"]) == 0
    assert pd.read_csv("p.csv").prediction.tolist() == [0, 1] * 10
    assert main(["predict", "m", "bags"]) == 1
    assert "'sex' must be columns of --labels" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:The label .5,5. is taken")
def test_times_in_full_width_digits_are_read_and_others_are_named(tmp_path):
    path, roles = tmp_path / "t.csv", {"time": "months", "event": "died"}
    path.write_text("bag,months,died,f\na,\uff15\uff0e\uff15,1,0.5\nb,7,0,0.7\n", "utf-8")
    assert fastmil.read(path, **roles)[1]["time"].tolist() == [5.5, 7]
    path.write_text('bag,months,died,f\na,"5,5",1,0.5\nb,7,0,0.7\n', "utf-8")
    with pytest.raises(ValueError, match="must be numbers, but one is '5,5'"):
        fastmil.read(path, **roles, decimal=".")
