from fractions import Fraction

import numpy as np
import pytest

from transit_privacy.core.errors import InputError, SaturatedError
from transit_privacy.core.privacy.accountant import Accountant


def test_greedy_requests_never_overspend_a_window():
    rng = np.random.default_rng(1)
    accountant, spent = Accountant(0.7, 13), [Fraction(0)] * 10_000
    for tick in np.flatnonzero(rng.random(10_000) < 0.8):
        accountant.advance(tick)
        for _ in range(rng.integers(3)):
            if accountant.remaining:
                spent[tick] += accountant.debit(Fraction(int(rng.integers(1, 40)), 97))
        assert accountant.spent == spent[tick]
    assert max(sum(spent[tick : tick + 13]) for tick in range(10_000)) == Fraction(7, 10)


def test_a_saturated_window_raises_and_recovers():
    accountant = Accountant(1, 3)
    accountant.advance(0)
    assert accountant.debit(Fraction(5)) == 1
    for tick in (1, 2):
        accountant.advance(tick)
        with pytest.raises(SaturatedError):
            accountant.debit(Fraction(1, 3))
    accountant.advance(3)
    assert accountant.debit(Fraction(1)) == 1


def test_an_earlier_run_fills_the_window():
    accountant = Accountant(1, 3, [(-2, Fraction(3, 4))])
    accountant.advance(0)
    assert accountant.remaining == Fraction(1, 4)
    accountant.advance(1)
    assert accountant.remaining == 1


def test_ticks_that_go_backwards_are_refused():
    accountant = Accountant(1, 3)
    accountant.advance(4)
    with pytest.raises(InputError, match="backwards"):
        accountant.advance(4)


def test_what_is_already_spent_counts_in_full_until_it_leaves_the_window():
    accountant = Accountant(1, 2)
    accountant.advance(0)
    accountant.debit(Fraction(3, 4))
    accountant.record(Fraction(1, 2))
    assert (accountant.spent, accountant.remaining) == (Fraction(5, 4), 0)
    accountant.advance(2)
    assert accountant.remaining == 1
