"""Runs a feed and collects its public layers, in memory that does not grow with ticks × cells."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd

from .. import limits
from ..network.graph import Network
from ..progress import Progress
from ..reading.cells import Cells
from ..result import Layer
from . import fitted
from .arrays import Saved
from .cells import Pairs
from .estimation.means import RecentMeans
from .mechanism.feed import Feed
from .model import ModelRows
from .rows import GroupedRows, Rows, with_counts
from .settings import Settings
from .streets import StreetRows
from .zones import ZoneRows


@dataclass(frozen=True)
class Run:
    """All of it is public. `shown` has a row a tick, with the columns of `_COLUMNS`."""

    layers: dict[str, Layer]
    rows: dict[str, list[GroupedRows]]  # of the "cells", and of any "streets" and "zones"
    debits: list[Fraction]
    shown: pd.DataFrame
    mean_ticks: int
    from_earlier: bool
    cache: Saved  # for the next batch of a live feed


_COLUMNS = (
    "cells",  # that are shown
    "total",  # of those cells
    "in_streets",
    "estimated",  # the total of all cells
    "zone_side",  # 0 where no zone is shown
    "share_noise",  # see Estimator
)


def run_feed(
    settings: Settings,
    feed: Feed,
    places: Cells | Pairs,
    network: Network | None,
    counts: Iterable[np.ndarray | None],
    cache: Saved,
    progress: Progress,
) -> Run:
    """The true `counts` of each tick go to the feed unread. `cache` is that of the batch before, if any."""
    hierarchy, cells = feed.publisher.hierarchy, places if isinstance(places, Cells) else None
    noisy = settings.bounds.sensitivity * settings.bounds.ticks / settings.epsilon > fitted.NEGLIGIBLE_SCALE
    person = float(noisy and settings.estimate)
    means = RecentMeans(feed.publisher, settings.mean_ticks, settings.sparse_mean_ticks, person)
    rows = Rows(feed.cells, settings)
    zones = cells and ZoneRows(cells, hierarchy, settings)
    model = ModelRows(cells.layer, network, person, settings) if cells and settings.estimate else None
    streets = StreetRows(network, cells.layer, settings) if cells and network else None
    if "means" in cache:
        means.restore(cache["means"])
    if streets and "streets" in cache:
        streets.restore(cache["streets"])

    debits, window_spent, actions = [], [], []
    shown = np.zeros((settings.ticks, len(_COLUMNS)))
    for tick, true in enumerate(counts):
        progress(tick / settings.ticks)
        release = feed.step(true)
        debits.append(release.spent)
        window_spent.append(float(release.window_spent))
        actions.append(release.action)
        in_gap = release.action == "gap"
        if not in_gap:
            means.update(release.index, measured=release.action == "measured")
        rows.update(tick, None if in_gap else means.levels[0])
        if zones:
            zones.update(tick, means.level, None if in_gap else means.levels[means.level])
        if streets:
            known, baseline = np.isfinite(feed.estimator.share_noise), feed.estimator.baseline
            streets.update(tick, means if known and not in_gap else None, baseline)
        if model:
            model.update(tick, None if in_gap else release.cells.values)
        limits.OUTPUT_ROWS.check(sum(builder.written for builder in (rows, streets, zones, model) if builder))
        if not in_gap:
            shown[tick] = (
                len(rows.shown),
                rows.total,
                streets.total if streets else 0,
                means.levels[-1].values[0],
                hierarchy.sides[means.level] if zones and means.levels[means.level].shown.any() else 0,
                feed.estimator.share_noise,
            )

    budget = {
        "tick": np.arange(feed.tick - settings.ticks, feed.tick, dtype=np.int64),
        "start_time": settings.clock.stamps(settings.instants(np.arange(settings.ticks))),
        "epsilon_spent": np.array(debits, float),
        "window_spent": window_spent,
        "action": actions,
    }
    main = rows.finish(settings.ticks)
    layers = {"output": with_counts(places.take(main["unit"]), main, settings)}
    for name, builder in (("streets", streets), ("zones", zones), ("model", model)):
        if builder:
            layers[name] = builder.finish(settings.ticks)
    layers["budget"] = Layer(pd.DataFrame(budget))
    grouped = {"cells": [(np.arange(feed.cells), main)]}
    grouped |= {name: builder.grouped for name, builder in (("streets", streets), ("zones", zones)) if builder}
    cache = {"means": means.cache(), "streets": streets.cache() if streets else {}}
    return Run(
        layers,
        grouped,
        debits,
        pd.DataFrame(shown, columns=_COLUMNS),
        means.ticks or 1,
        bool(feed.estimator.learner.earlier),
        cache,
    )
