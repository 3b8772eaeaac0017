"""Whether held-out scores follow a label more than chance would, and which of many labels' do."""

import numpy as np
from scipy.stats import false_discovery_control, norm, rankdata

from .._bags.derived import join
from .._util.types import Floats
from .held_out import HeldOut


def p_value(rows: HeldOut) -> float:
    """One-sided, for a single label. NaN if the label or the scores never vary.

    The statistic is the covariance of the label with the rank of the score, as in Wilcoxon's test.
    Its terms are summed for each patient, and the spread of those sums gives its variance. Where
    bags of several sites are ranked together, they are summed for each site.
    """
    strata = [own for _, own in rows.strata]
    by_sites = rows.by_sites and any(np.ptp(own.target.blocks) > 0 for own in strata)
    terms, blocks = [], []
    for own in strata:
        values, ranks = own.target.values[:, 0], _shares_below(own.predicted.scores[:, 0])
        if own.target.task == "regression":
            values = _shares_below(values)
        terms.append((values - values.mean()) * (ranks - ranks.mean()))
        blocks.append(own.target.blocks if by_sites else own.group)
    sums = np.bincount(join(blocks), join(terms))
    n_blocks, n_means = len(np.unique(join(blocks))), len(strata) / (rows.repeat.max() + 1)
    if not sums.any() or n_blocks <= n_means:
        return np.nan
    variance = rows.variance_factor * (sums @ sums) * n_blocks / (n_blocks - n_means)
    return float(norm.sf(sums.sum() / np.sqrt(variance)))


def _shares_below(values: Floats) -> Floats:
    return np.asarray(rankdata(values) / len(values))


def q_values(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's false discovery rates, among the labels that could be tested."""
    found, tested = p_values.copy(), ~np.isnan(p_values)
    if tested.any():
        found[tested] = false_discovery_control(p_values[tested])
    return found
