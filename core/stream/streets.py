"""The layer of streets: segments joined along the network until their traffic is larger than its margin."""

import numpy as np
import pandas as pd

from ..estimate.shrinkage import Posterior
from ..network.graph import Network
from ..network.joining import join_streets, summed
from ..network.street_layer import members, street_layer
from ..reading.names import NAME
from ..result import Layer
from . import tuning
from .arrays import Cached
from .estimation.counts import Counts
from .rows import GroupedRows, Rows, with_counts
from .settings import Settings

_SHARE_TO_NAME = 0.25  # of a street's named length


class StreetRows(Cached):
    """The segments are joined afresh when the map has changed much, and the streets then get new numbers."""

    CACHED = "_streets _ids_before _joined_for _runs _shown"

    def __init__(self, network: Network, segments: Layer, names: np.ndarray | None, settings: Settings) -> None:
        self._network, self._segments, self._names, self._settings = network, segments, names, settings
        self._joinings: list[tuple[np.ndarray, int, Rows]] = []  # each segment's street, the ids before, the rows
        self._streets, self._ids_before = np.zeros(0, np.int64), 0
        self._joined_for, self._runs = np.zeros((2, len(network)))  # the segments' values and runs at the time
        self._shown = np.zeros(0, bool)
        self._source: Counts | None = None
        self.grouped: list[GroupedRows] = []  # once it is finished

    def update(self, tick: int, counts: Counts | None, runs: np.ndarray, strict: bool) -> None:
        """No `counts` withhold everything. A street takes whole `runs`, and no segment whose run is −1."""
        if counts is self._source:
            return
        self._source = counts
        changed = counts is not None and (
            np.abs(counts.values - self._joined_for).sum() > tuning.CHANGE_TO_REJOIN * self._joined_for.sum()
            or not np.array_equal(runs, self._runs)
        )
        if self._joinings and (changed or counts is None):
            self._joinings[-1][2].update(tick, None)
        if counts is None:
            return
        if changed:
            self._join(counts, runs)
        if changed or not self._joinings:
            self._joinings.append((self._streets, self._ids_before, Rows(len(self._shown), self._settings)))
        values, errors = np.bincount(self._streets, counts.values), np.bincount(self._streets, counts.errors)
        changes = summed(Posterior(counts.values, np.sqrt(counts.changes)), self._streets, tuning.CHANGE_CORRELATION)
        figures = counts.figures([values, errors, changes.sd**2], self._shown, strict)
        self._shown = figures.shown & (np.bincount(self._streets, runs < 0) == 0)
        self._joinings[-1][2].update(tick, figures.where(self._shown))

    def _join(self, counts: Counts, runs: np.ndarray) -> None:
        parts = np.unique(np.where(runs < 0, runs.max() + 1 + self._network.strokes, runs), return_inverse=True)[1]
        variances = counts.errors + counts.shared.per_count * counts.values
        by_part = summed(Posterior(counts.values * (runs >= 0), np.sqrt(variances)), parts, 0)
        limits = tuning.LONGEST_STREET, tuning.LARGEST_CONTRAST
        self._streets = join_streets(self._network, by_part, tuning.STREET_SDS, parts, 0, *limits).of_segment
        self._ids_before += len(self._shown)
        self._joined_for, self._runs, self._shown = counts.values, runs, np.zeros(self._streets.max() + 1, bool)

    @property
    def total(self) -> float:
        """Of the streets that are published now."""
        return self._joinings[-1][2].total if self._joinings else 0.0

    @property
    def written(self) -> int:
        return sum(rows.written for _, _, rows in self._joinings)

    def finish(self, tick: int) -> Layer:
        """`street_id`, any `name`, `segment_ids`, the counts and `per_km`."""
        none = np.zeros(len(self._network), np.int64)
        parts = []
        for streets, ids_before, builder in self._joinings or [(none, 0, Rows(1, self._settings))]:
            rows = builder.finish(tick)
            self.grouped.append((streets, rows))
            chosen, again = np.unique(rows["unit"], return_inverse=True)
            places = street_layer(self._segments, streets, chosen)
            places.table["street_id"] = chosen.astype(np.int64) + ids_before + 1
            if self._names is not None:
                places.table.insert(1, NAME, _street_names(self._names, self._network.lengths, streets, chosen))
            layer = with_counts(places.take(again), rows, self._settings)
            kilometres = np.bincount(streets, self._network.lengths)[rows["unit"]] / 1000
            layer.table["per_km"] = (rows["count"] / kilometres).round(2)
            parts.append(layer)
        table = pd.concat([part.table for part in parts], ignore_index=True)
        return Layer(table, np.concatenate([part.geometry for part in parts]), self._segments.crs, 1)


def _street_names(names: np.ndarray, lengths: np.ndarray, streets: np.ndarray, chosen: np.ndarray) -> pd.Series:
    """A street goes straight on where the road's name changes, so it may have several: the longest comes first."""
    segments, rows = members(streets, chosen)
    parts = pd.DataFrame({"row": rows, NAME: names[segments], "length": lengths[segments]})
    parts = parts.groupby(["row", NAME], as_index=False).sum().sort_values("length", ascending=False, kind="stable")
    is_long = parts["length"] >= _SHARE_TO_NAME * parts.groupby("row")["length"].transform("sum")
    joined = parts[is_long | ~parts["row"].duplicated()].groupby("row")[NAME].agg(" / ".join).to_dict()
    return pd.Series([joined.get(row) for row in range(len(chosen))], dtype=object)
