"""The public names, for type checkers. `__init__.py` loads each on first use."""

from . import base as base
from . import classic as classic
from . import datasets as datasets
from . import io as io
from . import plot as plot
from . import study as study
from ._bags import Bags as Bags
from ._ismil.estimator import ISMIL as ISMIL
from ._ismil.miles import MILES as MILES
from ._models.answers import explain as explain
from ._models.transformers import BagPooler as BagPooler
from ._models.transformers import EachInstance as EachInstance
from ._passes.gauss import gauss_transform as gauss_transform
from ._saving.files import load as load
from ._saving.files import save as save
from ._saving.to_onnx import to_onnx as to_onnx
from ._search.classifier import AutoMIL as AutoMIL
from ._search.continuous import AutoMILRegressor as AutoMILRegressor
from ._search.continuous import AutoMILSurvival as AutoMILSurvival
from ._search.fit import fit as fit
from ._soft_bag.estimator import SoftBagSVM as SoftBagSVM
from ._soft_bag.weights import GMMWeights as GMMWeights
from ._util.config import show_config as show_config
from ._util.memory import memory_limit as memory_limit
from .io import read as read
from .study import evaluate as evaluate

__version__: str
