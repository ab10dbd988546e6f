"""Bounds a person in a stream: they count in one cell a tick at most, and a fix reaches a known number of ticks.

Two inputs are neighbours if one lacks all that one person reported in some consecutive ticks. Cutting inside a tick
would not do, since an earlier fix of that tick would then count in place of the last.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from .ticks import last_fixes


@dataclass(frozen=True)
class Bounds:
    """Between neighbours, the counts differ in `ticks` consecutive ticks at most, and in each by `sensitivity`."""

    ticks: int
    sensitivity: int


def carry_over(hold: int, moves: bool) -> int:
    """How many later ticks a fix can affect."""
    return hold + moves


def bounds(granularity: str, window: int, period: int, hold: int, moves: bool) -> Bounds:
    """For one tick ("event"), a path as long as `window` ticks ("w-event"), or a whole `period` of ticks ("user").

    A path that starts inside a tick touches one more. Without a fix an older one may be held, which changes two counts.
    """
    if granularity == "user":
        return Bounds(period, 1)
    touched = 1 if granularity == "event" else window + 1
    return Bounds(touched + carry_over(hold, moves), 2 if hold else 1)


@dataclass(frozen=True)
class Positions:
    """Who was in which cell (−1: none) at one tick, and how many ticks ago each reported. Private."""

    people: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    cells: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    ages: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def then(self, people: np.ndarray, cells: np.ndarray, hold: int) -> "Positions":
        """The next tick: its own fixes, and those of the last `hold` ticks for people who have none."""
        held = self.ages < hold
        ages = np.append(np.zeros(len(people), np.int64), self.ages[held] + 1)
        people, first = np.unique(np.append(people, self.people[held]), return_index=True)
        return Positions(people, np.append(cells, self.cells[held])[first], ages[first])


@dataclass
class Presence:
    """Counts the people in each of `cells` cells or, given `pairs`, their moves from one tick's cell to the next's.

    `pairs` are the public moves that count, as origin × `cells` + destination, in order.
    """

    cells: int
    hold: int
    pairs: np.ndarray | None = None
    last: Positions = field(default_factory=Positions)

    def counts(
        self, fixes: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]], in_gap: np.ndarray
    ) -> Iterator[np.ndarray | None]:
        """The true counts of each tick, from the time, person and cell of each of its fixes. None in a declared gap."""
        for (times, people, cells), gap in zip(fixes, in_gap, strict=True):
            last = last_fixes(np.zeros(len(times), np.int64), times, people, cells)
            before, self.last = self.last, Positions() if gap else self.last.then(people[last], cells[last], self.hold)
            if gap:
                yield None
            elif self.pairs is None:
                yield np.bincount(self.last.cells[self.last.cells >= 0], minlength=self.cells)
            else:
                yield self._moves(before, self.last, self.pairs)

    def _moves(self, before: Positions, now: Positions, pairs: np.ndarray) -> np.ndarray:
        _, earlier, later = np.intersect1d(before.people, now.people, assume_unique=True, return_indices=True)
        origins, destinations = before.cells[earlier], now.cells[later]
        moves = (origins * self.cells + destinations)[(origins >= 0) & (destinations >= 0)]
        found = np.minimum(np.searchsorted(pairs, moves), len(pairs) - 1)
        return np.bincount(found[pairs[found] == moves], minlength=len(pairs))
