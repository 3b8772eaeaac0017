"""A model from `fit` holds nobody's data. These tests read the saved file and the pickle."""

import io
import pickle
import zipfile
from itertools import product

import numpy as np
import pytest
from scipy.spatial import KDTree

import fastmil
from fastmil import BagPooler, Bags, SoftBagSVM
from samples import sparse_planted, times_for

D = 12


def saved_arrays(model):
    fastmil.save(model, file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        return [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()[1:]]


def rows_given_back(model, secrets):
    """Count the rows of `secrets` that a saved table holds, under any scaling of its columns.

    Each pair of saved vectors is tried as a scale and a centre, and as columns that were dropped.
    """
    arrays = [array for array in saved_arrays(model) if array.dtype.kind == "f"]
    width, found = secrets.shape[1], set()
    vectors = [np.ones(width), np.zeros(width), *(a for a in arrays if a.shape == (width,))]
    tree = KDTree(secrets)
    for table in (a for a in arrays if a.ndim == 2 and a.shape[1] == width and len(a)):
        for scale, centre in product(vectors, vectors):
            distances, places = tree.query(table / np.where(scale, scale, 1) + centre)
            found |= set(places[distances < 1e-3].tolist())
    return len(found)


def secrets_of(bags):
    """The instances, and each kind of row that stands for a whole bag."""
    yield np.nan_to_num(np.vstack(list(bags)))
    plain = Bags(list(bags), weights=bags.weights, missing=bags.missing)
    for statistics in (["mean"], ["mean", "std", "min", "max"]):
        yield np.nan_to_num(BagPooler(statistics).fit_transform(plain))


def leaks(model, bags):
    return sum(rows_given_back(model, secrets) for secrets in secrets_of(bags))


def cohort(kind="plain", n=60, size=5):
    """Bags whose label is no linear matter, so that the kernel models are chosen."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, size, D)) + 2 * rng.normal(size=(n, 1, D)) * (np.arange(D) < 2)
    signal = np.linalg.norm(X.mean(axis=1)[:, :2], axis=1)
    options = {
        "weights": {"weights": rng.random((n, size)) + 0.1},
        "covariates": {"covariates": {"age": rng.normal(60, 9, n), "sex": ["f", "m"] * (n // 2)}},
        "sites": {"sites": np.arange(n) % 4, "groups": np.arange(n) % 20},
        "gaps": {"missing": "skip"},
    }
    if kind == "gaps":
        X[:, :, 3:][rng.random((n, size, D - 3)) < 0.02] = np.nan
    return Bags(X.astype(np.float16) if kind == "float16" else X, **options.get(kind, {})), signal


def labels(task, signal):
    ranks = np.argsort(np.argsort(signal)) / len(signal)
    return {
        "two": ranks > 0.5,
        "three": (3 * ranks).astype(int),
        "several": np.column_stack([ranks > 0.5, ranks > 0.7]),
        "numbers": signal,
        "survival": times_for(signal),
    }[task]


TASKS = ["two", "three", "several", "numbers", "survival"]
KINDS = ["plain", "weights", "covariates", "sites", "gaps", "float16"]


@pytest.mark.parametrize(("task", "kind"), list(product(TASKS, KINDS)))
def test_a_default_model_holds_no_instance_and_no_row(task, kind):
    bags, signal = cohort(kind)
    assert leaks(fastmil.fit(bags, labels(task, signal)), bags) == 0


@pytest.mark.parametrize("task", TASKS)
def test_nor_does_one_of_sparse_bags(task):
    bags, _ = sparse_planted(60, 400)
    model = fastmil.fit(bags, labels(task, np.arange(60) % 2 + np.arange(60) / 100))
    fastmil.save(model, file := io.BytesIO())
    assert b'"sparse":' not in file.getvalue()
    stored = np.concatenate([array.ravel() for array in saved_arrays(model)])
    values = np.vstack(list(bags))
    assert not np.isin(values[values != 0], stored).any()


@pytest.mark.parametrize(
    ("n", "size", "options"),
    [
        (600, 2, {}),
        (40, 40, {}),
        (60, 1, {}),
        (12, 3, {}),
        (40, 5, {"effort": "thorough"}),
        (40, 5, {"method": "soft_bag"}),
    ],
)
def test_nor_does_one_of_other_sizes_and_efforts(n, size, options):
    bags, signal = cohort(n=n, size=size)
    assert leaks(fastmil.fit(bags, signal > np.median(signal), **options), bags) == 0


@pytest.mark.parametrize("weighting", ["uniform", fastmil.GMMWeights(40)])
def test_nor_does_a_soft_bag_svm_even_of_repeated_bags(weighting):
    bags, signal = cohort(n=20)
    repeated = np.tile(np.arange(20), 5)
    model = SoftBagSVM(weighting=weighting).fit(bags[repeated], signal[repeated] > 2)
    assert leaks(model, bags) == 0


@pytest.mark.parametrize(
    "model",
    [
        fastmil.AutoMIL(keep_instances=True),
        fastmil.AutoMIL("ismil"),
        SoftBagSVM(keep_instances=True),
        fastmil.MILES(),
    ],
    ids=repr,
)
def test_the_search_finds_the_data_of_models_that_keep_them(model):
    bags, signal = cohort()
    assert leaks(model.fit(bags, signal > np.median(signal)), bags) > 0


def test_no_point_is_made_of_one_patient():
    """Each patient's instances lie far out along an axis of their own."""
    patients = np.repeat(np.arange(D), 6)
    X = np.random.default_rng(0).normal(size=(len(patients), 4, D))
    X += 100 * np.eye(D)[patients, None]
    model = SoftBagSVM(standardize=False).fit(Bags(X, groups=patients), patients % 2)
    (points,) = (a for a in saved_arrays(model) if a.ndim == 2 and len(a) > D == a.shape[1])
    assert points.max() < 100 / 4


def test_no_single_patient_s_time_or_category():
    bags, signal = cohort()
    y, notes = times_for(signal), ["Jane Roe", *["a", "b"] * 29, "b"]
    known_for_one = np.where(np.arange(60) == 3, 123.456, np.nan)
    model = fastmil.fit(Bags(bags, covariates={"note": notes, "psa": known_for_one}), y)
    fastmil.save(model, file := io.BytesIO())
    for data in (file.getvalue(), pickle.dumps(model)):
        assert b"Jane Roe" not in data
        assert not any(value.tobytes() in data for value in [*y["time"], known_for_one[3]])


@pytest.mark.parametrize("limit", ["1MB", "1GB"])
def test_a_pickled_slice_of_a_memory_map_holds_only_its_bags(limit, tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 500, 16))
    np.save(tmp_path / "X.npy", X.reshape(-1, 16))
    bags = Bags.from_offsets(np.load(tmp_path / "X.npy", mmap_mode="r")[500:], 500 * np.arange(40))
    with fastmil.memory_limit(limit):
        data = pickle.dumps(bags[:20])
    assert not any(bag[0].tobytes() in data for bag in X[21:])
    np.testing.assert_array_equal(list(pickle.loads(data)), X[1:21])
