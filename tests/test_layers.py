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

PACKAGE = Path(fastmil.__file__).parent
# From the bottom. Places that share a layer do not import each other.
LEARNING = ["_util", "_bags", "_passes", "_targets", "_models", "_soft_bag", "_ismil", "_search"]
LAYERS = [
    ["_core", "_gather"],
    *([place] for place in LEARNING),
    ["classic", "datasets"],
    ["io", "_saving"],
    ["__init__", "base"],
    ["study"],
    ["plot"],
    ["cli"],
    ["__main__"],
]
# Loaded on first use: by the constructors of `Bags`, and when an old result is unpickled.
LATE = {
    "_bags.bags": {"io.reading", "io.formats.opening", "_bags.joining"},
    "_saving.legacy.records": {"_saving.legacy.studies"},
}
TOOLS = ["study", "plot", "cli"]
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
    graph.pop("_saving.legacy.studies", None)
    return {name: imported - LATE.get(name, set()) for name, imported in graph.items()}


def upward_imports(graph):
    edges = [(a, b, a.split(".")[0], b.split(".")[0]) for a in graph for b in graph[a]]
    return [(a, b) for a, b, own, other in edges if own != other and HEIGHT[other] >= HEIGHT[own]]


def test_imports_go_down_the_layers():
    assert upward_imports(import_graph(PACKAGE)) == []


def test_the_tools_use_only_the_public_names_of_learning():
    graph, private = import_graph(PACKAGE), {*LEARNING, "_saving"} - {"_util"}
    used = {b for a in graph if a.split(".")[0] in TOOLS for b in graph[a]}
    assert {name for name in used if name.split(".")[0] in private} == set()
    assert "base" in used


def test_no_imports_go_in_a_circle():
    graph = import_graph(PACKAGE)
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("_bags.bags") < order.index("_search.classifier")


def test_the_check_sees_late_imports(tmp_path):
    (tmp_path / "io").mkdir()
    (tmp_path / "__init__.py").touch()
    (tmp_path / "_bags.py").write_text("def f():\n    from .io.read import read\n")
    (tmp_path / "io" / "read.py").write_text("import fastmil._bags\n")
    assert upward_imports(import_graph(tmp_path)) == [("_bags", "io.read")]
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(tmp_path)).prepare()


def loaded_by(program):
    program += "; import sys; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_a_fit_on_arrays_loads_none_of_the_tools():
    loaded = loaded_by(
        "import fastmil, numpy; X = numpy.random.default_rng(0).normal(size=(20, 5, 3)); "
        "X[::2, 0] += 5; fastmil.fit(list(X), [1, 0] * 10).explain(X)"
    )
    places = {name.split(".")[1] for name in loaded if name.startswith("fastmil.")}
    assert places == {"_core", "_gather", "_saving", *LEARNING}
    # Of `_saving`, only the hook by which old pickles find their classes.
    assert max((name for name in loaded if "._saving" in name), key=len).endswith("legacy.modules")
    assert not {"jinja2", "matplotlib", "h5py"} & set(loaded)


def test_the_command_s_help_needs_no_numpy():
    assert "numpy" not in loaded_by(
        "from fastmil.cli import main; main.make_parser().format_help()"
    )


def test_public_names_are_visible_before_they_are_loaded():
    assert set(fastmil.__all__) <= set(dir(fastmil))
    assert "class AutoMILSurvival" in pydoc.render_doc(fastmil, renderer=pydoc.plaintext)
    stub = ast.parse((PACKAGE / "__init__.pyi").read_text("utf-8")).body
    imported = [alias.name for node in stub for alias in getattr(node, "names", ())]
    assert sorted(imported) == sorted(fastmil.__all__)


def test_a_fresh_process_knows_the_tag_of_every_record():
    sources = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    tags = re.findall(r'(?ms)^class [^:]*?tag="(\w+)"', sources)
    program = f"from fastmil._util.records import class_of; list(map(class_of, {tags}))"
    assert len(tags) > 50
    subprocess.run([sys.executable, "-c", program], check=True)
