"""The words that some parameters take. It imports nothing, so that `fastmil --help` is quick."""

TASKS = ("auto", "classification", "regression", "survival")
EFFORTS = ("quick", "standard", "thorough")
METHODS = ("auto", "soft_bag", "pooled", "covariates", "cox", "additive", "ismil")
