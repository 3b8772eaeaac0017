"""Fast multiple-instance learning: classifiers for bags of instances. Start with `fit`."""

from importlib.metadata import version as _version

from . import datasets
from ._bags import Bags
from ._config import show_config
from ._gauss import gauss_transform
from ._ismil import ISMIL
from ._miles import MILES
from ._soft_bag import SoftBagSVM
from ._weights import GMMWeights

__version__ = _version("fastmil")
__all__ = [
    "ISMIL",
    "MILES",
    "Bags",
    "GMMWeights",
    "SoftBagSVM",
    "datasets",
    "gauss_transform",
    "show_config",
]
