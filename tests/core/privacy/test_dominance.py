import numpy as np
import pytest

from transit_privacy.core.privacy.dominance import Contributions


def contributions(table):
    """Of counts [person, cell], given as one record each."""
    person, cell = (np.repeat(index.ravel(), table.ravel()) for index in np.indices(table.shape))
    return Contributions.of(cell, np.ones(len(cell)), np.bincount(person, minlength=len(table)), table.shape[1])


@pytest.mark.parametrize("scale", [0.5, 4, 11])
def test_both_parts_together_change_by_no_more_than_the_counts(scale):
    rng = np.random.default_rng(0)
    for _ in range(300):
        one = rng.integers(0, 9, (4, 5)) * (rng.random((4, 5)) < 0.6)
        other = np.vstack([rng.integers(0, 12, 5), one[1:]])
        change = contributions(one).split(scale) - contributions(other).split(scale)
        assert np.abs(change).sum() == np.abs(one - other).sum()


def test_one_person_adds_half_a_noise_scale_at_most_in_any_batches():
    table = np.array([[1000, 500, 3, 0], [0, 400, 4, 0], [0, 1, 5, 0]])
    for found in (contributions(table), contributions(table[:1]) + contributions(table[1:])):
        assert found.split(10).tolist() == [[5, 406, 12, 0], [995, 495, 0, 0]]
    assert contributions(table).split(1e-3).tolist() == [[1000, 901, 12, 0], [0, 0, 0, 0]]


def test_a_batch_may_be_empty():
    assert not contributions(np.zeros((0, 3), int)).split(10).any()
