"""The models that people write for themselves, in numpy and scikit-learn."""

import warnings
from typing import Any, Self

import clarabel
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, LinearSVC


def stack(bags: Any) -> tuple[np.ndarray, np.ndarray]:
    """All instances, and the first row of each bag."""
    return np.vstack(list(bags)), np.cumsum([0, *map(len, bags)])[:-1]


def pool(bags: Any) -> np.ndarray:
    return np.array([np.r_[bag.mean(axis=0), bag.min(axis=0), bag.max(axis=0)] for bag in bags])


def pooled_svc() -> Pipeline:
    grid = {"svc__C": [1, 3, 10, 100], "svc__gamma": [0.1, 0.3, 1, 2]}
    search = GridSearchCV(
        make_pipeline(UnitVariance(), SVC()),
        grid,
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
    )
    return make_pipeline(FunctionTransformer(pool), search)


def pooled_forest() -> Pipeline:
    return make_pipeline(FunctionTransformer(pool), RandomForestClassifier(300, random_state=0))


class UnitVariance(StandardScaler):
    """Equal variances that sum to one, so that gamma = 1 is scikit-learn's "scale"."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        return super().transform(X) / max(1, int(np.count_nonzero(self.var_))) ** 0.5


class SetKernel(ClassifierMixin, BaseEstimator):
    """An SVM on the mean RBF kernel value between two bags, normalised in feature space."""

    def __init__(self, C: float = 10) -> None:
        self.C = C

    def fit(self, bags: Any, y: np.ndarray) -> Self:
        self.scaler_ = UnitVariance().fit(stack(bags)[0])
        self.bags_ = [self.scaler_.transform(bag) for bag in bags]
        self.svc_ = SVC(C=self.C, kernel="precomputed").fit(self._gram(self.bags_), y)
        self.classes_ = self.svc_.classes_
        return self

    def predict(self, bags: Any) -> np.ndarray:
        return self.svc_.predict(self._gram([self.scaler_.transform(bag) for bag in bags]))

    def _gram(self, bags: list[np.ndarray]) -> np.ndarray:
        def rbf(A: np.ndarray, B: np.ndarray) -> np.ndarray:
            return np.exp(-euclidean_distances(A, B, squared=True))

        X, starts = stack(self.bags_)
        sums = np.array([np.add.reduceat(rbf(bag, X).sum(axis=0), starts) for bag in bags])
        own, theirs = ([rbf(bag, bag).sum() for bag in some] for some in (bags, self.bags_))
        return sums / np.sqrt(np.outer(own, theirs))


class NumpyMILES(ClassifierMixin, BaseEstimator):
    def __init__(self, C: float = 1, gamma: float = 1) -> None:
        self.C, self.gamma = C, gamma

    def fit(self, bags: Any, y: np.ndarray) -> Self:
        self.scaler_ = UnitVariance()
        self.prototypes_ = self.scaler_.fit_transform(stack(bags)[0])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.svc_ = LinearSVC(penalty="l1", dual=False, C=self.C, random_state=0)
            self.classes_ = self.svc_.fit(self._embed(bags), y).classes_
        return self

    def predict(self, bags: Any) -> np.ndarray:
        return self.svc_.predict(self._embed(bags))

    def _embed(self, bags: Any) -> np.ndarray:
        X, starts = stack(bags)
        squares = euclidean_distances(self.scaler_.transform(X), self.prototypes_, squared=True)
        return np.exp(-self.gamma * np.minimum.reduceat(squares, starts))


class HandMadeMISVM:
    """Alternates a linear SVM on all negative instances and one witness a positive bag with
    choosing the witnesses again, from the bag means, until they stay."""

    def __init__(self, C: float) -> None:
        self.C = C

    def fit(self, bags: list[np.ndarray], y: np.ndarray) -> Self:
        positives = [bag for bag, label in zip(bags, y, strict=True) if label]
        negatives = np.vstack([bag for bag, label in zip(bags, y, strict=True) if not label])
        labels = np.repeat([0, 1], [len(negatives), len(positives)])
        witnesses = np.array([bag.mean(axis=0) for bag in positives])
        for _ in range(50):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                self.svc_ = LinearSVC(loss="hinge", C=self.C, random_state=0)
                self.svc_.fit(np.vstack([negatives, witnesses]), labels)
            chosen = np.array([bag[np.argmax(bag @ self.svc_.coef_[0])] for bag in positives])
            if np.array_equal(chosen, witnesses):
                break
            witnesses = chosen
        return self

    def decision_function(self, bags: list[np.ndarray]) -> np.ndarray:
        return np.array([self.svc_.decision_function(bag).max() for bag in bags])


class QpMISVM:
    """The MI-SVM with fastmil's objective, in which a bag has one slack, by a QP solver.

    Each round fixes the positive bags' witnesses, from the bag means. A negative instance becomes
    a constraint only once it is its bag's highest and violates the margin.
    """

    def __init__(self, C: float) -> None:
        self.C = C

    def fit(self, bags: list[np.ndarray], y: np.ndarray) -> Self:
        rows = [bag.mean(axis=0) for bag in bags]
        owners, signs, least = list(range(len(bags))), 2 * y - 1, np.inf
        while True:
            slacks = self._solve(np.array(rows), np.array(owners), signs)
            tops = [bag[np.argmax(bag @ self.w_)] for bag in bags]
            hinges = np.maximum(0, 1 - signs * (np.array(tops) @ self.w_ + self.bias_))
            value = self.w_ @ self.w_ / 2 + self.C * hinges.sum()
            missed = np.flatnonzero((y == 0) & (hinges > slacks + 0.01))
            if not len(missed) and value > 0.99 * least:
                return self
            if not len(missed):
                least = value
                for b in np.flatnonzero(y):
                    rows[b] = tops[b]
            rows += [tops[b] for b in missed]
            owners += list(missed)

    def _solve(self, rows: np.ndarray, owners: np.ndarray, signs: np.ndarray) -> np.ndarray:
        """Over w, the bias and the slacks, which it returns."""
        (m, d), n = rows.shape, len(signs)
        margins = signs[owners, None] * np.column_stack([rows, np.ones(m)])
        own_slack = sparse.csr_array((np.ones(m), (np.arange(m), owners)), (m, n))
        A = -sparse.block_array([[margins, own_slack], [None, sparse.eye_array(n)]], format="csc")
        P = sparse.diags_array(np.r_[np.ones(d), np.zeros(n + 1)], format="csc")
        q = np.r_[np.zeros(d + 1), np.full(n, self.C)]
        bounds = -np.r_[np.ones(m), np.zeros(n)]
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads, settings.tol_gap_rel = False, 1, 1e-3
        cones = [clarabel.NonnegativeConeT(m + n)]
        x = np.array(clarabel.DefaultSolver(P, q, A, bounds, cones, settings).solve().x)
        self.w_, self.bias_ = x[:d], x[d]
        return x[d + 1 :]

    def decision_function(self, bags: list[np.ndarray]) -> np.ndarray:
        return np.array([np.max(bag @ self.w_) + self.bias_ for bag in bags])
