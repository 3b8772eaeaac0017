"""Tables of labels as they are downloaded, beside any source of bags."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastmil
from downloads import (
    DAYS,
    IDS,
    OUTCOMES,
    PATIENTS,
    Y,
    bag_folder,
    by_id,
    noise,
    said,
    table,
)
from inputs import labels_by_id, write

pytestmark = pytest.mark.usefixtures("in_empty_folder")
SURVIVAL = {"time": "days", "event": "status"}


def test_remarks_as_wide_as_the_table_and_a_status_with_its_code():
    remarks = ["#Patient\tDays\tStatus", "#STRING\tNUMBER\tSTRING", "#1\t1\t1"]
    status = ["0:DiseaseFree", "1:Recurred/Progressed"]
    rows = [f"{name}\t{days}\t{status[y]}" for name, days, y in zip(IDS, DAYS, Y, strict=True)]
    labels = write("clinical.txt", *remarks, "PATIENT_ID\tdays\tstatus", *rows)
    assert labels_by_id(bag_folder(), labels=labels, **SURVIVAL) == by_id(OUTCOMES)


@pytest.mark.parametrize("in_folder", [True, False])
def test_a_time_that_only_the_dead_have(in_folder):
    columns = {
        "slide": IDS,
        "status": np.where(Y, "Dead", "Alive"),
        "death": np.where(Y, np.array(DAYS, str), "'--"),
        "visit": np.where(Y, 5, DAYS),
    }
    if in_folder:
        source, options = bag_folder(), {"labels": table("l.csv", columns)}
    else:
        source, options = table("t.csv", columns | {"f": noise(24)}), {"features": "f"}
    with pytest.raises(ValueError, match=r"no time for 12 of the 12 bags.*name both with time="):
        fastmil.read(source, time="death", event="status", **options)
    assert labels_by_id(source, time=["death", "visit"], event="status", **options) == by_id(
        OUTCOMES
    )


def test_missing_files_that_are_all_of_one_class():
    folder = bag_folder([name for n, name in enumerate(IDS) if n % 2 or n > 18])
    with pytest.warns(UserWarning, match="Left out|depends on") as caught:
        fastmil.read(folder, labels=by_id(), skip_unmatched=True)
    assert "10 of the 12 bags whose 'label' is '0', but 0 of the 12 others" in str(
        caught[-1].message
    )


def test_a_column_of_censoring_that_is_given_as_the_event():
    labels = table("l.csv", {"slide": IDS, "AVAL": DAYS, "CNSR": Y})
    with pytest.raises(ValueError, match="Give it as censored="):
        fastmil.read(bag_folder(), labels=labels, time="AVAL", event="CNSR")


def test_tables_with_the_same_columns_are_stacked():
    frame = pd.DataFrame({"slide_id": IDS, "case_id": PATIENTS, "label": Y})
    labels = [table("train.csv", frame[:16]), table("test.tsv", frame.iloc[14:, ::-1])]
    assert labels_by_id(bag_folder(), labels=labels) == by_id()
    table("test.tsv", frame[16:].assign(case_id=""))
    with pytest.raises(ValueError, match=r"line 2 of test\.tsv has no id in column 'case_id'"):
        fastmil.read("bags", labels=labels, group="case_id")


def test_a_patient_s_rows_must_agree_where_they_are_used():
    slides = table("slides.csv", {"slide_id": IDS, "case_id": PATIENTS})
    columns = {"case_id": np.repeat(PATIENTS, 2), "label": np.repeat(Y, 2), "drug": ["a", "b"] * 24}
    options = {"labels": [slides, table("clinical.tsv", columns)], "group": "case_id"}
    assert labels_by_id(bag_folder(), **options) == by_id()
    with pytest.raises(ValueError, match="'S00' has conflicting drug values"):
        fastmil.read("bags", covariates="drug", **options)
    assert labels_by_id("bags", label="drug", where={"drug": "b"}, **options) == by_id("b" * 24)


@pytest.mark.parametrize("on", [("case_id", "PATIENT_ID"), ("PATIENT_ID", "case_id")])
def test_the_key_of_a_join(on):
    slides = table("slides.csv", {"slide_id": IDS, "case_id": PATIENTS})
    patients = {"PATIENT_ID": PATIENTS[::-1], "label": Y[::-1]}
    with pytest.raises(ValueError, match=r"cannot be joined.*on="):
        fastmil.read(bag_folder(), labels=[slides, table("p.csv", patients)])
    labels = [slides, table("p.csv", patients | {"case_id": range(24)})]
    with pytest.raises(
        ValueError, match=r"matches nothing: no 'case_id', such as 'P00'.* of p\.csv"
    ):
        fastmil.read("bags", labels=labels)
    assert labels_by_id("bags", labels=labels, on=on) == by_id()


@pytest.mark.parametrize("pattern", [r"P\d\d", r"scan-(\w+)-"])
def test_the_part_of_a_name_that_the_table_knows(pattern):
    names = [f"scan-{PATIENTS[n // 2]}-{n}" for n in range(24)]
    labels = table("l.csv", {"who": PATIENTS, "label": Y})
    with pytest.raises(ValueError, match="id_pattern="):
        fastmil.read(bag_folder(names), labels=labels)
    for source in ("bags", table("t.csv", {"bag": names, "f": noise(24)})):
        bags, y = fastmil.read(source, labels=labels, id_pattern=pattern)
        assert bags.ids.tolist() == names
        assert (y.tolist(), bags.groups.tolist()) == tuple(
            np.repeat(own[:12], 2).tolist() for own in (Y, PATIENTS)
        )


def write_source(kind):
    X, ids = noise((48, 2)), np.repeat(IDS, 2)
    frame = pd.DataFrame(X, columns=["u", "v"]).assign(bag=ids)
    if kind == ".npz":
        np.savez("t.npz", X=X, offsets=np.arange(25) * 2, ids=IDS)
    elif kind == ".parquet":
        frame.to_parquet("t.parquet")
    elif kind == ".arff":
        head = ["@relation r", "@attribute id string", "@attribute u real", "@attribute v real"]
        write(
            "t.arff",
            *head,
            "@attribute c {0}",
            "@data",
            *(f"{b},{u},{v},0" for u, v, b in frame.values),
        )
    elif kind == "AnnData":
        return pytest.importorskip("anndata").AnnData(X, frame[["bag"]].rename(index=str))
    else:
        table(f"t{kind}", frame)
    return f"t{kind}"


@pytest.mark.parametrize("kind", [".csv", ".parquet", ".npz", ".arff", "AnnData"])
def test_every_source_takes_a_table_of_labels(kind):
    columns = {"slide": IDS, "days": DAYS, "status": Y, "case": PATIENTS, "age": noise(24)}
    labels = table("l.csv", pd.DataFrame(columns)[:0:-1])
    with pytest.warns(UserWarning, match=r"without a label \(1\): 'S00'"):
        bags, y = fastmil.read(
            write_source(kind), labels=labels, group="case", covariates="age", **SURVIVAL
        )
    assert (bags.ids.tolist(), y.tolist(), bags.groups.tolist()) == (
        IDS[1:],
        OUTCOMES[1:],
        PATIENTS[1:],
    )
    assert_array_equal(bags.covariates.ravel(), noise(24)[1:])
    assert_array_equal(np.vstack(list(bags)), noise((48, 2))[2:])


def test_each_column_comes_from_the_table_that_has_it():
    cells = {"plate": np.repeat(["a", "b"], 4), "well": ["A1", "A1", "B1", "B1"] * 2}
    path = table(
        "cells.csv", cells | {"kind": list("xyxxxxxx"), "dose": np.repeat([1, 2], 4), "f": range(8)}
    )
    layout = table("map.csv", {"position": ["B1", "A1"], "label": ["drug", "none"], "age": [3, 4]})
    options = {"on": ("well", "position"), "where": {"kind": "x"}, "covariates": ["dose", "age"]}
    bags, y = fastmil.read(path, bag=["plate", "well"], labels=layout, site="plate", **options)
    assert dict(zip(bags.ids, y, strict=True)) == {
        "a/A1": "none",
        "a/B1": "drug",
        "b/A1": "none",
        "b/B1": "drug",
    }
    assert (bags.sizes.tolist(), bags.sites.tolist()) == ([1, 2, 2, 2], list("aabb"))
    assert (bags.feature_names, bags.covariates.tolist()) == (
        ["f"],
        [[1, 4], [1, 3], [2, 4], [2, 3]],
    )
    with pytest.raises(ValueError, match="'B1' could mean several: 'a/B1', 'b/B1'"):
        fastmil.read(path, bag=["plate", "well"], labels=layout, features="f")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_of_a_wide_table_only_the_columns_that_may_be_used_are_read(suffix):
    frame = pd.DataFrame(np.zeros((24, 3000), int)).add_prefix("g").assign(slide_id=IDS, TP53=Y)
    frame.to_parquet("l.parquet") if suffix == ".parquet" else table("l.csv", frame)
    assert labels_by_id(bag_folder(), labels=f"l{suffix}", label="TP53") == by_id()
    assert "and 80 more" in said(f"cv bags --labels l{suffix}")  # the columns that it offers


def test_a_flag_that_names_a_column_adds_up_or_is_refused():
    table(
        "t.csv", {"plate": list("aabb"), "well": list("xyxy"), "f": noise(4), "label": [0, 1] * 2}
    )
    assert "4: 'a/x', 'a/y', 'b/x'" in said("info t.csv --bag plate --bag well")
    for flag in ("group", "site", "weight", "event", "censored", "merge", "on", "fold-column"):
        assert f"--{flag} is given twice" in said(f"cv t.csv --{flag} plate --{flag} well")


def test_a_status_that_is_free_of_something_is_no_event():
    status = ["Progression-free", "Progressed", "Recurrence free", "recurrence"] * 6
    labels = table("l.csv", {"slide": IDS, "days": DAYS, "status": status})
    assert labels_by_id(bag_folder(), labels=labels, **SURVIVAL) == by_id(OUTCOMES)
    with pytest.raises(ValueError, match="'days' is to be predicted"):
        fastmil.read("bags", labels=labels, covariates="days", **SURVIVAL)


def test_a_key_that_no_table_has_is_refused():
    labels = [
        table("a.csv", {"slide": IDS, "case": PATIENTS}),
        table("b.csv", {"case": PATIENTS, "label": Y}),
    ]
    with pytest.raises(ValueError, match="on= names 'typo'"):
        fastmil.read(bag_folder(), labels=labels, on="typo")
