"""No bag is lost or taken for another, and no column that tells a bag's identity passes unseen."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastmil
from samples import table_of, witnessed

pytestmark = [pytest.mark.usefixtures("in_empty_folder"), pytest.mark.filterwarnings("ignore")]
X, Y = witnessed(12)


def save(*names):
    for bag, path in zip(X, map(Path, names), strict=False):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, bag)
        elif path.suffix == ".xlsx":
            pd.DataFrame(bag).add_prefix("f").to_excel(path, index=False)
        else:
            pd.DataFrame(bag).add_prefix("f").to_csv(path, index=False)


def test_the_files_of_one_site_do_not_take_the_labels_of_another():
    save("f/siteB/s1.npy", "f/siteB/s2.npy")
    of_a, of_b = {"siteA/s1": 0, "siteA/s2": 1}, {"siteB/s1": 1, "siteB/s2": 0}
    with pytest.raises(ValueError, match="Ids without a file"):
        fastmil.read("f", labels=of_a)
    assert fastmil.read("f", labels=of_a | of_b, skip_unmatched=True)[1].tolist() == [1, 0]
    save("g/20x/s1.npy", "g/20x/s2.npy")
    assert fastmil.read("g", labels={"40x/s1": 1, "40x/s2": 0})[1].tolist() == [1, 0]
    assert fastmil.read("f", labels={"scans/s1.svs": 1, "scans/s2.svs": 0})[1].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("layout", "has_classes"),
    [
        ("{kind}/p{b}/HE", True),
        ("{part}/{kind}/s{b}", True),
        ("{kind}/{part}/s{b}", True),
        ("fold{patient}/{kind}/s{b}", True),
        ("{kind}/p{patient}/s{b}", False),
        ("sub-{patient}/eeg/s{b}", False),
    ],
)
def test_which_subfolders_are_the_classes(layout, has_classes):
    kinds, parts = ["normal"] * 4 + ["tumor"] * 4, ["train", "test"] * 4
    names = (layout.format(kind=kinds[b], part=parts[b], patient=b // 2, b=b) for b in range(8))
    save(*(f"f/{name}.npy" for name in names))
    bags, y = fastmil.read("f")
    if has_classes:
        assert y.tolist() == [kinds[(bag == X).all(axis=(1, 2)).argmax()] for bag in bags]
    else:
        assert y is None


def test_bags_in_a_second_format_are_read_or_named_but_side_files_are_neither():
    save("tables/s1.csv", "tables/s2.csv", "tables/s3.xlsx")
    assert fastmil.read("tables")[0].ids.tolist() == ["s1", "s2", "s3"]
    save("mixed/s1.npy", "mixed/s2.csv")
    with pytest.warns(UserWarning, match=r"another format.*s2\.csv"):
        fastmil.read("mixed")
    save("mixed/s1.csv", "mixed/notes.txt")
    assert fastmil.read("mixed")[0].ids.tolist() == ["s1"]


@pytest.mark.parametrize("name", ["Patient.ID", "Patient #", "Metadata_Patient", "USUBJID"])
@pytest.mark.parametrize("role", [None, "ignore", "covariates"])
def test_a_column_of_patients_groups_whatever_else_it_does(name, role):
    patients = [f"P{b // 2}" for b in range(12)]
    frame = table_of(X, label=Y, **{name: patients})
    assert fastmil.read(frame, **({role: name} if role else {}))[0].groups.tolist() == patients


def test_an_ignored_column_of_patients_may_have_gaps():
    frame = table_of(X, label=Y, case_id=[None, None, *"aabbccddee"])
    groups = fastmil.read(frame, ignore="case_id")[0].groups
    assert groups.tolist() == ["bag b0", "bag b1", *"aabbccddee"]


def test_row_numbers_are_no_feature_after_rows_were_shuffled_and_dropped():
    rng = np.random.default_rng(0)
    heights = 100 * np.arange(12).repeat(10) + np.tile(rng.permutation(50)[:10], 12)
    frame = table_of(X, label=Y).assign(X=range(120), heights=heights)
    for table in (frame.sample(frac=0.8, random_state=0), frame.assign(X=rng.permutation(120))):
        assert fastmil.read(table)[0].feature_names[6:] == ["heights"]


@pytest.mark.parametrize("heading", ["Unnamed: 0", "...1", "X", "index"])
def test_row_numbers_under_a_heading_are_no_ids(heading):
    save("f/1.npy", "f/2.npy", "f/3.npy")
    labels = pd.DataFrame({heading: [1, 2, 3], "name": ["003", "001", "002"], "label": [1, 0, 0]})
    with pytest.raises(ValueError, match="'003'"):
        fastmil.read("f", labels=labels)


def test_labels_as_r_writes_a_table():
    save("f/1.npy", "f/2.npy", "f/3.npy")
    Path("labels.txt").write_text('"ID" "label"\n"1" "3" 1\n"2" "1" 0\n"3" "2" 0\n')
    bags, y = fastmil.read("f", labels="labels.txt")
    assert dict(zip(bags.ids, y, strict=True)) == {"3": 1, "1": 0, "2": 0}


def test_what_tools_leave_in_a_folder_is_no_bag():
    names = [f"s{b}" for b in range(6)]
    save(*(f"f/{name}.csv" for name in names), "f/cache/axes.npy", "f/_temporary/s7.csv")
    assert fastmil.read("f")[0].ids.tolist() == names


def test_a_folder_s_files_count_together_against_the_memory_limit():
    Path("f").mkdir()
    for b in range(4):
        pd.DataFrame(np.zeros((5000, 100), int), [0] * 5000).add_prefix("f").to_csv(
            f"f/s{b}.csv.gz"
        )
    with fastmil.memory_limit("5MB"):
        fastmil.read("f/s0.csv.gz", bag="f0")
        with pytest.raises(ValueError, match="too large"):
            fastmil.read("f")


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m",
        "%b %Y",
        "%d. %m. %Y",
        "%Y-%b-%d",
        "%d%b%Y:%H:%M:%S",
        "%A, %d %B %Y",
        "%Y-%m-%d %H:%M UTC",
    ],
)
def test_dates(spelling):
    days = pd.date_range("1970-01-01", periods=12, freq="MS")
    bags, _ = fastmil.read(table_of(X, born=days.strftime(spelling)), covariates="born")
    assert bags.covariates[:, 0].tolist() == (days - days[0]).days.tolist()


def test_labels_that_may_be_one_number_or_two_classes():
    with pytest.raises(ValueError, match=r"'1\.10' in column 'label', beside '1\.1'"):
        fastmil.read(table_of(X, label=["1.1", "1.10", "2.1"] * 4))


def test_a_negated_event():
    frame = table_of(X, days=np.arange(1, 13), not_dead=Y)
    with pytest.raises(ValueError, match="its name says the opposite"):
        fastmil.read(frame, time="days", event="not_dead")
    assert fastmil.read(frame, time="days", censored="not_dead")[1]["event"].tolist() == list(
        Y == 0
    )
