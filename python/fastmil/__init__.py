"""Fast multiple-instance learning: classifiers for bags of instances. Start with `fit`."""

from importlib.metadata import version as _version

from . import datasets, plot
from ._bags import Bags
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
from ._saving.old_names import register_old_names as _register_old_names
from ._search.estimator import AutoMIL
from ._search.fit import fit
from ._study.evaluate import evaluate

_register_old_names()

__version__ = _version("fastmil")
__all__ = [
    "ISMIL",
    "MILES",
    "AutoMIL",
    "BagPooler",
    "Bags",
    "EachInstance",
    "GMMWeights",
    "SoftBagSVM",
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
