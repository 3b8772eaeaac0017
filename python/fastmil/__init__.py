"""Fast multiple-instance learning: classes, numbers and survival times. Start with `fit`."""

from importlib.metadata import version as _version

from . import classic, datasets, plot
from ._bags import Bags
from ._io.read import read
from ._models.each_instance import EachInstance
from ._models.ismil.estimator import ISMIL
from ._models.ismil.miles import MILES
from ._models.pooler import BagPooler
from ._models.soft_bag.estimator import SoftBagSVM
from ._models.soft_bag.weights import GMMWeights
from ._passes.gauss import gauss_transform
from ._report.page import write_report as _write_report
from ._runtime.config import show_config
from ._runtime.memory import memory_limit
from ._saving.files import load, save
from ._saving.old_names import register_old_names as _register_old_names
from ._search.estimator import AutoMIL
from ._search.fit import fit
from ._search.regressor import AutoMILRegressor
from ._search.survival import AutoMILSurvival
from ._study.evaluate import evaluate
from ._study.evaluation import Evaluation as _Evaluation

_register_old_names()
_Evaluation._write_report = _write_report

__version__ = _version("fastmil")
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
