"""The constants that shape a fitted model. `bench/constants.py` halves and doubles each.

Those that only set a cost, a tolerance or a limit on memory stand beside their code.
"""

from dataclasses import dataclass


@dataclass
class Constants:
    # Ridge models. A penalty is for a kernel of unit variance.
    kernel_penalty: float = 0.06
    linear_penalty: float = 1.0
    centres_penalty: float = 3.0  # times the exact kernel's, whose diagonal is a penalty too
    row_share: float = 0.3  # the variance of a row itself, beside that of its kernel's features
    landmarks: int = 256  # the most, and as many axes of the instances' covariance
    concepts: int = 16  # kinds of odd instance

    # Batches, such as hospitals.
    batches: int = 16  # that are sought where no sites are given
    batch_damping: float = 6.0
    site_damping: float = 30.0

    # Where soft-bag models start.
    large_bag: int = 48  # instances, among which a witness can hide from the bag's mean
    scale_bound: float = 2.0  # on a feature's spread, as a factor of the median spread
    whitening_floor: float = 0.5  # of the mean variance, added in every direction
    longest: float = 10.0  # an instance's length past the median, in steps to the upper quartile
    start_bags: int = 128  # on each side
    instance_starts: int = 6  # the most, for large bags
    witness_rounds: int = 5
    start_k: int = 2

    # How they are trained.
    k: int = 4  # the usual number of witnesses, beside 1
    C: float = 1.0  # for features of unit total variance
    kernel_C: float = 16.0
    shortlist: int = 192  # instances of a large bag
    straying: float = 0.15  # by which the final model's cosine with the folds' may lag theirs
    lag: float = 0.25  # a model lags if it lacks this share of another's evidence

    # The blend. Evidence is a log likelihood ratio.
    blend_steps: int = 10  # more would fit the noise of the held-out scores
    null_evidence: float = 5.0  # that a search of pure noise seldom passes
    plain_lead: float = 8.0  # over a plain standard model, which wins half of the blend
    robust_lead: float = 0.35  # the same over a robust one, as a share of a loss


CONSTANTS = Constants()
