"""Lets pickle find the classes that the first release's pickles name by their modules.

Later pickles name records by their tags, so this table is complete.
"""

import sys
from types import ModuleType

from .._runtime.records import RECORDS

OLD_NAMES = {
    "_auto.blend.Blend": "blend",
    "_auto.chamfer.ChamferModel": "chamfer",
    "_auto.estimator.AutoMIL": "auto_mil",
    "_auto.pooled.PooledModel": "pooled",
    "_auto.pooled.PooledSpace": "pooled_space",
    "_bags.Bags": "bags",
    "_evaluate.Evaluation": "evaluation",
    "_features.Scaling": "scaling",
    "_io.extents.Extents": "extents",
    "_io.sources.Source": "source",
    "_io.streaming.FileStore": "file_store",
    "_ismil.estimator.ISMIL": "ismil",
    "_ismil.miles.MILES": "miles",
    "_ismil.prototypes.PrototypeModel": "prototypes",
    "_kernel.Kernel": "kernel",
    "_mapped.MappedStore": "mapped_store",
    "_pooling.BagPooler": "bag_pooler",
    "_soft_bag.estimator.SoftBagSVM": "soft_bag_svm",
    "_soft_bag.model.Scorer": "scorer",
    "_soft_bag.model.SoftBagModel": "soft_bag",
    "_soft_bag.weights.GMMWeights": "gmm_weights",
    "_soft_bag.weights.MixtureWeights": "mixture",
    "_store.ColumnStore": "column_store",
    "_store.MemoryStore": "memory_store",
}


def register_old_names() -> None:
    """Call this once every record is defined."""
    for old, tag in OLD_NAMES.items():
        *path, name = old.split(".")
        module_name = "fastmil"
        for part in path:
            module_name += f".{part}"
            module = sys.modules.setdefault(module_name, ModuleType(module_name))
        setattr(module, name, RECORDS[tag])
