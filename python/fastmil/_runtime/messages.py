"""How messages name bags and list values."""

from typing import Any

from .types import Array


def name_bag(position: int, ids: Array | None) -> str:
    """How a message refers to a bag."""
    if ids is None or position >= len(ids):
        return f"bag {position}"
    return f"bag {position} (id {ids[position : position + 1].tolist()[0]!r})"


def listing(items: list[Any], limit: int = 8) -> str:
    """The first few items, for a message."""
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(map(repr, items[:limit])) + more
