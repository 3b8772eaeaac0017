"""The families of models. A new one is a file, and a line here."""

from . import chamfer, concepts, estimators, landmarks, pooled, soft_bag

FAMILIES = [
    soft_bag.WHOLE_BAGS,
    pooled.POOLED,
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
