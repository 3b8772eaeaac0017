"""Options together: each bag keeps its own label and patient, and no such column is a feature."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastmil

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.filterwarnings("ignore:Several bags share"),
]
IDS, Y, PATIENTS = list("abcd"), [0, 1, 0, 1], ["p1", "p1", "p2", "p3"]
X = np.random.default_rng(0).normal(size=(8, 2))


def table(**columns):
    columns = {name: np.repeat(cells, 2) for name, cells in ({"bag": IDS} | columns).items()}
    return pd.DataFrame(X, columns=["f", "g"]).assign(**columns)


def folder(names=IDS, frame=None):
    for number, name in enumerate(names):
        Path("bags", name).parent.mkdir(parents=True, exist_ok=True)
        if frame is None:
            np.save(f"bags/{name}.npy", X[:2])
        else:
            frame[2 * number :][:2].drop(columns="bag").to_csv(f"bags/{name}.csv", index=False)
    return "bags"


def test_tables_are_joined_by_the_patient_and_not_by_their_row_numbers():
    slides = pd.DataFrame({"slide": IDS, "case_id": [1, 1, 2, 3], "n": range(4)}).reset_index()
    cases = pd.DataFrame({"case_id": [3, 2, 1, 9], "label": [0, 1, 1, 0], "n": range(4)})
    bags, y = fastmil.read(folder(), labels=[slides, cases.reset_index()])
    assert (y.tolist(), bags.groups.tolist()) == ([1, 1, 1, 0], [1, 1, 2, 3])


def test_a_patient_is_the_group_also_as_a_key_or_a_part_of_the_id():
    labels = pd.DataFrame({"patient_id": ["p1", "p2", "p3"], "label": [0, 1, 1]})
    for options in ({"labels": labels, "on": "patient_id"}, {"bag": ["patient_id", "bag"]}):
        assert fastmil.read(table(patient_id=PATIENTS), **options)[0].groups.tolist() == PATIENTS


def test_a_patient_outranks_the_finer_key_of_a_pattern():
    labels = pd.DataFrame(
        {"sample": ["A-1", "A-2", "B-1"], "case_id": list("AAB"), "label": [0, 0, 1]}
    )
    options = {"labels": labels, "id_pattern": r"\w-\d"}
    files = folder(["A-1-x", "A-1-y", "A-2-x", "B-1-x"])
    assert fastmil.read(files, **options)[0].groups.tolist() == list("AAAB")
    assert fastmil.read(files, merge="case_id", **options)[0].ids.tolist() == ["A", "B"]


def test_a_table_that_only_chooses_or_groups_bags_leaves_them_their_labels():
    side = pd.DataFrame({"bag": IDS, "qc": ["ok", "ok", "ok", "bad"]})
    assert fastmil.read(table(label=Y), labels=side, where={"qc": "ok"})[1].tolist() == Y[:3]
    side = pd.DataFrame({"slide": IDS, "case_id": PATIENTS})
    assert fastmil.read(folder(["n/a", "t/b", "n/c", "t/d"]), labels=side)[1].tolist() == list(
        "ntnt"
    )


def test_labels_may_have_their_ids_in_an_unnamed_index():
    assert fastmil.read(folder(), labels=pd.DataFrame({"label": Y}, IDS[::-1]))[0].ids[0] == "d"


def test_neither_a_partition_nor_the_label_s_twin_is_a_feature():
    table(label=Y, plate=[1, 1, 2, 2]).to_parquet("t.parquet", partition_cols=["plate"])
    assert fastmil.read("t.parquet")[0].feature_names == ["f", "g"]
    labels = pd.DataFrame({"bag": IDS, "dx": [1, 1, 0, 0]})
    assert fastmil.read(table(dx=Y), labels=labels)[0].feature_names == ["f", "g"]


def test_genotypes_signs_and_dates_are_values():
    days = pd.date_range("2020-01-01", periods=4)
    frame = table(gene=["Aa", "AA", "aa", "Aa"], er=list("+-+-"), day=days)
    options = {"features": ["f", "g"], "covariates": "er"}
    bags, _ = fastmil.read(frame, where={"gene": "Aa"}, **options)
    assert (bags.ids.tolist(), bags.covariates.tolist()) == (["a", "d"], [["+"], ["-"]])
    assert fastmil.read(frame, where={"day": "2020-01-02"}, **options)[0].ids.tolist() == ["b"]


def test_a_table_of_labels_outranks_stored_survival():
    y = np.rec.fromarrays([np.ones(4, bool), np.arange(1.0, 5)], names="event,time")
    np.savez("t.npz", X=X, offsets=range(0, 9, 2), ids=IDS, y=y)
    assert fastmil.read("t.npz")[1].tolist() == y.tolist()
    assert fastmil.read("t.npz", labels=dict(zip(IDS, Y, strict=True)))[1].tolist() == Y


def test_a_folder_s_own_columns_may_choose_its_rows():
    files = folder(["n/a", "t/b", "n/c", "t/d"], table().assign(cell=["T", "B"] * 4))
    for labels in (None, pd.DataFrame({"name": IDS, "label": list("ntnt")})):
        bags, y = fastmil.read(files, labels=labels, where={"cell": "T"})
        assert (bags.sizes.tolist(), y.tolist()) == ([1] * 4, list("nntt"))


def test_a_column_of_the_labels_can_be_ignored():
    labels = pd.DataFrame({"slide": IDS, "case_id": ["p", "p", "q", None], "label": Y})
    assert fastmil.read(folder(), labels=labels, ignore="case_id")[0].groups is None


def test_a_patient_in_a_flat_arff_is_no_feature():
    head = "@attribute b string\n@attribute patient {p,q}\n@attribute f real\n@attribute c {0,1}\n"
    Path("t.arff").write_text(f"{head}@data\na,p,0.5,0\nb,p,0.1,1\nc,q,0.7,1\n")
    bags, _ = fastmil.read("t.arff")
    assert (bags.feature_names, bags.groups.tolist()) == (["f"], ["p", "p", "q"])
