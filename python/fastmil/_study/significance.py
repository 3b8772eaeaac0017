"""Whether held-out scores follow a label more than chance would, and which of many labels' do."""

import numpy as np
from scipy.stats import false_discovery_control, norm, rankdata

from .._util.types import Floats
from .held_out import HeldOut


def p_value(rows: HeldOut, folds_share_bags: bool) -> float:
    """One-sided, for a single label. NaN if the label or the scores never vary.

    The statistic is the covariance of the label with the rank of the score, as in Wilcoxon's test.
    Its terms are summed for each patient, and the spread of those sums gives its variance.

    In cross-validation, a pair of patients that agree by chance counts twice: each is tested by a
    model that learnt from the other. That doubles the variance (Bengio and Grandvalet, 2004).
    """
    sums = np.zeros(rows.group.max() + 1)
    for _, own in rows.strata:
        values, ranks = own.target.values[:, 0], _shares_below(own.predicted.scores[:, 0])
        if own.target.task == "regression":
            values = _shares_below(values)
        np.add.at(sums, own.group, (values - values.mean()) * (ranks - ranks.mean()))
    n_groups, n_means = len(np.unique(rows.group)), len(rows.strata) / (rows.repeat.max() + 1)
    if not sums.any() or n_groups <= n_means:
        return np.nan
    variance = sums @ sums * n_groups / (n_groups - n_means) * (2 if folds_share_bags else 1)
    return float(norm.sf(sums.sum() / np.sqrt(variance)))


def _shares_below(values: Floats) -> Floats:
    return np.asarray(rankdata(values) / len(values))


def q_values(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's false discovery rates, among the labels that could be tested."""
    found, tested = p_values.copy(), ~np.isnan(p_values)
    if tested.any():
        found[tested] = false_discovery_control(p_values[tested])
    return found
