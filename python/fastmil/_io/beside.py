"""A source that holds all its bags, such as one table, with a table of labels beside it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._bags.bags import Bags
from .._bags.derived import named_covariates
from .._formats.headings import find_column, guess
from .._formats.text import Dialect
from .._util.messages import listing
from .._util.spelling import category_text
from .bag_names import BagNames
from .cohort import chosen_rows, with_table
from .columns import Columns, Join, with_patients_as_groups
from .dataset import Dataset, warn_of_unlabelled
from .label_table import BAG, in_tables, matched, read_labels, row_for_each_bag


def read_beside(
    read: Callable[[Columns], Dataset], join: Join, named: Columns, dialect: Dialect
) -> Dataset:
    """`read` reads the source. A column that is named is the table's, if that has it."""
    table = read_labels(
        join, named, replace(dialect, header=None, one_of_several=True), BagNames({})
    )
    own, theirs = named.divided(table.columns)
    on = [] if table.attrs["joined"] else join.on  # which is then the key with the source
    dataset = read(replace(own, by=[*own.by, *on[:1]]))
    bags = dataset.bags
    ids = np.arange(len(bags)) if bags.ids is None else bags.ids
    keys = dataset.subgroups[find_column(dataset.subgroups, on[0])] if on else ids
    names = BagNames(dict(enumerate(map(category_text, keys.tolist()))), join.id_pattern)
    given = on[-1:] or [name for name in named.bag if guess(table.columns, [name])]
    with in_tables(join):
        if not on and 0 < len(given) < len(named.bag):
            raise ValueError(f"it has only {listing(given)} of the bag's columns. Give on=.")
        _, id_column, labels, others = all_rows = matched(table, names, given, theirs)
        frame = row_for_each_bag(all_rows, names)
        places = frame[BAG].to_numpy(np.int64)
        unlisted = ids[np.setdiff1d(np.arange(len(bags)), places)].tolist()
        rows, left_out = chosen_rows(frame, theirs, np.array(ids.tolist(), object)[places])
        frame, kept = frame[rows], np.isin(np.arange(len(bags)), places[rows])
        if unlisted:
            warn_of_unlabelled(unlisted)
            left_out = {**left_out, "not in the table": unlisted}
        if join.id_pattern and named.group is None:  # bags that share a row are not independent
            theirs = replace(theirs, group=id_column)
        dataset = dataset.only(kept, left_out)
        numbers = np.unique(places[rows], return_inverse=True)[1]
        if dataset.bags.groups is None:
            theirs = with_patients_as_groups(frame, others, numbers, theirs)
        found = with_table(dataset.bags, frame, labels, numbers, theirs)
    return _merged(dataset, found, own, theirs)._replace(offered=others)


def _merged(source: Dataset, table: Dataset, own: Columns, theirs: Columns) -> Dataset:
    """What either says of the same bags."""
    bags = table.bags
    if own.covariates and theirs.covariates:
        bags = Bags(bags, covariates=named_covariates(source.bags) | named_covariates(bags))
    labelled = source if table.y is None else table
    asked = {name: cells for name, cells in source.subgroups.items() if guess(own.by, [name])}
    return source._replace(
        bags=bags,
        y=labelled.y,
        label_names=labelled.label_names,
        folds=source.folds if table.folds is None else table.folds,
        patients=[*source.patients, *table.patients],
        subgroups={**asked, **table.subgroups},
    )
