"""Fast multiple-instance learning: classes, numbers and survival times. Start with `fit`."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from ._runtime.old_names import register_old_names as _register_old_names

if TYPE_CHECKING:
    from . import classic, datasets, plot
    from ._bags import Bags
    from ._evaluation.evaluate import evaluate
    from ._io.read import read
    from ._models.each_instance import EachInstance
    from ._models.ismil.estimator import ISMIL
    from ._models.ismil.miles import MILES
    from ._models.pooler import BagPooler
    from ._models.soft_bag.estimator import SoftBagSVM
    from ._models.soft_bag.weights import GMMWeights
    from ._passes.gauss import gauss_transform
    from ._runtime.config import show_config
    from ._runtime.memory import memory_limit
    from ._saving.files import load, save
    from ._search.estimator import AutoMIL
    from ._search.fit import fit
    from ._search.regressor import AutoMILRegressor
    from ._search.survival import AutoMILSurvival

    __version__: str

__all__ = [
    "ISMIL",
    "MILES",
    "AutoMIL",
    "AutoMILRegressor",
    "AutoMILSurvival",
    "BagPooler",
    "Bags",
    "EachInstance",
    "GMMWeights",
    "SoftBagSVM",
    "classic",
    "datasets",
    "evaluate",
    "fit",
    "gauss_transform",
    "load",
    "memory_limit",
    "plot",
    "read",
    "save",
    "show_config",
]

# Each name is loaded from its module when it is first used, so that a program pays for no other.
_MODULES = {
    "AutoMIL": "._search.estimator",
    "AutoMILRegressor": "._search.regressor",
    "AutoMILSurvival": "._search.survival",
    "BagPooler": "._models.pooler",
    "Bags": "._bags",
    "EachInstance": "._models.each_instance",
    "GMMWeights": "._models.soft_bag.weights",
    "ISMIL": "._models.ismil.estimator",
    "MILES": "._models.ismil.miles",
    "SoftBagSVM": "._models.soft_bag.estimator",
    "evaluate": "._evaluation.evaluate",
    "fit": "._search.fit",
    "gauss_transform": "._passes.gauss",
    "load": "._saving.files",
    "memory_limit": "._runtime.memory",
    "read": "._io.read",
    "save": "._saving.files",
    "show_config": "._runtime.config",
}


def _load(name: str) -> Any:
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


if not TYPE_CHECKING:  # so that a type checker still refuses a name that is not there
    __getattr__ = _load

_register_old_names()
