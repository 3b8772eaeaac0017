"""Reads a study's labels."""

from dataclasses import fields
from typing import Any

from .._targets.classes import Classes
from .._targets.reading import read_target
from .._util.types import Array, Indices
from .class_tasks import Binary, Multiclass, Multilabel
from .quantity_tasks import NumberTask, SurvivalTask
from .tasks import Task


def read_task(task: str, y: Any, sizes: Indices, ids: Array | None, **options: Any) -> Task:
    """Do as `read_target` does, and return a target that can rate predictions."""
    target = read_target(task, y, sizes, ids, **options)
    kind: type[Task] = NumberTask if task == "regression" else SurvivalTask
    if isinstance(target, Classes):
        kind = Multilabel if target.multilabel else Binary if target.two_sided else Multiclass
    return kind(**{each.name: getattr(target, each.name) for each in fields(target)})
