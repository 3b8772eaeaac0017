"""What people call the metrics and the baselines, in the order in which they are shown."""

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
}
BASELINES = {
    "mean": "Bag mean",
    "covariates": "Covariates alone",
    "size": "Bag size alone",
    "site": "Site alone, in folds by patient",
}
