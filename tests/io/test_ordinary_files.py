"""Files as people really save them read like clean ones."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastmil
from inputs import (
    LABELS,
    SLIDE_LABELS,
    SLIDES,
    TWO_BAGS,
    X,
    command,
    contents,
    labels_by_id,
    relational_arff,
    rows,
    slide_folder,
    write,
)

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.filterwarnings("ignore"),  # the tests that need warnings record them
]


def test_slides_with_a_blank_label_are_left_out_with_a_warning():
    table = write("labels.csv", "slide_id,label", *rows(SLIDES, [*LABELS[:6], "", ""]))
    with pytest.warns(Warning, match="S06"):
        found = labels_by_id(slide_folder(), labels=table)
    assert found == {slide: SLIDE_LABELS[slide] for slide in SLIDES[:6]}


def test_plus_and_minus_are_two_classes():
    table = write("labels.csv", "slide_id,label", *rows(SLIDES, "-+" * 4))
    found = labels_by_id(slide_folder(), labels=table)
    assert list(found) == SLIDES
    assert list(found.values()) in (["-", "+"] * 4, [0, 1] * 4, [-1, 1] * 4)


def test_id_column_needs_no_heading():
    table = write("labels.csv", ",label", *rows(SLIDES, LABELS))  # as pandas writes an index
    assert labels_by_id(slide_folder(), labels=table) == SLIDE_LABELS


def test_label_column_of_unusual_name_is_found_or_offered():
    patients = [f"p{n}" for n in range(8)]
    status = ["nonMSIH", "MSIH"] * 4
    write("labels.csv", "PATIENT,FILENAME,isMSIH", *rows(patients, SLIDES, status))
    slide_folder()

    def classes():
        done = command("fit slides --labels labels.csv --method pooled -o model.fastmil --json")
        if done.returncode:
            raise ValueError(done.stderr)
        return json.loads(done.stdout)["classes"]

    with pytest.raises(ValueError, match=r"--label; there are 'PATIENT', 'isMSIH'"):
        classes()


def test_title_line_may_hold_a_comma():
    table = write("labels.csv", "Cohort A, second batch", "slide_id,label", *rows(SLIDES, LABELS))
    assert labels_by_id(slide_folder(), labels=table) == SLIDE_LABELS


def test_comment_rows_are_skipped():
    path = write(
        "toy.csv",
        "bag,f1,f2,f3,label",
        "# first batch",
        "a,1.5,0,2,yes",
        "a,0,3,0,yes",
        "# second batch",
        "b,0,0,4.5,no",
    )
    assert contents(path) == TWO_BAGS


def test_header_cell_may_hold_a_line_break():
    header = 'bag,"area\n(um2)",f2,f3,label'
    path = write("toy.csv", header, "a,1.5,0,2,yes", "a,0,3,0,yes", "b,0,0,4.5,no")
    assert contents(path) == TWO_BAGS


def test_unused_columns_may_share_a_name():
    notes = ["rescanned"] * 8
    table = write("labels.csv", "slide_id,label,note,note", *rows(SLIDES, LABELS, notes, notes))
    assert labels_by_id(slide_folder(), labels=table) == SLIDE_LABELS


def test_label_table_may_be_an_xlsx_file():
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [("slide_id", "label"), *SLIDE_LABELS.items()]:
        book.active.append(row)
    book.save("labels.xlsx")
    assert labels_by_id(slide_folder(), labels="labels.xlsx") == SLIDE_LABELS


@pytest.mark.parametrize("extension", [".ome.tiff", ".isyntax"])
def test_ids_may_carry_a_long_or_double_extension(extension):
    table = write("labels.csv", "slide_id,label", *rows([s + extension for s in SLIDES], LABELS))
    assert labels_by_id(slide_folder(), labels=table) == SLIDE_LABELS


def test_feature_files_may_keep_the_extension_of_their_slide():
    table = write("labels.csv", "slide_id,label", *rows(SLIDES, LABELS))
    found = labels_by_id(slide_folder(suffix=".svs.npy"), labels=table)
    assert {name.removesuffix(".svs"): label for name, label in found.items()} == SLIDE_LABELS


def test_one_subfolder_a_class():
    slide_folder(SLIDES[0::2], folder="slides/normal")
    slide_folder(SLIDES[1::2], folder="slides/tumor")
    found = labels_by_id("slides")
    assert {Path(name).name: label for name, label in found.items()} == SLIDE_LABELS


def test_pt_file_may_hold_a_list_of_tensors():
    torch = pytest.importorskip("torch")
    torch.save([torch.tensor(row) for row in X], "slide.pt")  # one for each instance
    assert [bag.tolist() for bag in fastmil.read("slide.pt")[0]] == [X.tolist()]


def test_pt_file_may_hold_a_numpy_array():
    torch = pytest.importorskip("torch")
    torch.save(X, "slide.pt")
    assert [bag.tolist() for bag in fastmil.read("slide.pt")[0]] == [X.tolist()]


def test_from_frame_takes_a_polars_frame():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"bag": ["a", "b", "a"], "f1": [1.5, 2.5, 3.5], "f2": [4, 5, 6]})
    bags = fastmil.Bags.from_frame(frame, bag="bag")
    assert (bags.ids.tolist(), bags.feature_names) == (["a", "b"], ["f1", "f2"])
    assert [bag.tolist() for bag in bags] == [[[1.5, 4], [3.5, 6]], [[2.5, 5]]]


def test_arff_instances_may_be_sparse():
    path = relational_arff(r'a,"{0 1.5,2 2}\n{1 3}",yes', 'b,"{2 4.5}",no')
    assert contents(path) == TWO_BAGS


def test_arff_instances_may_have_weights():
    path = relational_arff(r'a,"1.5,0,2,{2}\n0,3,0,{0.5}",yes', 'b,"0,0,4.5",no')
    assert contents(path) == TWO_BAGS


def test_arff_values_may_be_separated_by_tabs():
    path = relational_arff('a\t"1.5\t0\t2\\n0\t3\t0"\tyes', 'b\t"0\t0\t4.5"\tno')
    assert contents(path) == TWO_BAGS


def test_keel_dat_file():
    path = write(
        "toy.dat",
        "@relation toy",
        "@attribute Bag_ID {a, b}",
        "@attribute f1 real [0.0, 1.5]",
        "@attribute f2 integer [0, 3]",
        "@attribute f3 real [0.0, 4.5]",
        "@attribute Class {no, yes}",
        "@inputs Bag_ID, f1, f2, f3,",
        "@outputs Class",
        "@data",
        "a, 1.5, 0, 2.0, yes",
        "a, 0.0, 3, 0.0, yes",
        "b, 0.0, 0, 4.5, no",
    )
    assert contents(path) == TWO_BAGS


def test_h5ad_file_has_a_bag_for_each_sample():
    anndata, pandas = pytest.importorskip("anndata"), pytest.importorskip("pandas")
    cells = anndata.AnnData(
        np.array([[1.5, 0, 2], [0, 0, 4.5], [0, 3, 0]], np.float32),
        obs=pandas.DataFrame(
            {"sample": ["a", "b", "a"], "disease": ["yes", "no", "yes"]}, ["c1", "c2", "c3"]
        ),
        var=pandas.DataFrame(index=["g1", "g2", "g3"]),
    )
    cells.write_h5ad("cells.h5ad")
    assert contents("cells.h5ad", bag="sample", label="disease") == TWO_BAGS


def test_numbers_may_have_a_unicode_minus():
    minus = "\N{MINUS SIGN}"
    path = write("toy.csv", "bag,f1,f2,label", f"a,{minus}1.5,2,yes", f"b,0.5,{minus}3,no")
    assert contents(path) == {"a": ([[-1.5, 2]], "yes"), "b": ([[0.5, -3]], "no")}


@pytest.mark.parametrize(
    ("cell", "sep", "other"),
    [
        ("(1234.5)", ",", "2.5"),
        ("1234.5-", ",", "2.5"),
        ('"-1,234.5"', ",", "2.5"),
        ("-1.234,5", ";", "2,5"),
        ("-1\N{NO-BREAK SPACE}234,5", ";", "2,5"),
        ("\N{EN DASH}1234,5", ";", "2,5"),
        ("-\N{FULLWIDTH DIGIT ONE}234.5", ",", "2.5"),
    ],
)
def test_numbers_as_spreadsheets_show_them(cell, sep, other):
    path = write("toy.csv", *rows(["bag", "a", "b"], ["f", cell, other], ["label", 1, 0], sep=sep))
    assert contents(path) == {"a": ([[-1234.5]], 1), "b": ([[2.5]], 0)}


CLEAN = ["bag,f1,f2,f3,label", "a,1.5,0,2,yes", "a,0,3,0,yes", "b,0,0,4.5,no"]


@pytest.mark.parametrize(
    "lines",
    [
        [CLEAN[0], ",mm,kg,s,", *CLEAN[1:]],
        [*CLEAN, "Total,1.5,3,6.5,"],
        ["```csv", *CLEAN, "```"],
        ['"A title', 'in two lines"', *CLEAN],
        ["Run, of, 12 March, Lab four", *CLEAN],
        [*CLEAN[:2], "# rescanned, twice", *CLEAN[2:], "c,1,1,1,"],
    ],
)
def test_rows_that_are_no_instances(lines):
    assert contents(write("toy.csv", *lines)) == TWO_BAGS


def test_a_table_may_be_zipped_or_a_spreadsheet():
    with zipfile.ZipFile("toy.csv.zip", "w") as archive:
        archive.writestr("toy.csv", "\n".join(CLEAN))
        archive.writestr("__MACOSX/._toy.csv", "")
    pd.read_csv(write("toy.csv", *CLEAN)).to_excel("toy.xlsx", startrow=2)
    assert contents("toy.csv.zip") == contents("toy.xlsx") == TWO_BAGS


def test_blank_labels_in_other_formats():
    assert list(contents(relational_arff('a,"1,2,3",?', 'b,"1,2,3",no'))) == ["b"]
    np.savez("toy.npz", X=X, offsets=[0, 4, 8, 12], y=[1, np.nan, 0], ids=list("abc"))
    assert labels_by_id("toy.npz") == {"a": 1, "c": 0}
    table = write("toy.csv", "bag,f,p,q", "a,1.5,1,0", "b,2.5,,1", "c,3.5,0,1")
    assert labels_by_id(table, label=["p", "q"]) == {"a": [1, 0], "c": [0, 1]}


def test_a_row_without_a_label_needs_no_file():
    table = write("labels.csv", "slide_id,label", *rows(SLIDES, LABELS), "S99,")
    assert labels_by_id(slide_folder(), labels=table) == SLIDE_LABELS


def test_each_class_may_number_its_files_from_zero():
    slide_folder(["0", "1"], folder="slides/normal")
    slide_folder(["0"], folder="slides/tumor")
    assert labels_by_id("slides") == {
        "normal/0": "normal",
        "normal/1": "normal",
        "tumor/0": "tumor",
    }


def test_a_polars_frame_of_labels():
    labels = pytest.importorskip("polars").DataFrame({"slide_id": SLIDES, "label": LABELS})
    assert labels_by_id(slide_folder(), labels=labels) == SLIDE_LABELS


def test_an_h5ad_file_s_embedding_groups_and_candidates():
    obs = pd.DataFrame({"mouse": list("aba"), "cage": list("ppp"), "sick": [1, 0, 1]}, list("uvw"))
    cells = pytest.importorskip("anndata").AnnData(
        sparse.csr_matrix(X[:3]), obs, obsm={"X_pca": X[:3, :2]}
    )
    cells.write_h5ad("cells.h5ad")
    with pytest.raises(ValueError, match="bag=; there are 'mouse', 'cage', 'sick'"):
        fastmil.read("cells.h5ad")
    bags, y = fastmil.read("cells.h5ad", bag="mouse", label="sick", group="cage", key="X_pca")
    assert (bags[0].tolist(), y.tolist(), bags.groups.tolist()) == (
        X[[0, 2], :2].tolist(),
        [1, 0],
        ["p"] * 2,
    )


@pytest.mark.parametrize(
    "data",
    [
        [r'a "1.5 0 2\n0 3 0" yes', 'b , "0, 0, 4.5" , no % the last'],
        [r'{1 "1.5,0,2\n{1 3},{2}",2 yes}', r"{0 b,1 '{2 4.5}'},{3}"],
        [r'a,"1.5\t0\t2\r\n0\t3\t0",yes', "b,'0,0,4.5',no"],
    ],
)
def test_other_forms_that_weka_accepts(data):
    assert contents(relational_arff(*data)) == TWO_BAGS


class Harmful:
    def __reduce__(self):
        return Path("ran").touch, ()


def test_a_pt_file_runs_no_code_even_inside_an_array():
    torch = pytest.importorskip("torch")
    torch.save({"features": np.array([Harmful()], object)}, "slide.pt")
    with pytest.raises(ValueError, match="unsafe"):
        fastmil.read("slide.pt")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("cohort", "table"),
    [("brca", "brca_subset.csv"), ("rcc", "kidney_subset.csv"), ("nsclc", "lung_subset.csv.zip")],
)
def test_real_label_tables(data_folder, cohort, table):
    with np.load(data_folder / "slides" / f"tcga_{cohort}.npz") as data:
        ids, y, groups = (data[name].tolist() for name in ("ids", "y", "groups"))
    bags, found = fastmil.read(
        slide_folder(ids),
        labels=data_folder / "slides" / "tables" / f"tcga_{table}",
        label="oncotree_code",
        group="case_id",
        skip_unmatched=True,
    )
    assert sorted(zip(bags.ids, found, bags.groups, strict=True)) == sorted(
        zip(ids, y, groups, strict=True)
    )
