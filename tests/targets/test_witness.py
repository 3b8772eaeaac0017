import pytest

from fastmil._targets.witness import better_side, plausible_sides, usual_side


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


def test_labels_tell_the_side_only_if_one_of_them_is_1():
    assert [usual_side(labels, None) for labels in ([1, 0], [-1, 1], [1, 2])] == [1, -1, None]
    assert usual_side(["a", "b"], "b") == -1
