"""One rule reads the numbers of features, labels, times and covariates."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal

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
from inputs import labels_by_id

pytestmark = pytest.mark.usefixtures("in_empty_folder")
ROLES = ("feature", "label", "time", "covariate")
LARGE = [1234.5 + 1000 * n for n in range(24)]


def german(text):
    return text.translate(str.maketrans(",.", ".,"))


def read_as(role, cells, sep, **options):
    """The cells, as the reader gives them in this role."""
    columns = {"slide": IDS, "x": cells, "dead": Y}
    path = table("t.csv", columns, sep=sep)
    if role == "feature":
        return [bag.item() for bag in fastmil.read(path, label="dead", **options)[0]]
    named = {
        "label": {"label": "x"},
        "time": {"time": "x", "event": "dead"},
        "covariate": {"label": "dead", "covariates": "x"},
    }
    bags, y = fastmil.read(bag_folder(), labels=path, **named[role], **options)
    if role == "covariate":
        return bags.covariates.ravel()
    return y["time"] if role == "time" else y


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    ("form", "sep"),
    [
        ("{}".format, ","),
        ("{:,}".format, ","),
        ("{:,}".format, "\t"),
        (lambda x: german(f"{x}"), ";"),
        (lambda x: german(f"{x}"), ","),
        (lambda x: german(f"{x:,}"), ";"),
        (lambda x: f"{x:,}".replace(",", "\N{NARROW NO-BREAK SPACE}"), ";"),
        (lambda x: f"{x:,}".replace(",", "'"), ";"),
    ],
)
def test_each_form_gives_the_same_numbers_in_each_role(role, form, sep):
    assert_array_equal(read_as(role, list(map(form, LARGE)), sep), LARGE)


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("sep", [",", ";", "\t"])
@pytest.mark.parametrize("thousands", [",", "."])
def test_a_sign_that_may_part_thousands_is_asked_about(role, sep, thousands):
    cells = [f"{days:,}".replace(",", thousands) for days in DAYS]
    with pytest.raises(ValueError, match=r"line 11 has '1.030' in column 'x'.*decimal="):
        read_as(role, cells, sep)
    assert_array_equal(read_as(role, cells, sep, decimal=german(thousands)), DAYS)
    small = [days / 1000 if days > 999 else days for days in DAYS]
    assert_allclose(read_as(role, cells, sep, decimal=thousands), small)


def test_another_column_shows_the_decimal_mark():
    columns = {"slide": IDS, "days": [f"{d:,}" for d in DAYS], "dead": Y, "age": noise(24)}
    found = labels_by_id(bag_folder(), labels=table("t.csv", columns), time="days", event="dead")
    assert found == by_id(OUTCOMES)


def test_a_mark_that_shows_only_far_down_is_followed():
    cells = ["1.500"] * 300 + ["2,5"]
    bags, _ = fastmil.read(table("t.csv", {"bag": "a", "f": cells}, sep=";"))
    assert bags[0][[0, -1], 0].tolist() == [1500, 2.5]


def test_joined_tables_each_keep_their_mark():
    slides = table("s.csv", {"slide": IDS, "case": PATIENTS, "size": noise(24)})
    months = [6.5 * (1 + n % 5) for n in range(24)]
    patients = table("p.csv", {"case": PATIENTS, "months": months, "dead": Y}, sep=";", decimal=",")
    options = {"time": "months", "event": "dead", "covariates": "size"}
    bags, y = fastmil.read(bag_folder(), labels=[slides, patients], **options)
    assert (y["time"].tolist(), bags.covariates.ravel().tolist()) == (months, noise(24).tolist())


@pytest.mark.parametrize(
    "cells", [[">5000", *LARGE[1:]], ["<0.1", 0.5, 1.5, 2] * 6, [f"{d} nM" for d in DAYS]]
)
def test_measurements_do_not_become_classes_in_silence(cells):
    with pytest.raises(
        ValueError, match=f"look like measurements, but one is '{cells[0]}', in line 2"
    ):
        read_as("label", cells, ",")


def test_covariates_from_python_follow_the_rule():
    X = noise((3, 1, 1))
    assert fastmil.Bags(X, covariates=["1,5", "2", "1.000,5"]).covariates.ravel().tolist() == [
        1.5,
        2,
        1000.5,
    ]
    with pytest.raises(ValueError, match="'1,015' for bag 2"):
        fastmil.Bags(X, covariates=["470", "2", "1,015"])


def test_a_list_in_a_column_that_is_no_number_multiplies_nothing():
    path = table("t.tsv", {"bag": ["0,1", "0,2"], "gleason": "3,4", "f": ["1.230", "2.500"]})
    assert [bag.item() for bag in fastmil.read(path, ignore="gleason")[0]] == [1.23, 2.5]
    with pytest.raises(ValueError, match="decimal="):
        fastmil.read(path)


def test_stacked_tables_each_keep_their_mark():
    first = table("a.csv", {"slide": IDS[:2], "label": ["30.280", "0.740"]})
    second = table("b.csv", {"slide": IDS[2:4], "label": ["29,440", "1,250"]}, sep=";")
    with pytest.raises(ValueError, match=r"b\.csv: line 2 has '29,440'"):
        fastmil.read(bag_folder(IDS[:4]), labels=[first, second])
    _, y = fastmil.read("bags", labels=[first, second], decimal=",", sep=";")
    assert y.tolist() == [30.28, 0.74, 29.44, 1.25]


def test_a_model_s_decimal_mark_is_not_forced_on_other_files():
    cells = [f"{1 + n / 8:.3f}" for n in range(24)]
    table("ours.csv", {"bag": IDS, "f": map(german, cells), "label": LARGE}, sep=";", decimal=",")
    table("theirs.csv", {"bag": IDS, "f": cells})
    said("fit ours.csv --decimal , --effort quick -o m")
    assert said("predict m ours.csv") == said("predict m theirs.csv")


@pytest.mark.parametrize("classes", [["10²", "10³"], ["1-", "1"], ["(1)", "1"]])
def test_classes_that_only_look_like_numbers_stay_text(classes):
    assert read_as("label", classes * 12, ",")[:2].tolist() == classes
