"""The classic methods as their definitions read, in numpy and scikit-learn's solvers.

Each takes scaled bags and labels of 0 and 1, and returns a function that scores a bag.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax, xlogy
from sklearn.svm import SVC


def rbf(A, B):
    return np.exp(-cdist(A, B, "sqeuclidean"))


def instances(bags, y):
    return np.vstack(bags), np.repeat(y, list(map(len, bags)))


def by_highest(svm):
    return lambda bag: svm.decision_function(bag).max()


def sil(bags, y, C=1):
    return by_highest(SVC(C=C, gamma=1).fit(*instances(bags, y)))


def mi_svm(bags, y, C=1):
    X, labels = instances(bags, y)
    for _ in range(50):
        svm, guesses = SVC(C=C, gamma=1).fit(X, labels), []
        for bag, label in zip(bags, y, strict=True):
            scores = svm.decision_function(bag) if label else np.zeros(len(bag))
            guesses += list(label * ((scores > 0) | (scores == scores.max())))
        if np.array_equal(guesses, labels):
            break
        labels = guesses
    return by_highest(svm)


def sb_mil(bags, y, C=10, eta=0.7):
    """sMIL's dual is solved by projected gradient steps, with the bias as a penalised feature."""
    X, labels = instances(bags, y)
    owner = np.repeat(np.arange(len(bags)), list(map(len, bags)))
    rows = [(owner == b) / len(bags[b]) for b in np.flatnonzero(y)]
    means = sparse.vstack(
        [sparse.csr_array(np.array(rows)), sparse.eye(len(X), format="csr")[labels == 0]]
    ).tocsr()
    sign = np.r_[np.ones(len(rows)), -np.ones(np.sum(labels == 0))]
    margins = np.r_[[2 / len(bags[b]) - 1 for b in np.flatnonzero(y)], np.ones(np.sum(labels == 0))]
    with_instances = means @ rbf(X, X)
    Q = np.outer(sign, sign) * (means @ with_instances.T + 10)

    def dual(alpha):
        pull = Q @ alpha
        return alpha @ pull / 2 - margins @ alpha, pull - margins

    alpha = minimize(
        dual, np.zeros(len(Q)), jac=True, bounds=[(0, C)] * len(Q), options={"maxiter": 300}
    ).x
    free = np.flatnonzero(labels)
    ranked = free[np.argsort(-((alpha * sign) @ with_instances)[free])]
    labels[ranked[round(eta * len(free)) :]] = 0
    return by_highest(SVC(C=C, gamma=1).fit(X, labels))


def concept_distances(X, concept):
    point, scale = np.split(concept, 2)
    return np.sum((scale * (X - point)) ** 2, axis=1)


def neg_log_density(concept, nearest, y):
    point, scale = np.split(concept, 2)
    distances = np.maximum(concept_distances(nearest, concept), 1e-6)
    p = np.exp(-distances)
    slopes, apart = np.where(y, 1, -p / (1 - p)), nearest - point
    value = np.sum(np.where(y, distances, -np.log(1 - p)))
    return value, np.r_[-2 * scale**2 * (slopes @ apart), 2 * scale * (slopes @ apart**2)]


def density_maxima(bags, y, n_starts, rounds):
    rng, found = np.random.default_rng(0), []
    for b in np.resize(rng.permutation(np.flatnonzero(y)), n_starts):
        concept, value = np.r_[rng.choice(bags[b]), np.full(bags[b].shape[1], 0.7)], np.inf
        for _ in range(rounds):
            nearest = np.array([bag[concept_distances(bag, concept).argmin()] for bag in bags])
            result = minimize(
                neg_log_density, concept, (nearest, y), "L-BFGS-B", jac=True, options={"maxiter": 8}
            )
            concept, before, value = result.x, value, result.fun
            if value > 0.99 * before:
                break
        found.append((value, concept))
    return sorted(found, key=lambda pair: pair[0])


def em_dd(bags, y):
    _, concept = density_maxima(bags, y, 30, 10)[0]
    return lambda bag: -np.sqrt(concept_distances(bag, concept).min())


def dd_svm(bags, y, C=10):
    concepts = []
    for found in (density_maxima(bags, y, 60, 2), density_maxima(bags, 1 - y, 60, 2)):
        concepts += [
            concept for value, concept in found if value <= (found[0][0] + found[-1][0]) / 2
        ]

    def row(bag):
        return np.sqrt([concept_distances(bag, concept).min() for concept in concepts])

    rows = np.array(list(map(row, bags)))
    svm = SVC(C=C, gamma=1 / cdist(rows, rows, "sqeuclidean").mean()).fit(rows, y)
    return lambda bag: svm.decision_function([row(bag)])[0]


