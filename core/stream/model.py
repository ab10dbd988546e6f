"""The model: every cell's estimates, summed by time band. Nothing is withheld, so its rows can be added up."""

import numpy as np

from ..geo.pairing import scattered
from ..network.graph import Network
from ..publishing.listing import joined
from ..result import Layer
from .alone import without_spots
from .settings import Settings


class ModelRows:
    """Whole minutes. What rounding leaves over is carried to the cell's next band, so that its sum stays right."""

    def __init__(self, cells: Layer, network: Network | None, person: float, settings: Settings) -> None:
        self._cells, self._network, self._person, self._settings = cells, network, person, settings
        size = len(cells.table)
        # Cells start with remainders that are evenly spread, so that the sums over many cells are right too.
        self._remainders, self._minutes = scattered(size), np.zeros(size)
        self._values: np.ndarray | None = None
        self.written = self._since = self._band_start = 0
        self._bands: list[tuple[int, int, np.ndarray, np.ndarray]] = []  # start, end, cells, minutes

    def update(self, tick: int, values: np.ndarray | None) -> None:
        """Takes the estimates of a tick, or None in a gap. Call it for every tick."""
        if tick - self._band_start == self._settings.band_ticks:
            self._close(tick)
        if values is not self._values:
            self._add(tick)
            self._values = values

    def finish(self, tick: int) -> Layer:
        """The cell's id, `start_time`, `end_time` and `vehicle_minutes`, where that is above zero."""
        self._close(tick)
        starts, ends, cells, minutes = zip(*self._bands, strict=True)
        settings, band = self._settings, np.repeat(np.arange(len(cells)), [len(part) for part in cells])
        columns = {
            "start_time": settings.clock.stamps(settings.instants(np.array(starts)))[band],
            "end_time": settings.clock.stamps(settings.instants(np.array(ends)))[band],
            "vehicle_minutes": np.concatenate(minutes),
        }
        ids = self._cells.table.iloc[np.concatenate(cells)].reset_index(drop=True)
        return Layer(joined(dict(ids.items()), columns, copy=False))

    def _add(self, tick: int) -> None:
        if self._values is not None:
            start, end = self._settings.instants(np.array([self._since, tick]))
            self._minutes += self._values * ((end - start) / 60_000)
        self._since = tick

    def _close(self, tick: int) -> None:
        self._add(tick)
        if self._network:
            start, end = self._settings.instants(np.array([self._band_start, tick]))
            self._minutes = without_spots(self._minutes, self._network, self._person * (end - start) / 60_000)
        minutes, self._remainders = np.divmod(self._minutes + self._remainders, 1)
        cells = np.flatnonzero(minutes)
        whole, self._minutes[:] = minutes[cells].astype(np.int64), 0
        self._bands.append((self._band_start, tick, cells, whole))
        self._band_start = tick
        self.written += len(cells)
