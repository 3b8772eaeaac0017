import sys
import warnings

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastmil
from fastmil import Bags

ARRAYS = {
    name: np.arange(3.0 * n).reshape(n, 3) + n for n, name in enumerate(["007", "7", "a.b"], 2)
}
LABELS = "case_id,slide_id,label\np,a.b.h5,tumor\nq,007,normal\np,7.svs,tumor\n"


def write_h5(path, X, key="features", **options):
    with h5py.File(path.with_name(path.name + ".h5"), "w") as file:
        file.create_dataset(key, data=X, **options)
        file["coords"] = X.reshape(-1, 3)[:, :2].astype(int)


def write_pt(path, X):
    torch = pytest.importorskip("torch")
    torch.save(torch.tensor(X), f"{path}.pt")


WRITERS = {
    "h5": write_h5,
    "one-row chunks": lambda path, X: write_h5(path, X.astype("f4"), chunks=(1, 3)),
    "ragged chunks": lambda path, X: write_h5(path, X[None], chunks=(1, 2, 3)),
    "split rows": lambda path, X: write_h5(path, X, chunks=(2, 2)),
    "feats": lambda path, X: write_h5(path, X[None].astype("f2"), "feats", compression="gzip"),
    "npy": lambda path, X: np.save(f"{path}.npy", X),
    "Fortran uint8": lambda path, X: np.save(f"{path}.npy", X.astype("u1", order="F")),
    "big-endian": lambda path, X: np.save(f"{path}.npy", X.astype(">f4")),
    "pt": write_pt,
    "csv": lambda path, X: np.savetxt(f"{path}.csv", X, delimiter=","),
    "pandas": lambda path, X: pd.DataFrame(X).to_csv(f"{path}.csv"),
    "named": lambda path, X: pd.DataFrame(X, columns=list("uvw")).to_csv(
        f"{path}.csv", index=False
    ),
}


def fill(folder, write=write_h5):
    for name, X in ARRAYS.items():
        write(folder / name, X)
    (folder / "labels.csv").write_text(LABELS)
    (folder / "._7.h5").write_text("what macOS leaves behind")
    return folder / "labels.csv"


@pytest.mark.parametrize("kind", WRITERS)
def test_files_are_joined_to_labels_by_id(tmp_path, kind):
    bags, y = fastmil.read(tmp_path, labels=fill(tmp_path, WRITERS[kind]), group="case_id")
    assert bags.ids.tolist() == ["a.b", "007", "7"]
    assert (y.tolist(), bags.groups.tolist()) == (["tumor", "normal", "tumor"], ["p", "q", "p"])
    for bag, name in zip(bags, bags.ids, strict=True):
        assert_array_equal(bag, ARRAYS[name])


def test_a_patient_s_slides_merge_into_one_bag(tmp_path):
    bags, y = fastmil.read(tmp_path, labels=fill(tmp_path), merge="case_id")
    assert (bags.ids.tolist(), y.tolist()) == (["p", "q"], ["tumor", "normal"])
    assert_array_equal(bags[0], np.vstack([ARRAYS["a.b"], ARRAYS["7"]]))
    assert bags.coords[0][:, 2].tolist() == [0] * 4 + [1] * 3
    assert_array_equal(
        bags._take(np.array([8, 0, 5])), [ARRAYS["007"][1], ARRAYS["a.b"][0], ARRAYS["7"][1]]
    )


def test_other_forms_of_labels(tmp_path):
    table = fill(tmp_path)
    table.write_text("7;1\n007;0\na.b;1\n")
    mapping = {"7": 1, "007": 0, "a.b": 1}
    for labels in (table, mapping, pd.Series(mapping), pd.DataFrame(mapping.items())):
        bags, y = fastmil.read(tmp_path, labels=labels)
        assert dict(zip(bags.ids, y, strict=True)) == mapping
    bags, y = fastmil.read(tmp_path)
    assert (bags.ids.tolist(), y) == (["007", "7", "a.b"], None)


