import numpy as np

from transit_privacy.core.stream.estimation.hierarchy import Hierarchy

RANDOM = np.random.default_rng(0)
CENTRES = RANDOM.uniform(-9000, 9000, (2000, 2))
HIERARCHY = Hierarchy(2000, CENTRES)


def test_each_level_groups_the_cells_by_square():
    counts = RANDOM.integers(0, 100, 2000)
    sums = HIERARCHY.all_levels(counts)
    assert HIERARCHY.top > 3 and sums[-1].tolist() == [counts.sum()]
    for level in range(1, HIERARCHY.top):
        zone_of, squares = HIERARCHY.zone_of[level], CENTRES // HIERARCHY.sides[level]
        pairs = np.unique(np.column_stack([zone_of, squares]), axis=0)
        assert len(pairs) == len(np.unique(squares, axis=0)) == len(sums[level])
        assert sums[level][3] == counts[zone_of == 3].sum()


def test_a_cells_surroundings_ignore_its_own_value():
    around = HIERARCHY.surroundings(1.0 * (np.arange(2000) == 7))
    assert around[7] == 0
    assert np.count_nonzero(around[HIERARCHY.zone_of[2] == HIERARCHY.zone_of[2][7]]) > 0
