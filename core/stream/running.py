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
from .arrays import Saved
from .cells import Pairs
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
    share_noise: float  # see Estimator
    cache: Saved  # for the next batch of a live feed


_COLUMNS = (
    "cells",  # that are shown
    "total",  # of those cells
    "in_streets",
    "estimated",  # the total of all cells
    "zone_side",  # 0 where no zone is shown
)


def run_feed(
    settings: Settings,
    feed: Feed,
    places: Cells | Pairs,
    network: Network | None,
    counts: Iterable[np.ndarray | None],
    cache: Saved,
    live: bool,
    progress: Progress,
) -> Run:
    """The true `counts` of each tick go to the feed unread. `cache` is that of the batch before, if any."""
    hierarchy, cells = feed.publisher.hierarchy, places if isinstance(places, Cells) else None
    publisher = feed.publisher
    publisher.strict, publisher.sparse_ticks = settings.estimate and settings.noisy, settings.sparse_mean_ticks
    if settings.estimate and (settings.mean_ticks or not feed.estimator.total.measurements):
        publisher.ticks = settings.mean_ticks or 0
    rows = Rows(feed.cells, settings)
    zones = cells and ZoneRows(cells, hierarchy, settings)
    model = ModelRows(cells.layer, feed, settings) if cells and settings.estimate else None
    streets = StreetRows(network, cells.layer, cells.names, settings) if cells and network else None
    if streets:
        streets.resume(cache)

    debits, window_spent, actions = [], [], []
    shown = np.zeros((settings.ticks, len(_COLUMNS)))
    for tick, true in enumerate(counts):
        progress(tick / settings.ticks)
        release = feed.step(true)
        debits.append(release.spent)
        window_spent.append(float(release.window_spent))
        actions.append(release.action)
        in_gap = release.action == "gap"
        rows.update(tick, None if in_gap else publisher.cells)
        if zones:
            zones.update(tick, publisher.level, None if in_gap else publisher.zones)
        if streets:
            anyone = not in_gap and publisher.anyone
            streets.update(tick, publisher.counts if anyone else None, feed.estimator.pattern.runs, publisher.strict)
        if model:
            model.update(tick, release.action)
        limits.OUTPUT_ROWS.check(sum(builder.written for builder in (rows, streets, zones, model) if builder))
        if not in_gap:
            shown[tick] = (
                len(rows.shown),
                rows.total,
                streets.total if streets else 0,
                publisher.zones.values.sum(),
                hierarchy.sides[publisher.level] if zones and publisher.zones.shown.any() else 0,
            )

    if not live:
        feed.flush()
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
    cache = streets.cache() if streets else {}
    return Run(
        layers,
        grouped,
        debits,
        pd.DataFrame(shown, columns=_COLUMNS),
        publisher.ticks or 1,
        feed.estimator.from_earlier,
        feed.estimator.share_noise,
        cache,
    )
