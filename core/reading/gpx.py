"""A GPX file. GDAL shows it as five layers, of which the waypoints and the track points are tables of positions."""

from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from .base import GEOMETRY, GPX_FILE, GPX_FOLDER, GPX_TRACK, Chunks, fold
from .faults import Faults
from .gdal_table import Address, GdalTable


class GpxTable(GdalTable):
    """The track points, if there are no waypoints or if a time or a track is asked for.

    Track points also have the names of their file and of its folder, since a file does not say whose it is.
    """

    def __init__(self, name: str, path: str, where: str | None) -> None:
        self._track_points = Address(path, "track_points", where)
        self._origin = {GPX_FILE: name, GPX_FOLDER: next(iter(PurePosixPath(name).parts))}
        super().__init__(name, Address(path, "waypoints", where))
        if self.read([GEOMETRY]).empty:
            self.expect([GPX_TRACK])

    def expect(self, names: Iterable[str | None]) -> None:
        if {"time", GPX_TRACK} & set(map(fold, names)) and self._address != self._track_points:
            super().__init__(self.name, self._track_points)
            self.columns += self._origin

    def _chunks(self, fields: list[str], numeric: Collection[str], faults: Faults | None) -> Chunks:
        """Every file numbers its tracks from 0, so in a folder the file's name tells them apart."""
        stored = [field for field in fields if field not in self._origin]
        for chunk, share in super()._chunks(stored or [GPX_TRACK], numeric, faults):
            if GPX_TRACK in fields:
                chunk[GPX_TRACK] = [f"{self.name} {track}" for track in chunk[GPX_TRACK]]
            yield chunk.assign(**self._origin)[fields], share
