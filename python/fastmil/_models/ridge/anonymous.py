"""Kernel ridge models that hold no training bag's row.

Each is a linear model on the row and on features that approximate the kernel. Few bags make too
few centres, and get random waves. On many bags, waves are slower and less accurate than centres.
"""

from typing import NamedTuple

import numpy as np

from ..._passes.centres import draw_centres
from ..._passes.distances import distances, usual_gamma
from ..._passes.kernel import Nystroem
from ..._passes.sampling import evenly_spaced
from ..._runtime.types import Floats, Indices
from .expansions import Centres, Waves
from .model import RowModel
from .solver import PenaltyPath, Ridge
from .spaces import ExpandedSpace, RowSpace

MAX_WAVED_BAGS = 512
MAX_CENTRES = 512
GAMMA_ROWS = 256  # whose mean distance sets the kernel's gamma
# The variance of the row itself, beside that of the kernel's features. On wide rows a kernel is
# nearly linear, and both approximations lose most of that part.
ROW_SHARE = 0.3
CENTRES_PENALTY = 3.0  # times the exact kernel's, whose diagonal is a penalty of its own


class Expanded(NamedTuple):
    """The training bags' features, and the way from weights on them to a model."""

    features: Floats  # centred
    gamma: float
    space: ExpandedSpace
    center: Floats
    whitening: Floats | None  # from the expansion's values to the first of the features
    row_factor: float  # from the row to the others

    def path(self, ridge: Ridge) -> PenaltyPath:
        fit = ridge.on_features(self.features)
        return fit if self.whitening is None else lambda penalty: fit(CENTRES_PENALTY * penalty)

    def model(self, coef: Floats, bias: Floats) -> RowModel:
        n_first = len(self.center) if self.whitening is None else len(self.whitening)
        of_kernel, of_row = np.hsplit(coef, [n_first])
        if self.whitening is not None:
            of_kernel = of_kernel @ self.whitening
        weights = np.hstack([of_kernel, self.row_factor * of_row])
        return RowModel.linear(self.space, weights, bias - of_kernel @ self.center)


def expand(
    space: RowSpace, rows: Floats, patients: Indices, metric: str, rng: np.random.Generator
) -> Expanded:
    """Map centred rows to features whose products approximate exp(-gamma * distance)."""
    sample = rows[evenly_spaced(len(rows), GAMMA_ROWS)]
    gamma, whitening = usual_gamma(distances(sample, sample, metric)), None
    expansion: Waves | Centres
    if len(rows) <= MAX_WAVED_BAGS and metric != "manhattan":
        expansion = Waves.draw(rows.shape[1], metric, gamma, rng)
    else:
        centres = draw_centres(rows, patients, MAX_CENTRES, rng).astype(float)
        nystroem = Nystroem.fit(centres, metric, gamma)
        expansion, whitening = Centres(nystroem.kernel), nystroem.whitening
    values = expansion.forward(rows)
    center = values.mean(axis=0)
    values -= center
    if whitening is not None:
        values = values @ whitening.T.astype(np.float32)
    of_kernel, of_rows = (float(np.einsum("ij,ij->", X, X, dtype=float)) for X in (values, rows))
    factor = float(np.sqrt(ROW_SHARE * of_kernel / of_rows)) if of_kernel and of_rows else 1.0
    features = np.hstack([values, np.float32(factor) * rows])
    return Expanded(features, gamma, ExpandedSpace(space, expansion), center, whitening, factor)
