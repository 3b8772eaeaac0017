"""What a table says of whole bags: who takes part, and their labels, covariates and folds."""

import re
from typing import Any

import numpy as np

from .._bags import Bags
from .._formats.frames import MAX_COLUMNS_SHOWN, bag_covariates, bag_groups, factorize, find_column
from .._runtime.messages import listing, warn
from .._runtime.numbers import is_number, is_numeric
from .._runtime.spelling import is_missing, plain, text_array
from .._runtime.types import Array, Indices, Mask
from .._targets.doubts import FEW_CLASSES
from .columns import Columns, is_patient_name
from .dataset import Dataset, LeftOut, bag_labels, combine

HAD_IT = re.compile(r"(1:)?(dead|deceased|died|death|event|progress\w*|recurr\w*|relapsed?)")
HAD_NOT = re.compile(r"(0:)?(alive|living|censored|disease ?free)")
YES, NO = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")


def chosen_rows(frame: Any, named: Columns, ids: Any) -> tuple[Mask, LeftOut]:
    """The rows that `where` keeps. `ids` has each row's bag."""
    kept, left_out = np.ones(len(frame), bool), {}
    for name, wanted in named.where.items():
        column = find_column(frame.columns, name)
        values, codes = factorize(frame[column])
        forms = [plain(str(value)) for value in values.tolist()]
        wanted = np.ravel(list(wanted) if isinstance(wanted, set) else wanted).tolist()
        if absent := [value for value in wanted if plain(str(value)) not in forms]:
            raise ValueError(
                f"no row has {listing(absent)} in column {column!r}, which holds "
                f"{listing(values.tolist(), MAX_COLUMNS_SHOWN)}."
            )
        allowed = np.isin(forms, [plain(str(value)) for value in wanted])
        fits = np.append(allowed, False)[codes]  # an empty cell has the code -1
        if gone := sorted(set(ids[kept]) - set(ids[kept & fits]), key=str):
            left_out[f"{column} is not {' or '.join(map(str, wanted))}"] = gone
        kept &= fits
    if len(frame) and not kept.any():
        raise ValueError("no row meets all the conditions of where=.")
    return kept, left_out


def with_table(
    bags: Bags, frame: Any, labels: list[Any], numbers: Indices, named: Columns
) -> Dataset:
    """The bags with what the table says of them. Row i is about bag `numbers[i]`."""
    ids = np.arange(len(bags)) if bags.ids is None else bags.ids
    groups = None if named.group is None else bag_groups(frame, named.group, ids, numbers)
    columns = [find_column(frame.columns, name) for name in named.covariates]
    covariates = bag_covariates(frame, columns, ids, numbers)
    sites = None if named.site is None else bag_groups(frame, named.site, ids, numbers)
    bags = Bags(bags, groups=groups, sites=sites, covariates=covariates or None)
    found = {} if named.predicting else {str(c): _labels(frame, c, ids, numbers) for c in labels}
    if found and named.survival:
        found = _survival(found, named)
    folds = None
    if named.fold is not None:
        folds = bag_groups(frame, named.fold, ids, numbers)
    first_rows = np.unique(numbers, return_index=True)[1]
    patients = [frame[c].to_numpy()[first_rows] for c in frame.columns if is_patient_name(c)]
    by = bag_covariates(
        frame, [find_column(frame.columns, name) for name in named.by], ids, numbers
    )
    subgroups = {name: np.array(own, object) for name, own in by.items()}
    return Dataset(bags, *combine(found), folds=folds, patients=patients, subgroups=subgroups)


def _labels(frame: Any, column: Any, ids: Array, numbers: Indices) -> Array | None:
    values, codes = factorize(frame[column])
    texts = [str(value) for value in values.tolist()]
    measured = len(texts) > FEW_CLASSES or frame.attrs.get("decimal") == ","
    if measured and all(is_number(text) or is_missing(text) for text in texts):
        values = text_array([text.replace(",", ".") for text in texts])
    return bag_labels(values, codes, ids, numbers)


def _survival(found: dict[str, Any], named: Columns) -> dict[str, Any]:
    """The time, and 1 for an event."""
    if len(found) < 2 or any(values is None for values in found.values()):
        raise ValueError(f"the columns {listing(list(found))} must be two, and both hold values.")
    (time_name, time), (name, status) = found.items()
    if time.dtype.kind not in "iuf":
        odd = min(time.compressed().tolist(), key=is_numeric)
        raise ValueError(f"the times in column {time_name!r} must be numbers, but one is {odd!r}.")
    if named.event is not None:
        flag, other, other_names = "event", "censored", "censor"
        words = " or words such as dead and alive"
    else:
        flag, other, other_names = "censored", "event", "event|dea[dt]|died"
        words = "; words such as dead and alive need event="
    if re.search(other_names, name.casefold()):
        warn(f"The column {name!r} is read as {flag}=. By its name, should it be {other}=?")
    events = {
        value: _is_event(plain(str(value)), flag == "event")
        for value in np.unique(status.compressed()).tolist()
    }
    if odd := [value for value, event in events.items() if event is None]:
        raise ValueError(
            f"column {name!r} holds {listing(odd)}, but {flag}= takes 1 and 0, true and "
            f"false{words}."
        )
    had = np.isin(status.data, [value for value, event in events.items() if event])
    return {time_name: time, name: np.ma.array(had.astype(int), mask=status.mask)}


def _is_event(text: str, marks_events: bool) -> bool | None:
    if text in YES + NO:
        return (text in YES) == marks_events
    if marks_events and (HAD_IT.fullmatch(text) or HAD_NOT.fullmatch(text)):
        return bool(HAD_IT.fullmatch(text))
    return None
