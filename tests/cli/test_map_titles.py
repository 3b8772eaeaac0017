"""A map's title agrees with its colours, in the report and in `predict`."""

import numpy as np
import pytest

import fastmil
from fastmil.cli.outputs import Scored
from fastmil.study.maps import map_caption

WHOLE = "the call rests on the bag as a whole"


def spread_or_marked(n, seed):
    """A positive bag has a witness, or else is merely larger, which no instance shows."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    marked = np.arange(n) % 4 == 1
    bags = [rng.normal(size=(size, 4)) for size in np.where(y & ~marked, 40, 20)]
    for number in np.flatnonzero(marked):
        bags[number][0, 0] += 9
    return fastmil.Bags(bags), y, marked


def test_a_positive_call_shows_where_or_says_that_it_cannot():
    model, (bags, y, marked) = fastmil.fit(*spread_or_marked(160, 0)[:2]), spread_or_marked(40, 1)
    scored = Scored(model, bags)
    said = np.array([WHOLE in scored.title(b) for b in range(len(bags))])
    reddest = np.array([scored.shown(b).max() for b in range(len(bags))]) / scored.scale[1]
    pale = np.array(["palest" in scored.title(b) for b in range(len(bags))])
    assert (said | pale | (reddest > 0.1))[scored.answers.predictions == 1].all()
    assert said[(y == 1) & ~marked].any()
    assert not said[marked | (scored.answers.predictions == 0)].any()


def test_the_report_draws_the_instance_scores_of_its_fold_s_model():
    bags, y, _ = spread_or_marked(160, 0)
    tested = np.arange(160) < 40
    result = fastmil.evaluate(fastmil.AutoMIL(), bags, y, cv=np.where(tested, 0, -1))
    scored = Scored(fastmil.fit(bags[~tested], y[~tested]), bags)
    for example in result.setting.examples:
        assert example.scores == pytest.approx(scored.shown(example.bag))
        assert example.called == (scored.answers.predictions[example.bag] == 1)


def test_a_faint_witness_is_not_taken_for_the_bag_as_a_whole():
    background = np.linspace(-6, -4, 20)
    assert WHOLE in map_caption("tumor", background, (-6, 6), True)
    assert "palest" in map_caption("tumor", np.r_[background, 0.2], (-6, 6), True)
