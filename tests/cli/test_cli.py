import csv
import json
import subprocess
import sys

import h5py
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

import fastmil
from fastmil.cli.main import main
from fastmil.cli.outputs import file_names
from samples import planted, rare_witnesses

IDS = ["007", "=1+1", "$a_b^$", *(f"s{n}" for n in range(21))]
GRID = 256 * np.column_stack(np.divmod(np.arange(100), 10))


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    (folder / "slides").mkdir()
    X, y, _ = rare_witnesses(24, 100, 8, 0.1, shift=12)
    for name, bag in zip(IDS, X, strict=True):
        with h5py.File(folder / "slides" / f"{name}.h5", "w") as file:
            file["features"], file["coords"] = bag, GRID
    rows = (f"{name},{['normal', 'cancer'][label]}" for name, label in zip(IDS, y, strict=True))
    (folder / "labels.csv").write_text("\n".join(["slide_id,label", *rows]))
    return folder


@pytest.fixture
def run(cohort, monkeypatch, capsys):
    monkeypatch.chdir(cohort)

    def run_line(line, status=0):
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        assert err.count("\n") == bool(status)
        return err if status else out

    return run_line


def test_from_slides_to_heat_maps(run, cohort):
    info = json.loads(run("info slides --labels labels.csv --json"))
    assert (info["bags"], info["classes"], info["coords"]) == (
        24,
        {"cancer": 12, "normal": 12},
        True,
    )
    assert json.loads(run("cv slides --labels labels.csv --folds 2 --json"))["auc"] > 0.9
    assert "positive class:    cancer" in run("fit slides --labels labels.csv -o model")
    run("predict model slides -o bags.csv --instances tiles.csv --heatmaps maps")

    bags, tiles = (
        list(csv.DictReader((cohort / n).read_text().splitlines()))
        for n in ("bags.csv", "tiles.csv")
    )
    predictions = {row["bag"]: row["prediction"] for row in bags}
    assert (predictions["007"], predictions["'=1+1"]) == ("normal", "cancer")
    assert run("predict model slides") == (cohort / "bags.csv").read_text()
    own = sorted(
        (row for row in tiles if row["bag"] == "s0"), key=lambda row: -float(row["score_cancer"])
    )
    assert {row["x"] for row in own[:10]} == {"0"}

    assert len(list((cohort / "maps").iterdir())) == 24
    picture = imread(cohort / "maps" / "s0.png")[:, :500]
    red_columns = np.nonzero(picture[..., 0] - picture[..., 2] > 0.2)[1]
    assert len(red_columns) > 5000
    assert np.ptp(red_columns) < 70


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("info nowhere.csv", "nowhere.csv: No such file"),
        ("info labels.csv --bag patient", "no column named 'patient'"),
        ("info slides --group case", "'case' must be columns of --labels"),
        ("fit slides -o out", "Give a table of them with --labels"),
        ("fit musk1 -o no/out", "there is no folder no"),
        ("fit musk1 -o out --pos-label 5", "pos_label is '5'"),
        ("fit slides --labels labels.csv -o labels.csv", "already an input"),
        ("cv musk1 --memory lots", "'4GB'"),
        ("predict labels.csv slides -o out", "not a fastmil model"),
    ],
)
def test_an_error_is_one_line_and_leaves_no_file(run, cohort, line, message):
    before = set(cohort.iterdir())
    assert message in run(line, status=1)
    assert set(cohort.iterdir()) == before


def test_as_a_module_without_the_extras():
    blocked = "import sys; sys.modules.update(dict.fromkeys(['pyarrow', 'h5py', 'anndata']))"
    code = f"{blocked}; import runpy; runpy.run_module('fastmil', run_name='__main__')"
    result = subprocess.run(
        [sys.executable, "-c", code, "info", "musk1"], capture_output=True, text=True
    )
    assert "476" in result.stdout


def test_file_names_stay_inside_their_folder_and_apart():
    assert file_names(["../x", "A", "a", "a/b", "a\\b"]) == ["_._x", "A", "a~2", "a_b", "a_b~2"]
    assert file_names(["NUL", "com1.a", "Conrad"]) == ["NUL_", "com1_.a", "Conrad"]


def test_plots_show_the_model_s_own_figures():
    model = fastmil.fit(*planted())
    curve, board, strip = Figure().subplots(3)
    assert fastmil.plot.score_against_k(model, curve) is curve
    scores = {row["inner_score"] for row in model.leaderboard_ if row["family"] == "soft_bag"}
    assert set(curve.lines[0].get_ydata()) <= scores
    assert curve.get_xticklabels()[-1].get_text() == "all"
    assert len(fastmil.plot.leaderboard(model, board).texts) == len(model.blend_)
    fastmil.plot.heatmap(
        [3.0, -1.0], ax=strip, title=r"$\nonsense$"
    ).figure.draw_without_rendering()
    assert strip.collections[0].get_clim() == (-3, 3)
    with pytest.raises(ValueError, match="one bag's, for one class"):
        fastmil.plot.heatmap(np.ones((3, 2)))


def test_prediction_reads_only_the_model_s_columns_and_spares_its_inputs(run, cohort):
    rows = "".join(f"m{n // 2},{n % 4 // 2 + n / 100},{n % 4 // 2}\n" for n in range(16))
    (cohort / "train.csv").write_text("bag,f,label\n" + rows)
    (cohort / "new.csv").write_text("bag,date,f,pIC50,label\na,2020-01-02,1.1,,\nb,,0.1,3,0\n")
    run("fit train.csv -o small")
    assert [row["prediction"] for row in json.loads(run("predict small new.csv --json"))] == [1, 0]
    (cohort / "texts").mkdir()
    (cohort / "texts" / "a.csv").write_text("f\n1\n")
    assert "among the bags' files" in run("predict small texts -o texts/a.csv", status=1)


def test_prediction_needs_neither_all_labels_nor_a_sparse_file_s_last_feature(tmp_path, capsys):
    model = fastmil.SoftBagSVM().fit(*planted())
    fastmil.save(model, tmp_path / "m")
    (tmp_path / "new.svm").write_text("1:a:1 1:1 2:2\n2:b:? 1:3\n")
    assert main(["predict", str(tmp_path / "m"), str(tmp_path / "new.svm"), "--json"]) == 0
    bags = np.zeros((2, 1, model.n_features_in_))
    bags[:, 0, :2] = [[1, 2], [3, 0]]
    scores = [row["score_1"] for row in json.loads(capsys.readouterr().out)]
    assert scores == pytest.approx(model.decision_function(bags), abs=1e-5)
