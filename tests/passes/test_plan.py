"""A plan computes each distinct summary once, whichever models ask for it."""

from numpy.testing import assert_allclose

import fastmil
from fastmil._passes.plan import Plan
from samples import planted


def test_a_loaded_blend_of_many_outputs_makes_one_pass(monkeypatch, tmp_path, rng):
    X = rng.normal(size=(80, 6, 5))
    model = fastmil.fit(X, X.max(axis=1) @ rng.normal(size=(5, 12)), method="pooled")
    fastmil.save(model, tmp_path / "m")
    loaded, passes, usual = fastmil.load(tmp_path / "m"), [], Plan.__call__
    monkeypatch.setattr(
        Plan, "__call__", lambda plan, bags: passes.append(bags.sizes.sum()) or usual(plan, bags)
    )
    found = loaded.predict(X)
    assert passes.count(80 * 6) == 1
    assert_allclose(found, model.predict(X), atol=1e-12)


def test_evaluate_scores_each_bag_once(monkeypatch):
    bags, y = planted()
    model, calls = fastmil.fit(bags, y), []
    usual = fastmil.AutoMIL._answers
    monkeypatch.setattr(
        fastmil.AutoMIL, "_answers", lambda m, b: calls.append(len(b)) or usual(m, b)
    )
    fastmil.evaluate(model, *planted(seed=1), cv="prefit")
    assert calls == [len(bags)] + [1] * 6  # and the few that get a map in the report
