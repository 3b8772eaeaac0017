"""The instruction set is chosen at import, so each level needs a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from fastmil import _core

BUILD = _core.build_info()


def python(level, *arguments):
    environment = {**os.environ, "FASTMIL_ISA": level}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("level", [name for name in BUILD["supported"] if name != BUILD["isa"]])
def test_the_other_levels_pass_the_core_tests(level):
    shown = python(level, "-c", "import fastmil; fastmil.show_config()")
    assert f"instruction set: {level} " in shown.stdout
    here = Path(__file__)
    result = python(level, "-m", "pytest", "-qx", str(here.parent), f"--ignore={here}")
    assert result.returncode == 0, result.stdout


def test_an_unknown_level_fails_at_first_use():
    result = python("avx9000", "-c", "import fastmil; fastmil.fit")
    assert result.returncode != 0
    assert "FASTMIL_ISA" in result.stderr
    assert "baseline" in result.stderr
