"""Whether held-out scores follow a label more than chance would, and which of many labels' do."""

import numpy as np
from scipy import stats

from .._util.types import Floats, Indices
from .predictions import Predictions
from .ranking import strata


def p_value(table: Predictions) -> float:
    """Test a single label against chance, one-sided. NaN if the label or the scores never vary.

    The statistic is the covariance of the label with the rank of the score, as in Wilcoxon's test.
    Its terms are summed for each patient, and the spread of those sums gives its variance. Where
    bags of several sites are ranked together, the sites must agree too, by Student's test.
    """
    (column,), sets, terms = table.rated, strata(table), np.zeros(len(table))
    outcome = table.truth[:, column] if table.event is None else table.outcome[:, 0]
    for rows in sets:
        values, ranks = outcome[rows], stats.rankdata(table.scores[rows, column]) / len(rows)
        if table.task == "numbers":
            values = stats.rankdata(values) / len(rows)
        terms[rows] = (values - values.mean()) * (ranks - ranks.mean())
    used, n_means = np.concatenate(sets), len(sets) / (table.repeat.max() + 1)

    def in_errors(units: Indices, terms: Floats, n_fitted: float) -> float:
        """Return the statistic in standard errors, if the terms lack so many degrees of freedom."""
        sums, n = np.bincount(units[used], terms[used]), len(np.unique(units[used]))
        variance = table.variance_factor * (sums @ sums) * n / max(n - n_fitted, 1)
        return float(total / np.sqrt(variance or np.nan))

    total = np.nan if table.has_too_few_sites else terms.sum()
    p = stats.norm.sf(in_errors(table.group, terms, n_means))
    if table.blocks is table.site and any(np.ptp(table.blocks[rows]) for rows in sets):
        # The product of two site effects is skewed, which costs two more degrees of freedom.
        t = in_errors(table.blocks, terms - total / len(used), n_means + 2)
        p = np.maximum(p, np.nan_to_num(stats.t.sf(t, max(table.n_sites - n_means, n_means) - 1)))
    return float(p)


def q_values(p_values: Floats) -> Floats:
    """Return Benjamini and Hochberg's false discovery rates, among the labels that were tested."""
    rates, tested = p_values.copy(), ~np.isnan(p_values)
    if tested.any():
        rates[tested] = stats.false_discovery_control(p_values[tested])
    return rates
