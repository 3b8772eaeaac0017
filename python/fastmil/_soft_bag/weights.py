"""Instance weights for the soft-bag SVM (the paper's section 4.4)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._bags.derived import join
from .._bags.store import Part, locate
from .._passes.centres import are_common
from .._passes.distances import decayed
from .._passes.features import Features, varies
from .._passes.sampling import sample_evenly
from .._util.messages import ignoring, name_bag
from .._util.parameters import COUNT, NONE, NOT_NEGATIVE, NUMBER, check_fields, parameter
from .._util.records import Record
from .._util.types import Floats, Indices

SAMPLE_SIZE, INSTANCES_PER_COMPONENT, MAX_COMPONENTS = 10_000, 150, 64
ROUGH_FIT = {"reg_covar": 1e-2, "tol": 1e-2, "max_iter": 20}  # the weights need no fine density
MIN_RANGE = 1e-9  # of log densities; below it they are all the same
FLOOR = 0.05  # sharper weights leave one instance to decide a bag, and the model collapses
ROWS_AT_ONCE = 1024
MAX_DEVIATION = 1e9  # standard deviations, whose squares float32 can still add up

WeightFunction = Callable[[Floats], Floats]


@dataclass(eq=False, repr=False)
class GMMWeights(Record, BaseEstimator, tag="gmm_weights"):  # type: ignore[misc]
    """The instance weights of eq. 12, for `SoftBagSVM(weighting=...)`.

    A Gaussian mixture with diagonal covariances is fitted to a sample of the positive bags'
    instances. With z its log density, less the median and divided by the interquartile range, an
    instance weighs `1 / (1 + exp(alpha * z + beta))`, and at least 0.05. So instances that are
    unusual in positive bags count for more.

    Parameters
    ----------
    n_components : int, optional
        By default one for every 150 sampled instances, from 2 to 64.
    alpha : float, default=0.5
        Sharpness. 0 makes the weights uniform.
    beta : float, default=0.0
        Offset.
    """

    n_components: int | None = parameter(None, NONE | COUNT)
    alpha: float = parameter(0.5, NOT_NEGATIVE)
    beta: float = parameter(0.0, NUMBER)

    def _fit(
        self, positives: Bags, patients: Indices | None, rng: np.random.Generator
    ) -> "MixtureWeights":
        """Fit the mixture. Given each bag's patient, drop components that rest on too few."""
        check_fields(self)
        instances = sample_evenly(positives.sizes, SAMPLE_SIZE, rng)
        if len(instances) == 1:
            instances = instances[[0, 0]]  # the least that scikit-learn takes
        sample = positives._take(instances).astype(float)
        center, spread = sample.mean(axis=0), sample.std(axis=0)
        varying = varies(sample.min(axis=0), sample.max(axis=0), positives.dtype)
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=varying)
        usual = int(np.clip(len(sample) // INSTANCES_PER_COMPONENT, 2, MAX_COMPONENTS))
        mixture = GaussianMixture(
            min(self.n_components or usual, len(sample)),
            covariance_type="diag",
            init_params="k-means++",
            random_state=int(rng.integers(2**31)),
            **ROUGH_FIT,
        )
        with ignoring(category=ConvergenceWarning):  # a rough density will do
            components = mixture.fit_predict((sample - center) * scale)
        shares, precisions, means = mixture.weights_, mixture.precisions_, mixture.means_
        if patients is not None:
            of_instances = patients[locate(positives.sizes, instances)[0]]
            common = are_common(components, of_instances, len(shares))
            shares, precisions, means = shares[common], precisions[common], means[common]
            if not common.any():  # one Gaussian for all
                shares, precisions = np.ones(1), np.ones((1, len(center)))
                means = 0 * precisions
        constant = np.log(shares) + (np.log(precisions) - precisions * means**2).sum(1) / 2
        density = (center, scale, -precisions / 2, precisions * means, constant)
        low, median, high = np.percentile(_log_density(sample, *density), [25, 50, 75])
        slope = float(self.alpha / (high - low)) if high - low > MIN_RANGE else 0.0
        return MixtureWeights(*density, slope, float(self.beta - slope * median), FLOOR)


@dataclass(frozen=True)
class MixtureWeights(Record, tag="mixture"):
    """Eq. 12, fitted. Each component's log density is a quadratic in the scaled features."""

    center: Floats
    scale: Floats
    quadratic: Floats
    linear: Floats
    constant: Floats
    slope: float
    offset: float
    floor: float

    def __call__(self, X: Floats) -> Floats:
        density = _log_density(
            X, self.center, self.scale, self.quadratic, self.linear, self.constant
        )
        return np.asarray(np.maximum(expit(-(self.slope * density + self.offset)), self.floor))


def _log_density(
    X: Floats, center: Floats, scale: Floats, quadratic: Floats, linear: Floats, constant: Floats
) -> Floats:
    powers = np.empty((len(X), 2, len(center)), X.dtype)
    Z = np.subtract(X, center.astype(X.dtype), out=powers[:, 0])
    Z *= scale.astype(X.dtype)
    np.square(Z.clip(-MAX_DEVIATION, MAX_DEVIATION, out=Z), out=powers[:, 1])
    terms = Features.of_rows(powers.reshape(len(X), -1)).scores(np.hstack([linear, quadratic]))
    terms += constant[:, None]
    greatest = terms.max(axis=0)
    return np.asarray(greatest + np.log(decayed(greatest - terms, 1).sum(axis=0, dtype=float)))


def weigh(bags: Bags, function: WeightFunction) -> Floats:
    """Return each instance's weight by the function, times its own."""

    def weigh_part(part: Part) -> Floats:
        rows, weights = part.rows(), np.empty(part.sizes.sum())
        for first in range(0, len(rows), ROWS_AT_ONCE):
            X = to_dense(part.X[rows[first : first + ROWS_AT_ONCE]])
            values = np.asarray(function(X.astype(np.promote_types(X.dtype, "f4"), copy=False)))
            if values.shape != (len(X),):
                raise ValueError(
                    f"weighting must return one weight a row, but gave shape {values.shape} "
                    f"for {len(X)} rows."
                )
            weights[first : first + len(X)] = values
        return weights

    weights = join(bags._map(weigh_part))
    if (odd := np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))[:1]).size:
        (bag,), (row,) = locate(bags.sizes, odd)
        raise ValueError(
            f"weighting must return positive, finite weights, but gave {weights[odd[0]]} "
            f"for {name_bag(bag, bags.ids)}, row {row}."
        )
    return weights * bags._weights if bags._weights.size else weights
