"""The methods that the soft-bag and IS-MIL papers compare with, as scikit-learn classifiers.

All hold the training instances in memory while they are fitted. Beside their own parameters, they
take `standardize`, `pos_label`, `class_weight`, `n_jobs` and `random_state`, as `SoftBagSVM` does.
"""

from ._bag_rows import PPMM, TLC, MiGraph
from ._diverse_density import DDSVM, EMDD
from ._instances import MILR, SIL, MiSVM, SbMIL

__all__ = ["DDSVM", "EMDD", "MILR", "PPMM", "SIL", "TLC", "MiGraph", "MiSVM", "SbMIL"]
