"""Rules for parameters, declared as data and checked when they are used."""

import math
from collections.abc import Callable, Mapping
from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .types import Seed


class Rule(NamedTuple):
    """A test of a value, and the words for what passes it."""

    holds: Callable[[Any], bool]
    words: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(lambda v: self.holds(v) or other.holds(v), f"{self.words}, or {other.words}")


def one_of(*options: str) -> Rule:
    return Rule(lambda v: isinstance(v, str) and v in options, " or ".join(map(repr, options)))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def at_least(low: int) -> Rule:
    return Rule(lambda v: _is_integer(v) and v >= low, f"an int of at least {low}")


NONE = Rule(lambda v: v is None, "None")
FLAG = Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")
STANDARDIZE = FLAG | one_of("pareto")
FUNCTION = Rule(callable, "a function")
COUNT = at_least(1)
NUMBER = Rule(_is_number, "a number")
POSITIVE = Rule(lambda v: _is_number(v) and v > 0, "a positive number")
NOT_NEGATIVE = Rule(lambda v: _is_number(v) and v >= 0, "a number of at least 0")
SHARE = Rule(lambda v: _is_number(v) and 0 < v < 1, "a float strictly between 0 and 1")
MISSING = one_of("error", "skip")
GENERATOR = Rule(
    lambda v: isinstance(v, np.random.RandomState | np.random.Generator), "a numpy generator"
)
SEED = NONE | at_least(0) | GENERATOR
_WEIGHT_FOR_EACH = Rule(
    lambda v: isinstance(v, Mapping) and all(map(POSITIVE.holds, v.values())),
    "a dict of positive weights",
)

CLASS_WEIGHT = NONE | one_of("balanced") | _WEIGHT_FOR_EACH
N_JOBS = NONE | Rule(lambda v: _is_integer(v) and v != 0, "an int other than 0")
VERBOSE = NONE | FLAG | at_least(0)


def check_parameters(owner: str, rules: Mapping[str, Rule], values: Mapping[str, Any]) -> None:
    for name, rule in rules.items():
        if not rule.holds(values[name]):
            raise ValueError(f"{owner}'s {name} must be {rule.words}; got {values[name]!r}.")


def generator(random_state: Seed) -> np.random.Generator:
    """Return a generator, from any of scikit-learn's or numpy's forms of seed."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    return np.random.default_rng(random_state)


def legacy_state(random_state: Seed) -> np.random.RandomState:
    """Return the kind of generator that scikit-learn takes, seeded as it would be there."""
    if isinstance(random_state, Integral):
        return np.random.RandomState(int(random_state) % 2**32)
    return np.random.RandomState(generator(random_state).integers(2**32))


def parameter(default: Any, rule: Rule) -> Any:
    """Declare a field of an estimator's dataclass, with the rule for its values."""
    return field(default=default, metadata={"rule": rule})


def check_fields(estimator: Any) -> None:
    """Raise an error for a parameter that breaks its rule."""
    rules = {each.name: each.metadata["rule"] for each in fields(estimator) if each.metadata}
    check_parameters(
        type(estimator).__name__, rules, {name: getattr(estimator, name) for name in rules}
    )
