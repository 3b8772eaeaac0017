"""Heat maps lie on the tissue, whatever units a tool has saved its tiles in."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import fastmil
from fastmil.cli import pictures
from fastmil.cli.main import main

pytestmark = [pytest.mark.usefixtures("in_empty_folder"), pytest.mark.filterwarnings("ignore")]

SIDE, MPP, WITNESS = 128, 0.5, 13
CORNERS = np.indices((6, 4)).reshape(2, -1).T * 192 + (64, 100)  # with gaps between the tiles
GREEN = (0, 200, 0)
TOOLS = {
    "CLAM": (CORNERS, {}, {"patch_size": SIDE // 2, "patch_level": 1}),
    "TRIDENT": (CORNERS, {}, {"patch_size": 32, "patch_size_level0": SIDE}),
    "STAMP": (CORNERS * MPP, {"unit": "um", "tile_size_um": SIDE * MPP}, {}),
    "STAMP 1": (CORNERS * MPP * 224 / 256, {"augmented": False}, {}),
    "CLAM with its downsample": (CORNERS, {}, {"patch_size": SIDE // 2, "downsample": (2, 2)}),
    "a unit of one's own": (CORNERS * MPP, {"tile_size": SIDE * MPP}, {"Units": "microns"}),
    "early STAMP": (CORNERS * MPP, {"unit": "um", "tile_size": SIDE * MPP}, {}),
}


def prepare(tool, resolution=True):
    """A model, one slide's features, and its scan, on which the witness is a green square."""
    rng, y = np.random.default_rng(0), np.arange(41) % 2 == 0
    X = rng.normal(size=(41, len(CORNERS), 4))
    X[y, WITNESS] += 6
    fastmil.save(fastmil.fit(X[1:], y[1:], effort="quick"), "model")
    Path("features").mkdir()
    Path("scans").mkdir()
    coords, of_file, of_coords = TOOLS[tool]
    with h5py.File("features/a.h5", "w") as file:
        file["feats"], file["coords"] = X[0], coords
        file.attrs.update(of_file)
        file["coords"].attrs.update(of_coords)
    image, (x, y) = np.full((1024, 1280, 3), 235, np.uint8), CORNERS[WITNESS]
    image[y : y + SIDE, x : x + SIDE] = GREEN
    options = {"resolution": (1e4 / MPP,) * 2, "resolutionunit": "CENTIMETER"} if resolution else {}
    with tifffile.TiffWriter("scans/a.tiff") as tiff:
        tiff.write(image, tile=(256, 256), **options)
        tiff.write(image[::2, ::2], tile=(256, 256), subfiletype=1)


def predict(flags):
    return main(f"predict model features -o p.csv {flags}".split())


@pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool != "STAMP 1"])
def test_tiles_lie_where_they_were_cut(tool, monkeypatch):
    prepare(tool)
    drawn, heatmap = [], pictures.plot.heatmap
    monkeypatch.setattr(
        pictures.plot, "heatmap", lambda *a, **k: drawn.append(heatmap(*a, **k)) or drawn[-1]
    )
    assert predict("--slides scans --heatmaps maps --top-tiles 2 --geojson q --contributions") == 0
    square = CORNERS[WITNESS] + SIDE * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    tile = json.loads(Path("q/a.geojson").read_text())["features"][WITNESS]
    np.testing.assert_allclose(tile["geometry"]["coordinates"][0][:4], square, atol=0.01)
    best, second = (np.array(Image.open(f"maps/a.top{rank}.png")) for rank in (1, 2))
    assert best.shape == (SIDE, SIDE, 3)
    assert (best == GREEN).all()
    assert (second == 235).all()

    # In the picture, the reddest tile covers just the thumbnail's green pixels.
    (ax,) = drawn
    np.testing.assert_allclose(ax.collections[0].get_paths()[-1].vertices[:4], square, atol=0.01)
    thumbnail, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    rows, columns = np.nonzero(thumbnail[..., 0] < 100)
    scale = np.array([right - left, bottom - top]) / thumbnail.shape[1::-1]
    ends = [[columns.min(), rows.min()], [columns.max() + 1, rows.max() + 1]] * scale + (left, top)
    np.testing.assert_allclose(ends, square[::2], atol=1)


def first_tile(path="q/a.geojson"):
    """Return its corner and its side."""
    ring = json.loads(Path(path).read_text())["features"][0]["geometry"]["coordinates"][0]
    return [*ring[0], ring[1][0] - ring[0][0]]


def test_stamp_1_counts_224_units_for_256_microns():
    prepare("STAMP 1")
    assert predict("--slides scans --geojson q") == 0
    assert first_tile() == pytest.approx([*CORNERS[0], 256 / MPP])


def test_slideflow_gives_centres_and_columns_may_say_microns():
    prepare("CLAM")
    with h5py.File("features/a.h5") as file:
        X = file["feats"][:]
    Path("features/a.h5").unlink()
    np.save("features/a.npy", X)
    np.savez("features/a.index.npz", CORNERS + 96)
    assert predict("--geojson q") == 0
    assert first_tile() == [*CORNERS[0], 192]
    Path("features/a.npy").unlink()
    pd.DataFrame(X).assign(x_um=CORNERS[:, 0] * MPP, y_um=CORNERS[:, 1] * MPP).add_prefix(
        "c_"
    ).to_csv("features/a.csv", index=False)
    assert predict("--geojson q --coords c_x_um c_y_um") == 1
    assert predict("--geojson q --coords c_x_um c_y_um --slides scans") == 0
    assert first_tile() == pytest.approx([*CORNERS[0], 192])


