"""Tables of instances: which columns are features, and what a folder may hold."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastmil
from downloads import (
    IDS,
    Y,
    by_id,
    noise,
    said,
    table,
)
from inputs import labels_by_id, write

pytestmark = pytest.mark.usefixtures("in_empty_folder")
CELLS = pd.DataFrame(
    {
        "Metadata_Well": np.repeat(IDS, 5),
        "Metadata_treated": np.repeat(Y, 5),
        "Metadata_dose": np.repeat(np.multiply(Y, [1, 3, 10] * 8), 5),
        "ObjectNumber": [1, 2, 3, 1, 2] * 23 + [1, 2, 3, 4, 5],
        "Cells_Area [px]": noise(120),
        "Cells_Hue": noise(120, 1),
    }
)
ROLES = {"bag": "Metadata_Well", "label": "Metadata_treated"}
FEATURES = ["Cells_Area [px]", "Cells_Hue"]


def test_columns_that_keep_the_books_are_named():
    with pytest.warns(UserWarning, match="feature") as caught:
        bags, _ = fastmil.read(table("t.csv", CELLS), **ROLES)
    assert [str(own.message)[:42] for own in caught] == [
        "Left out the feature 'ObjectNumber', which",
        "The features 'Metadata_dose' are constant ",
    ]
    assert bags.feature_names == ["Metadata_dose", *FEATURES]
    spared = fastmil.read("t.csv", features=["Cells_*", "ObjectNumber"], **ROLES)[0]
    assert spared.feature_names == ["ObjectNumber", *FEATURES]


@pytest.mark.parametrize(
    "options",
    [
        {"features": "cells_*"},
        {"ignore": ["Metadata_*", "Object??????"]},
        {"features": FEATURES[::-1]},
        {"features": "*e*", "ignore": ["M*", "O*"]},
    ],
)
def test_patterns(options):
    bags, _ = fastmil.read(table("t.csv", CELLS), **ROLES, **options)
    assert bags.feature_names == FEATURES
    np.savez("t.npz", X=CELLS.iloc[:, 2:], offsets=[0, 120], feature_names=list(CELLS)[2:])
    assert fastmil.read("t.npz", **options)[0].feature_names == FEATURES


def test_a_pattern_that_matches_nothing_is_refused():
    with pytest.raises(ValueError, match=r"no column named 'Nuclei_\*'"):
        fastmil.read(table("t.csv", CELLS), **ROLES, features="Nuclei_*")


def save(frame, path):
    if path.endswith(".fcs"):
        with open(path, "wb") as file:
            events = np.column_stack([np.arange(len(frame)), frame]).ravel().tolist()
            channels = ["Time", *(f"FL{n}-A" for n in range(frame.shape[1]))]
            pytest.importorskip("flowio").create_fcs(file, events, channels, ["", *frame])
    elif path.endswith(".h5ad"):
        pytest.importorskip("anndata").AnnData(frame.rename(index=str)).write_h5ad(path)
    else:
        frame = frame.assign(name="'clip'")
        writers = {".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
        writers.get(Path(path).suffix, frame.to_csv)(path, index=False)


@pytest.mark.filterwarnings("ignore:Left out the columns of text")
@pytest.mark.parametrize(
    "suffix", [".csv", ".txt", ".csv.gz", ".xlsx", ".parquet", ".fcs", ".h5ad"]
)
def test_a_folder_may_hold_any_kind_of_table(suffix):
    Path("samples").mkdir()
    write("samples/README.txt", "Notes")
    frames = [pd.DataFrame(noise((3, 2), n), columns=["CD3", "CD8"]) for n in range(4)]
    for n, frame in enumerate(frames):
        save(frame.iloc[:, :: (-1) ** n], f"samples/{IDS[n]}{suffix}")
    if suffix == ".txt":
        Path("samples/README.txt").unlink()
    bags, y = fastmil.read("samples", labels=by_id(Y[:4], IDS[:4]))
    assert (bags.ids.tolist(), y.tolist(), bags.feature_names) == (IDS[:4], Y[:4], ["CD3", "CD8"])
    assert_allclose(list(bags), frames, rtol=1e-6)


def test_one_fcs_file_is_one_bag_and_a_damaged_one_is_named():
    save(pd.DataFrame({"CD3": [1.5, -2]}), "a.fcs")
    assert fastmil.read("a.fcs")[0][0].tolist() == [[1.5], [-2]]
    Path("a.fcs").write_bytes(Path("a.fcs").read_bytes()[:-5])
    with pytest.raises(ValueError, match=r"a\.fcs"):
        fastmil.read("a.fcs")


@pytest.mark.parametrize("name", ["cells.parquet/part.{}.parquet", "plates/plate{}.csv"])
def test_tables_with_their_own_bags_are_stacked(name):
    folder = Path(name).parent
    folder.mkdir()
    for n, part in enumerate([CELLS[:62], CELLS[62:]]):
        part.to_parquet(name.format(n)) if "parquet" in name else table(name.format(n), part)
    bags, y = fastmil.read(folder, features="Cells_*", **ROLES)
    assert_array_equal(np.vstack(list(bags)), CELLS[FEATURES])
    assert (bags.ids.tolist(), y.tolist()) == (IDS, Y)
    labels = table("l.csv", {"Metadata_Well": IDS, "label": Y[::-1]})
    assert labels_by_id(folder, bag="Metadata_Well", labels=labels, features="Cells_*") == by_id(
        Y[::-1]
    )
    said(f"fit {folder} --bag Metadata_Well --label Metadata_treated --features Cells_* -o m")
    said(f"predict m {folder} -o p.csv")
    assert pd.read_csv("p.csv").bag.tolist() == IDS


def test_files_that_hold_their_own_labels():
    Path("wells").mkdir()
    for name, own in CELLS.groupby("Metadata_Well"):
        table(f"wells/{name}.csv", own[["Metadata_treated", *FEATURES]])
    assert labels_by_id("wells", label="Metadata_treated") == by_id()


def test_a_parquet_column_of_lists_holds_features():
    frame = pd.DataFrame({"bag": list("aab"), "embedding": list(np.eye(3, dtype="f4"))})
    frame.to_parquet("t.parquet")
    bags, _ = fastmil.read("t.parquet")
    assert (bags.feature_names[2], bags.dtype, bags[1].tolist()) == (
        "embedding_2",
        "f4",
        [[0, 0, 1]],
    )
    frame.assign(embedding=[[1.0], [2.0, 3.0], None]).to_parquet("t.parquet")
    with pytest.raises(ValueError, match="row 1 has no list of 1 in column 'embedding'"):
        fastmil.read("t.parquet")


def test_an_error_in_an_anndata_names_the_sample():
    obs = pd.DataFrame({"sample": list("ab")}, list("xy"))
    with pytest.raises(ValueError, match="id 'b'"):
        fastmil.read(pytest.importorskip("anndata").AnnData(np.array([[1], [np.nan]]), obs))


def test_an_arff_comment_after_nominal_values_is_no_value():
    lines = ["@attribute id {a}", "@attribute g {x,'y}'} % once {x,y,z}", "@attribute class {0,1}"]
    assert fastmil.read(write("a.arff", *lines, "@data", "a,x,1"))[0].feature_names == [
        "g=x",
        "g=y}",
    ]
