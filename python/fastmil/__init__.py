"""Fast multiple-instance learning: classifiers for bags of instances. Start with `fit`."""

from importlib.metadata import version as _version

from . import datasets, plot
from ._auto.estimator import AutoMIL, fit
from ._bags import Bags
from ._config import show_config
from ._evaluate import evaluate
from ._gauss import gauss_transform
from ._io.models import load, save
from ._io.read import read
from ._ismil.estimator import ISMIL
from ._ismil.miles import MILES
from ._memory import memory_limit
from ._pooling import BagPooler
from ._soft_bag.estimator import SoftBagSVM
from ._soft_bag.weights import GMMWeights

__version__ = _version("fastmil")
__all__ = [
    "ISMIL",
    "MILES",
    "AutoMIL",
    "BagPooler",
    "Bags",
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
