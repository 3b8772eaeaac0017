"""Data to try things on."""

from pathlib import Path

import numpy as np

from ._bags.bags import Bags
from ._util.parameters import COUNT, NOT_NEGATIVE, SEED, Rule, check_parameters, generator
from ._util.types import Floats, Indices, Mask, Seed

__all__ = ["load_musk1", "make_mixture_bags", "make_soft_bags"]

MUSK1_FILE = Path(__file__).parent / "data" / "musk1.npz"
_FRACTION = Rule(lambda value: NOT_NEGATIVE.holds(value) and value <= 1, "between 0 and 1")
_Labelled = tuple[Bags, Indices]
_WithInstances = tuple[Bags, Indices, list[Indices]]


def load_musk1() -> _Labelled:
    """92 molecules, each a bag of conformers with 166 features; 1 marks the 47 that smell musky.

    From the UCI Machine Learning Repository under CC BY 4.0: by David Chapman and Ajay Jain of
    Arris Pharmaceutical, and described by Dietterich, Lathrop and Lozano-Pérez (1997). The bags
    are sorted by label, so shuffle before splitting.

    Examples
    --------
    >>> bags, y = load_musk1()
    >>> bags
    Bags(92 bags, 476 instances, 166 features, float32)
    """
    with np.load(MUSK1_FILE) as data:
        return Bags.from_offsets(data["X"], data["offsets"]), data["y"].astype(np.int64)


def make_soft_bags(
    n_positive: int = 200,
    n_negative: int = 1000,
    *,
    bag_size: int = 20,
    positive_share: float = 0.6,
    negative_share: float = 0.2,
    n_features: int = 2,
    return_instance_labels: bool = False,
    random_state: Seed = None,
) -> _Labelled | _WithInstances:
    """Make the synthetic bags of the soft-bag paper's section 6.1, shuffled.

    In every feature, positive instances have mean 2 and variance 1, and negative instances mean -4
    and variance 10.

    Parameters
    ----------
    n_positive, n_negative : int
        The number of bags of each class.
    bag_size : int
    positive_share, negative_share : float, default=0.6 and 0.2
        The share of positive instances in a positive and in a negative bag, rounded.
    n_features : int, default=2
    return_instance_labels : bool, default=False
    random_state : int, generator or None, default=None

    Returns
    -------
    `(bags, y)`, and on request also a list with each bag's 0/1 instance labels.
    """
    counts = dict.fromkeys(("n_positive", "n_negative", "bag_size", "n_features"), COUNT)
    shares = dict.fromkeys(("positive_share", "negative_share"), _FRACTION)
    check_parameters("make_soft_bags", {**counts, **shares, "random_state": SEED}, locals())
    rng = generator(random_state)
    witnesses = round(positive_share * bag_size), round(negative_share * bag_size)
    y, labels = _plant(n_positive, n_negative, bag_size, witnesses, rng)
    noise = rng.standard_normal((*labels.shape, n_features))
    X = np.where(labels[..., None], 2 + noise, -4 + np.sqrt(10) * noise)
    return _result(X, y, labels, return_instance_labels)


def make_mixture_bags(
    n_positive: int = 20,
    n_negative: int = 20,
    *,
    bag_size: int = 5,
    return_instance_labels: bool = False,
    random_state: Seed = None,
) -> _Labelled | _WithInstances:
    """Make bags like those of the IS-MIL paper's Figure 3: one witness in each positive bag.

    Positive instances come from unit Gaussians at (5, 5) and (-5, -5), and negative ones from two
    at (5, -5) and (-5, 5), so no line separates them. The paper does not give its parameters.

    Parameters
    ----------
    n_positive, n_negative : int
        The number of bags of each class.
    bag_size : int
    return_instance_labels : bool, default=False
    random_state : int, generator or None, default=None

    Returns
    -------
    `(bags, y)`, and on request also a list with each bag's 0/1 instance labels.
    """
    counts = dict.fromkeys(("n_positive", "n_negative", "bag_size"), COUNT)
    check_parameters("make_mixture_bags", {**counts, "random_state": SEED}, locals())
    rng = generator(random_state)
    y, labels = _plant(n_positive, n_negative, bag_size, (1, 0), rng)
    first = rng.choice([-5.0, 5.0], labels.shape)
    centers = np.stack([first, np.where(labels, first, -first)], axis=-1)
    return _result(rng.normal(centers), y, labels, return_instance_labels)


def _plant(
    n_positive: int,
    n_negative: int,
    size: int,
    witnesses: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[Indices, Mask]:
    y = rng.permutation(np.repeat([1, 0], [n_positive, n_negative]))
    return y, rng.permuted(np.arange(size) < np.where(y, *witnesses)[:, None], axis=1)


def _result(X: Floats, y: Indices, labels: Mask, with_labels: bool) -> _Labelled | _WithInstances:
    return (Bags(X), y, list(labels.astype(np.int64))) if with_labels else (Bags(X), y)
