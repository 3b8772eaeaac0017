"""The families of models. A new one is a file, and a line here."""

from . import chamfer, concepts, covariates, estimators, landmarks, pooled, soft_bag, sparse

FAMILIES = [
    soft_bag.WHOLE_BAGS,
    pooled.POOLED,
    covariates.COVARIATES_ALONE,
    sparse.SPARSE,
    landmarks.LANDMARKS,
    soft_bag.LINEAR,
    concepts.CONCEPTS,
    soft_bag.KERNEL,
    chamfer.CHAMFER,
    estimators.PROTOTYPES,
    soft_bag.FINER,
    estimators.WEIGHTED,
]
METHODS = ("auto", *dict.fromkeys(family.name for family in FAMILIES))
