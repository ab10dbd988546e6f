"""Groups of cells that a stream publishes: zones, and pairs for moves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from .. import limits
from ..errors import InputError
from ..geo.flows import flow_lines
from ..geo.projection import centres, reproject, unwrapped
from ..network.graph import Network
from ..reading.cells import Cells
from ..result import Layer

_FASTEST = 45.0  # metres a second; pairs of zones that lie too far apart for it are not counted
_LINE_TYPES = (shapely.GeometryType.LINESTRING, shapely.GeometryType.MULTILINESTRING)
_ZONE_RIM = 25.0  # metres


def road_network(cells: Cells) -> Network | None:
    """None unless every cell is a line."""
    lines = np.isin(shapely.get_type_id(cells.shapes), _LINE_TYPES)
    return Network(cells.snapper.shapes) if lines.all() else None


def zone_outlines(cells: Cells, zone_of: np.ndarray, zones: np.ndarray) -> np.ndarray:
    """A polygon around the cells of each of `zones`, which are sorted and distinct."""
    members = np.flatnonzero(np.isin(zone_of, zones))
    members = members[np.argsort(zone_of[members], kind="stable")]
    group = np.searchsorted(zones, zone_of[members])
    if cells.dimensions == 2:
        parts = np.split(shapely.make_valid(cells.shapes[members]), np.flatnonzero(np.diff(group)) + 1)
        return shapely.buffer([shapely.union_all(part) for part in parts], 0)
    hulls = shapely.convex_hull(shapely.geometrycollections(cells.snapper.shapes[members], indices=group))
    return unwrapped(reproject(shapely.buffer(hulls, _ZONE_RIM, quad_segs=2), cells.snapper.crs, cells.crs), cells.crs)


class Pairs:
    """The ordered pairs of different cells that one can get between in `seconds`. See `Presence` for `keys`."""

    def __init__(self, cells: Cells, seconds: float) -> None:
        self._cells = cells
        shapes, farthest = cells.snapper.shapes, _FASTEST * seconds
        tree, keys = shapely.STRtree(shapes), []
        for start in range(0, len(shapes), 100):
            origin, destination = tree.query(shapes[start : start + 100], "dwithin", farthest)
            origin += start
            keys.append((origin * len(shapes) + destination)[origin != destination])
            limits.ZONE_PAIRS.check(sum(map(len, keys)))
        self.keys = np.sort(np.concatenate(keys))
        if not self.keys.size:
            raise InputError("No two of the CELLS lie within one time step's travel of each other. Lengthen STEP.")

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, pairs: np.ndarray) -> Layer:
        """`origin` and `destination`, with a flow line each."""
        cells = self._cells
        distinct, again = np.unique(pairs, return_inverse=True)
        origin, destination = np.divmod(self.keys[distinct], len(cells))
        ids, middles = cells.layer.table.iloc[:, 0].array, centres(unwrapped(cells.shapes, cells.crs))
        table = pd.DataFrame({"origin": ids[origin], "destination": ids[destination]})
        lines = flow_lines(middles[origin], middles[destination], cells.crs)
        return replace(cells.layer, table=table, geometry=lines, dimensions=1).take(again)
