"""`method="soft_bag"` and `method="ismil"` run the papers' own algorithms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastmil
from fastmil import ISMIL, Bags, SoftBagSVM, _core
from fastmil._soft_bag.cccp import Descent
from samples import planted


def counting(monkeypatch, owner, name):
    calls, usual = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(name) or usual(*given))
    return calls


@pytest.mark.parametrize(
    ("method", "owner", "step"),
    [("soft_bag", Descent, "descend"), ("ismil", _core, "update_primal")],
)
def test_a_method_runs_its_paper_s_loop(monkeypatch, method, owner, step):
    calls = counting(monkeypatch, owner, step)
    fastmil.fit(*planted(shift=3), method=method)
    assert len(calls) >= 6  # five folds, and all bags


@pytest.mark.parametrize(("method", "kind"), [("soft_bag", SoftBagSVM), ("ismil", ISMIL)])
@pytest.mark.parametrize(("n_classes", "class_weight"), [(2, None), (3, None), (2, {0: 1, 1: 3})])
def test_the_params_of_every_member_build_that_member(method, kind, n_classes, class_weight):
    bags, y = planted(n_classes=n_classes, shift=3)
    model = fastmil.fit(bags, y, method=method, class_weight=class_weight)
    rebuilt = [kind(**row["params"]).fit(bags, y)._model for row in model.blend_]
    assert len(rebuilt) == len(model._model.members)
    for member in model._model.members:
        scores = member.bag_scores(Bags(bags))
        gaps = [np.abs(own.bag_scores(Bags(bags)) - scores).max() for own in rebuilt]
        assert_allclose(min(gaps), 0, atol=1e-6)
