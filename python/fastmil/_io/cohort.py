"""What a table says of whole bags: who takes part, and their labels, covariates and folds."""

from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._formats.frames import bag_covariates, bag_groups, factorize
from .._formats.headings import MAX_COLUMNS_SHOWN, find_column
from .._util.messages import listing
from .._util.spelling import plain
from .._util.types import Indices, Mask
from .columns import Columns, is_patient_name
from .dataset import Dataset, LeftOut
from .labels import combine, table_labels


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
    found = table_labels(frame, [] if named.predicting else labels, ids, numbers, named)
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
