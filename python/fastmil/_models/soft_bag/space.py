"""The feature space in which soft-bag SVMs are trained."""

from collections.abc import Sequence

import numpy as np

from ..._passes.centres import ROWS_PER_CENTRE, draw_centres
from ..._passes.distances import inverse_mean_distance
from ..._passes.features import Features, Statistics
from ..._passes.kernel import Nystroem
from ..._passes.sampling import evenly_spaced
from ..._passes.scaling import Standardize
from ..._runtime.types import Floats
from .model import Scorer
from .shortlist import Ranking, TopShortlist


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
        *,
        keep_instances: bool,
    ) -> None:
        self.whole = statistics.histograms() if kernel == "chi2" else statistics.scaled(standardize)
        self.nystroem = None
        if kernel != "linear":
            if keep_instances:
                landmarks = sample = self.whole.sample(n_components, rng)
            else:
                rows, patients = statistics.sample_with_patients(
                    ROWS_PER_CENTRE * n_components, rng
                )
                rows = self.whole.scaling(rows)
                landmarks = draw_centres(rows, patients, n_components, rng)
                sample = rows[evenly_spaced(len(rows), n_components)]
            rbf = kernel == "rbf"
            gamma = gamma or (
                1 / self.whole.total_variance if rbf else inverse_mean_distance(sample, "chi2")
            )
            self.nystroem = Nystroem.fit(landmarks, "sqeuclidean" if rbf else "chi2", float(gamma))
        self.gamma = None if self.nystroem is None else self.nystroem.kernel.gamma
        self.shortlist: TopShortlist | None = None
        self._features: tuple[Features, Features] | None = None

    @property
    def inputs(self) -> Features:
        return self._current()[0]

    @property
    def features(self) -> Features:
        return self._current()[1]

    def _current(self) -> tuple[Features, Features]:
        bags = (self.shortlist or self.whole).bags
        if self._features is None or self._features[0].bags is not bags:
            self.release()
            inputs = Features(bags, self.whole.scaling) if self.shortlist else self.whole
            self._features = inputs, self.nystroem.transform(inputs) if self.nystroem else inputs
        return self._features

    def release(self) -> None:
        """Free the kernel map; it is made again if needed."""
        self._features = None

    def narrow(self, weights: Floats) -> Floats:
        """Of the weights of all instances, those of the instances in `features`."""
        return weights[self.shortlist.instances] if self.shortlist and len(weights) else weights

    def confirm(self, rankings: Sequence[Ranking]) -> None:
        assert self.shortlist is not None
        self.release()
        W = np.array([ranking.w for ranking in rankings])
        self.shortlist.extend(self.scorer(W, np.zeros(len(W))), rankings)

    def scorer(self, W: Floats, bias: Floats) -> Scorer:
        """Scores of raw instances, for weights in this space."""
        if self.nystroem is None:
            return Scorer(self.whole.scaling, None, W, bias)
        kernel = self.nystroem.kernel
        whitening = self.nystroem.whitening
        center = self.nystroem.center
        return Scorer(self.whole.scaling, kernel, W @ whitening, bias - W @ center)
