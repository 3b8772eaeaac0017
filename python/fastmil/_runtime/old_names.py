"""Lets pickle find the classes that earlier releases' pickles name by modules that are gone.

Later pickles name records by their tags. A value here is such a tag, or a class's module today.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .records import class_of

OLD_NAMES = {
    "_auto.blend.Blend": "blend",
    "_auto.chamfer.ChamferModel": "chamfer",
    "_auto.estimator.AutoMIL": "auto_mil",
    "_auto.pooled.PooledModel": "pooled",
    "_auto.pooled.PooledSpace": "pooled_space",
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
    "_study.evaluation.Example": "fastmil._study.study",
    "_study.evaluation.Study": "fastmil._study.study",
}


class OldModules:
    """An import finder and loader. Python asks it only for modules that it cannot find."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if any(f"fastmil.{old}".startswith(f"{name}.") for old in OLD_NAMES):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for old, new in OLD_NAMES.items():
            place, _, name = f"fastmil.{old}".rpartition(".")
            if place == module.__name__:
                setattr(
                    module, name, getattr(import_module(new), name) if "." in new else class_of(new)
                )


def register_old_names() -> None:
    sys.meta_path.append(OldModules())
