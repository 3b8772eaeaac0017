"""Libraries that only some users need."""

import importlib
from typing import Any


def need(module: str, purpose: str, package: str | None = None) -> Any:
    """Import a module, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise ImportError(f"{purpose} needs {package}. Run: pip install {package}") from error
