"""The public road segments or zones that positions are counted in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ..errors import InputError
from ..geo.projection import centres
from ..geo.snapping import Snapper
from ..progress import SILENT, Progress
from ..result import Layer
from .names import NAME
from .place_list import geometry_of, read_places, short_hash
from .table import Table

_SAME_SHAPE = 0.5  # metres


class Cells:
    """In order of id, else of position. Without an id they are numbered in that order, as `cell_id`.

    Of lines that lie on each other, such as the two directions of a road, the first stands for all. A position does not
    tell them apart. The field `name` gives `names`, and stays out of `layer`.
    """

    def __init__(
        self,
        table: Table,
        id_field: str | None,
        max_distance: float,
        progress: Progress = SILENT,
        keep: Sequence[str] = (),
        name: str | None = None,
    ) -> None:
        listed = read_places(
            table,
            id_field,
            keep,
            noun="cell",
            number_as="cell_id",
            name=name,
            needs_geometry=True,
            progress=progress.part(0, 0.4),
        )
        shapes, self.crs = geometry_of(listed.layer)
        placed = np.flatnonzero(~shapely.is_missing(shapes))
        if not placed.size:
            raise InputError(f"{table.name} has no segment or zone with a geometry.")
        self.dimensions = int(shapely.get_dimensions(shapes[placed]).max())
        if not self.dimensions:
            raise InputError(f"CELLS must be public lines or polygons, and {table.name} has only points.")
        progress(0.6)
        self.snapper = Snapper(shapes[placed], self.crs, max_distance)
        # The same for the same places, to ten metres. Ledgers and stream states hold it, so it must never change.
        self.identity = short_hash(np.round(self.centres / 10).astype("<i8").tobytes())
        earlier, later = _twins(self.snapper.shapes)
        repeated = np.isin(np.arange(len(placed)), later)
        starts = [shapely.get_point(shapely.get_geometry(self.snapper.shapes[each], 0), 0) for each in (earlier, later)]
        opposed = earlier[shapely.distance(starts[0], starts[1]) > 2 * _SAME_SHAPE]
        self.drawn_both_ways = np.isin(np.flatnonzero(~repeated), opposed)
        if repeated.any():
            self.snapper = Snapper(shapes[placed[~repeated]], self.crs, max_distance)
        self.without_geometry, self.repeated = len(listed) - len(placed), int(repeated.sum())
        self.shapes = shapes[placed[~repeated]]
        self.layer = replace(listed.layer.take(placed[~repeated]), dimensions=self.dimensions)
        self.places = replace(listed, layer=self.layer)
        self.names = self.places.names if name else None
        if name and NAME in self.places.kept_fields:
            self.layer = replace(self.layer, table=self.layer.table.drop(columns=NAME))

    def __len__(self) -> int:
        return len(self.shapes)

    def take(self, cells: np.ndarray) -> Layer:
        return self.layer.take(cells)

    @property
    def centres(self) -> np.ndarray:
        """In metres."""
        return centres(self.snapper.shapes)

    @property
    def sizes(self) -> np.ndarray | None:
        sizes = (shapely.area if self.dimensions == 2 else shapely.length)(self.snapper.shapes)
        return sizes if sizes.all() else None

    @property
    def log(self) -> list[str]:
        findings = {
            "of the CELLS have no geometry": self.without_geometry,
            "segments lie on another one, as the two directions of a road do, and are counted with it": self.repeated,
        }
        return [f"{count:,} {finding}." for finding, count in findings.items() if count]


def repeated_lines(shapes: np.ndarray) -> np.ndarray:
    """Whether each of `shapes`, in metres, is a line that lies on an earlier one from end to end."""
    return np.isin(np.arange(len(shapes)), _twins(shapes)[1])


def _twins(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The earlier and the later line of each such pair."""
    lines = np.flatnonzero(shapely.get_dimensions(shapes) == 1)
    pairs = cKDTree(shapely.bounds(shapes[lines])).query_pairs(_SAME_SHAPE, np.inf, output_type="ndarray")
    earlier, later = lines[pairs.T]
    same = shapely.hausdorff_distance(shapes[earlier], shapes[later]) <= _SAME_SHAPE
    return earlier[same], later[same]
