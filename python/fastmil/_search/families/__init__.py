"""The families of models, the cheap and strong first. A new one is a file, and a line here."""

from . import chamfer, ismil, pooled, soft_bag

FAMILIES = [
    soft_bag.SOFT_BAG,
    pooled.POOLED,
    chamfer.CHAMFER,
    ismil.PROTOTYPES,
]