def test_what_does_not_match_is_listed_and_shifts_no_label(tmp_path):
    table = fill(tmp_path)
    table.write_text("slide,label\ngone,0\n007,1\nblank,2\n7,3\n")
    (tmp_path / "blank.h5").touch()
    report = (
        r"without a file \(1\): 'gone'.*Empty files \(1\): 'blank'.*without a label \(1\): 'a.b'"
    )
    with pytest.raises(ValueError, match=report):
        fastmil.read(tmp_path, labels=table)
    with pytest.warns(UserWarning, match=report):
        bags, y = fastmil.read(tmp_path, labels=table, skip_unmatched=True)
    assert (bags.ids.tolist(), y.tolist()) == (["007", "7"], [1, 3])


def test_conflicts_are_errors(tmp_path):
    table = fill(tmp_path)
    table.write_text(LABELS.replace("7.svs,tumor", "7.svs,normal"))
    with pytest.raises(ValueError, match=r"labels\.csv: bag 'p' has conflicting labels"):
        fastmil.read(tmp_path, labels=table, merge="case_id")
    np.save(tmp_path / "wide.npy", np.ones((2, 9)))
    with pytest.raises(ValueError, match=r"wide\.npy has 9 features, but .*007\.h5 has 3"):
        fastmil.read(tmp_path)


def test_a_header_that_claims_too_much_is_refused(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("features", (10**12, 8), "f4", chunks=(1, 8))
    with pytest.raises(ValueError, match=r"huge\.h5: .* too large"):
        Bags.from_files([tmp_path / "huge.h5"])


def test_a_missing_library_gives_the_install_command(tmp_path, monkeypatch):
    fill(tmp_path)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match="Run: pip install h5py"):
        fastmil.read(tmp_path)


def test_accents_match_however_they_are_stored(tmp_path):
    np.save(tmp_path / "Mu\u0308ller.npy", np.ones((1, 1)))
    assert fastmil.read(tmp_path, labels={"M\u00fcller": 1})[0].ids.tolist() == ["M\u00fcller"]


def test_numbered_files_are_not_joined_to_the_wrong_numbers(tmp_path):
    for number in range(1, 5):
        np.save(tmp_path / f"{number}.npy", [[number]])
    labels = pd.DataFrame({"patient": [1, 2, 3, 4], "scan": [3.0, 4, 1, 2], "label": list("aabb")})
    with pytest.raises(ValueError, match="'patient', 'scan' all name files"):
        fastmil.read(tmp_path, labels=labels)
    bags, _ = fastmil.read(tmp_path, labels=labels.rename(columns={"scan": "slide_id"}))
    assert [bag.item() for bag in bags] == [3, 4, 1, 2]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("gone,tumor\n007,tumor\n7,normal\n", {}, "without a file \\(1\\): 'gone'"),
        (LABELS.replace("p,", "NA,"), {"merge": "case_id"}, "line 2 has 'NA', no id"),
    ],
)
def test_gaps_in_a_label_table(tmp_path, text, options, message):
    fill(tmp_path).write_text(text)
    with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match=message):
        fastmil.read(tmp_path, labels=tmp_path / "labels.csv", **options)


def test_the_columns_of_text_files(tmp_path):
    (tmp_path / "a.csv").write_text("tile,x,y,f,label\nt1,0,256,1.5,1\n")
    with pytest.warns(UserWarning, match="Left out the column 'label'"):
        bags, _ = fastmil.read(tmp_path, coords=["x", "y"], ignore="tile")
    assert (bags[0].tolist(), bags.coords[0].tolist()) == ([[1.5]], [[0, 256]])


def test_text_files_number_their_columns_from_one_and_are_checked_for_leaks(tmp_path):
    for n in range(8):
        (tmp_path / f"{n}.csv").write_text(f"7,8,{n}.5,{n % 2}\n9,6,0.25,{n % 2}\n")
    options = {"labels": {str(n): n % 2 for n in range(8)}, "coords": [1, 2]}
    with pytest.warns(UserWarning, match="Left out the feature 4"):
        fastmil.read(tmp_path, **options)
    assert fastmil.read(tmp_path, ignore=4, **options)[0][3].tolist() == [[3.5], [0.25]]
