"""Wang, Yang and Zha (2008), "Adaptive p-posterior mixture-model kernels for multiple instance
learning": PPMM.

A mixture of Gaussians is placed on the instances by k-means. A bag becomes psi, the mean of its
instances' posteriors over the components, and an SVM is trained on the kernel

    k(A, B) = psi(A)^p · psi(B)^p

A small p asks whether a component is present, and a large p whether it dominates. p is that whose
kernel is best aligned with the labels.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from ..._bags import Bags
from ..._passes.distances import distances
from ..._passes.features import Features, Statistics
from ..._passes.k_means import k_means
from ..._passes.scaling import Scaling, Standardize
from ..._runtime.parameters import COUNT, NONE, POSITIVE
from ..._runtime.records import Stored
from ..._runtime.types import Floats, Seed
from ..._stores.base import offsets_of
from ..ridge.spaces import RowSpace
from ..scoring import score_bags
from .base import ClassicClassifier, Learner, WholeBag, all_rows, stored, svm_on_rows

POWERS = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)
SAMPLE_A_COMPONENT = 50  # for k-means


@dataclass(frozen=True)
class PosteriorSpace(RowSpace):
    _stored = Stored("posterior_space", 1, "scaling centers gamma power")

    scaling: Scaling
    centers: Floats
    gamma: float  # 1 / (2 variance), the same for all components
    power: float

    def __call__(self, bags: Bags) -> Floats:
        squares = distances(all_rows(Features(bags, self.scaling)), self.centers, "sqeuclidean")
        posteriors = softmax(-self.gamma * squares.astype(float), axis=1)
        sums = np.add.reduceat(posteriors, offsets_of(bags.sizes)[:-1])
        return np.asarray((sums / bags.sizes[:, None]) ** self.power)


class PPMM(ClassicClassifier):
    """The p-posterior mixture-model kernel: an SVM on a soft histogram of each bag.

    Parameters
    ----------
    C : float, default=3.0
        The cost of a margin violation, for each bag.
    n_components : int, default=60
        Of the mixture.
    p : float, optional
        By default chosen from 0.1 to 3, by the centred kernel's alignment with the training labels.
    sharpness : float, default=4.0
        An instance at the usual distance from a centre has exp(-sharpness) of its density.
    standardize : bool or "pareto", default=True
    pos_label : label, optional
    class_weight : dict or "balanced", optional
    n_jobs : int, optional
    random_state : int, generator or None, default=0
        These are as for `SoftBagSVM`.

    Examples
    --------
    >>> from fastmil.datasets import load_musk1
    >>> bags, y = load_musk1()
    >>> PPMM().fit(bags[::2], y[::2]).score(bags[1::2], y[1::2]) > 0.65
    True
    """

    _stored = stored("ppmm")
    _rules: ClassVar = {
        **ClassicClassifier._rules,
        "C": POSITIVE,
        "n_components": COUNT,
        "p": NONE | POSITIVE,
        "sharpness": POSITIVE,
    }

    def __init__(
        self,
        C: float = 3.0,
        *,
        n_components: int = 60,
        p: float | None = None,
        sharpness: float = 4.0,
        standardize: Standardize = True,
        pos_label: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.n_components = n_components
        self.p = p
        self.sharpness = sharpness
        self.standardize = standardize
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        features = statistics.scaled(self.standardize)
        sample = features.sample(SAMPLE_A_COMPONENT * self.n_components, rng).astype(np.float32)
        centers, usual = k_means(rng.permutation(sample), self.n_components)
        gamma = self.sharpness / (usual or features.total_variance)
        plain_space = PosteriorSpace(features.scaling, centers, gamma, power=1.0)
        psi = score_bags(plain_space, statistics.bags)

        def learn(signed: Floats) -> WholeBag:
            power = self.p or max(POWERS, key=lambda p: _alignment(psi**p, np.sign(signed)))
            space = replace(plain_space, power=float(power))
            return svm_on_rows(space, psi**power, self.C * signed)

        return learn


def _alignment(rows: Floats, signs: Floats) -> float:
    rows = rows - rows.mean(axis=0)
    return float(np.sum((signs @ rows) ** 2) / (np.linalg.norm(rows.T @ rows) or 1))
