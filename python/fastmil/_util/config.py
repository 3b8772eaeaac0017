"""What this installation runs on."""

import platform
from importlib.metadata import version

from .. import _core
from .threads import count_threads


def show_config() -> None:
    """Print the versions, the instruction set in use and the default number of threads."""
    build = _core.build_info()
    lines = {
        "fastmil": version("fastmil"),
        "instruction set": f"{build['isa']} (this CPU runs {', '.join(build['supported'])})",
        "threads": count_threads(None),
        "compiler": build["compiler"],
        "Eigen": ".".join(map(str, build["eigen"])),
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, value in lines.items():
        print(f"{name + ':':17}{value}")
