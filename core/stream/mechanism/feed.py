"""A w-event private stream of counts, one tick at a time, in constant memory."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ...checks import Number, one_of, whole
from ...errors import InputError, SaturatedError
from ...estimate.estimate import Figures
from ...privacy.meter import Meter
from ...privacy.pools import Pools
from ..arrays import Cached, flattened, nested
from ..estimation.estimator import Estimator
from ..estimation.publisher import Publisher
from .allocators import Absorption, Allocator, Distribution, Sample, Uniform
from .auto import Auto
from .inputs import checked_centres, checked_counts, checked_sizes, checked_table

_TEXTBOOK = {"uniform": Uniform, "sample": Sample, "distribution": Distribution, "absorption": Absorption}
ALLOCATORS = ("auto", *_TEXTBOOK)
CACHE_VERSION = 2  # raise it when the estimator or an allocator changes what it keeps: older caches are then dropped


@dataclass(frozen=True)
class Tick:
    """The release of one tick. All of it is public.

    `action` is "measured" (new noisy values), "pooled" (paid for and added to a sum that is released later),
    "skipped" (the allocator chose not to publish), "saturated" (the window could not pay) or "gap". Only a
    measured tick has new estimates: the others hold the very same objects as the tick before, except when a
    saturated tick or a gap widens the margins of a release that has grown old.

    `zones` are totals over the finest squares that the noisy data supports, `zone_side` metres wide (infinite for
    the whole network), and `zone_of[cell]` indexes into them. All three are None for a feed without centres.
    """

    index: int
    action: str
    spent: Fraction
    window_spent: Fraction
    cells: Figures
    zones: Figures | None
    zone_of: np.ndarray | None
    zone_side: float | None = None


class Feed(Cached):
    """Releases counts per cell so that the debits of any `window` consecutive ticks sum to at most `epsilon`.

    `sensitivity` is the most that one person changes one tick's counts, summed over the cells. `centres`
    ([cell, 2], in metres) and `sizes` (lengths or areas) must be public. With `estimate=False` the values are the
    plain noisy ones. `horizon` is the number of ticks, if the stream is known to end; it matters only if they all
    lie in one window. `earlier` holds the (negative tick, debit) pairs of an earlier run. A `seed` is for tests: it
    makes the feed unpublishable.
    """

    CACHED = "_allocator estimator publisher"

    def __init__(
        self,
        cells: int,
        *,
        epsilon: Number,
        window: int,
        sensitivity: int = 1,
        centres: np.ndarray | None = None,
        sizes: np.ndarray | None = None,
        allocator: str = "auto",
        estimate: bool = True,
        horizon: int | None = None,
        earlier: Iterable[tuple[int, Fraction]] = (),
        seed: int | None = None,
    ) -> None:
        self.cells = whole("The number of cells", cells)
        self.sensitivity = whole("The sensitivity", sensitivity)
        self.allocator = one_of("The allocator", allocator, ALLOCATORS)
        self.estimate = bool(estimate)
        self.horizon = None if horizon is None else whole("The horizon", horizon)
        self.centres = None if centres is None else checked_centres(centres, self.cells)
        self.sizes = None if sizes is None else checked_sizes(sizes, self.cells)
        self.meter = Meter(epsilon, window=window, earlier=sorted(earlier), seed=seed)
        accountant = self.meter.accountant
        if any(tick >= 0 or amount < 0 for tick, amount in accountant.debits):
            raise InputError("The debits of an earlier run must be 0 or more, and lie at negative ticks.")
        self.epsilon, self.window = accountant.epsilon, accountant.window

        self._pools = Pools(self.meter, self.cells, self.sensitivity)
        self.estimator = Estimator(self.cells, self.centres, self.sizes)
        self.publisher = Publisher(self.estimator, self.estimate)
        self._allocator: Allocator = (
            Auto(self._pools, self.estimator, self.horizon)
            if allocator == "auto"
            else _TEXTBOOK[allocator](self._pools)
        )

    @property
    def publishable(self) -> bool:
        return self.meter.publishable

    @property
    def tick(self) -> int:
        """The index of the next tick."""
        return self._pools.accountant.tick + 1

    def step(self, counts: np.ndarray | None) -> Tick:
        """Releases the next tick. None is a publicly declared gap; a tick of zeros is not one, and gets noise."""
        index = self.tick
        checked = None if counts is None else checked_counts(counts, self.cells, index)
        accountant = self._pools.accountant
        accountant.advance(index)
        action = "gap" if checked is None else self._read(checked, index)
        if action in ("gap", "saturated"):
            self.publisher.repeat(index)
        if action != "gap":
            self.publisher.advance(index)
        spent, window_spent, shown = accountant.spent, accountant.window_spent, self.publisher
        if self.centres is None:
            return Tick(index, action, spent, window_spent, shown.cells, None, None)
        zone_of, side = shown.hierarchy.zone_of[shown.level], shown.hierarchy.sides[shown.level]
        return Tick(index, action, spent, window_spent, shown.cells, shown.zones, zone_of, side)

    def run(self, counts: np.ndarray) -> list[Tick]:
        """Releases a batch, `counts[tick, cell]`. If any count is bad, no tick is released."""
        table = checked_table(counts)
        for offset, row in enumerate(table):
            checked_counts(row, self.cells, self.tick + offset)
        return [self.step(row) for row in table]

    def skip(self, debits: Sequence[Fraction]) -> None:
        """Passes over ticks that a crashed run has drawn, and charges the window what that run spent on each."""
        amounts = [Fraction(amount) for amount in debits]
        if any(amount < 0 for amount in amounts):
            raise InputError("The debits of skipped ticks must be 0 or more.")
        self._pools.skip(amounts)
        if amounts:
            self.publisher.repeat(self.tick)

    def flush(self) -> None:
        """For a stream that ends: the estimator takes what is still pooled."""
        for measurement in self._allocator.flush():
            self.estimator.update(measurement)

    def take_over(self, other: "Feed") -> "Feed":
        """Goes on from a feed of other cells. Its debits stand, and its open pools are never released."""
        self.meter.accountant = other.meter.accountant
        self.meter.publishable &= other.publishable
        return self

    def state(self) -> dict[str, np.ndarray]:
        """All that `restore` needs, as plain arrays. PRIVATE: open pools hold true counts."""
        parameters = {
            "cells": self.cells,
            "epsilon": str(self.epsilon),
            "window": self.window,
            "sensitivity": self.sensitivity,
            "centres": self.centres,
            "sizes": self.sizes,
            "allocator": self.allocator,
            "estimate": self.estimate,
            "horizon": self.horizon,
        }
        cache = {"version": CACHE_VERSION, **self.cache()}
        return flattened({**parameters, **self._pools.saved(), "publishable": self.publishable, "cache": cache})

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray], *, seed: int | None = None) -> "Feed":
        """The feed that `state` came from, with fresh noise. A feed that ever had a seed stays unpublishable.

        The guarantee needs the debits, the pools and the tick alone. Without the cache, the estimates start afresh.
        """
        saved = nested(state)
        feed = cls(
            saved["cells"],
            epsilon=Fraction(saved["epsilon"]),
            window=saved["window"],
            sensitivity=saved["sensitivity"],
            centres=saved.get("centres"),
            sizes=saved.get("sizes"),
            allocator=saved["allocator"],
            estimate=saved["estimate"],
            horizon=saved.get("horizon"),
            seed=seed,
        )
        feed.meter.publishable &= saved["publishable"]
        feed._pools.restore(saved)
        cache = saved.get("cache", {})
        if cache.pop("version", None) == CACHE_VERSION:
            feed.resume(cache)
        return feed

    def _read(self, counts: np.ndarray, tick: int) -> str:
        self._pools.load(counts)
        try:
            measurements = self._allocator.read(tick)
        except SaturatedError:
            return "saturated"
        if not measurements:
            return "pooled" if self._pools.accountant.spent and self.allocator == "auto" else "skipped"
        if self.estimate or self.allocator == "auto":
            for measurement in measurements:
                self.estimator.update(measurement)
        self.publisher.publish(measurements, hold=self._allocator.schedule(tick))
        return "measured"