def test_an_unknown_unit_or_level_is_refused(capsys):
    prepare("CLAM")
    with h5py.File("features/a.h5", "r+") as file:
        file["coords"].attrs["patch_level"] = 5
    assert predict("--slides scans --geojson q") == 1
    assert "level 5" in capsys.readouterr().err
    with h5py.File("features/a.h5", "r+") as file:
        file.attrs["unit"] = "mm"
    assert predict("--geojson q") == 1
    assert "in 'mm'" in capsys.readouterr().err


def test_each_slide_finds_its_own_scan_and_two_candidates_are_refused(capsys):
    prepare("TRIDENT")
    for patient, grey in {"p1": 50, "p2": 200}.items():
        for folder in ("features", "scans"):
            Path(folder, patient).mkdir()
        Path("features", patient, "HE.h5").write_bytes(Path("features/a.h5").read_bytes())
        image = np.full((1024, 1280, 3), grey, np.uint8)
        tifffile.imwrite(f"scans/{patient}/HE.ome.tif", image, tile=(256, 256), ome=False)
    assert predict("--slides scans --heatmaps maps --top-tiles 1 --memory 5MB") == 0
    assert [Image.open(f"maps/{p}_HE.top1.png").getpixel((5, 5))[0] for p in ("p1", "p2")] == [
        50,
        200,
    ]
    Path("scans/a.tiff").rename("scans/p1/a.tiff")
    Path("scans/p2/a.tiff").write_bytes(Path("scans/p1/a.tiff").read_bytes())
    assert predict("--slides scans --geojson q") == 1
    assert "could mean several" in capsys.readouterr().err


def test_a_slide_is_not_drawn_on_another_patient_s_scan(capsys):
    prepare("TRIDENT")
    for path, patient in {Path("features/a.h5"): "p1", Path("scans/a.tiff"): "p2"}.items():
        (path.parent / patient).mkdir()
        path.rename(path.parent / patient / path.name)
    assert predict("--slides scans --heatmaps maps") == 1
    assert "no scan named 'p1/a'" in capsys.readouterr().err


def test_geojson_counts_from_the_scan_s_bounds(monkeypatch):
    prepare("TRIDENT")
    bounds = {"openslide.bounds-x": "60", "openslide.bounds-y": "100"}
    monkeypatch.setattr("openslide.OpenSlide.properties", bounds)
    assert predict("--slides scans --geojson q") == 0
    assert first_tile() == [4, 0, SIDE]


def test_microns_never_pass_for_pixels(capsys):
    prepare("STAMP", resolution=False)
    for flags in ("--geojson q", "--slides scans --heatmaps maps"):
        assert predict(flags) == 1
        assert "--mpp" in capsys.readouterr().err
    assert not Path("p.csv").exists()
    assert predict(f"--geojson q --mpp {MPP}") == 0
    tile = json.loads(Path("q/a.geojson").read_text())["features"][WITNESS]
    assert tile["geometry"]["coordinates"][0][0] == CORNERS[WITNESS].tolist()


@pytest.mark.parametrize("damage", ["missing", "broken"])
def test_a_scan_that_cannot_be_used_is_named(damage, capsys):
    prepare("CLAM")
    Path("scans/a.tiff").unlink()
    if damage == "broken":
        Path("scans/a.tiff").write_text("no image")
    assert predict("--slides scans --heatmaps maps") == 1
    assert "scans" in capsys.readouterr().err


def test_contributions_of_cells_carry_their_names_and_add_up():
    anndata, rng = pytest.importorskip("anndata"), np.random.default_rng(0)
    donor = rng.permutation(np.arange(600) % 30)
    obs = pd.DataFrame(
        {"donor": donor.astype(str), "label": donor % 2}, map("c{}".format, range(600))
    )
    X = rng.normal(size=(600, 3)) + np.outer(donor % 2, [0, -1.5, 0])
    cells = anndata.AnnData(X, obs, pd.DataFrame(index=["a", "=b", "c"]))
    bags, _ = fastmil.read(cells)
    for names, bag in zip(bags[::-7].instance_ids, bags[::-7], strict=True):
        np.testing.assert_array_equal(cells[names].X, bag)

    cells.write_h5ad("cells.h5ad")
    assert main(["fit", "cells.h5ad", "-o", "model"]) == 0
    flags = "-o p.csv --instances i.csv --contributions --feature-table f.csv"
    assert main(f"predict model cells.h5ad {flags}".split()) == 0
    model, table = fastmil.load("model"), pd.read_csv("i.csv", dtype={"bag": str})
    assert (obs.loc[table["instance"], "donor"].to_numpy() == table["bag"]).all()
    sums = table.groupby("bag", sort=False)[f"contribution_{model.pos_label_}"].sum()
    scores = model.decision_function(bags) - model.explain(bags).base
    np.testing.assert_allclose(sums * (1 if model.pos_label_ else -1), scores, atol=1e-3)

    assert main(["cv", "cells.h5ad", "--folds", "3", "-o", "study"]) == 0
    first = pd.read_csv("study/features.csv").iloc[0]
    assert first[["feature", "direction", "means"]].tolist() == ["'=b", "lower", "evidence for 1"]
    assert first["folds_in_that_direction"] == 1
    assert pd.read_csv("f.csv")["feature"][0] == "'=b"
    assert fastmil.plot.features(model, bags).get_yticklabels()[0].get_text() == "=b"
