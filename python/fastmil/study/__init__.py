"""Studies: a table of held-out predictions, and the statistics, figures and reports made of it."""

from .comparison import Comparison
from .evaluating import evaluate
from .evaluation import Evaluation

__all__ = ["Comparison", "Evaluation", "evaluate"]
