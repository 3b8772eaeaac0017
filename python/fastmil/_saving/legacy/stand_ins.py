"""Inert stand-ins for the classes that earlier releases' pickled results name."""

from typing import Any, Self


class StandIn:
    """Holds the attributes of a dataclass, or the `items` of a named tuple."""

    def __new__(cls, *items: Any) -> Self:
        made = super().__new__(cls)
        vars(made)["items"] = items
        return made


class Multilabel(StandIn):
    """The one target that its attributes do not tell from another."""

    values: Any
