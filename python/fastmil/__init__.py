from . import datasets
from ._bags import Bags
from ._config import show_config
from ._soft_bag import SoftBagSVM
from ._weights import GMMWeights
