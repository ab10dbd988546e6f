import numpy as np
import pytest

from transit_privacy.core.estimate.correction import Correction
from transit_privacy.core.estimate.estimate import Estimate, OwnCells, Resolution
from transit_privacy.core.estimate.totals import Total, combined, given_sums

TABLE = np.array([[10.0, 30.0], [20.0, 20.0], [5.0, 15.0]])
BY_DISTRICT = Resolution(np.array([0, 0, 1]), np.arange(2), np.array([[4.0, 9.0], [1.0, 2.0]]), 0.5, 1.0)


def estimate(values=TABLE, total_variance=1000.0, **more):
    return Estimate(
        values, TABLE, np.array([3.0, 5.0, 7.0]), Correction(Total(100, total_variance)), [BY_DISTRICT], **more
    )


def test_whole_rows_add_their_variances_unless_the_total_says_more():
    found = estimate().by_slot(np.array([0, 0, 1]), 2, np.zeros(2, np.int64))
    assert [*found.values, *found.variances] == pytest.approx([80, 20, 8, 7])
    assert estimate(total_variance=0.5).by_slot(
        np.array([0, 0, -1]), 1, np.zeros(2, np.int64)
    ).variances == pytest.approx([7.5])


def test_a_measured_cell_has_the_variance_of_its_measurement():
    assert estimate().by_slot(np.array([0, 0, 1]), 2, np.arange(2)).variances == pytest.approx([4, 9, 1, 2], abs=1e-6)


def test_a_part_of_a_measured_cell_is_as_uncertain_as_what_was_left_open():
    left = 10 * 2 / 3
    expected = 4 / 9 + (left / 2) ** 2 + left + 3 / 16 * 2 / 3
    assert estimate().by_slot(np.array([0, -1, -1]), 1, np.arange(2)).variances[0] == pytest.approx(expected)


def test_a_cell_that_was_measured_apart_adds_only_its_own_variance():
    own = OwnCells(np.array([2]), np.array([1]), np.array([900.0]), np.array([50.0]))
    found = estimate(own.added_to(TABLE), own=own).by_slot(np.array([-1, -1, 0]), 1, np.arange(2))
    assert found.values.tolist() == [5, 915] and found.variances == pytest.approx([1, 52], abs=1e-6)


def test_a_sum_of_absent_slots_has_no_margin():
    found = estimate(absent=np.array([True, False])).by_slot(np.zeros(3, np.int64), 1, np.arange(2))
    assert found.shown.tolist() == [False, True] and np.isnan(found.margins[0])


def test_totals_are_weighted_by_their_precision():
    total = combined([Total(1000, 1), Total(1004, 3)])
    assert (total.value, total.variance) == pytest.approx((1001, 0.75), abs=0.01)


def test_a_sum_that_neither_variance_explains_is_believed():
    values, labels = np.array([10.0, 10.0]), np.zeros(2, np.int64)
    assert given_sums(values, np.ones(2), labels, np.array([22.0]), 2)[0].sum() == pytest.approx(21)
    assert given_sums(values, np.ones(2), labels, np.array([220.0]), 2)[0].sum() == pytest.approx(220, abs=0.1)
