"""The examples in docstrings and in the manual run, and the manual's signatures are the code's."""

import doctest
import importlib
import inspect
import pkgutil
import re
from operator import attrgetter
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import fastmil

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(fastmil.__path__, "fastmil.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 20


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_manual_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    exec(compile("\n".join(examples(page)), page, "exec"), {"__name__": "__main__"})
    plt.close("all")


def test_the_api_page_has_every_name_with_its_parameters():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in fastmil.__all__ if f"`{name}" not in text] == []
    tables = "\n".join(line.split(" | ")[0] for line in text.splitlines() if line.startswith("|"))
    for name, listed in re.findall(r"`([\w.]+)\((.*?)\)`", tables):
        parameters = inspect.signature(attrgetter(name)(fastmil)).parameters
        assert re.findall(r"\w+", listed) == list(parameters), name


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
        *(f"{m}.{n}" for m in ("plot", "datasets") for n in getattr(fastmil, m).__all__),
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
    assert set(inspect.signature(thing).parameters) - {"self", *listed} == set()
