"""The examples in docstrings and in the manual run, and the manual names what the code has."""

import doctest
import importlib
import inspect
import json
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import h5py
import matplotlib.pyplot as plt
import pytest

import fastmil
from fastmil.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "bench" / "README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
STUDY, RECIPES = ROOT / "docs" / "study.md", ROOT / "docs" / "recipes.md"


def examples(page):
    """The blocks of Python, and of fastmil's commands, as (language, text)."""
    blocks = re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [block for block in blocks if block[0] == "python" or block[1].startswith("fastmil ")]


def run_examples(blocks):
    plt.switch_backend("agg")
    names = {"__name__": "__main__"}
    for language, text in blocks:
        if language == "python":
            exec(text, names)
        else:
            assert [line for line in text.splitlines() if main(shlex.split(line)[1:])] == []
    plt.close("all")


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(fastmil.__path__, "fastmil.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 20


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p != RECIPES], ids=lambda page: page.name
)
def test_manual_examples(page, in_empty_folder):
    blocks = examples(page)
    run_examples([block for block in blocks if page != STUDY or block[0] == "python"])


@pytest.mark.filterwarnings("default::UserWarning")  # of the slides without a file
def test_the_study_on_the_real_cohort(data_folder, in_empty_folder):
    bags, _ = fastmil.read(data_folder / "slides" / "tcga_brca.npz")
    shutil.copy(data_folder / "slides" / "tables" / "tcga_brca_subset.csv", ".")
    Path("slides").mkdir()
    for name, bag in zip(bags.ids, bags, strict=True):
        with h5py.File(f"slides/{name}.h5", "w") as file:
            file["features"] = bag
    run_examples([block for block in examples(STUDY) if block[0] == "sh"])
    subtype, survival = (
        json.loads(Path(folder, "metrics.json").read_text()) for folder in ("subtype", "survival")
    )
    assert subtype["auc"]["value"] > 0.87
    assert survival["c_index"]["low"] > 0.5


def test_the_api_page_has_every_name():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    modules = fastmil, fastmil.classic, fastmil.plot, fastmil.datasets
    assert [name for module in modules for name in module.__all__ if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text("utf-8")
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
    paths = [ROOT / path for path in re.findall(r"`((?:cpp|python|tests|bench)/[\w/.]*)`", text)]
    assert [
        path for path in links + paths if not path.exists() and ".cache" not in path.parts
    ] == []


def public_callables():
    names = [
        *fastmil.__all__,
        *(f"{m}.{n}" for m in ("classic", "plot", "datasets") for n in getattr(fastmil, m).__all__),
    ]
    for name in names:
        thing = attrgetter(name)(fastmil)
        if callable(thing):
            yield name, thing
        for part, method in inspect.getmembers(thing, callable) if inspect.isclass(thing) else ():
            if not part.startswith("_") and method.__module__.startswith("fastmil"):
                yield f"{name}.{part}", method


@pytest.mark.parametrize(("name", "thing"), dict(public_callables()).items())
def test_help_lists_every_parameter(name, thing):
    section = inspect.getdoc(thing).partition("Parameters\n----------\n")[2]
    headings = [line.partition(":")[0] for line in section.splitlines() if line[:1] != " "]
    listed = re.findall(r"\w+", " ".join(headings))
    assert set(inspect.signature(thing).parameters) - {"self", "bags", "y", *listed} == set()


def test_the_new_pooling_of_the_architecture_page(tmp_path):
    """Its one file is found by a fresh process, which fits, and by another, which loads."""
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    (source,) = re.findall(r"```python notest\n(.*?)```", page, re.DOTALL)
    shutil.copytree(Path(fastmil.__file__).parent, tmp_path / "fastmil")
    with (tmp_path / "fastmil" / "_search" / "row_models.py").open("a", encoding="utf-8") as file:
        file.write(source)
    data = (
        "import fastmil, numpy as np; X = np.random.default_rng(0).normal(size=(200, 9, 3)); "
        "y = X[:, -1, 0] > X[:, 0, 0]; "
    )
    fit = "fastmil.save(fastmil.fit(X[:150], y[:150]), 'model')"
    check = (
        "model = fastmil.load('model'); parts = model.explain(X[150:]); "
        "assert model.score(X[150:], y[150:]) > 0.9; "
        "assert np.abs(parts.features).mean(axis=0).argmax() == 0; "
        "assert set(np.argsort(np.std(parts.instances, axis=0))[-2:]) == {0, 8}"
    )
    for program in (fit, check):
        subprocess.run([sys.executable, "-c", data + program], cwd=tmp_path, check=True)
