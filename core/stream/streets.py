"""The layer of streets: segments joined along the network until their traffic is larger than its margin."""

import numpy as np
import pandas as pd

from ..estimate.shrinkage import MARGIN_PER_SD, Posterior
from ..network.graph import Network
from ..network.joining import join_streets, summed
from ..network.street_layer import street_layer
from ..result import Layer
from . import fitted
from .alone import several_people, spread_out
from .arrays import Saved
from .estimation.baseline import Baseline
from .estimation.estimates import Estimate
from .estimation.means import RecentMeans, above_margin
from .rows import GroupedRows, Rows, with_counts
from .settings import Settings


class StreetRows:
    """The segments are joined afresh when the map has changed much, and the streets then get new numbers."""

    def __init__(self, network: Network, segments: Layer, settings: Settings) -> None:
        self._network, self._segments, self._settings = network, segments, settings
        self._joinings: list[tuple[np.ndarray, int, Rows]] = []  # each segment's street, the ids before, the rows
        self._joined_for = np.zeros(len(network))  # the segments' values at the time
        self._shown, self._ids_used = np.zeros(0, bool), 0
        self._source: Estimate | None = None
        self.grouped: list[GroupedRows] = []  # once it is finished

    def update(self, tick: int, means: RecentMeans | None, baseline: Baseline | None) -> None:
        """No `means` withhold everything. A street takes whole runs, where the `baseline` measured only those."""
        runs = baseline.runs if baseline else None
        cells = means.levels[0] if means and means.levels[-1].shown[0] else None
        if cells is self._source:
            return
        self._source = cells
        if means is None or cells is None:
            if self._joinings:
                self._joinings[-1][2].update(tick, None)
            return
        whole, counts = means.levels[-1], Posterior(cells.values, cells.margins / MARGIN_PER_SD)
        changed = np.abs(cells.values - self._joined_for).sum() > fitted.CHANGE_TO_REJOIN * self._joined_for.sum()
        if changed or (runs is not None and _divides(self._joinings[-1][0], runs)):
            if self._joinings:
                self._joinings[-1][2].update(tick, None)
            parts = counts if runs is None else summed(counts, runs, fitted.STREET_CORRELATION)
            joined = join_streets(self._network, parts, fitted.STREET_SDS, runs, fitted.STREET_CORRELATION)
            self._begin(joined.of_segment, cells.values)
        streets, _, rows = self._joinings[-1]
        sums = summed(counts, streets, fitted.STREET_CORRELATION)
        margins = np.hypot(sums.margin, sums.mean * whole.margins[0] / whole.values[0])
        self._shown = above_margin(sums.mean, margins, self._shown) & (sums.mean >= fitted.VALUE_TO_APPEAR)
        if baseline is None:  # a baseline has already lowered the runs that may be one person
            self._shown &= several_people(sums.mean, margins, means.person) | spread_out(cells.values, streets)
        rows.update(tick, Estimate(sums.mean, margins, self._shown))

    @property
    def total(self) -> float:
        """Of the streets that are published now."""
        return self._joinings[-1][2].total if self._joinings else 0.0

    @property
    def written(self) -> int:
        return sum(rows.written for _, _, rows in self._joinings)

    def finish(self, tick: int) -> Layer:
        """`street_id`, `segment_ids`, the counts and `per_km`."""
        none = np.zeros(len(self._network), np.int64)
        parts = []
        for streets, ids_before, builder in self._joinings or [(none, 0, Rows(1, self._settings))]:
            rows = builder.finish(tick)
            self.grouped.append((streets, rows))
            chosen, again = np.unique(rows["unit"], return_inverse=True)
            places = street_layer(self._segments, streets, chosen)
            places.table["street_id"] = chosen.astype(np.int64) + ids_before + 1
            layer = with_counts(places.take(again), rows, self._settings)
            kilometres = np.bincount(streets, self._network.lengths)[rows["unit"]] / 1000
            layer.table["per_km"] = (rows["count"] / kilometres).round(2)
            parts.append(layer)
        table = pd.concat([part.table for part in parts], ignore_index=True)
        return Layer(table, np.concatenate([part.geometry for part in parts]), self._segments.crs, 1)

    def cache(self) -> Saved:
        if not self._joinings:
            return {}
        streets, ids_before, _ = self._joinings[-1]
        return {"streets": streets, "ids_before": ids_before, "joined_for": self._joined_for, "shown": self._shown}

    def restore(self, cache: Saved) -> None:
        self._ids_used = cache["ids_before"]
        self._begin(cache["streets"], cache["joined_for"])
        self._shown = cache["shown"]

    def _begin(self, streets: np.ndarray, values: np.ndarray) -> None:
        count = int(streets.max()) + 1
        self._joinings.append((streets, self._ids_used, Rows(count, self._settings)))
        self._joined_for, self._shown, self._ids_used = values, np.zeros(count, bool), self._ids_used + count


def _divides(streets: np.ndarray, runs: np.ndarray) -> bool:
    """Whether some run lies in two streets."""
    street_of_run = np.zeros(runs.max() + 1, np.int64)
    street_of_run[runs] = streets
    return bool((street_of_run[runs] != streets).any())
