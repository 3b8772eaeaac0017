"""A plan computes each distinct summary once, whichever models ask for it."""

import numpy as np
from numpy.testing import assert_allclose

import fastmil
from fastmil import Bags
from fastmil._passes.plan import Plan
from samples import planted


def test_a_loaded_blend_of_many_outputs_makes_one_pass(monkeypatch, tmp_path, rng):
    X = rng.normal(size=(80, 6, 5))
    fastmil.save(
        fastmil.fit(X, X.max(axis=1) @ rng.normal(size=(5, 12)), method="pooled"), tmp_path / "m"
    )
    blends = fastmil.load(tmp_path / "m")._model
    asked = sum(len(blend.members) for blend in blends.blends)
    assert len(blends.merged.members) < asked / 2
    passes, usual = [], Plan._fused
    monkeypatch.setattr(
        Plan, "_fused", lambda plan, part: passes.append(part.sizes.sum()) or usual(plan, part)
    )
    found = blends.bag_scores(Bags(X))
    assert passes.count(80 * 6) == 1
    for column, blend in enumerate(blends.blends):
        members = [own.model.bag_scores(Bags(X))[:, column] for own in blend.members]
        assert_allclose(
            found[:, column], blend.slopes[:, 0] @ np.array(members) + blend.offsets, atol=1e-5
        )


def test_evaluate_scores_each_bag_once(monkeypatch):
    bags, y = planted()
    model, calls = fastmil.fit(bags, y), []
    usual = fastmil.AutoMIL._decisions
    monkeypatch.setattr(
        fastmil.AutoMIL, "_decisions", lambda m, b: calls.append(len(b)) or usual(m, b)
    )
    fastmil.evaluate(model, *planted(seed=1), cv="prefit")
    assert calls == [len(bags)]
