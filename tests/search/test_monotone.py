import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import fastmil
from samples import multilabel, planted

pytestmark = pytest.mark.filterwarnings("ignore::fastmil.base.ForeignBagsWarning")


@pytest.mark.parametrize("effort", ["quick", "thorough"])
@pytest.mark.parametrize("task", ["numbered", "named", "multiclass", "multilabel"])
def test_adding_an_instance_never_lowers_the_evidence(rng, task, effort):
    bags, y = planted(n_classes=3 if task == "multiclass" else 2, shift=2.5)
    bags, y = multilabel() if task == "multilabel" else (bags, y)
    model = fastmil.fit(
        bags, np.array(["z", "a"])[y] if task == "named" else y, monotone=True, effort=effort
    )
    growing = rng.standard_normal((50, 12, model.n_features_in_)) * rng.choice([1, 5], (50, 12, 1))
    scores = np.array([model.decision_function(growing[:, :n]) for n in range(1, 13)])
    steps = np.diff(scores, axis=0) * (-1 if model.pos_label_ == "a" else 1)
    assert steps.min() >= 0
    assert steps.max() > 0


def marked(n_bags, marked_label, seed):
    """Raff and Holt's test: positive bags have wide or shifted instances, one class a marker."""
    rng, y, bags = np.random.default_rng(seed), np.arange(n_bags) % 2, []
    for label in y:
        rows = [rng.normal(0, 1, (rng.integers(1, 11), 16))]
        rows += [
            rng.normal(*[(0, 3), (1, 1)][rng.integers(2)], 16)
            for _ in range(rng.integers(1, 5) * label)
        ]
        rows += [rng.normal(-10, 0.1, 16)] * int(label == marked_label)
        bags.append(np.vstack(rows))
    return bags, y


def test_a_marker_that_changes_class_fools_only_the_free_search():
    train, (bags, y) = marked(400, 0, seed=0), marked(400, 1, seed=1)
    free, monotone = (
        fastmil.fit(*train, monotone=m).decision_function(bags) for m in (False, True)
    )
    assert roc_auc_score(y, monotone) >= 0.95
    assert roc_auc_score(y, free) < 0.5


def test_a_method_without_monotone_models_is_refused():
    with pytest.raises(ValueError, match="method='pooled' are not monotone"):
        fastmil.fit(*planted(), method="pooled", monotone=True)
