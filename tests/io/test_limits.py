"""A small input cannot take gigabytes."""

import gzip
import os
import re
import textwrap
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import fastmil
from inputs import (
    SLIDES,
    TEXTS,
    in_little_memory,
    run,
    slide_folder,
    write,
)

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.filterwarnings("ignore"),  # the tests that need warnings record them
]


def test_header_padded_with_empty_columns_takes_little_memory():
    data = (f"b{n // 10},{n % 7}.5,{n // 10 % 2}" for n in range(6000))
    write("toy.csv", "bag,f1,label" + "," * 3000, *data)
    found = in_little_memory("[len(b := fastmil.read('toy.csv')[0]), b.feature_names]")
    assert found == [600, ["f1"]]


def test_svm_file_with_one_huge_index_takes_little_memory():
    write("toy.svm", "1:1:1 1:0.5 2:1", "2:1:1 1:1.5 100000000:1", "3:2:-1 1:2.5", "4:2:-1 2:3")
    with pytest.raises(ValueError, match=r"line 2 has the index 100,000,000"):
        in_little_memory("fastmil.read('toy.svm')[0].sizes.tolist()")


def test_one_very_long_id_takes_little_memory():
    ids = [f"b{n}" for n in range(20_000)]
    ids[500] = "x" * 20_000
    write("toy.csv", "bag,f1,label", *(f"{name},{n % 7}.5,{n % 2}" for n, name in enumerate(ids)))
    assert in_little_memory("len(fastmil.read('toy.csv')[0])") == 20_000


def test_small_npz_that_unpacks_to_gigabytes_takes_little_memory():
    n_rows, zeros = 3 << 18, bytes(1 << 24)  # 3 GiB, in 14 MB
    with zipfile.ZipFile("toy.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("offsets.npy", "w") as member:
            np.save(member, np.arange(0, n_rows + 1, 1024))
        with archive.open("X.npy", "w", force_zip64=True) as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": (n_rows, 1024)}
            np.lib.format.write_array_header_1_0(member, header)
            for _ in range(n_rows * 4096 // len(zeros)):
                member.write(zeros)
    with pytest.raises(ValueError, match=r"unpacks to .* too large"):
        in_little_memory("len(fastmil.read('toy.npz')[0])")


def test_wide_sparse_bags_take_little_memory():
    setup = "bags = [scipy.sparse.eye(5, 4_000_000, k % 2, format='csr') for k in range(20)]"
    assert in_little_memory("fastmil.BagPooler('max').fit_transform(bags).nnz", setup) == 100
    with pytest.raises(ValueError, match="5,000,000 features, but the limit"):
        in_little_memory("fastmil.Bags(bags)", setup.replace("4_000", "5_000"))


@pytest.mark.skipif(os.name != "posix", reason="Windows does not shorten a mapped file")
def test_memory_mapped_file_that_was_cut_short_is_an_error_and_no_crash():
    np.save("instances.npy", np.random.default_rng(0).normal(size=(4000, 8)))
    program = """
        import os, numpy as np, fastmil

        X = np.load("instances.npy", mmap_mode="r")
        bags = fastmil.Bags.from_offsets(X, np.arange(9) * 500)
        os.truncate("instances.npy", 4096)
        try:
            fastmil.SoftBagSVM(kernel="linear").fit(bags, np.arange(8) % 2)
        except (ValueError, OSError) as error:
            print(error)
    """
    done = run("-c", textwrap.dedent(program))
    assert done.returncode == 0
    assert re.search(r"instances\.npy|short|truncat|changed", done.stdout)


def packed_zeros(name):
    zeros = np.zeros((1000, 1000))
    if name == "toy.csv.gz":
        Path(name).write_bytes(gzip.compress(b"bag,f\n" + b"a,0\n" * 10**6))
    elif name == "toy.csv.zip":
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("toy.csv", "bag,f\n" + "a,0\n" * 10**6)
    elif name == "toy.mat":
        savemat(name, {"features": zeros, "bag_ids": np.ones(1000)}, do_compression=True)
    elif name == "toy.parquet":
        pd.DataFrame({"bag": 1, "f": zeros.ravel()}).to_parquet(name)
    else:
        with h5py.File(name, "w") as file:
            file.create_dataset("features", zeros.shape, "f8", chunks=True)
    return name


@pytest.mark.parametrize("name", ["toy.csv.gz", "toy.csv.zip", "toy.mat", "toy.parquet", "toy.h5"])
def test_growth_past_the_memory_limit_is_refused_until_that_is_raised(name):
    with fastmil.memory_limit("2MB"), pytest.raises(ValueError, match=r"too large.*memory_limit"):
        fastmil.read(packed_zeros(name))
    assert len(fastmil.read(name)[0]) == 1


FUZZ = """
import random, warnings
warnings.simplefilter("ignore")
pieces = [*",;:'\\"{}%#\\n\\t ?-.0@(", "\\\\n", "", "1e999", "9" * 9, "nan", "\\0"]
pieces += ["9" * 5000, "," * 999]

def fuzz(name, sample, read):
    rng, strange = random.Random(0), []
    for _ in range(TRIALS):
        text = list(sample)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text[at : at + rng.choice([0, 1, 1, 9])] = [rng.choice(pieces)]
        with open(name, "w") as file:
            file.write("".join(text[: rng.choice([None, None, rng.randrange(len(text))])]))
        try:
            bags, y = read(name)
            assert np.isfinite(np.vstack(list(bags))).all() and (y is None or len(y) == len(bags))
        except ValueError as error:
            strange += [str(error)] * ("cannot be read as" in str(error) or len(str(error)) > 3000)
    return strange
"""
FUZZED = {
    **TEXTS,
    "a.dat": (
        "@attribute b {a,b}\n@attribute f real [0,1]\n@attribute c {0,1}\n"
        "@outputs c\n@data\na,1,1\n{0 b}\n"
    ),
    "labels.csv": "case_id,slide_id,label\np,S00.svs,tumor\nq,S01,normal\np,S02,tumor\n",
}


@pytest.mark.parametrize("name", FUZZED)
def test_altered_text_ends_in_bags_or_a_clear_error_within_limits(name):
    """FASTMIL_FUZZ_TRIALS makes the run longer. The helper caps its memory and its time."""
    folder, trials = slide_folder(SLIDES[:3]), os.environ.get("FASTMIL_FUZZ_TRIALS", 300)
    read = "fastmil.read"
    if name == "labels.csv":
        read = f"lambda table: fastmil.read({folder!r}, labels=table, group='case_id')"
    assert (
        in_little_memory(f"fuzz({name!r}, {FUZZED[name]!r}, {read})", f"TRIALS = {trials}{FUZZ}")
        == []
    )
