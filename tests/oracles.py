"""Slow, plain answers that share no code with fastmil."""

from itertools import combinations

import clarabel
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog


def distance_matrix(X, points, metric):
    X, points = np.asarray(X, float)[:, None], np.asarray(points, float)[None]
    squares = (X - points) ** 2
    if metric == "manhattan":
        return np.abs(X - points).sum(axis=2)
    if metric == "chi2":
        return (squares / np.where(X + points > 0, X + points, 1)).sum(axis=2)
    return squares.sum(axis=2) ** (0.5 if metric == "euclidean" else 1)


def top_mean(scores, k):
    return np.sort(scores)[::-1][:k].mean()


def lfp_by_enumeration(scores, weights, k):
    subsets = map(list, combinations(range(len(scores)), k))
    return max(np.average(scores[h], weights=weights[h]) for h in subsets)


def lfp_by_linear_program(scores, weights, k):
    """The Charnes-Cooper program, in z = t h and t = 1 / sum(h d)."""
    n = len(scores)
    result = linprog(
        -np.append(weights * scores, 0),
        A_ub=np.hstack([np.eye(n), -np.ones((n, 1))]),
        b_ub=np.zeros(n),
        A_eq=[np.append(weights, 0), np.append(np.ones(n), -k)],
        b_eq=[1, 0],
    )
    assert result.success
    return -result.fun


def svm_optimum(constraints, sign, cost):
    """The least |w|² / 2 + sum cost * slack, where all rows of constraints[i] share slack i."""
    n, d = len(sign), constraints[0].shape[1]
    owner = np.repeat(np.arange(n), [len(rows) for rows in constraints])
    margins = sign[owner, None] * np.column_stack([np.vstack(constraints), np.ones(len(owner))])
    slacks = sparse.eye(n, format="csr")
    A = -sparse.bmat([[sparse.csr_matrix(margins), slacks[owner]], [None, slacks]], format="csc")
    b = np.concatenate([-np.ones(len(owner)), np.zeros(n)])
    P = sparse.diags(np.concatenate([np.ones(d), np.zeros(n + 1)]), format="csc")
    q = np.concatenate([np.zeros(d + 1), cost])
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cones = [clarabel.NonnegativeConeT(len(b))]
    solution = clarabel.DefaultSolver(P, q, A, b, cones, settings).solve()
    assert str(solution.status) == "Solved"
    return solution.obj_val


def hinge_objective(w, scores, sign, cost):
    return np.sum(w**2) / 2 + np.sum(cost * np.maximum(0, 1 - sign * scores))


def sksurv(module):
    """scikit-survival needs a newer numpy than the lowest that fastmil takes."""
    return pytest.importorskip(f"sksurv.{module}")


def within_folds(metric, table, truth, scores):
    """The mean of a metric over a table's folds, each weighted by the spread of its labels."""
    truth, scores = np.asarray(truth), np.asarray(scores)
    folds = 1000 * np.asarray(table["repeat"]) + np.asarray(table["fold"])
    masks = [folds == fold for fold in np.unique(folds)]
    masks = [own for own in masks if truth[own].var(axis=0).any()]
    weights = [own.sum() * truth[own].var(axis=0).sum() for own in masks]
    return np.average([metric(truth[own], scores[own]) for own in masks], weights=weights)
