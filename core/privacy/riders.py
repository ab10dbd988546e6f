"""Noisy tables of trips that hide any one rider.

A look-up puts each trip in one cell, so by the bound in `capping` a rider's kept shares add at most SHARES × cap to a
table. Kept shares take noise for the cap and the overflow takes noise for the outer cap, so the two together cost any
rider at most the table's ε.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ..progress import SILENT, Progress
from .batches import Batches
from .capping import SHARES, Bounds, allowances, choose_bounds, deal, histogram
from .dominance import Contributions
from .lookups import AMOUNT_STEPS, Amount, Batch, Corners, Lookup, by_person, tally
from .measurement import Measurement
from .meter import Meter, add_noise
from .sparse import passing_cells, quiet_threshold

# Takes the noisy kept trips and the scale of the overflow's noise, and gives each cell the number of its block.
Blocking = Callable[[np.ndarray, float], np.ndarray]
_PARTS = 1024
NEW_PERSON = "new person"  # a column that marks each person's first record, where a unit is only a part of a person


@dataclass(frozen=True)
class Dealt:
    """A batch with the kept shares and the overflow of each trip. Its methods give the terms of the true sums."""

    sizes: np.ndarray
    keys: np.ndarray
    columns: Mapping[str, np.ndarray]
    kept: np.ndarray
    overflow: np.ndarray

    @classmethod
    def of(cls, batch: Batch, bounds: Bounds, salt: np.uint64) -> "Dealt":
        dealt = (deal(each, batch.sizes, batch.keys, salt).astype(np.uint8) for each in allowances(batch.sizes, bounds))
        return cls(batch.sizes, batch.keys, batch.columns, *dealt)

    def table(self, lookups: Sequence[Lookup], cells: int, amount: Amount | Corners | None) -> np.ndarray:
        weights = [self.kept, self.overflow]
        if amount:
            parts = amount.parts(self)
            weights = [shares * part for shares in weights for part in parts]
        return np.sum([tally(self, lookup, cells, *weights) for lookup in lookups], axis=0).reshape(2, -1)

    def contributions(self, lookups: Sequence[Lookup], cells: int) -> Contributions:
        """Of whole people. Its first cell is for the trips that are in none."""
        cell, sizes = np.column_stack([lookup.of(self) for lookup in lookups]).ravel() + 1, self.sizes
        if NEW_PERSON in self.columns:
            sizes = np.diff(np.flatnonzero(self.columns[NEW_PERSON]), append=len(self.kept))
        return Contributions.of(cell, np.repeat(self.kept, len(lookups)), sizes * len(lookups), cells + 1)

    def gaps(self, one: Lookup, other: Lookup, cells: int) -> np.ndarray:
        return tally(self, one, cells, self.kept)[0] - tally(self, other, cells, self.kept)[0]

    def pairs(self, origin: Lookup, destination: Lookup, places: int) -> Any:
        """A sparse matrix, with one entry for each pair that has shares."""
        from scipy.sparse import coo_matrix

        origins, destinations = origin.of(self), destination.of(self)
        counted = (origins >= 0) & (np.maximum(origins, destinations) < places) & (self.kept > 0)
        ends = origins[counted], destinations[counted]
        return coo_matrix((self.kept[counted].astype(np.int64), ends), (places, places)).tocsr()

    def clipped(self, adding: Lookup, removing: Lookup | None, cells: int, most: int) -> np.ndarray:
        """The sum of the riders' own tables, each scaled down until its absolute values add up to `most` shares.

        It is in _PARTS of a share.
        """
        cell, shares, sizes = adding.of(self) + 1, self.kept.astype(np.int64), self.sizes
        if removing:
            net = by_person(self, cell, shares, cells + 1) - by_person(self, removing.of(self) + 1, shares, cells + 1)
            cell, shares, sizes = net.indices, net.data, np.diff(net.indptr)
        shares = shares * (cell > 0)
        running = np.append(0, np.cumsum(np.abs(shares)))
        norms = np.diff(running[np.append(0, np.cumsum(sizes))])
        parts = _PARTS * most // np.maximum(norms, most)
        return np.bincount(cell, shares * np.repeat(parts, sizes), cells + 1)[1:].astype(np.int64)


class Riders:
    """Holds the true trips. Only sums leave the batches, and noise is added to each whole sum, here.

    `cap` is None to have it chosen for tables of about `cells` cells in all. With `single_trips` the unit is one
    trip, so there are no bounds to choose.
    """

    def __init__(
        self, batches: Batches[Batch], meter: Meter, cap: int | None, cells: int, *, single_trips: bool = False
    ) -> None:
        self._meter, self.bounds = meter, Bounds(1, 1, 0, Fraction(0))
        if not single_trips:
            self.bounds = choose_bounds(batches.sum(lambda batch: histogram(batch.sizes)), cap, cells, meter)
        self._dealt = batches.map(partial(Dealt.of, bounds=self.bounds, salt=meter.random_bits(1)[0]))

    def mark(self, marks: Callable[[Batch], Mapping[str, np.ndarray]]) -> None:
        """Adds columns. A trip's values in them must depend on its own rider's trips alone."""
        self._dealt = self._dealt.map(lambda dealt: replace(dealt, columns={**dealt.columns, **marks(dealt)}))

    def table(
        self,
        name: str,
        lookups: Sequence[Lookup],
        cells: int,
        epsilon: Fraction,
        blocking: Blocking | None = None,
        progress: Progress = SILENT,
        *,
        amount: Amount | Corners | None = None,
        dominance: float = 0,
    ) -> Measurement:
        """Every cell's kept trips, or their sum of an `amount`, and the overflow of each block.

        With `Corners`, the table has all the cells once for each part.

        With several look-ups a trip is divided equally between its cells, such as those of its two ends.
        With no `blocking`, all cells are one block. With a `dominance`, the largest contribution to each count is split
        off as for noise of that many times the scale.
        """
        noise, trip = self._meter.pay(name, epsilon), SHARES * len(lookups) * (AMOUNT_STEPS if amount else 1)
        sums = self._dealt.sum(lambda dealt: dealt.table(lookups, cells, amount), progress)
        cap, outer_cap, step = self.bounds.cap, self.bounds.outer_cap, (amount.most if amount else 1) / trip
        if dominance and not amount:
            parts = self._dealt.sum(lambda dealt: dealt.contributions(lookups, cells))
            split = parts.split(dominance * float(trip * cap / epsilon), trip)[:, 1:]
            both = add_noise(split, trip * cap, epsilon, noise)
            kept, excess = (replace(both, values=values) for values in both.values)
            kept = replace(kept, excess=excess).times(step)
        else:
            kept = add_noise(sums[0], trip * cap, epsilon, noise).times(step)
        if outer_cap == cap:
            return kept
        blocks = blocking(kept.values, kept.scale * outer_cap / cap) if blocking else np.zeros_like(sums[1])
        overflow = add_noise(np.bincount(blocks, sums[1]).astype(np.int64), trip * outer_cap, epsilon, noise)
        return replace(kept, overflow=overflow.times(step), blocks=blocks)

    def clipped(
        self, name: str, adding: Lookup, removing: Lookup | None, cells: int, most: int, epsilon: Fraction
    ) -> Measurement:
        """Kept trips by `adding`, less those by `removing`. No rider moves the cells by more than `most` in all.

        This has less noise than `table` where few of a rider's trips count, or where most of them cancel out.
        """
        sums = self._dealt.sum(lambda dealt: dealt.clipped(adding, removing, cells, SHARES * most))
        return self._meter.counts(name, sums, _PARTS * SHARES * most, epsilon).times(1 / (_PARTS * SHARES))

    def difference(self, name: str, one: Lookup, other: Lookup, cells: int, epsilon: Fraction) -> float:
        """How many kept trips would have to move to turn one table into the other.

        That is half the sum of the absolute differences. A share changes each table by one, and that sum by two.
        """
        gaps = self._dealt.sum(lambda dealt: dealt.gaps(one, other, cells))
        noisy = self._meter.counts(name, np.abs(gaps).sum(keepdims=True), 2 * SHARES * self.bounds.cap, epsilon)
        return float(noisy.values[0]) / (2 * SHARES)

    def excess(self, name: str, row: Lookup, column: Lookup, size: int, level: int, epsilon: Fraction) -> float:
        """The kept trips by which the cells of a table, `size` × `size` at most, exceed `level`, which is 0 or more.

        A share changes one cell by one, and so that sum by one at most.
        """
        kept = self._dealt.sum(lambda dealt: dealt.pairs(row, column, size)).data
        above = np.maximum(kept - SHARES * level, 0).sum(keepdims=True)
        return float(self._meter.counts(name, above, SHARES * self.bounds.cap, epsilon).values[0]) / SHARES

    def large_pairs(
        self,
        name: str,
        origin: Lookup,
        destination: Lookup,
        places: int,
        epsilon: Fraction,
        progress: Progress = SILENT,
    ) -> Measurement:
        """For a table too large to visit: the pairs of the first `places` entries that stand well above the noise."""
        noise = self._meter.pay(name, epsilon)
        sums = self._dealt.sum(lambda dealt: dealt.pairs(origin, destination, places), progress.part(0, 0.8)).tocoo()
        scale = SHARES * self.bounds.cap / epsilon
        threshold = quiet_threshold(places**2, scale)
        filled = sums.row.astype(np.int64) * places + sums.col
        pairs, noisy = passing_cells(filled, sums.data, places**2, scale, threshold, noise, progress.part(0.8, 1))
        return Measurement(noisy, float(scale), cells=pairs, threshold=threshold).times(1 / SHARES)
