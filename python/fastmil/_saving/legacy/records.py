"""Turns the stored fields of earlier releases' records into those of today's.

A record whose tag still lives gets its fields from a function in `UPGRADES`. One whose tag is
retired becomes another object, which a function in `RETIRED` makes of its fields.
"""

from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._bags.view_store import ColumnChoice, ViewStore
from ..._models.estimator import BagEstimator
from ..._models.fitted import Blend
from ..._targets.classes import ClassReadout
from ..._util.records import Fields, NewerRecord, Record
from .retired import RETIRED

Upgrade = Callable[[Fields, int], Fields]  # from the fields of any earlier version to today's


def upgrade(record: Record, state: tuple[int, Fields] | Fields) -> Fields:
    version, stored = _versioned(state, getattr(record, "_private", ()))
    if version > record._version:
        raise NewerRecord(f"Its {record._tag!r} is of a later release: upgrade fastmil.")
    if version == record._version:
        return stored
    return (_estimator if isinstance(record, BagEstimator) else UPGRADES[record._tag])(
        stored, version
    )


def _versioned(state: tuple[int, Fields] | Fields, private: Iterable[str]) -> tuple[int, Fields]:
    """Take a pickle of plain attributes for version 1."""
    if isinstance(state, tuple):
        return state
    names = {f"_{name}": name for name in private}
    return 1, {names.get(name, name): value for name, value in state.items()}


def _estimator(stored: Fields, version: int) -> Fields:
    if stored.get("method") == "chamfer":  # its models still predict, but no search fits them
        stored = stored | {"method": "auto"}
    if "model" not in stored:  # it was not fitted
        return stored
    stored, model = dict(stored), stored["model"]
    stored["metadata_"] = {}
    stored.pop("profile", None)
    stored["model"] = model if isinstance(model, Blend) else Blend.of(model)
    if "_task" in stored:  # it held the readout's fields itself
        labels = stored["classes_"], stored.pop("_order"), stored.pop("_label_names", None)
        stored["readout"] = ClassReadout(*labels, multilabel=stored.pop("_task") == "multilabel")
    if "leaderboard_" in stored or "weighting" in stored:  # a search, or a SoftBagSVM
        stored.setdefault("keep_instances", True)  # as all did before there was a choice
    if "leaderboard_" in stored:
        stored["leaderboard_"] = [
            row | {"untried": row.get("untried")} for row in stored["leaderboard_"]
        ]
    if "leaderboard_" in stored and "classes_" in stored:
        stored = {"threshold_": None, "threshold_rates_": None} | stored
        # A threshold was about `classes_[1]`, unless `pos_label` was given.
        unnamed = stored["threshold_"] and stored["pos_label"] is None
        if unnamed and stored["pos_label_"] != stored["classes_"][1]:
            stored["threshold_"] = 1 - stored["threshold_"]
    reading = stored.pop("reading", None) or stored.pop("_reading", None)
    if reading:  # the command line's flags that now take several values
        listed = {
            flag: [reading[flag]] for flag in ("bag", "time") if isinstance(reading.get(flag), str)
        }
        if "covariates" in reading:
            listed["covariates"] = ",".join(reading["covariates"]).split(",")
        stored["metadata_"]["reading"] = reading | listed
    return stored


def _column_store(stored: Fields, version: int) -> Fields:
    store, columns = stored["store"], stored["columns"]
    everyone = np.arange(len(store.sizes))
    return vars(ViewStore.over(store, everyone, ColumnChoice(columns), n_features=len(columns)))


def _evaluation(stored: Fields, version: int) -> Fields:
    from .studies import upgrade_evaluation  # only this record needs the tools

    return upgrade_evaluation(stored, version)


def _with(**added: Any) -> Upgrade:
    return lambda stored, _: added | stored


UPGRADES: dict[str, Upgrade] = {
    "blend": lambda old, _: {"bounds": None, "average": np.zeros(len(old["offsets"]))} | old,
    "chosen": _with(gapped=np.empty(0, np.int64)),
    "column_store": _column_store,
    "evaluation": _evaluation,
    "inputs": _with(encoder=None),
    "memory_store": _with(in_memory=True),
    "source": _with(weights=None, missing="error", encoder=None),
    "survival": _with(median=0.0),  # which was the mean of the held-out risks
}


class Retired(Record):
    """Stands in for a record of a retired tag, until its fields are there to make today's of."""

    def __setstate__(self, state: tuple[int, Fields]) -> None:
        made: Any = RETIRED[self._tag](SimpleNamespace(**_versioned(state, ())[1]))
        vars(self).update(vars(made))
        self.__class__ = type(made)


for _tag in RETIRED:
    type("Retired", (Retired,), {}, tag=_tag)
