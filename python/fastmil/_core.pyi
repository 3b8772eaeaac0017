"""The C++ core. The headers under cpp/ describe each function."""

import enum
from collections.abc import Sequence
from typing import Any

from ._util.types import Array, Floats, Indices, Mask

_Summary = tuple[Floats, Floats, Floats, Floats]

def build_info() -> dict[str, Any]: ...

class Cancelled(Exception): ...

class Workers:
    def __init__(self, threads: int, seconds: float = ...) -> None: ...
    @property
    def seconds_left(self) -> float: ...
    @property
    def threads(self) -> int: ...
    def cancel(self) -> None: ...
    def check(self) -> None: ...

class Metric(enum.Enum):
    sqeuclidean = 0
    euclidean = 1
    chi2 = 2
    manhattan = 3

class Loss(enum.Enum):
    linear = 0
    squared = 1
    squared_hinge = 2
    hinge = 3

class Block:
    def __init__(
        self,
        X: Floats | tuple[Any, ...],
        starts: Indices,
        sizes: Indices,
        center: Floats,
        scale: Floats,
        weights: Floats = ...,
    ) -> None: ...
    def summarize(self, workers: Workers, /) -> _Summary: ...
    def summarize_observed(self, workers: Workers, /) -> tuple[_Summary, Floats]: ...
    def summarize_sparse(self, workers: Workers, /) -> tuple[_Summary, Indices, Indices]: ...
    def quantiles(self, shares: Floats, gaps: bool, workers: Workers, /) -> Floats: ...
    def scores(self, W: Floats, workers: Workers, /) -> Floats: ...
    def top_pass(
        self, queries: Sequence[tuple[Floats, Indices, Floats, Floats]], workers: Workers, /
    ) -> list[tuple[Floats, Indices, Floats]]: ...
    def top_gradient(
        self,
        W: Floats,
        bias: Floats,
        k: Indices,
        values: Floats,
        costs: Floats,
        loss: Loss,
        workers: Workers,
        /,
        offsets: Floats = ...,
    ) -> tuple[Floats, Floats]: ...
    def sketch(
        self, axes: Floats, weights: Floats, workers: Workers, /
    ) -> tuple[tuple[Floats, ...], Array, Floats]: ...
    def log_density(self, points: Floats, gamma: float, workers: Workers, /) -> Floats: ...
    def gauss_sum(
        self, points: Floats, weights: Floats, direct: bool, workers: Workers, /
    ) -> Floats: ...
    def distances(self, points: Floats, metric: Metric, workers: Workers, /) -> Floats: ...
    def kernel_map(
        self, points: Floats, metric: Metric, gamma: float, projection: Floats, workers: Workers, /
    ) -> Floats: ...
    def nearest(self, points: Floats, metric: Metric, workers: Workers, /) -> Floats: ...

class Pooling:
    def __init__(
        self,
        center: Floats,
        scale: Floats,
        points: Floats,
        metric: Metric,
        gamma: float,
        nearest: bool,
        mean: bool,
        coef: Floats,
        top: Floats,
        /,
    ) -> None: ...

class Plan32:
    def __init__(self, poolings: list[Pooling], moments: bool, sparse: bool, /) -> None: ...
    def run(
        self, block: Block, keep: bool, workers: Workers, /
    ) -> tuple[list[tuple[Floats, Floats, Floats, Floats]], _Summary]: ...

class Plan64(Plan32): ...

class Dependence(enum.Enum):
    linear = 0
    square = 1
    sign = 2
    least = 3
    greatest = 4

class PointDistances:
    def __init__(
        self, points: Floats, metric: Metric, gamma: float, distances: Floats, /
    ) -> None: ...

class Effects:
    def __init__(self, instances: Floats, features: Floats, /) -> None: ...
    def add_statistic(
        self,
        block: Block,
        dependence: Dependence,
        origins: Floats,
        gradient: Floats,
        workers: Workers,
        /,
    ) -> None: ...
    def add_nearest(
        self, block: Block, to: PointDistances, gradient: Floats, workers: Workers, /
    ) -> None: ...
    def add_mean_kernel(
        self, block: Block, to: PointDistances, gradient: Floats, workers: Workers, /
    ) -> None: ...
    def add_top(
        self,
        block: Block,
        to: PointDistances,
        coef: Floats,
        top: float,
        gradient: Floats,
        workers: Workers,
        /,
    ) -> None: ...

