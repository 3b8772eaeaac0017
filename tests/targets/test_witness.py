import pytest

from fastmil._targets.witness import better_side, plausible_sides


@pytest.mark.parametrize(
    ("misfits", "usual", "side"),
    [
        ({1: 0.5, -1: 0.4}, None, -1),
        ({1: 0.5, -1: 0.4}, 1, 1),
        ({1: 0.5, -1: 0.2}, 1, -1),
        ({-1: 0.5, 1: 0.5}, None, 1),
    ],
)
def test_the_usual_side_yields_only_to_a_decisive_loss(misfits, usual, side):
    assert better_side(misfits, usual) == side


def test_a_side_is_ruled_out_only_by_a_decisive_loss():
    assert plausible_sides({1: 0.5, -1: 0.4}) == (1, -1)
    assert plausible_sides({1: 0.5, -1: 0.2}) == (-1,)
