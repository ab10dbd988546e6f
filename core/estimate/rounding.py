"""Whole numbers that keep their totals. Remainders are carried to a neighbour, so sums of neighbours stay close."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from .updating import TINY

_GOLDEN = (5**0.5 - 1) / 2
_LIKELY = 2.0  # few bundles are taken whose turn is later than this


@dataclass(frozen=True)
class Bundles:
    """Counts are to stay together, `size` or a few more at a time. Remainders are carried along the rows in `order`."""

    size: int
    order: np.ndarray

    def of(self, kept: np.ndarray) -> "Bundles":
        """For the rows that the mask keeps."""
        return Bundles(self.size, (np.cumsum(kept) - 1)[self.order[kept[self.order]]])


def evenly_spread(numbers: np.ndarray) -> np.ndarray:
    """Values between 0 and 1, of which those of consecutive numbers lie far apart."""
    return 0.001 + 0.998 * ((0.5 + numbers * _GOLDEN) % 1)


def round_along(values: np.ndarray, starts: float | np.ndarray = 0.5) -> np.ndarray:
    """Rounds each value up or down. A run with one of `starts` and a whole sum keeps that sum."""
    whole = np.floor(values)
    running = np.cumsum(values - whole)
    carried = np.floor(running + starts) - np.floor(np.append(0, running[:-1]) + starts)
    return (whole + carried).astype(np.int64)


def round_to_totals(values: np.ndarray, groups: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Scales the values of each group to its whole total, and rounds them. A group's values must lie together."""
    values = values + TINY
    return round_along(values / np.bincount(groups, values)[groups] * totals[groups], evenly_spread(groups))


def split_whole(
    totals: np.ndarray,
    groups: np.ndarray,
    quotas: np.ndarray,
    weights: Callable[[int], np.ndarray],
    bundles: Bundles | None = None,
) -> Iterator[tuple[int, np.ndarray]]:
    """Splits the whole `totals` between slots, about in proportion to `weights(slot)`, and yields each slot's part.

    The rows of a group must lie together. They get exactly `quotas[group, slot]`, which must add up to their totals.
    """
    used = np.flatnonzero(quotas.any(axis=0))
    order = used[np.argsort(quotas.sum(axis=0)[used], kind="stable")].tolist()  # large slots absorb what is left
    left, open_weight = totals.astype(np.int64), sum(map(weights, order), np.zeros(len(totals)))
    for slot in order:
        weight, quota = weights(slot), quotas[:, slot]
        rows = np.flatnonzero((quota > 0)[groups] & (left > 0))  # with many slots, these are few
        group, free = groups[rows], left[rows]
        wanted = free * np.clip(weight[rows] / np.maximum(open_weight[rows], TINY**2), TINY, 1)
        wanted = np.minimum(wanted * (quota / (np.bincount(group, wanted, len(quota)) + TINY**3))[group], free)
        missing, room = (np.bincount(group, part, len(quota)) for part in (wanted, free - wanted))
        wanted += (free - wanted) * np.clip((quota - missing) / (room + TINY**3), 0, 1)[group]
        part, wanted = np.zeros(len(left), np.int64), np.minimum(wanted, free)
        if bundles:
            part[rows] = _round_in_bundles(wanted, free, rows, group, quota, bundles, slot)
        else:
            part[rows] = round_along(wanted, evenly_spread(np.arange(len(quota)) + 37 * slot)[group])
        left -= part
        open_weight -= weight
        yield slot, part


def _round_in_bundles(
    wanted: np.ndarray,
    free: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    quota: np.ndarray,
    bundles: Bundles,
    slot: int,
) -> np.ndarray:
    """Each of `rows` that wants less than a bundle of its `free` counts gets one or none. Groups get their quota.

    Systematic sampling along the order of the bundles gives each row a turn, which is under 1 if it is picked. A group
    takes bundles by their turns until it is full, as in Pareto sampling, and cuts the last one.
    """
    size = np.ceil(free / np.maximum(free // bundles.size, 1))
    large = wanted >= size
    sure = np.floor(wanted) * large
    size[large] = sure[large] < free[large]
    chance, running = (wanted - sure) / np.maximum(size, 1), np.zeros(len(bundles.order))
    running[rows] = chance
    running[bundles.order] = np.cumsum(running[bundles.order])
    before = running[rows] - chance + evenly_spread(np.array(slot))
    gap = np.ceil(before) - before
    turn = gap * (1 - chance) / ((1 - gap) * chance + TINY**2)

    short, early = quota - np.bincount(group, sure, len(quota)), turn < _LIKELY
    waiting = np.flatnonzero(early | (np.bincount(group, size * early, len(quota)) < short)[group])
    waiting = waiting[np.argsort(2 * group[waiting] + turn[waiting] / (1 + turn[waiting]))]
    size, group = size[waiting], group[waiting]
    offered = np.bincount(group, size, len(quota))
    ahead = np.cumsum(size) - size - (np.cumsum(offered) - offered)[group]
    sure[waiting] += np.clip(short[group] - ahead, 0, size)
    return sure.astype(np.int64)


def match(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs off two lists of counts with one total, in order. Returns a row of each list, and how many they share."""
    ends = [np.cumsum(counts, dtype=np.int64) for counts in (one, other)]
    cuts = np.sort(np.concatenate([np.zeros(1, np.int64), *ends]), kind="stable")
    cuts = cuts[np.diff(cuts, prepend=-1) > 0]
    return np.searchsorted(ends[0], cuts[1:]), np.searchsorted(ends[1], cuts[1:]), np.diff(cuts)


def round_in_order(order: np.ndarray, values: np.ndarray, groups: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Whole numbers that add up to the total of each group. Remainders are carried along the rows in `order`."""
    order, whole = order[np.argsort(groups[order], kind="stable")], np.empty(len(values), np.int64)
    whole[order] = round_to_totals(values[order], groups[order], totals)
    return whole


def round_table(order: np.ndarray, table: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whole numbers near `table`, with exactly these totals of its `rows` and `columns`."""
    whole, by_column = np.zeros(table.shape, np.int64), table[order].T + TINY**2
    for column, part in split_whole(rows[order], np.zeros(len(order), np.int64), columns[None], by_column.__getitem__):
        whole[order, column] = part
    return whole
