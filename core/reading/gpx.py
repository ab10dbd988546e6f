"""A GPX file. GDAL shows it as five layers, of which the waypoints and the track points are tables of positions."""

from collections.abc import Collection, Iterable

from .base import GEOMETRY, Chunks, fold
from .faults import Faults
from .gdal_table import Address, GdalTable

_TRACK = "track_fid"


class GpxTable(GdalTable):
    """The track points, if there are no waypoints or if a time or a track is asked for."""

    def __init__(self, name: str, path: str, where: str | None) -> None:
        self._track_points = Address(path, "track_points", where)
        super().__init__(name, Address(path, "waypoints", where))
        if self.read([GEOMETRY]).empty:
            super().__init__(name, self._track_points)

    def expect(self, names: Iterable[str | None]) -> None:
        if {"time", _TRACK} & set(map(fold, names)):
            super().__init__(self.name, self._track_points)

    def _chunks(self, fields: list[str], numeric: Collection[str], faults: Faults | None) -> Chunks:
        """Every file numbers its tracks from 0, so in a folder the file's name tells them apart."""
        for chunk, share in super()._chunks(fields, numeric, faults):
            if _TRACK in fields:
                chunk[_TRACK] = [f"{self.name} {track}" for track in chunk[_TRACK]]
            yield chunk, share
