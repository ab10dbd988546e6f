"""The sensitivity of each kind of table, on random riders."""

from fractions import Fraction

import numpy as np
import pytest

from transit_privacy.core.privacy.batches import LocalBatches
from transit_privacy.core.privacy.crowds import Crowds, Search
from transit_privacy.core.privacy.lookups import Amount, Lookup
from transit_privacy.core.privacy.meter import Meter
from transit_privacy.core.privacy.noise import Noise
from transit_privacy.core.privacy.rider_days import RiderDays
from transit_privacy.core.privacy.riders import Riders

PLACES, CAP = 6, 5
ORIGIN, DESTINATION = (Lookup(np.arange(PLACES), (name,)) for name in ("origin", "destination"))


def neighbours(seed):
    """Riders, and the same without the last one."""
    rng = np.random.default_rng(seed)
    sizes = np.append(rng.integers(1, 4, 60), rng.choice([1, 2, CAP, 12, 400]))
    columns = {name: rng.integers(0, rng.integers(1, PLACES + 1), sizes.sum()) for name in ("origin", "destination")}
    columns["km"] = rng.choice([np.nan, -3, 0.4, 7, 20, 1e9], sizes.sum())
    return [
        LocalBatches(
            [RiderDays(some, np.arange(len(some), dtype=np.uint64), {k: v[: some.sum()] for k, v in columns.items()})]
        )
        for some in (sizes, sizes[:-1])
    ]


@pytest.fixture
def no_noise(monkeypatch):
    monkeypatch.setattr(Noise, "laplace", lambda self, scale, size: np.zeros(size, np.int64))


def loss(one, other):
    if one is None:
        return 0
    return (
        np.abs(one.values - other.values).sum() / one.scale
        + loss(one.overflow, other.overflow)
        + loss(one.excess, other.excess)
    )


TABLES = {
    "counts": lambda riders: riders.table("", [ORIGIN, DESTINATION], PLACES, Fraction(1)),
    "bounded sums": lambda riders: riders.table("", [ORIGIN], PLACES, Fraction(1), amount=Amount("km", 20)),
    "dominance": lambda riders: riders.table("", [ORIGIN, DESTINATION], PLACES, Fraction(1), dominance=0.3),
    "low cap": lambda riders: riders.clipped("", ORIGIN, None, PLACES, 2, Fraction(1)),
    "differences": lambda riders: riders.clipped("", ORIGIN, DESTINATION, PLACES, 1, Fraction(1)),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_one_rider_costs_a_table_its_epsilon_at_most(no_noise, table):
    losses = [
        loss(*(table(Riders(each, Meter(10, seed=0), CAP, 1)) for each in neighbours(seed))) for seed in range(25)
    ]
    assert 0.4 < max(losses) <= 1 + 1e-9


def test_a_bounded_sum_counts_a_huge_amount_as_the_bound(no_noise):
    batches = neighbours(0)[1]
    found = Riders(batches, Meter(10), CAP, 1).table("", [ORIGIN], PLACES, Fraction(1), amount=Amount("km", 20))
    columns = next(iter(batches)).columns
    true = np.bincount(columns["origin"], np.nan_to_num(columns["km"]).clip(0, 20), PLACES)
    assert found.values == pytest.approx(true, abs=0.2) and found.scale == 20 * CAP


@pytest.mark.parametrize("whole_row", [False, True])
def test_one_rider_moves_the_scores_of_crowds_within_their_range(whole_row):
    search = Search([(ORIGIN, DESTINATION), (DESTINATION, ORIGIN)][: 1 + whole_row], (5, 5), Fraction(1, 4), whole_row)
    changes = []
    for seed in range(40):
        scores = np.zeros((2, 25))
        for row, batches in zip(scores, neighbours(seed), strict=True):
            crowds, batch = Crowds(batches, Meter(1), [search], 1000), next(iter(batches))
            row[crowds._cells] = crowds._scores / 4
            alone = [search.alone_in(batch, cell).sum() for cell in range(25)]
            assert search.people(batch).toarray()[:, :-1].ravel().tolist() == alone
        changes += list(scores[0] - scores[1])
    assert (min(changes), max(changes)) == (-0.25, 1)


def test_a_search_of_whole_rows_counts_the_people_with_one_record_there():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 5, 300)
    ends = {name: rng.integers(0, 7, sizes.sum()) for name in ("origin", "destination")}
    batch = RiderDays(sizes, np.arange(300, dtype=np.uint64), ends)
    sided = [(Lookup(np.arange(7), (name,)), Lookup(np.array(side))) for side, name in enumerate(ends)]
    search = Search(sided, (6, 2), Fraction(1, 4), whole_row=True)
    people, person = search.people(batch).toarray(), np.repeat(np.arange(300), sizes)
    assert people[:, :2].ravel().tolist() == [search.alone_in(batch, cell).sum() for cell in range(12)]
    there = [(ends["origin"] == row) | (ends["destination"] == row) for row in range(6)]
    assert people[:, 2].tolist() == [len(set(person[rows])) for rows in there]
