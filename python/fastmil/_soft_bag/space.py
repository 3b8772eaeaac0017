"""The feature space in which soft-bag SVMs are trained."""

from functools import cached_property

import numpy as np

from .._models.fitted import Scorer
from .._passes.centres import ROWS_PER_CENTRE, draw_centres
from .._passes.distances import Nystroem, inverse_mean_distance
from .._passes.features import Standardize
from .._passes.shortlist import Shortlist
from .._passes.sketch import Axes
from .._passes.statistics import MeasuredFeatures, Statistics
from .._passes.whitening import Covariance, Diagonal, Whitening
from .._util.constants import CONSTANTS
from .._util.types import Floats
from .._util.values import evenly_spaced

COVARIANCE_SAMPLE = 4096  # instances


class Space:
    """The training bags, scaled (`inputs`) and then mapped by the kernel, if any (`features`).

    With a shortlist, both hold its instances only.
    """

    def __init__(
        self,
        statistics: Statistics,
        kernel: str,
        standardize: Standardize,
        gamma: float | None,
        n_components: int,
        rng: np.random.Generator,
        keep_instances: bool,
    ) -> None:
        self.whole = statistics.histograms() if kernel == "chi2" else statistics.scaled(standardize)
        self.nystroem = None
        if kernel != "linear":
            if keep_instances:
                points = sample = self.whole.sample(n_components, rng)
            else:
                rows, patients = statistics.sample_with_patients(
                    ROWS_PER_CENTRE * n_components, rng
                )
                rows = self.whole.scaling(rows)
                points = draw_centres(rows, patients, n_components, rng)
                sample = rows[evenly_spaced(len(rows), n_components)]
            if kernel == "rbf":
                metric, gamma = "sqeuclidean", gamma or 1 / self.whole.total_variance
            else:
                metric, gamma = "chi2", gamma or inverse_mean_distance(sample, "chi2")
            self.nystroem = Nystroem.fit(points, metric, float(gamma))
        self.gamma = None if self.nystroem is None else self.nystroem.kernel.gamma
        self.shortlist: Shortlist | None = None
        self._current: tuple[MeasuredFeatures, MeasuredFeatures] | None = None

    @property
    def inputs(self) -> MeasuredFeatures:
        return self._inputs_and_features()[0]

    @property
    def features(self) -> MeasuredFeatures:
        return self._inputs_and_features()[1]

    @cached_property
    def covariance(self) -> Covariance:
        """Of the features. A shortlist would distort it, but mapping whole bags costs a pass."""
        features = self.features if self.nystroem else self.whole
        if features.bags.is_sparse:
            return Diagonal(features.variances)
        rng = np.random.default_rng(0)
        return Whitening.fit(features.sample(COVARIANCE_SAMPLE, rng), CONSTANTS.landmarks, rng)

    def _inputs_and_features(self) -> tuple[MeasuredFeatures, MeasuredFeatures]:
        bags = (self.shortlist or self.whole).bags
        if self._current is None or self._current[0].bags is not bags:
            self.release()
            inputs = MeasuredFeatures(bags, self.whole.scaling) if self.shortlist else self.whole
            self._current = inputs, inputs.mapped(self.nystroem)
        return self._current

    def release(self) -> None:
        """Free the kernel map; it is made again if needed."""
        self._current = None

    def narrow(self, weights: Floats) -> Floats:
        """Of the weights of all instances, return those of the instances in `features`."""
        return weights[self.shortlist.instances] if self.shortlist and len(weights) else weights

    def from_sketch(self, axes: Axes, directions: Floats) -> Floats:
        """Return directions along a sketch's axes as ones in this space, which is linear."""
        scale = self.whole.scaling.scale
        ratios = np.divide(axes.scaling.scale, scale, out=np.zeros_like(scale), where=scale > 0)
        return np.asarray(directions @ axes.whitened * ratios)

    def scorer(self, W: Floats, bias: Floats) -> Scorer:
        """Return the scorer of raw instances, for weights in this space."""
        if (nystroem := self.nystroem) is None:
            return Scorer(self.whole.scaling, None, W, bias)
        coef = W @ nystroem.whitening
        return Scorer(self.whole.scaling, nystroem.kernel, coef, bias - W @ nystroem.center)
