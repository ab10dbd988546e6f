from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from support.statistics import assert_fits, share_bounds
from transit_privacy.core.privacy.noise import Noise, tail
from transit_privacy.core.privacy.sparse import binomial_passes, passing_cells, quiet_threshold


@pytest.mark.parametrize("domain", [9, 25_000_000, 10**12])
@pytest.mark.parametrize("scale", [Fraction(1), Fraction(1000, 3)])
def test_the_threshold_is_the_least_that_under_one_empty_cell_passes(domain, scale):
    least = quiet_threshold(domain, scale)
    assert domain * tail(scale, least) < 1 <= domain * tail(scale, least - 1)


@pytest.mark.parametrize("cells", [6, 10**12])
def test_the_number_of_passes_is_binomial(cells):
    scale, noise = Fraction(5, 2), Noise(1)
    least = quiet_threshold(cells, scale)
    draws = np.minimum([binomial_passes(cells, scale, least, noise) for _ in range(2000)], 3)
    law = stats.binom(cells, tail(scale, least))
    assert_fits(np.bincount(draws), [*law.pmf([0, 1, 2]), law.sf(2)])


def test_every_cell_comes_out_as_if_it_had_been_given_noise():
    true, scale, least, runs, noise = np.array([0, 3, 0, 0, 1, 0, 0, 0]), Fraction(2), 4, 3000, Noise(2)
    filled, released = np.array([4, 1]), np.zeros((runs, len(true)), int)
    for row in released:
        cells, values = passing_cells(filled, true[filled], len(true), scale, least, noise)
        assert (np.diff(cells) > 0).all()
        row[cells] = values
    for cell, count in enumerate(true):
        for level in (least, least + 2):
            low, high = share_bounds(np.sum(released[:, cell] >= level), runs)
            assert low <= tail(scale, level - count) <= high
