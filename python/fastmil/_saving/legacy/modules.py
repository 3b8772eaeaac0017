"""Lets pickle find what earlier releases' pickles name by modules that are gone.

This is loaded with the package, and so imports nothing heavy until it is used.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ..._util.records import class_of

# A value is a record's tag, or a module and a name of today.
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
    "_runtime.records.blank": "_util.records.blank",
    "_soft_bag.estimator.SoftBagSVM": "soft_bag_svm",
    "_soft_bag.model.Scorer": "scorer",
    "_soft_bag.model.SoftBagModel": "soft_bag",
    "_soft_bag.weights.GMMWeights": "gmm_weights",
    "_soft_bag.weights.MixtureWeights": "mixture",
    "_store.ColumnStore": "column_store",
    "_store.MemoryStore": "memory_store",
    "_targets.multilabel.Multilabel": "_saving.legacy.stand_ins.Multilabel",
    "_targets.survival.SurvivalCurve": "survival_curve",
}
_IN_RESULTS = (
    "_study.evaluation.Example",
    "_study.evaluation.Study",
    "_study.features.Importance",
    "_study.held_out.HeldOut",
    "_study.study.Example",
    "_study.study.Study",
    "_targets.base.Predicted",
    "_targets.binary.Binary",
    "_targets.censoring.Censoring",
    "_targets.multiclass.Multiclass",
    "_targets.numbers.Numbers",
    "_targets.survival.Survival",
)
OLD_NAMES |= dict.fromkeys(_IN_RESULTS, "_saving.legacy.stand_ins.StandIn")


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
                today, _, attribute = new.rpartition(".")
                value = (
                    getattr(import_module(f"fastmil.{today}"), attribute)
                    if today
                    else class_of(new)
                )
                setattr(module, name, value)


def register_old_names() -> None:
    sys.meta_path.append(OldModules())
