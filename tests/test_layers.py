"""The package's imports go down its layers, and never in a circle."""

import ast
import pydoc
import re
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import fastmil
from fastmil._runtime.choices import METHODS
from fastmil._search.families import FAMILIES

PACKAGE = Path(fastmil.__file__).parent
# From the bottom. Places that share a layer do not import each other.
LAYERS = [
    ["_core", "_gather"],
    ["_runtime"],
    ["_stores"],
    ["_formats"],
    ["_bags"],
    ["_passes"],
    ["_targets"],
    ["_models"],
    ["_search"],
    ["_study"],
    ["_io", "_saving", "datasets"],
    ["_report"],
    ["_evaluation"],
    ["plot", "classic"],
    ["_cli"],
    ["__init__", "__main__"],
]
HEIGHT = {place: height for height, layer in enumerate(LAYERS) for place in layer}


def import_graph(package):
    """What each module imports of the package, wherever in the file it does so."""
    files = {
        ".".join(p.relative_to(package).with_suffix("").parts): p for p in package.rglob("*.py")
    }
    known = {*files, "_core", "_gather"}

    def module_of(parts):
        """The module that a dotted name leads into."""
        names = [".".join(parts[:n]) for n in range(len(parts), -1, -1)]
        options = [option for n in names for option in (n, f"{n}.__init__".lstrip("."))]
        return next(option for option in options if option in known)

    graph = {}
    for name, path in files.items():
        dotted = []
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                dotted += [alias.name.split(".") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = ["fastmil", *name.split(".")[: -node.level]] if node.level else []
                base += node.module.split(".") if node.module else []
                dotted += [[*base, alias.name] for alias in node.names]
        graph[name] = {module_of(parts[1:]) for parts in dotted if parts[0] == "fastmil"}
    return graph


def upward_imports(graph):
    edges = [(a, b, a.split(".")[0], b.split(".")[0]) for a in graph for b in graph[a]]
    return [(a, b) for a, b, own, other in edges if own != other and HEIGHT[other] >= HEIGHT[own]]


def test_imports_go_down_the_layers():
    assert upward_imports(import_graph(PACKAGE)) == []


def test_no_imports_go_in_a_circle():
    graph = import_graph(PACKAGE)
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("_bags") < order.index("_search.estimator")


def test_the_check_sees_late_imports(tmp_path):
    (tmp_path / "_io").mkdir()
    (tmp_path / "__init__.py").touch()
    (tmp_path / "_bags.py").write_text("def f():\n    from ._io.read import read\n")
    (tmp_path / "_io" / "read.py").write_text("import fastmil._bags\n")
    assert upward_imports(import_graph(tmp_path)) == [("_bags", "_io.read")]
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(tmp_path)).prepare()


def test_few_private_modules_lie_loose():
    loose = {path.name.split(".")[0] for path in PACKAGE.glob("_[a-z]*") if path.is_file()}
    assert len(loose) <= 6


def loaded_by(program):
    program += "; import sys; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_learning_loads_none_of_the_tools():
    loaded = loaded_by(
        "import fastmil; fastmil.fit(*fastmil.datasets.load_musk1()).predict([[[0] * 166]])"
    )
    assert not [
        name
        for name in loaded
        if re.match(r"fastmil.(_io|_study|_evaluation|_report|_cli|(_models.)?classic)", name)
    ]


def test_the_command_s_help_needs_no_numpy():
    assert "numpy" not in loaded_by(
        "from fastmil._cli import main; main.make_parser().format_help()"
    )


def test_public_names_are_visible_before_they_are_loaded():
    assert set(fastmil.__all__) <= set(dir(fastmil))
    assert "class AutoMILSurvival" in pydoc.render_doc(fastmil, renderer=pydoc.plaintext)
    tree = ast.parse((PACKAGE / "__init__.py").read_text("utf-8"))
    for_checkers = next(node for node in tree.body if isinstance(node, ast.If)).body
    imported = [alias.name for node in for_checkers for alias in getattr(node, "names", ())]
    assert sorted(imported) == sorted(fastmil.__all__)


def test_the_methods_are_the_families():
    assert set(METHODS) == {"auto", *(family.name for family in FAMILIES)}
