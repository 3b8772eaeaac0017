import gzip
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastmil
from fastmil import Bags

CLEAN = "bag,f1,f2,label\n007,1.5,2,yes\nnan,3.25,-4,no\n007,5,6e-1,yes\n7,0.5,8,no\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="data.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return fastmil.read(tmp_path / name, **options)

    return read_text


def assert_clean(bags, y):
    assert bags.ids.tolist() == ["007", "nan", "7"]
    assert [bag.tolist() for bag in bags] == [[[1.5, 2], [5, 0.6]], [[3.25, -4]], [[0.5, 8]]]
    assert y.tolist() == ["yes", "no", "no"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "  "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",,,\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("bag", "Bag ID").replace("label", "LABEL"),
        CLEAN.replace("6e-1,yes", "6e-1,"),
        SEMICOLONS,
        SEMICOLONS.replace(".", ","),
        "sep=;\n" + SEMICOLONS,
        "Conformers of batch 3\n\n" + CLEAN,
        "Conformers, batch 3,,\n,,,\n" + CLEAN,
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert_clean(*read(text))


def test_other_containers(read, tmp_path):
    assert_clean(*read(gzip.compress(CLEAN.encode()), "data.CSV.gz"))
    assert_clean(*read(CLEAN.encode("utf-16"), encoding="utf-16"))
    frame = pd.read_csv(
        tmp_path / "data.csv", encoding="utf-16", dtype={"bag": str}, na_filter=False
    )
    frame.to_parquet(tmp_path / "data.parquet")
    assert_clean(*fastmil.read(tmp_path / "data.parquet"))
    assert_clean(Bags.from_frame(frame, bag="bag", ignore="label"), np.array(["yes", "no", "no"]))


def test_a_long_frame_of_mixed_types():
    X = np.random.default_rng(0).integers(-9, 9, (10_001, 3))
    frame = pd.DataFrame(X).astype({1: float}).assign(bag=np.arange(len(X)) // 7)
    assert np.array_equal(np.vstack(list(Bags.from_frame(frame, "bag"))), X)


def test_without_a_header(read):
    bags, y = read("1,a,1,2\n0,b,3,4\n1,a,5,6\n")
    assert (bags.ids.tolist(), y.tolist(), bags[0].tolist()) == (
        ["a", "b"],
        [1, 0],
        [[1, 2], [5, 6]],
    )
    bags, y = read("a,1,2,1\nb,3,4,0\n", bag=1, label=4)
    assert (y.tolist(), bags[1].tolist()) == ([1, 0], [[3, 4]])


def test_named_columns(read):
    text = "mol,name,who,x,y,f,a,b\nm,c1,p,0,1,9,1,0\nn,c2,q,2,3,8,1,1\nm,c3,p,4,5,7,1,0\n"
    with pytest.warns(UserWarning, match="columns of text 'name'"):
        bags, y = read(text, bag="MOL", label=["a", "b"], group="who", coords=["x", "y"])
    assert (bags.feature_names, bags.groups.tolist()) == (["f"], ["p", "q"])
    assert (y.tolist(), bags.coords[0].tolist()) == ([[1, 0], [1, 1]], [[0, 1], [4, 5]])


@pytest.mark.parametrize("text", ["bag,f\na,1\n", "bag,f,label\na,1,\nb,2,?\n"])
def test_no_labels(read, text):
    assert read(text)[1] is None


def test_a_feature_that_repeats_the_label(read):
    rows = "".join(f"b{n},{n % 4},{5 - n % 2},{n % 2}\n" for n in range(8))
    with pytest.warns(UserWarning, match="'stage', which repeats the label"):
        assert read("bag,f,stage,label\n" + rows)[0].feature_names == ["f"]
    assert_array_equal(read("bag,f,stage,label\n" + rows, ignore="stage")[0][3], [[3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n\n", "no table"),
        ("bag,f,label\n", "no rows"),
        (CLEAN.replace("6e-1,yes", "6e-1,no"), "'007' has conflicting labels"),
        (CLEAN.replace("8,no", "8,No"), "'no' and 'No' differ only in letter case"),
        (CLEAN.replace("3.25", ""), "line 3 has no value in column 'f1'"),
        ("Title\n\n" + CLEAN.replace("3.25", "3.2x"), "line 5 has '3.2x' in column 'f1'"),
        (CLEAN.replace("3.25", "inf"), "line 3 has infinity"),
        (CLEAN.replace("3.25", "3,25"), "line 3 has more than the 4 columns"),
        (CLEAN.replace("1.5", "1,5,5"), "line 2 has more than the 4 columns"),
        (CLEAN.replace("nan,", ","), "line 3 has no id"),
        (CLEAN.replace("f2", "f1"), "several columns named 'f1'"),
        (CLEAN.replace("bag", "compound"), "Name it with bag=.*'compound'"),
        ("bag;f;label\na;1,234;0\nb;2,500;1\n", "decimal comma or a thousands separator"),
        ("bag,f,g,label\na,5%,1,0\nb,6%,2,1\n", "line 2 has '5%'"),
        ("bag,f,g,label\na,5 mg,1,0\nb,6 mg,2,1\n", "line 2 has '5 mg'"),
        ("1,a,1,2\n0,a,3,4\n", "no header, so its columns were taken as label, bag"),
        (CLEAN.encode("utf-16"), "encoding='utf-16'"),
        (CLEAN.replace("yes", "sí").encode("cp1252"), "Save it as UTF-8"),
    ],
)
def test_a_bad_table_names_the_file_the_place_and_the_cause(read, text, message):
    with pytest.raises(ValueError, match=f"data.csv.*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("y,mol,0,1\n1,a,.5,2\n0,b,3,4\n", {"bag": "mol"}),
        ("tag,clip,63,125\n1,a,.5,2\n0,b,3,4\n", {"bag": "clip", "label": "tag"}),
        ("a,.5,2,1\nb,3,4,0\n", {"bag": "1", "label": "4"}),
        ('bag,note,f,g,label\na,"DMSO; 25 C",.5,2,1\nb,x|y;z,3,4,0\n', {"ignore": "note"}),
        ('"bag" "f" "g" "label"\n"1" "a" .5 2 1\n"2" "b" 3 4 0\n', {}),
        ("Run, of, 12 March, Lab 4\nbag,f,g,label\na,.5,2,1\nb,3,4,0\n", {"header": 2}),
        (
            "id,molecule_id,f,g,class,y\n1,a,.5,2,x,1\n2,b,3,4,x,0\n",
            {"bag": "molecule_id", "ignore": ["id", "class"]},
        ),
    ],
)
def test_headers_that_could_mislead(read, text, options):
    bags, y = read(text, **options)
    assert (bags.ids.tolist(), bags[0].tolist(), y.tolist()) == (["a", "b"], [[0.5, 2]], [1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("nan,", "NA,"), "id 'NA' form one bag"),
        (CLEAN.replace("8,no", "8,"), "without a label .*'7'"),
        ('bag,f,label\na,1,"1,2"\nb,2,"1,20"\n', "'1,2' is taken as one class"),
    ],
)
def test_doubtful_tables_warn(read, text, message):
    with pytest.warns(UserWarning, match=message):
        read(text)


def test_a_short_first_row_is_no_title(read):
    with pytest.raises(ValueError, match="line 1 has no value"):
        read("1,a,,\n1,a,3,2\n0,b,2,3\n0,b,2,3\n")


def test_a_column_of_row_ids_is_not_taken_for_the_bag(read):
    with pytest.raises(ValueError, match="every bag would have one row"):
        read("id,f\n" + "".join(f"{n},1\n" for n in range(5)))


def test_columns_without_names_have_one_number_everywhere(read):
    text = "1,a,0.5,1\n0,b,1.5,0\n1,c,2.5,1\n0,d,3.5,0\n1,e,0,1\n0,f,0,0\n1,g,1,1\n0,h,1,0\n"
    with pytest.warns(UserWarning, match="Left out the feature 4"):
        read(text)
    assert read(text, ignore=4)[0][1].tolist() == [[1.5]]
    with pytest.raises(ValueError, match="Name it with bag="):
        read(text, label=4)


def test_a_missing_pyarrow_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ImportError, match="Run: pip install pyarrow"):
        read("PAR1", "data.parquet")
