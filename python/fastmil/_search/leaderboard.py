"""What a search tried, and what it did not, as rows for people to read."""

from typing import Any

import numpy as np

from .search import Search
from .selection import Score, Shares

Row = dict[str, Any]


def rows_of(search: Search, members: Shares, score: Score, sides: dict[int, Row]) -> list[Row]:
    """By loss, and last the untried. `sides` gives the params that name each side."""
    rows = []
    for c in sorted(search.eligible, key=lambda candidate: candidate.loss):
        params = c.params | sides.get(c.side, {})
        rows.append(_row(c.family, params, c.loss, score(c.outputs), members.get(c, 0.0), None))
    for family, params, reason in search.untried:
        if search.settings.method in ("auto", family):
            rows.append(_row(family, dict(params), np.inf, -np.inf, 0.0, reason))
    return rows


def _row(*values: Any) -> Row:
    keys = "family", "params", "inner_log_loss", "inner_score", "weight", "untried"
    return dict(zip(keys, values, strict=True))


def tried(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.get("untried")]  # older models' rows lack the key


def describe(row: Row) -> str:
    """A row in a few words."""
    params = dict(row["params"])
    names = (s if isinstance(s, str) else "quantiles" for s in params.pop("statistics", ()))
    words = ["+".join(dict.fromkeys(names))]
    words += [params.pop(name) for name in ("kernel", "metric") if name in params]
    if not params.pop("standardize", True):
        words.append("unscaled")
    if params.pop("weighting", "uniform") != "uniform":
        words.append("weighted")
    for name, value in params.items():
        if value is not None and name not in (
            "max_iter",
            "max_sources",
            "kde",
            "keep_instances",
            "random_state",
            "tol",
        ):
            words.append(f"{name}={value:.2g}" if isinstance(value, float) else f"{name}={value}")
    return f"{row['family']}: {', '.join(filter(None, words))}"
