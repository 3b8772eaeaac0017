"""The families of models. A new one is a file, and a line here."""

from . import (
    adapted,
    additive,
    chamfer,
    concepts,
    covariates,
    cox,
    estimators,
    landmarks,
    pooled,
    rows,
    soft_bag,
    sparse,
)

FAMILIES = [
    soft_bag.WHOLE_BAGS,
    pooled.POOLED,
    covariates.COVARIATES_ALONE,
    cox.COX,
    additive.ADDITIVE,
    sparse.SPARSE,
    landmarks.LANDMARKS,
    adapted.DAMPED,
    soft_bag.LINEAR,
    landmarks.NEAREST,
    concepts.CONCEPTS,
    adapted.FEATURE_WEIGHTS,
    soft_bag.KERNEL,
    chamfer.CHAMFER,
    estimators.PROTOTYPES,
    rows.REFITTED,
    soft_bag.FINER,
    soft_bag.RESCORED,
    estimators.CCCP,
    estimators.WEIGHTED,
]
