"""Small files and helpers for the tests of inputs."""

import json
import os
import re
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest

import fastmil

SLIDES = [f"S{n:02}" for n in range(8)]
LABELS = ["normal", "tumor"] * 4
PATIENTS = [f"p{n % 4}" for n in range(8)]  # two slides each, with the same label
X = (np.arange(48, dtype=np.float32).reshape(12, 4) - 20) / 4  # exact in every float type


def warned(action, message):
    """The result of `action()`, which must give a warning that matches the pattern."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = action()
    said = [str(warning.message) for warning in caught]
    assert any(re.search(message, text) for text in said), said
    return result


def write(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return name


def rows(*columns, sep=","):
    return [sep.join(map(str, row)) for row in zip(*columns, strict=True)]


def toy_bags(n=8, seed=0):
    """Every other bag is positive, and has two instances with a large first feature."""
    y = np.arange(n) % 2
    bags = np.random.default_rng(seed).normal(size=(n, 6, 4))
    bags[y == 1, :2, 0] += 5
    return list(bags), y


def slide_folder(names=SLIDES, suffix=".npy", folder="slides"):
    Path(folder).mkdir(parents=True)
    for name, bag in zip(names, toy_bags(len(names))[0], strict=True):
        np.save(Path(folder, name + suffix), bag)
    return folder


def labels_by_id(path, **options):
    bags, y = fastmil.read(path, **options)
    return None if y is None else dict(zip(bags.ids.tolist(), y.tolist(), strict=True))


def contents(path, **options):
    """{id: (instances, label)}"""
    bags, y = fastmil.read(path, **options)
    labels = [None] * len(bags) if y is None else y.tolist()
    return {i: (bag.tolist(), c) for i, bag, c in zip(bags.ids.tolist(), bags, labels, strict=True)}


def fit(bags, y):
    return fastmil.SoftBagSVM(kernel="linear").fit(bags, y)


def run(*arguments, **variables):
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **variables}
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=100, env=environment
    )


def command(line):
    return run("-m", "fastmil", *line.split())


def command_with_signal(line, name, during):
    """Runs a command, which gets the signal `name` as it calls AutoMIL's method `during`."""
    program = f"""
        import os, runpy, signal, time, fastmil

        def stop(model, bags, *others, usual=fastmil.AutoMIL.{during}, **options):
            if len(bags) < 8:  # the trial as a model file is loaded
                return usual(model, bags, *others, **options)
            print("signalled", flush=True)
            os.kill(os.getpid(), signal.{name})
            time.sleep(20)

        signal.signal(signal.{name}, signal.SIG_DFL)
        fastmil.AutoMIL.{during} = stop
        runpy.run_module("fastmil", run_name="__main__")
    """
    done = run("-c", textwrap.dedent(program), *line.split())
    assert "signalled" in done.stdout, done.stderr
    return done


def in_little_memory(expression, setup=""):
    """The value of `expression` in another process, which may grow by 300 MB. Raises its errors.

    That process has a memory limit of 200 MB, and the system refuses it more than 1 GB.
    """
    if sys.platform != "linux":
        pytest.skip("measures memory as Linux reports it")
    program = """
        import json, re, resource, sys
        import numpy as np, pandas, scipy.sparse, fastmil

        def kilobytes(name):
            with open("/proc/self/status") as status:
                return int(re.search(name + r":\\s*(\\d+)", status.read())[1])

        exec(sys.argv[2])
        cap, before = kilobytes("VmSize") * 1024 + 10**9, kilobytes("VmRSS")
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        report = {"value": None, "error": None, "ran_out": False}
        try:
            report["value"] = eval(sys.argv[1])
        except (ValueError, MemoryError) as error:
            report["error"] = str(error)[:500]
            while error is not None:
                failed = re.search("Unable to allocate|C error: out of memory", str(error))
                report["ran_out"] |= type(error) is MemoryError or bool(failed)
                error = error.__context__
        report["megabytes"] = (kilobytes("VmHWM") - before) // 1000
        print(json.dumps(report))
    """
    done = run("-c", textwrap.dedent(program), expression, setup, FASTMIL_MEMORY="200MB")
    assert done.returncode == 0, f"it died, perhaps for lack of memory: {done.stderr[-1000:]}"
    report = json.loads(done.stdout.splitlines()[-1])
    assert not report["ran_out"], f"it asked for more than 1 GB: {report['error']}"
    assert report["megabytes"] < 300, f"it took {report['megabytes']} MB"
    if report["error"] is not None:
        raise ValueError(report["error"])
    return report["value"]


def relational_arff(*data):
    return write(
        "bags.arff",
        "@relation toy",
        "@attribute id {a,b}",
        "@attribute bag relational",
        "@attribute f1 numeric",
        "@attribute f2 numeric",
        "@attribute f3 numeric",
        "@end bag",
        "@attribute class {no,yes}",
        "@data",
        *data,
    )


def hdf5_with_type(h5py, float_type):
    with h5py.File("slide.h5", "w") as file:
        space = h5py.h5s.create_simple(X.shape)
        h5py.Dataset(h5py.h5d.create(file.id, b"features", float_type, space))[...] = X
        file["coords"] = np.arange(24).reshape(12, 2)
    return "slide.h5"


def as_h5py_reads(h5py, path):
    with h5py.File(path) as file:
        assert file["features"][...].tolist() == X.tolist()
    return X.tolist()


SLIDE_LABELS = dict(zip(SLIDES, LABELS, strict=True))
TWO_BAGS = {"a": ([[1.5, 0, 2], [0, 3, 0]], "yes"), "b": ([[0, 0, 4.5]], "no")}
TOO_LARGE = r"memory|too (large|big|wide|many)|dense|limit"


TEXTS = {
    "a.arff": """% two bags
@RELATION test
@attribute id {one,'t, wo'}
@attribute bag relational
  @attribute f=1 numeric
  @attribute 'f 2' real
@end bag
@attribute class {0,1}
@data
one,"1,2,\\n3,0,\\n5,6,",1,{3}
't, wo', '0, -1.5', 0 % the last
""",
    "a.data": "one,1,1,2,1.\none,2,3,0,1.\none,3,5,6,1.\ntwo,1,0,-1.5,0.\n",
    "a.svm": "# made by hand\n0:1:1 1:1 2:2\n1:1:+1 1:3\n2:1:1 2:6 1:5\n3:2:0 2:-1.5\n",
    "a.csv": "bag,f,g,label\none,1,2,1\none,3,0,1\ntwo,0,-1.5,0\none,5,6,1\n",
}
