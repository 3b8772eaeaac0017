"""The classic methods that turn a bag into one row for an SVM: miGraph, PPMM and TLC."""

from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize
from sklearn.tree import DecisionTreeClassifier

from .._bags.bags import Bags
from .._bags.store import offsets_of
from .._models.fitted import Model
from .._passes.centres import k_means
from .._passes.distances import VALUES_AT_ONCE, Kernel, decayed, distances
from .._passes.features import Features, Scaling
from .._passes.plan import summarize
from .._passes.statistics import Statistics
from .._passes.summaries import MeanKernel, Summary
from .._soft_bag.space import Space
from .._util.parameters import COUNT, NONE, POSITIVE, parameter
from .._util.types import Floats, Indices
from ._base import ClassicClassifier, Learner, all_rows, svm_on_rows

POWERS = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)
SAMPLES_PER_COMPONENT = 50  # for k-means
MAX_LEAVES = 256  # or the rows would grow with the bags


@dataclass(frozen=True, eq=False)
class GraphMeans(Summary, tag="graph_space"):
    """Rows whose inner products approximate the miGraph kernel."""

    scaling: Scaling
    kernel: Kernel
    whitening: Floats

    def pool(self, bags: Bags) -> Floats:
        each_bag = np.split(all_rows(Features(bags, self.scaling)), offsets_of(bags.sizes)[1:-1])
        weights = np.concatenate([_clique_weights(X, self.kernel.gamma) for X in each_bag])
        means = summarize(bags._replace(_weights=weights), MeanKernel(self.scaling, self.kernel))
        return np.asarray(normalize(means @ self.whitening.T))


