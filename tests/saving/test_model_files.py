import json
import os
import pickle
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

import fastmil
from fastmil import ISMIL, MILES, AutoMIL, BagPooler, Bags, GMMWeights, SoftBagSVM
from samples import multilabel, outputs, planted

BAGS, Y = planted(24, n_classes=3)
RELEASED = [
    path
    for path in sorted((Path(__file__).parent / "released").glob("*/*.fastmil"))
    if not path.stem.endswith(("_binary", "_multiclass", "_multilabel"))
]


@pytest.mark.parametrize(
    "model",
    [
        SoftBagSVM(np.float32(0.3), weighting=GMMWeights(2)),
        SoftBagSVM("all", kernel="linear", class_weight="balanced"),
        ISMIL(prototypes="positive"),
        MILES(),
        AutoMIL(cv=2),
        BagPooler(("std", "max")),
    ],
    ids=repr,
)
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_a_loaded_model_is_the_saved_one(tmp_path, model, task):
    names = np.array(["é", "=1+1", "007"], object)
    bags, y = (
        multilabel(30)
        if task == "multilabel"
        else (BAGS, names[Y] if task == "multiclass" else Y == 1)
    )
    bags = Bags(bags, feature_names=list("abcde")[: bags[0].shape[1]])
    fastmil.save(model.fit(bags, y), tmp_path / "m")
    loaded = fastmil.load(tmp_path / "m")
    assert_array_equal(outputs(loaded, bags), outputs(model, bags))
    assert vars(loaded).keys() == vars(model).keys()
    assert_array_equal(getattr(loaded, "classes_", 0), getattr(model, "classes_", 0), strict=True)
    assert repr(getattr(loaded, "leaderboard_", 0)) == repr(getattr(model, "leaderboard_", 0))


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    (tmp_path / "m").write_text("old")
    with pytest.raises(TypeError, match=r"function of your own.* pickle"):
        fastmil.save(ISMIL(metric=cdist).fit(BAGS, Y), tmp_path / "m")
    with pytest.raises(NotFittedError):
        fastmil.save(ISMIL(), tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_splitter_is_dropped_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="cv is saved as 5"):
        fastmil.save(AutoMIL("pooled", cv=KFold(2)).fit(BAGS, Y), tmp_path / "m")


def rewrite(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))


def test_foreign_and_newer_files(tmp_path):
    (tmp_path / "m").write_text("label,bag\n")
    with pytest.raises(ValueError, match="is not a fastmil model file"):
        fastmil.load(tmp_path / "m")
    rewrite(
        RELEASED[0], tmp_path / "m", lambda _, data: data.replace(b'"version": 1', b'"version": 99')
    )
    with pytest.raises(ValueError, match=r"format version 99.* upgrade fastmil"):
        fastmil.load(tmp_path / "m")


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_damage_ends_in_the_same_model_or_an_error(tmp_path, rng, path):
    original, bags = path.read_bytes(), np.ones((1, 2, fastmil.load(path).n_features_in_))
    if path.with_suffix(".bags").exists():
        bags = pickle.loads(path.with_suffix(".bags").read_bytes())
    expected, errors = outputs(fastmil.load(path), bags), []
    for trial in range(60):
        data, place = bytearray(original), rng.integers(len(original))
        data[place] ^= 1 << rng.integers(8)
        (tmp_path / "m").write_bytes(data if trial % 3 else original[:place])
        try:
            assert_array_equal(outputs(fastmil.load(tmp_path / "m"), bags), expected)
        except ValueError as error:
            errors.append(str(error))
    assert len(errors) >= 20
    assert all("is damaged" in text or "not a fastmil model" in text for text in errors)


def leaves(node):
    for key, value in enumerate(node) if isinstance(node, list) else node.items():
        if key != "leaderboard_":
            yield from leaves(value) if isinstance(value, list | dict) else [(node, key)]


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_an_edited_manifest_gives_a_working_model_or_an_error(tmp_path, rng, path):
    values, refused = [0, 1, 2, 5, 9, -1, 10**12, 0.5, "all", None, []], 0

    def edit(name, data):
        if name != "model.json":
            return data
        manifest = json.loads(data)
        places = list(leaves(manifest))
        node, key = places[rng.integers(len(places))]
        node[key] = values[rng.integers(len(values))]
        return json.dumps(manifest)

    for _ in range(80):
        rewrite(path, tmp_path / "m", edit)
        try:
            model = fastmil.load(tmp_path / "m")
        except ValueError:
            refused += 1
        else:
            if model.n_features_in_ == 5 and not model._inputs.uses:
                with warnings.catch_warnings(action="ignore"):  # zeros lie far out
                    assert outputs(model, np.zeros((2, 3, 5))).size
    assert refused > 10


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "m").touch(0o600)
    fastmil.save(BagPooler().fit(BAGS), tmp_path / "m")
    assert (tmp_path / "m").stat().st_mode & 0o777 == 0o600


def test_a_failed_fit_leaves_nothing_to_save(tmp_path):
    with pytest.raises(ZeroDivisionError):
        (model := ISMIL(metric=lambda *_: 1 / 0, gamma=1)).fit(BAGS, Y)
    with pytest.raises(NotFittedError):
        fastmil.save(model, tmp_path / "m")
