from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from support.charges import MINUTE, charge, cloaking, stream
from support.statistics import assert_mean
from transit_privacy.core import BudgetError, Ledger, manage_ledger
from transit_privacy.core.privacy.meter import Meter
from transit_privacy.core.privacy.noise import variance

ZEROS = np.zeros(20_000, np.int64)


def test_the_noise_is_that_of_the_sensitivity_over_the_debit():
    meter = Meter.for_release(charge(1), seed=0)
    noisy = meter.counts("a", ZEROS + 7, 3, Fraction(1, 4))
    assert (noisy.scale, meter.remaining) == (12, Fraction(3, 4))
    assert_mean(noisy.values, 7)
    assert_mean((noisy.values - 7) ** 2, variance(12))


def test_it_refuses_to_overspend_and_to_measure_after_the_record():
    meter = Meter.for_release(charge(1), Ledger())
    meter.counts("a", ZEROS, 1, Fraction(2, 3))
    with pytest.raises(BudgetError, match="more ε than is left"):
        meter.counts("b", ZEROS, 1, Fraction(1, 2))
    assert manage_ledger(Ledger()).output.empty
    receipt = meter.record()
    assert (receipt.spending, receipt.totals.period) == ({"a": Fraction(2, 3)}, 1)
    for again in (lambda: meter.counts("b", ZEROS, 1, Fraction(1, 3)), meter.record):
        with pytest.raises(ValueError, match="release"):
            again()


def test_decimals_and_releases_without_epsilon_cannot_be_measured():
    with pytest.raises(TypeError, match="integers"):
        Meter.for_release(charge(1)).counts("a", ZEROS + 0.5, 1, Fraction(1))
    with pytest.raises(BudgetError):
        Meter.for_release(cloaking()).counts("a", ZEROS, 1, Fraction(1, 100))


def test_a_stream_is_charged_what_each_tick_paid():
    meter, promised = Meter(1, window=31), stream("a", 1, 30)
    with pytest.raises(ValueError, match="promises more"):
        Meter(1, window=30).open_stream(promised, Ledger())
    meter.open_stream(replace(promised, windows=replace(promised.windows, debits=())), Ledger())
    for tick in (2, 40):
        meter.accountant.advance(tick)
        meter.counts("a", ZEROS, 1, Fraction(tick, 50))
    assert meter.record().charge.windows.debits == (
        (2 * MINUTE, 3 * MINUTE, Fraction(2, 50)),
        (40 * MINUTE, 41 * MINUTE, Fraction(40, 50)),
    )


def test_a_whole_period_measured_at_once_costs_each_path_its_epsilon():
    meter = Meter.for_release(stream("a", 1, 30, carry_over=1), Ledger())
    meter.counts("a", ZEROS, 32, Fraction(1))
    receipt = meter.record()
    assert (receipt.totals.period, {debit.epsilon for debit in receipt.charge.windows.debits}) == (1, {Fraction(1, 32)})
