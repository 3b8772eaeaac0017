"""Fast multiple-instance learning: classes, numbers and survival times. Start with `fit`."""

from importlib import import_module as _import_module
from typing import Any

from ._saving.legacy.modules import register_old_names as _register_old_names

# Each name is loaded from its module when it is first used, so that a program pays for no other.
_MODULES = {
    "AutoMIL": "._search.classifier",
    "AutoMILRegressor": "._search.continuous",
    "AutoMILSurvival": "._search.continuous",
    "BagPooler": "._models.transformers",
    "Bags": "._bags",
    "EachInstance": "._models.transformers",
    "GMMWeights": "._soft_bag.weights",
    "ISMIL": "._ismil.estimator",
    "MILES": "._ismil.miles",
    "SoftBagSVM": "._soft_bag.estimator",
    "evaluate": ".study",
    "explain": "._models.answers",
    "fit": "._search.fit",
    "gauss_transform": "._passes.gauss",
    "load": "._saving.files",
    "memory_limit": "._util.memory",
    "read": ".io",
    "save": "._saving.files",
    "show_config": "._util.config",
    "to_onnx": "._saving.to_onnx",
}
__all__ = [*_MODULES, "base", "classic", "datasets", "io", "plot", "study"]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        globals()[name] = getattr(_import_module(_MODULES[name], __name__), name)
    elif name in __all__:
        globals()[name] = _import_module(f".{name}", __name__)
    elif name == "__version__":
        globals()[name] = _import_module("importlib.metadata").version(__name__)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_register_old_names()
