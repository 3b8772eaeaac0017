"""No command loses data or work, and a model is given its bags as it learnt them."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import fastmil
from fastmil.cli.main import main
from inputs import (
    LABELS,
    SLIDES,
    X,
    command,
    command_with_signal,
    fit,
    rows,
    slide_folder,
    toy_bags,
    write,
)
from samples import planted

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.filterwarnings("ignore"),  # the tests that need warnings record them
]


def test_fit_does_not_overwrite_the_data_file_behind_a_names_file():
    write("c.names", "0,1.", "bag: symbolic.", "instance: symbolic.", "f1: continuous.")
    write("c.data", *(f"b{n // 2},i{n},{n % 5 + n // 2 % 2 * 9},{n // 2 % 2}." for n in range(16)))
    before = Path("c.data").read_bytes()
    done = command("fit c.names --method pooled -o c.data")
    assert Path("c.data").read_bytes() == before
    assert done.returncode != 0
    assert "c.data" in done.stderr


def test_bad_heatmaps_path_is_found_before_the_bags_are_scored():
    fastmil.save(fit(*toy_bags()), "model.fastmil")
    slide_folder()
    np.save("slides/S07.npy", np.full((6, 4), np.nan))  # shows only once the features are read
    write("notes.txt", "a file, so it cannot hold a folder")
    done = command("predict model.fastmil slides --heatmaps notes.txt/maps")
    assert done.returncode != 0
    assert "notes.txt" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_terminated_fit_leaves_no_draft():
    Path("out").mkdir()
    done = command_with_signal("fit musk1 -o out/model.fastmil", "SIGTERM", during="fit")
    assert done.returncode != 0
    assert os.listdir("out") == []


def test_heat_maps_of_long_ids_can_be_told_apart():
    fastmil.save(fit(*toy_bags()), "model.fastmil")
    start = "cohort-a_site-01_scanner-b_stain-he_magnification-20x_block-07_"
    slide_folder([start + "left", start + "right"])
    done = command("predict model.fastmil slides --heatmaps maps")
    assert done.returncode == 0, done.stderr
    names = os.listdir("maps")
    assert [sum(end in name for name in names) for end in ("left", "right")] == [1, 1], names


def test_predict_remembers_the_bag_column_that_fit_was_given():
    bags, y = toy_bags()
    patients, slides = [f"p{n // 6}" for n in range(48)], [f"s{n // 3}" for n in range(48)]
    data = rows(patients, slides, *np.vstack(bags).T[:2], np.repeat(y, 6))
    write("toy.csv", "patient,slide,f1,f2,label", *data)
    done = command("fit toy.csv --bag patient --ignore slide --method pooled -o model.fastmil")
    assert done.returncode == 0, done.stderr
    done = command("predict model.fastmil toy.csv --json")
    predicted = [row["bag"] for row in json.loads(done.stdout or "[]")]
    told = "--bag" in done.stderr and "patient" in done.stderr
    assert predicted == [f"p{n}" for n in range(8)] or told


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
@pytest.mark.parametrize("output", ["link.csv", "store/S00.npy", "slides/S00.npy", "other.h5"])
def test_no_other_name_of_an_input_is_overwritten(output, capsys):
    slide_folder(folder="store")
    Path("slides").mkdir()
    for path in Path("store").iterdir():
        Path("slides", path.name).symlink_to(path.resolve())
    os.link(write("labels.csv", "slide_id,label", *rows(SLIDES, LABELS)), "link.csv")
    write("other.h5", "which a bag's file may link to")
    before = Path(output).read_bytes()
    assert main(f"fit slides --labels labels.csv -o {output}".split()) == 1
    assert output in capsys.readouterr().err
    assert Path(output).read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_hang_up_while_predictions_are_written_leaves_no_draft():
    fastmil.save(fastmil.fit(*toy_bags(), effort="quick"), "model.fastmil")
    slide_folder()
    Path("out").mkdir()
    line = "predict model.fastmil slides -o out/bags.csv --instances out/tiles.csv"
    assert command_with_signal(line, "SIGHUP", during="instance_scores").returncode == 129
    assert os.listdir("out") == []


def test_predict_remembers_the_key_and_takes_no_other_array_unasked(capsys):
    Path("slides").mkdir()
    for name, bag in zip(SLIDES, toy_bags()[0], strict=True):
        with h5py.File(f"slides/{name}.h5", "w") as file:
            file["features"], file["better"] = np.ones_like(bag), bag
    write("labels.csv", "slide_id,label", *rows(SLIDES, LABELS))
    assert main(["fit", "slides", "--labels", "labels.csv", "--key", "better", "-o", "m"]) == 0
    capsys.readouterr()
    assert main(["predict", "m", "slides", "--json"]) == 0
    assert [row["prediction"] for row in json.loads(capsys.readouterr().out)] == LABELS
    with h5py.File("new.h5", "w") as file:
        file["features"] = X
    assert main(["predict", "m", "new.h5"]) != 0
    assert "if not 'better', which array" in capsys.readouterr().err
    assert main(["predict", "m", "new.h5", "--key", "features"]) == 0


def test_a_model_does_not_impose_its_files_encoding_on_new_ones(capsys):
    bags, y = planted(20)
    owners = np.repeat(np.arange(20), list(map(len, bags)))
    frame = pd.DataFrame(np.vstack(bags)).add_prefix("f")
    frame = frame.assign(bag=[f"é{n}" for n in owners], label=y[owners])
    frame.to_csv("old.csv", index=False, encoding="latin-1")
    frame.to_csv("new.csv", index=False, encoding="utf-8")
    assert main(["fit", "old.csv", "--encoding", "latin-1", "--effort", "quick", "-o", "m"]) == 0
    assert main(["predict", "m", "new.csv", "-o", "out.csv"]) == 0
    assert pd.read_csv("out.csv").iloc[0, 0] == "é0"


def test_false_can_be_the_class_with_the_witnesses(in_empty_folder):
    bags, y = planted(20)
    frame = pd.DataFrame(np.vstack(bags)).add_prefix("f")
    owners = np.repeat(np.arange(20), list(map(len, bags)))
    frame.assign(bag=owners, label=y[owners] == 0).to_csv("t.csv", index=False)
    assert main(["fit", "t.csv", "--pos-label", "False", "--effort", "quick", "-o", "m"]) == 0
    model = fastmil.load("m")
    assert model.pos_label is not None
    assert not model.pos_label_
