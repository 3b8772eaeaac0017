"""What a tool needs of learning beyond the top-level names.

`fastmil.study`, `fastmil.plot` and the command are built on these, and so can a tool of yours be.
"""

from ._bags.bags import BagsLike
from ._models.answers import Answers
from ._models.card import model_card
from ._models.estimator import BagPredictor
from ._models.explanation import Explanation
from ._models.wrappers import SEARCHES, THRESHOLDS, last_step, through_steps
from ._passes.familiarity import ForeignBagsWarning
from ._saving.files import is_model_file
from ._search.cohort import Cohort
from ._search.fit import estimator_for
from ._search.leaderboard import describe, tried
from ._targets.reading import positive_class, task_of

__all__ = [
    "SEARCHES",
    "THRESHOLDS",
    "Answers",
    "BagPredictor",
    "BagsLike",
    "Cohort",
    "Explanation",
    "ForeignBagsWarning",
    "describe",
    "estimator_for",
    "is_model_file",
    "last_step",
    "model_card",
    "positive_class",
    "task_of",
    "through_steps",
    "tried",
]