def _clique_weights(X: Floats, gamma: float) -> Floats:
    def apart(rows: Floats) -> Floats:
        squares = np.maximum(np.sum(rows**2, axis=1)[:, None] + norms - 2 * rows @ X.T, 0)
        return np.asarray(np.sqrt(1 - decayed(squares, gamma)))

    norms = np.sum(X**2, axis=1)
    blocks = np.array_split(X, 1 + len(X) ** 2 // VALUES_AT_ONCE)
    kept = [apart(X)] if len(blocks) == 1 else None  # a large bag's are computed twice
    total = sum(float(block.sum(dtype=float)) for block in kept or map(apart, blocks))
    mean = total / max(1, len(X) * (len(X) - 1))
    links = np.concatenate([np.sum(block < mean, axis=1) for block in kept or map(apart, blocks)])
    return np.asarray(1 / np.maximum(links, 1))


@dataclass(eq=False, repr=False)
class MiGraph(ClassicClassifier, tag="mi_graph", version=2):
    """miGraph: a set kernel in which near copies of an instance count as one.

    Zhou, Sun and Li (2009), "Multi-instance learning by treating instances as non-i.i.d. samples".
    Two instances of a bag are linked if they are nearer than the bag's mean distance, in the
    Gaussian kernel's space. An instance weighs W = 1 / its links, itself included. Two bags have
    the kernel `sum(W(a) * W(b) * exp(-gamma * |a - b|²))` over their instances, normalised.

    Parameters
    ----------
    C : float, default=3.0
        The cost of a margin violation, for each bag.
    gamma, n_components, standardize, pos_label, class_weight, n_jobs, random_state
        As for `SoftBagSVM`.
    """

    C: float = parameter(3.0, POSITIVE)
    _: KW_ONLY
    gamma: float | None = parameter(None, NONE | POSITIVE)
    n_components: int = parameter(400, COUNT)

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        space = Space(statistics, "rbf", self.standardize, self.gamma, self.n_components, rng, True)
        assert space.nystroem is not None
        summary = GraphMeans(space.whole.scaling, space.nystroem.kernel, space.nystroem.whitening)
        rows = summarize(statistics.bags, summary)
        return lambda signed: svm_on_rows(summary, rows, self.C * signed)


@dataclass(frozen=True, eq=False)
class Posteriors(Summary, tag="posterior_space"):
    """The mean of the instances' posteriors over a mixture's components, to a power."""

    scaling: Scaling
    centers: Floats
    gamma: float  # 1 / (2 variance), the same for all components
    power: float

    def pool(self, bags: Bags) -> Floats:
        squares = distances(all_rows(Features(bags, self.scaling)), self.centers, "sqeuclidean")
        posteriors = softmax(-self.gamma * squares.astype(float), axis=1)
        sums = np.add.reduceat(posteriors, offsets_of(bags.sizes)[:-1])
        return np.asarray((sums / bags.sizes[:, None]) ** self.power)


@dataclass(eq=False, repr=False)
class PPMM(ClassicClassifier, tag="ppmm", version=2):
    """The p-posterior mixture-model kernel: an SVM on a soft histogram of each bag.

    Wang, Yang and Zha (2008), "Adaptive p-posterior mixture-model kernels for multiple instance
    learning". A mixture of Gaussians is placed on the instances by k-means. A bag becomes psi, the
    mean of its instances' posteriors, and two bags have the kernel `psi(A)^p · psi(B)^p`. A small p
    asks whether a component is present, and a large p whether it dominates.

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
    standardize, pos_label, class_weight, n_jobs, random_state
        As for `SoftBagSVM`.
    """

    C: float = parameter(3.0, POSITIVE)
    _: KW_ONLY
    n_components: int = parameter(60, COUNT)
    p: float | None = parameter(None, NONE | POSITIVE)
    sharpness: float = parameter(4.0, POSITIVE)

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        features = statistics.scaled(self.standardize)
        sample = features.sample(SAMPLES_PER_COMPONENT * self.n_components, rng).astype(np.float32)
        centers, usual = k_means(rng.permutation(sample), self.n_components)
        gamma = self.sharpness / (usual or features.total_variance)
        summary = Posteriors(features.scaling, centers, gamma, power=1.0)
        psi = summarize(statistics.bags, summary)

        def learn(signed: Floats) -> Model:
            power = self.p or max(POWERS, key=lambda p: _alignment(psi**p, np.sign(signed)))
            return svm_on_rows(replace(summary, power=float(power)), psi**power, self.C * signed)

        return learn


def _alignment(rows: Floats, signs: Floats) -> float:
    rows = rows - rows.mean(axis=0)
    return float(np.sum((signs @ rows) ** 2) / (np.linalg.norm(rows.T @ rows) or 1))


@dataclass(frozen=True, eq=False)
class NodeShares(Summary, tag="tree_space"):
    """The root of the bag's share in each node. Above a node's threshold lies its second child."""

    scaling: Scaling
    feature: Indices
    threshold: Floats
    children: Indices  # nodes × 2; -1 at a leaf

    def __post_init__(self) -> None:
        below = self.children > np.arange(len(self.children))[:, None]
        if not (below | (self.children == -1)).all():
            raise ValueError("a node of the tree does not lie below its parent")

    def pool(self, bags: Bags) -> Floats:
        X = all_rows(Features(bags, self.scaling))
        n_nodes = len(self.feature)
        owners = np.repeat(np.arange(len(bags)), bags.sizes)
        counts = np.zeros((len(bags), n_nodes))
        rows, nodes = np.arange(len(X)), np.zeros(len(X), np.int64)
        while len(rows):  # a level at a time
            np.add.at(counts, (owners[rows], nodes), 1)
            inner = self.children[nodes, 0] >= 0
            rows, nodes = rows[inner], nodes[inner]
            above = X[rows, self.feature[nodes]] > self.threshold[nodes]
            nodes = self.children[nodes, above.astype(int)]
        return np.sqrt(counts / bags.sizes[:, None])


@dataclass(eq=False, repr=False)
class TLC(ClassicClassifier, tag="tlc", version=2):
    """Two-level classification: counts a bag's instances in the nodes of a decision tree.

    Weidmann, Frank and Pfahringer (2003), "A two-level learning method for generalized
    multi-instance problems". The tree is grown by information gain on the instances, each with its
    bag's label and a weight of 1 / the bag's size. The paper boosts stumps on the counts; ours is
    a linear SVM on the roots of their shares.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation, for each bag.
    min_bags : float, default=2.0
        The least weight of a leaf, in bags. The tree has at most 256 leaves.
    standardize, pos_label, class_weight, n_jobs, random_state
        As for `SoftBagSVM`.
    """

    C: float = parameter(1.0, POSITIVE)
    _: KW_ONLY
    min_bags: float = parameter(2.0, POSITIVE)

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        features = statistics.scaled(self.standardize)
        X, sizes, seed = all_rows(features), features.sizes, int(rng.integers(2**31))
        share = np.clip(self.min_bags / len(sizes), 1 / MAX_LEAVES, 0.5)
        grower = DecisionTreeClassifier(
            criterion="entropy", min_weight_fraction_leaf=share, random_state=seed
        )

        def learn(signed: Floats) -> Model:
            weights = np.repeat(np.abs(signed) / sizes, sizes)
            tree = grower.fit(X, np.repeat(signed > 0, sizes), weights).tree_
            children = np.column_stack([tree.children_left, tree.children_right])
            nodes = NodeShares(
                features.scaling, tree.feature.copy(), tree.threshold.copy(), children
            )
            return svm_on_rows(nodes, summarize(statistics.bags, nodes), self.C * signed)

        return learn
