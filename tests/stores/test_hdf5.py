"""Whatever an HDF5 file's layout, fastmil reads what h5py does."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastmil import Bags

TYPES = ["<f2", "<f4", ">f4", "<f8", "u1", ">i2", "bfloat16", "short float32"]


def hdf5_type(name):
    if name not in ("bfloat16", "short float32"):
        return np.dtype(name)
    kind = h5py.h5t.IEEE_F32LE.copy()
    kind.set_fields(15, 7, 8, 0, 7)
    kind.set_precision(16)
    kind.set_size(2 if name == "bfloat16" else 4)
    return h5py.Datatype(kind)


def write_any_layout(folder, rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    n, d = int(rng.integers(2, 40)), int(rng.integers(2, 6))
    shape = pick((n, d), (n, d), (1, n, d), (n, 2, d), (n, d, 1, 1))
    X, options = rng.integers(0, 100, shape), {"fillvalue": None}
    place = pick(
        "here", "here", "here", "soft link", "external link", "virtual", "external storage"
    )
    if place == "external storage":
        options["external"] = [(str(folder / "raw"), 3, h5py.h5f.UNLIMITED)]
    elif rng.random() < 0.8:
        options["chunks"] = tuple(
            pick(size, size, int(rng.integers(1, size + 1))) for size in shape[1:]
        )
        options["chunks"] = (int(rng.integers(1, shape[0] + 1)), *options["chunks"])
        options["maxshape"] = tuple(pick(size, size, size + 3, None) for size in shape)
        options |= pick({}, {}, {}, {"compression": "gzip"}, {"fletcher32": True})
    files = {"libver": pick("earliest", "latest"), "userblock_size": pick(0, 0, 0, 512)}
    path = folder / "bag.h5"
    store = folder / ("store.h5" if place in ("external link", "virtual") else "bag.h5")
    with h5py.File(store, "w", **files) as file:
        data = file.create_dataset(
            "features" if place == "here" else "data", shape, hdf5_type(pick(*TYPES)), **options
        )
        for row in rng.permutation(shape[0])[pick(0, 0, 1) * ("chunks" in options) :]:
            data[row] = X[row]
            file.flush()
        layout = h5py.VirtualLayout(shape, "f4")
        layout[...] = h5py.VirtualSource(data)
    with h5py.File(path, "a") as file:
        if place == "virtual":
            file.create_virtual_dataset("features", layout)
        elif place != "here":
            file["features"] = (
                h5py.SoftLink("/data") if store == path else h5py.ExternalLink("store.h5", "data")
            )
    return path, d


@pytest.mark.parametrize("seed", range(4))
def test_any_layout_reads_as_in_h5py(tmp_path, seed):
    rng, direct = np.random.default_rng(seed), 0
    for trial in range(100):
        (folder := tmp_path / str(trial)).mkdir()
        path, d = write_any_layout(folder, rng)
        with h5py.File(path) as file:
            expected = file["features"][...].reshape(-1, d)
        bags = Bags.from_files([path])
        assert_array_equal(bags[0], expected)
        assert_array_equal(bags._take(np.array([1])), expected[[1]])
        direct += bags._store.sources[0][0].extents is not None
    assert 3 <= direct < 100  # both ways were tested
