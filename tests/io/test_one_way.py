"""One table gives the same bags from every source, and names mean the same everywhere."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastmil
from fastmil.cli.main import main

pytestmark = pytest.mark.usefixtures("in_empty_folder")

N, SIZE = 12, 3
IDS, Y = [f"s{n:02}" for n in range(N)], np.arange(N) % 2
X = np.random.default_rng(0).normal(size=(N * SIZE, 2)).round(4)
FACTS = pd.DataFrame(
    {
        "bag": IDS,
        "grade": np.where(Y, "01", "1"),
        "case": [f"P{n // 2}" for n in range(N)],
        "age": ["NA", *map(str, range(50, 61))],
        "smokes": ["TRUE", "FALSE", "FALSE"] * 4,
        "born": pd.date_range("1970-01-01", periods=N, freq="20D").strftime("%d %b %Y"),
        "stage": ["II", "IIIa", "I"] * 4,
    }
)
TABLE = FACTS.loc[FACTS.index.repeat(SIZE)].reset_index(drop=True).assign(u=X[:, 0], v=X[:, 1])
ROLES = {"label": "grade", "group": "case", "covariates": ["age", "smokes", "born", "stage"]}


def made(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return name


def source_of(kind):
    """Return the table in one form, and the options that this needs."""
    cells = anndata.AnnData(TABLE[["u", "v"]].rename(index=str), TABLE[[*FACTS]].rename(index=str))
    if kind == "t.csv":
        TABLE.to_csv(kind, index=False)
    elif kind in ("t.parquet", "partitioned"):
        TABLE.to_parquet(kind, partition_cols=["bag"] if kind == "partitioned" else None)
    elif kind == "t.h5ad":
        cells.write_h5ad(kind)
    elif kind == "folder":
        for name, rows in TABLE.groupby("bag"):
            rows[["u", "v"]].to_csv(made(f"folder/{name}.csv"), index=False)
        return kind, {"labels": FACTS}
    in_memory = {"pandas": TABLE, "polars": pl.DataFrame(TABLE.to_dict("list")), "AnnData": cells}
    return (in_memory | {"indexed": TABLE.set_index(["bag", "case"])}).get(kind, kind), {}


@pytest.mark.parametrize(
    "kind",
    [
        "t.csv",
        "t.parquet",
        "partitioned",
        "pandas",
        "indexed",
        "polars",
        "folder",
        "AnnData",
        "t.h5ad",
    ],
)
def test_the_same_table_from_every_source(kind):
    source, options = source_of(kind)
    bags, y = fastmil.read(source, **ROLES, **options)
    assert (bags.ids.tolist(), bags.feature_names, bags.dtype) == (IDS, ["u", "v"], np.float64)
    assert_array_equal(np.vstack(list(bags)), X)
    assert (y.tolist(), bags.groups.tolist()) == (FACTS.grade.tolist(), FACTS.case.tolist())
    numbers = np.column_stack([[np.nan, *range(50, 61)], np.arange(N) % 3 == 0, 20 * np.arange(N)])
    assert_array_equal(bags.covariates[:, :3].astype(float), numbers)
    assert bags.covariates[:, 3].tolist() == FACTS.stage.tolist()


@pytest.mark.parametrize(
    "form",
    ["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%B %d, %Y", "%d%b%Y", "%Y-%m-%dT%H:%M"],
)
def test_dates_in_any_usual_spelling(form):
    born = pd.date_range("1970-01-01", periods=N, freq="20D").strftime(form)
    from_file = fastmil.read(TABLE[["bag", "u"]].assign(born=born.repeat(SIZE)), covariates="born")
    for bags in (from_file[0], fastmil.Bags(X.reshape(N, SIZE, 2), covariates={"born": born})):
        assert bags.covariates[:, 0].tolist() == list(range(0, 20 * N, 20))


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("03/04/1960", "may come first"), ("25/12/60", "century"), ("1960-02-30", "no day")],
)
def test_a_date_in_doubt_is_refused_by_name(cell, problem):
    with pytest.raises(ValueError, match=f"row 0 has '{cell}' in column 'born', .*{problem}"):
        fastmil.read(TABLE[["bag", "u"]].assign(born=cell), covariates="born")


def test_one_rule_for_spellings_spares_genotypes():
    facts = {"sex": ["Male", "male", "Female"] * 4, "gene": ["AA", "Aa", "aa"] * 4}
    with pytest.warns(UserWarning, match="'Male', 'male' differ only"):
        bags = fastmil.Bags(X.reshape(N, SIZE, 2), covariates=facts)
    assert bags.covariates[:3].tolist() == [["Male", "AA"], ["Male", "Aa"], ["Female", "aa"]]


def test_labels_by_a_pattern():
    table = TABLE[["bag", "u"]].assign(a_mut=Y.repeat(SIZE), b_mut=1 - Y.repeat(SIZE))
    bags, y = fastmil.read(table, label="*_mut")
    assert (bags.feature_names, y.tolist()) == (["u"], np.column_stack([Y, 1 - Y]).tolist())


def test_vectors_in_cells_and_an_index_that_is_no_feature():
    index = pd.MultiIndex.from_arrays([TABLE.bag, X[:, 0]], names=["file", "start"])
    bags = fastmil.Bags.from_frame(pd.DataFrame({"e": list(X)}, index), "file")
    assert_array_equal(bags[1], X[3:6])


def test_a_clock_in_steps_of_three_is_no_feature():
    with pytest.warns(UserWarning, match="'start', which counts each bag's rows"):
        bags, _ = fastmil.read(TABLE[["bag", "u"]].assign(start=[0.0, 3.0, 6.0] * N))
    assert bags.feature_names == ["u"]


def test_nested_cells_are_left_out():
    TABLE[["bag", "u"]].assign(image=[{"path": "a.png"}] * len(X)).to_parquet("t.parquet")
    with pytest.warns(UserWarning, match="nested values 'image'"):
        assert fastmil.read("t.parquet")[0].feature_names == ["u"]


def test_the_parts_of_dask_and_spark_come_in_the_order_of_their_numbers():
    for n in range(N):
        TABLE[["u"]][n * SIZE :][:SIZE].assign(bag="a").to_csv(made(f"t/part.{n}.csv"), index=False)
    assert_allclose(fastmil.read("t")[0][0][:, 0], X[:, 0])


def test_row_names_of_r_are_no_ids():
    for n in range(N):
        np.save(made(f"bags/{n + 1}.npy"), X[:2])
    pd.DataFrame({"ID": [f"{N - n:03}" for n in range(N)], "label": Y}, range(1, N + 1)).to_csv(
        "l.csv"
    )
    with pytest.raises(ValueError, match=r"Ids without a file \(12\): '012'"):
        fastmil.read("bags", labels="l.csv")


def test_a_table_whose_ids_would_be_fractions_needs_its_columns_named():
    np.savetxt("t.csv", np.column_stack([np.arange(len(X)) // SIZE, X]), delimiter=",")
    with pytest.raises(ValueError, match="no header"):
        fastmil.read("t.csv")


def test_files_lie_at_any_depth_and_go_by_their_paths_if_their_names_repeat():
    for name in ("a", "p1/b", "p2/eeg/c"):
        np.save(made(f"bags/{name}.npy"), X[:2])
    assert fastmil.read("bags")[0].ids.tolist() == ["a", "b", "c"]
    np.save("bags/p1/c.npy", X[:3])
    labels = {"a.nii.gz": 0, "b.ome.tif": 0, "scans/p1/c.svs": 1, "eeg/c": 2}
    bags, y = fastmil.read("bags", labels=labels)
    assert (bags.ids.tolist(), y.tolist()) == (["a", "p1/b", "p1/c", "p2/eeg/c"], [0, 0, 1, 2])
    with pytest.raises(ValueError, match="'c' could mean several: 'p1/c', 'p2/eeg/c'"):
        fastmil.read("bags", labels={"c": 1})


def test_a_patient_without_a_slide_can_be_skipped():
    np.save(made("bags/a.npy"), X)
    labels = pd.DataFrame({"slide": ["a", None], "label": [0, 1]})
    with pytest.warns(UserWarning, match="without an id"):
        assert len(fastmil.read("bags", labels=labels, skip_unmatched=True)[0]) == 1


@pytest.mark.filterwarnings("ignore:Left out the columns of text")
def test_a_folder_s_features_are_chosen_for_all_files_and_again_by_predict():
    for n, (name, rows) in enumerate(TABLE.groupby("bag")):
        rows = rows[["u", "v"]].assign(call=None if n == 0 else "D1", score=[None, 1, n])
        rows.to_csv(made(f"bags/{name}.csv"), index=False)
    FACTS[["bag", "grade"]].to_csv("l.csv", index=False)
    assert main(["fit", "bags", "--labels", "l.csv", "--ignore", "score", "-o", "model"]) == 0
    assert fastmil.load("model").feature_names_in_.tolist() == ["u", "v"]
    assert main(["predict", "model", "bags", "-o", "p.csv"]) == 0
    assert pd.read_csv("p.csv").bag.tolist() == IDS


def test_subfolders_of_h5ad_files_are_classes():
    for name in ("ill/a", "well/b"):
        anndata.AnnData(X).write_h5ad(made(f"cells/{name}.h5ad"))
    assert fastmil.read("cells")[1].tolist() == ["ill", "well"]


def test_lists_in_parquet_count_against_the_limit():
    pd.DataFrame({"bag": 0, "e": list(np.zeros((3000, 1024), "f4"))}).to_parquet("t.parquet")
    with fastmil.memory_limit("2MB"), pytest.raises(ValueError, match="too large"):
        fastmil.read("t.parquet")


def test_hdf5_arrays_that_are_not_there_are_refused():
    h5py = pytest.importorskip("h5py")
    with h5py.File("a.h5", "w") as file:
        layout = h5py.VirtualLayout((9, 3), "f4")
        layout[:] = h5py.VirtualSource("gone.h5", "features", (9, 3))
        file.create_virtual_dataset("features", layout)
    with pytest.raises(ValueError, match=r"gone\.h5, which is not there"):
        fastmil.read("a.h5")
    with h5py.File("b.h5", "w") as file:
        file["features"] = X
        file.create_dataset("w", (10**11,), "f4", chunks=True)
    with pytest.raises(ValueError, match="weights of shape"):
        fastmil.read("b.h5", weight="w")
