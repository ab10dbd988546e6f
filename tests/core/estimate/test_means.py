import numpy as np
import pytest

from transit_privacy.core.estimate.correction import Correction
from transit_privacy.core.estimate.means import shares
from transit_privacy.core.estimate.totals import Total
from transit_privacy.core.privacy.measurement import Measurement


def test_shares_add_up_to_one_after_the_correction_for_the_cap():
    table = Measurement(np.array([900.0, 11_000, 3100]), 70, overflow=Measurement(np.array([0.0, 4000, -400]), 150))
    found = shares(table, Correction(Total(15_000, 100), Total(3600, 100), 1)).values
    assert found.sum() == pytest.approx(1)
    assert 11_000 / 15_000 < found[1] < 15_000 / 18_600


def test_a_share_below_zero_is_taken_from_the_others():
    found = shares(Measurement(np.array([-100.0, 550, 550]), 20), Correction(Total(1000, 100))).values
    assert found == pytest.approx([0, 0.5, 0.5])
