import numpy as np
import pytest

from transit_privacy.core.estimate.products import dot, inner, product


@pytest.mark.parametrize("columns", [1, 327, 5000])
def test_products_in_parts_equal_whole_ones(columns):
    rng = np.random.default_rng(columns)
    small, wide, other = rng.random((20, 40)), rng.random((40, columns)), rng.random((20, columns))
    np.testing.assert_allclose(product(small, wide), small @ wide)
    np.testing.assert_allclose(inner(wide, other), wide @ other.T)
    assert dot(wide[0], wide[1]) == pytest.approx(wide[0] @ wide[1])
