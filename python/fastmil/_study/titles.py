"""What people call the metrics and the baselines, in the order in which they are shown."""

from collections.abc import Collection

from .metrics import AUC_AT

TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "average_precision": "average precision",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "brier": "Brier score",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "spearman": "Spearman",
    "c_index": "c-index",
    "integrated_brier": "integrated Brier",
    "hazard_ratio": "hazard ratio",
    "adjusted_hazard_ratio": "adjusted HR",
}
BASELINES = {
    "mean": "Bag mean",
    "covariates": "Covariates alone",
    "size": "Bag size alone",
    "site": "Site alone, in folds by patient",
}
PER_GROUP = "_per_group"  # ends the name of a metric that rates patients


def titles_of(names: Collection[str]) -> dict[str, str]:
    """Those of these names that are metrics of bags, each with its title."""
    found = {name: title for name, title in TITLES.items() if name in names}
    timed = (name for name in names if name.startswith(AUC_AT) and not name.endswith(PER_GROUP))
    return found | {name: f"AUC at {name.removeprefix(AUC_AT)}" for name in timed}


def main_metric(names: Collection[str]) -> str:
    """The one by which people judge a model."""
    return next(name for name in ("auc", "c_index", "r2") if name in names)
