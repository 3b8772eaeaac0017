"""What a search tried, and what it did not, as rows for people to read."""

from typing import Any

import numpy as np

from .search import Search
from .selection import Score, Shares

Row = dict[str, Any]
KEYS = ("family", "params", "inner_log_loss", "inner_score", "weight", "untried")
UNSHOWN = ("max_iter", "max_sources", "kde", "keep_instances", "random_state", "tol")


def leaderboard_of(
    search: Search, members: Shares, score: Score, sides: dict[int, Row]
) -> list[Row]:
    """List the models by loss, and last the untried. `sides` has the params that name each side."""
    rows: list[tuple[Any, ...]] = []
    for c in sorted(search.eligible, key=lambda candidate: candidate.loss):
        params = c.params | sides.get(c.side, {})
        rows.append((c.family, params, c.loss, score(c.outputs), members.get(c, 0.0), None))
    for name, params, reason in search.untried:
        if search.settings.method in ("auto", name):
            rows.append((name, dict(params), np.inf, -np.inf, 0.0, reason))
    return [dict(zip(KEYS, row, strict=True)) for row in rows]


def tried(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row["untried"]]


def describe(row: Row) -> str:
    """Put a row in a few words."""
    params = dict(row["params"])
    words = [params.pop(name) for name in ("rows", "kernel", "metric") if name in params]
    if not params.pop("standardize", True):
        words.append("unscaled")
    if params.pop("weighting", "uniform") != "uniform":
        words.append("weighted")
    for name, value in params.items():
        if value is not None and name not in UNSHOWN:
            words.append(f"{name}={value:.2g}" if isinstance(value, float) else f"{name}={value}")
    return f"{row['family']}: {', '.join(words)}"
