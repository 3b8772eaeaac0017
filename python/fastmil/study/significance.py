"""Whether held-out scores follow a label more than chance would, and which of many labels' do."""

import numpy as np
from scipy import stats

from .._util.types import Floats
from .predictions import Predictions
from .ranking import strata


def p_value(table: Predictions) -> float:
    """Test a single label against chance, one-sided. NaN if the label or the scores never vary.

    The statistic is the covariance of the label with the rank of the score, as in Wilcoxon's test.
    Its terms are summed for each patient, and the spread of those sums gives its variance. Where
    bags of several sites are ranked together, they are summed for each site.
    """
    (column,), sets, terms = table.rated, strata(table), np.zeros(len(table))
    outcome = table.truth[:, column] if table.event is None else table.outcome[:, 0]
    for rows in sets:
        values, ranks = outcome[rows], stats.rankdata(table.scores[rows, column]) / len(rows)
        if table.task == "numbers":
            values = stats.rankdata(values) / len(rows)
        terms[rows] = (values - values.mean()) * (ranks - ranks.mean())
    blocks = table.blocks if any(np.ptp(table.blocks[rows]) for rows in sets) else table.group
    sums, n_means = np.bincount(blocks, terms), len(sets) / (table.repeat.max() + 1)
    n_blocks = len(np.unique(blocks[np.concatenate(sets)]))
    if not sums.any() or n_blocks <= n_means or table.has_too_few_sites:
        return np.nan
    variance = table.variance_factor * (sums @ sums) * n_blocks / (n_blocks - n_means)
    return float(stats.norm.sf(sums.sum() / np.sqrt(variance)))


def q_values(p_values: Floats) -> Floats:
    """Return Benjamini and Hochberg's false discovery rates, among the labels that were tested."""
    rates, tested = p_values.copy(), ~np.isnan(p_values)
    if tested.any():
        rates[tested] = stats.false_discovery_control(p_values[tested])
    return rates
