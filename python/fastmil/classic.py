"""The methods that the soft-bag and IS-MIL papers compare with, as scikit-learn classifiers."""

from ._models.classic.dd_svm import DDSVM
from ._models.classic.em_dd import EMDD
from ._models.classic.mi_graph import MiGraph
from ._models.classic.mi_lr import MILR
from ._models.classic.mi_svm import MiSVM
from ._models.classic.ppmm import PPMM
from ._models.classic.sb_mil import SbMIL
from ._models.classic.sil import SIL
from ._models.classic.tlc import TLC

__all__ = ["DDSVM", "EMDD", "MILR", "PPMM", "SIL", "TLC", "MiGraph", "MiSVM", "SbMIL"]
