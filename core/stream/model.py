"""The model: every cell's traffic by time band. Nothing is withheld, so its rows can be added up.

It is published when the run ends. So where cells are faint, a band keeps what its districts held at the time, and
shares that out by the sharper pattern that came later.
"""

from collections import deque

import numpy as np

from ..geo.pairing import scattered
from ..network.graph import Network
from ..publishing.listing import joined
from ..result import Layer
from . import tuning
from .mechanism.feed import Feed
from .settings import Settings


class ModelRows:
    """Whole minutes. What rounding leaves over is carried to the cell's next band, so that its sum stays right."""

    def __init__(self, cells: Layer, feed: Feed, settings: Settings) -> None:
        self._cells, self._feed, self._settings, self._first = cells, feed, settings, feed.tick
        self._durations = np.diff(settings.instants(np.arange(settings.ticks + 1))) / 60_000
        # Cells start with remainders that are evenly spread, so that the sums over many cells are right too.
        self._remainders, self._minutes = scattered(feed.cells), np.zeros(feed.cells)
        self._unmeasured: list[int] = []
        self._waiting: deque[tuple[np.ndarray, np.ndarray]] = deque()  # of a band: the districts, and their minutes
        self._bands: list[tuple[np.ndarray, np.ndarray]] = []  # cells, minutes
        self._pattern, self._shares = feed.estimator.pattern, feed.estimator.pattern.shares
        self.written = 0

    def update(self, tick: int, action: str) -> None:
        """Call it after every tick."""
        feed, settings = self._feed, self._settings
        band_ends = not (tick + 1) % settings.band_ticks or tick + 1 == settings.ticks
        self._unmeasured += [tick] * (action != "gap")
        if band_ends or action == "measured":
            ticks, self._unmeasured = np.array(self._unmeasured, np.int64), []
            self._minutes += feed.publisher.integral(self._first + ticks, self._durations[ticks])
        if not band_ends:
            return
        if feed.estimator.busy:
            self._write_waiting(0)
            self._write(self._minutes)
        else:
            self._waiting.append((feed.estimator.districts, np.bincount(feed.estimator.districts, self._minutes)))
            self._write_waiting(tuning.HINDSIGHT_MINUTES // settings.time_band)
        self._minutes = np.zeros(feed.cells)

    def finish(self, tick: int) -> Layer:
        """The cell's id, `start_time`, `end_time` and `vehicle_minutes`, where that is above zero."""
        self._write_waiting(0)
        settings, (cells, minutes) = self._settings, zip(*self._bands, strict=True)
        band = np.repeat(np.arange(len(cells)), [len(part) for part in cells])
        edges = settings.clock.stamps(settings.instants(np.arange(len(cells) + 1) * settings.band_ticks))
        columns = {"start_time": edges[band], "end_time": edges[band + 1], "vehicle_minutes": np.concatenate(minutes)}
        ids = self._cells.table.iloc[np.concatenate(cells)].reset_index(drop=True)
        return Layer(joined(dict(ids.items()), columns, copy=False))

    def _write_waiting(self, left: int) -> None:
        """The latest pattern knows its own hours best, so the one before it counts too."""
        if (pattern := self._feed.estimator.pattern) is not self._pattern:
            weight = pattern.signal**2 / (pattern.signal**2 + self._pattern.signal**2 + 1e-9)
            self._pattern, self._shares = pattern, self._shares + weight * (pattern.shares - self._shares)
        while len(self._waiting) > left:
            districts, minutes = self._waiting.popleft()
            self._write(self._shares * (minutes / np.bincount(districts, self._shares))[districts])

    def _write(self, minutes: np.ndarray) -> None:
        if (network := self._feed.estimator.network) and self._feed.publisher.strict:
            ticks = self._settings.band_ticks
            minutes = _without_spots(minutes, network, self._durations[len(self._bands) * ticks :][:ticks].sum())
        minutes, self._remainders = np.divmod(minutes + self._remainders, 1)
        cells = np.flatnonzero(minutes)
        self._bands.append((cells, minutes[cells].astype(np.int64)))
        self.written += len(cells)


def _without_spots(values: np.ndarray, network: Network, person: float) -> np.ndarray:
    """Lowers each segment that stands out from its road and its surroundings by about one `person`. The total stays.

    That may be a vehicle that is parked at home with its device on.
    """
    least, most = (person * size for size in tuning.SPOT_SIZES)
    spots = np.flatnonzero((values > least) & (values < most))
    density, onward = np.append(values / network.exposure, 0), np.append(network.straight_on, [-1, -1])
    ends = onward[2 * spots[:, None] + np.arange(2)]
    # Position errors put some of a parked vehicle on the next segment, so the second busiest of four counts.
    along = np.sort(density[np.hstack([ends, onward[ends ^ 1]]) >> 1], axis=1)[:, -2]
    usual = np.maximum(along, np.median(density[network.nearest[1][spots]], axis=1)) * network.exposure[spots]
    lowered = values.copy()
    lowered[spots] = np.where(values[spots] > tuning.ABOVE_EXPECTED * usual, usual, values[spots])
    return lowered * (values.sum() / max(lowered.sum(), 1e-300))
