"""Corel5k as in section 6.3 of the soft-bag paper: an image is a bag of 384 patches."""

from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score

from common import header, main, percent, row, timed
from fastmil import Bags, SoftBagSVM
from images import corel5k

DOCS = Path(__file__).parent.parent / "docs"
SPLITS = 3
# Where the search for C starts. Means of more patches lie closer together, and need a larger C.
FIRST_C = {1: 64, 10: 256, 50: 1024, 150: 1024, "all": 1024}
WEIGHTED = (50, "all")
TUNING = list(range(0, 43, 5))  # of the keywords, which go from common to rare
SHOWN = TUNING[:3]
Data = tuple[Bags, np.ndarray]


def _names() -> pd.Index:
    return corel5k()[1].sum().sort_values(ascending=False, kind="stable").index


def _halves(seed: int) -> tuple[Data, Data]:
    patches, keywords = corel5k()
    halves = np.array_split(np.random.default_rng(seed).permutation(len(patches)), 2)
    bags, Y = Bags(patches), keywords[_names()].to_numpy()
    return tuple((bags[half], Y[half]) for half in halves)


def _model(k: int | str, **options: Any) -> SoftBagSVM:
    return SoftBagSVM(k, standardize="pareto", n_components=256, tol=2e-2, n_jobs=1, **options)


def _aps(model: SoftBagSVM, train: Data, test: Data, columns: Any = slice(None)) -> np.ndarray:
    """Each keyword's average precision."""
    scores = model.fit(train[0], train[1][:, columns].squeeze()).decision_function(test[0])
    return np.ravel(average_precision_score(test[1][:, columns].squeeze(), scores, average=None))


def _tune(k: int | str, weighting: str, train: Data) -> tuple[SoftBagSVM, np.ndarray]:
    """Step C by fours while mAP on a held-out third gains a point. Also returns those APs."""
    (bags, Y), n = train, 2 * len(train[1]) // 3
    aps: dict[float, np.ndarray] = {}

    def value(C: float) -> float:
        if C not in aps:
            model = _model(k, C=C, weighting=weighting)
            aps[C] = _aps(model, (bags[:n], Y[:n]), (bags[n:], Y[n:]), TUNING)
        return aps[C].mean()

    C = FIRST_C[k]
    step = 4 if value(4 * C) > value(C) else 1 / 4
    while value(step * C) > value(C) + 0.01:
        C *= step
    C = max(aps, key=value)
    return _model(k, C=C, weighting=weighting), aps[C]


def _trial(seed: int, weighting: str) -> tuple[dict[str, tuple[float, str]], np.ndarray]:
    """Test mAPs with their settings, and the held-out APs as k × keywords."""
    train, test = _halves(seed)
    ks = list(FIRST_C) if weighting == "uniform" else WEIGHTED
    models, held = zip(*(_tune(k, weighting, train) for k in ks), strict=True)
    chosen = {"k = 1": models[0], "Whole bags": models[-1]} if weighting == "uniform" else {}
    chosen[f"Tuned k, {weighting} weights"] = models[np.mean(held, axis=1).argmax()]
    results = {m: (_aps(m, train, test).mean(), f"k={m.k}, C={m.C:g}") for m in {*chosen.values()}}
    return {name: results[model] for name, model in chosen.items()}, np.array(held)


def table() -> None:
    """Test mAP of three 50/50 splits; also draws held-out AP against k"""
    header("", *(f"Split {seed + 1}" for seed in range(SPLITS)), "Mean")
    names = [*_names()[SHOWN], "mean of nine"]
    cases = [(seed, weighting) for weighting in ("uniform", "gmm") for seed in range(SPLITS)]
    results, held = zip(*Parallel(-1)(delayed(_trial)(*case) for case in cases), strict=True)
    for name in results[0] | results[-1]:
        own = [result[name] for result in results if name in result]
        cells = (f"{100 * value:.1f} ({setting})" for value, setting in own)
        row(name, *cells, percent(value for value, _ in own))
    ticks = [[384 if k == "all" else k for k in ks] for ks in (FIRST_C, WEIGHTED)]
    curves = (np.mean(part, axis=0) for part in (held[:SPLITS], held[SPLITS:]))
    curves = [np.column_stack([c[:, : len(SHOWN)], c.mean(axis=1)]) for c in curves]
    _draw("k (384 is the whole bag)", ticks, curves, names, "corel5k-k.png")


def negatives() -> None:
    """Mean test AP of three keywords at k = 50, by the number of negative training bags"""
    counts = [25, 100, 400, 1600]
    header("Weights", *map(str, counts))
    (bags, Y), test = _halves(0)
    curves = []
    for weighting in ("uniform", "gmm"):
        aps = np.empty((len(counts), len(SHOWN)))
        model = _model(50, C=1024, weighting=weighting)
        for place, column in enumerate(SHOWN):
            y = Y[:, column]
            for number, count in enumerate(counts):
                used = (y == 1) | (np.cumsum(y == 0) <= count)
                (aps[number, place],) = _aps(model, (bags[used], Y[used]), test, [column])
        row(weighting, *map(percent, aps))
        curves.append(aps)
    _draw(
        "Negative training bags",
        [counts] * 2,
        curves,
        list(_names()[SHOWN]),
        "corel5k-negatives.png",
    )


def _draw(label: str, ticks: list[list[int]], curves: Any, names: Any, file: str) -> None:
    """Two sets of curves: for uniform weights, and dashed for GMM weights."""
    figure, ax = plt.subplots(figsize=(4.6, 3.4), layout="constrained")
    for xs, ys, style in zip(ticks, curves, ("o-", "x--"), strict=True):
        ax.set_prop_cycle(None)
        ax.semilogx(xs, 100 * ys, style, label=names if style == "o-" else None)
    ax.set(xlabel=label, ylabel="Average precision", title="Dashed: GMM weights")
    ax.set_xticks(ticks[0], map(str, ticks[0]))
    figure.legend(loc="outside lower center", ncols=len(names), fontsize="small", frameon=False)
    figure.savefig(DOCS / file, dpi=90)


def together() -> None:
    """Seconds to fit the 43 keywords on a training half, one thread"""
    header("k", "Together", "One by one", "Ratio")
    (bags, Y), _ = _halves(0)
    for k in (50, "all"):
        fit = partial(_model(k, C=FIRST_C[k]).fit, bags)
        once = timed(partial(fit, Y), 1)[0]
        apart = sum(timed(partial(fit, y), 1)[0] for y in Y.T)
        row(str(k), once, apart, f"{apart / once:.1f}×")


if __name__ == "__main__":
    main(__doc__, table, negatives, together)