def share_rest(effects: Floats, totals: Floats, workers: Workers, /) -> Floats: ...
def manhattan_gradient(
    rows: Floats, points: Floats, weights: Floats, workers: Workers, /
) -> Floats: ...
def scale_rows(
    table: Floats, knots: Floats, center: Floats, scale: Floats, limit: float, workers: Workers, /
) -> Floats: ...
def form_clusters(
    distances: Floats, patients: Indices, size: int, workers: Workers, /
) -> Indices: ...
def best_cosines(
    X: Array, sizes: Indices, lengths: Floats, directions: Floats, workers: Workers, /
) -> Floats: ...
def find_witnesses(
    X: Array,
    sizes: Indices,
    shares: Floats,
    starts: Floats,
    k: Indices,
    rounds: int,
    workers: Workers,
    /,
) -> tuple[Floats, Floats]: ...
def decay(distances: Floats, gamma: float, /) -> None: ...
def best_ranks(scores: Floats, sizes: Indices, count: int, workers: Workers, /) -> Indices: ...
def bag_scores(
    scores: Floats, sizes: Indices, k: Indices, weights: Floats, workers: Workers, /
) -> Floats: ...
def mark_top(
    scores: Floats, sizes: Indices, k: Indices, extra: int, weights: Floats, workers: Workers, /
) -> Mask: ...

class Bundle:
    def __init__(
        self, sign: Floats, cost: Floats, d: int, max_cuts: int, origin: Floats = ..., /
    ) -> None: ...
    def restart(self, w: Floats, scores: Floats, bags: Indices, cuts: Floats, /) -> None: ...
    def ask(self, tol: float, workers: Workers, /) -> Floats: ...
    def floors(self) -> Floats: ...
    def tell(self, scores: Floats, bags: Indices, cuts: Floats, /) -> int: ...
    @property
    def w(self) -> Floats: ...
    @property
    def bias(self) -> float: ...
    @property
    def upper(self) -> float: ...
    @property
    def lower(self) -> float: ...

class SvmSolutions:
    @property
    def dual(self) -> Floats: ...
    @property
    def scores(self) -> Floats: ...
    @property
    def bias(self) -> Floats: ...
    @property
    def objective(self) -> Floats: ...
    @property
    def converged(self) -> Mask: ...

def svm_on_gram(
    gram: Floats,
    signed_cost: Floats,
    start: Floats,
    tol: float,
    workers: Workers,
    /,
    offsets: Floats = ...,
) -> SvmSolutions: ...
def svm_on_features(
    features: Floats, signed_cost: Floats, start: Floats, tol: float, workers: Workers, /
) -> SvmSolutions: ...
def l1_svm(
    columns: Floats, signed_cost: Floats, tol: float, workers: Workers, /
) -> tuple[Floats, Floats, bool]: ...
def update_primal(
    similarity: Floats,
    offsets: Indices,
    chosen: Indices,
    order: Indices,
    W: Floats,
    scores: Floats,
    signed_cost: Floats,
    workers: Workers,
    /,
) -> tuple[Indices, Floats]: ...
def update_dual(
    similarity: Floats, offsets: Indices, chosen: Indices, dual: Floats, workers: Workers, /
) -> tuple[Indices, Floats]: ...
def concordance(
    event: Mask, time: Indices, risk: Indices, counts: Floats, workers: Workers, /
) -> Floats: ...

class RiskSets:
    def __init__(self, event: Mask, time: Floats, /) -> None: ...
    def loss(
        self, log_risks: Floats, weights: Floats, workers: Workers, /
    ) -> tuple[Floats, Floats]: ...
    def slopes(self, scores: Floats, weights: Floats, workers: Workers, /) -> Floats: ...
    def baseline(self, log_risks: Floats, weights: Floats, /) -> tuple[Floats, Floats]: ...

LEAST_SLOPE: float
LEAST_SPREAD: float

class Platt:
    def __init__(self, member: Floats, weights: Floats, joint: bool, /) -> None: ...
    def loss(self, log_odds: Floats, workers: Workers, /) -> Floats: ...
    def calibrate(self, scores: Floats, workers: Workers, /) -> tuple[Floats, Floats]: ...

class Lbfgs:
    def __init__(self, start: Floats, /) -> None: ...
    def ask(self) -> Floats: ...
    def tell(self, values: Floats, gradients: Floats, preconditioned: Floats, /) -> None: ...
    def best(self) -> Floats: ...

def kernel_ridge(
    gram: Floats,
    penalty: float,
    weights: Floats,
    values: Floats,
    members: Indices,
    borders: Indices,
    workers: Workers,
    /,
) -> tuple[Floats, Floats, Floats]: ...
def ranking_areas(
    member: Mask, ranks: Indices, counts: Floats, workers: Workers, /
) -> tuple[Floats, Floats]: ...
def rank_correlation(
    first: Indices, second: Indices, counts: Floats, workers: Workers, /
) -> Floats: ...
def ifgt(
    sources: Floats,
    targets: Floats,
    weights: Floats,
    eps: float,
    budget: float,
    workers: Workers,
    /,
) -> Floats | None: ...