def mi_lr(bags, y, C=30, alpha=3.5):
    def probability(bag, x):
        p = expit(bag @ x[:-1] + x[-1])
        shares = softmax(alpha * p)
        return shares @ p, shares * (1 + alpha * (p - shares @ p)) * p * (1 - p)

    def objective(x):
        value, gradient = x[:-1] @ x[:-1] / 2, np.r_[x[:-1], 0]
        for bag, label in zip(bags, y, strict=True):
            P, slopes = probability(bag, x)
            value += C * (P - label) ** 2
            gradient += 2 * C * (P - label) * np.r_[slopes @ bag, slopes.sum()]
        return value, gradient

    x = minimize(objective, np.zeros(bags[0].shape[1] + 1), method="L-BFGS-B", jac=True).x
    return lambda bag: 2 * probability(bag, x)[0] - 1


def on_kernel(kernel, rows, y, C):
    """C is for a kernel of unit variance."""
    gram = np.array([[kernel(a, b) for b in rows] for a in rows])
    svm = SVC(C=C / (gram.diagonal().mean() - gram.mean()), kernel="precomputed").fit(gram, y)
    return lambda row: svm.decision_function([[kernel(row, other) for other in rows]])[0]


def mi_graph(bags, y, C=3):
    def graph(bag):
        apart = np.sqrt(1 - rbf(bag, bag))
        weights = 1 / np.maximum(
            np.sum(apart < apart.sum() / max(1, len(bag) ** 2 - len(bag)), axis=1), 1
        )
        return bag, weights / np.sqrt(weights @ rbf(bag, bag) @ weights)

    score = on_kernel(lambda a, b: a[1] @ rbf(a[0], b[0]) @ b[1], list(map(graph, bags)), y, C)
    return lambda bag: score(graph(bag))


def grow(X, labels, weights, least):
    """A tree of (feature, threshold, low, high), with None for a leaf."""

    def entropy(positive, total):
        return -sum(
            xlogy(part, part / total) for part in (positive, np.maximum(total - positive, 0))
        )

    best = np.inf, None, None
    for j in range(X.shape[1]) if np.ptp(labels) else ():
        order = np.argsort(X[:, j])
        values = X[order, j]
        total = np.cumsum(weights[order])
        positive = np.cumsum((weights * labels)[order])
        cuts = np.flatnonzero(
            (np.diff(values) > 0) & (total[:-1] >= least) & (total[-1] - total[:-1] >= least)
        )
        costs = entropy(positive[cuts], total[cuts]) + entropy(
            np.maximum(positive[-1] - positive[cuts], 0), total[-1] - total[cuts]
        )
        if len(cuts) and costs.min() < best[0]:
            best = costs.min(), j, values[cuts[costs.argmin()] :][:2].mean()
    if best[1] is None:
        return None
    high = X[:, best[1]] > best[2]
    return *best[1:], *(grow(X[side], labels[side], weights[side], least) for side in (~high, high))


def tlc(bags, y, C=1, min_bags=2):
    tree = grow(
        *instances(bags, y),
        np.concatenate([np.full(len(bag), 1 / len(bag)) for bag in bags]),
        min_bags,
    )

    def counts(node, X):
        if node is None:
            return [len(X)]
        high = X[:, node[0]] > node[1]
        return [len(X), *counts(node[2], X[~high]), *counts(node[3], X[high])]

    def row(bag):
        return np.sqrt(np.array(counts(tree, bag)) / len(bag))

    score = on_kernel(np.dot, list(map(row, bags)), y, C)
    return lambda bag: score(row(bag))


def ppmm(bags, y, C=3, n_components=60, sharpness=4):
    X = np.vstack(bags)
    centers = np.random.default_rng(0).permutation(X)[:n_components]
    for _ in range(10):
        squares = cdist(X, centers, "sqeuclidean")
        centers = np.array(
            [X[squares.argmin(axis=1) == c].mean(axis=0) for c in np.unique(squares.argmin(axis=1))]
        )
    gamma = sharpness / squares.min(axis=1).mean()

    def psi(bag):
        return softmax(-gamma * cdist(bag, centers, "sqeuclidean"), axis=1).mean(axis=0)

    def alignment(p):
        centred = rows**p - np.mean(rows**p, axis=0)
        gram = centred @ centred.T
        return (2 * y - 1) @ gram @ (2 * y - 1) / np.linalg.norm(gram)

    rows = np.array(list(map(psi, bags)))
    p = max((0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3), key=alignment)
    score = on_kernel(np.dot, rows**p, y, C)
    return lambda bag: score(psi(bag) ** p)


METHODS = {
    "SIL": sil,
    "MiSVM": mi_svm,
    "SbMIL": sb_mil,
    "EMDD": em_dd,
    "DDSVM": dd_svm,
    "MILR": mi_lr,
    "MiGraph": mi_graph,
    "TLC": tlc,
    "PPMM": ppmm,
}
