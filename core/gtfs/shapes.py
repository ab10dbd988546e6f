"""The lines of a timetable on the map."""

import numpy as np
import pandas as pd
import shapely

from ..progress import Progress
from ..reading.ids import IdIndex
from ..reading.numbers import numbers
from ..reading.places import PlaceReader
from ..reading.table import Coordinates
from .calls import changes
from .feed import Feed
from .timetable import Timetable
from .values import ByteIds

_METRES_PER_DEGREE, _FURTHEST_STOP = 111_200, 300  # a stop that is further from its shape is not on it


def line_shapes(timetable: Timetable, feed: Feed | None, progress: Progress) -> np.ndarray:
    """Every variant of each line, in degrees: its shape if the feed has one, else through its stops."""
    variants = timetable.trips.reindex(columns=["line", "path", "shape_id"], fill_value="").drop_duplicates()
    shapes = read_shapes(feed, variants["shape_id"].unique(), progress) if feed else {}
    degrees = timetable.stops.degrees()
    parts: list[dict[object, shapely.LineString]] = [{} for _ in range(len(timetable.lines))]
    for line, path, shape in variants.to_numpy():
        key, points = (shape, shapes[shape]) if shape in shapes else (path, degrees[timetable.paths[path]])
        points = points[np.isfinite(points).all(axis=1)]
        if len(points) > 1 and key not in parts[line]:
            # A line across 180° goes on past it, rather than back round the world.
            east = np.unwrap(points[:, 0], period=360) if np.ptp(points[:, 0]) > 180 else points[:, 0]
            parts[line][key] = shapely.linestrings(east, points[:, 1])
    return np.array([shapely.multilinestrings(list(part.values())) if part else None for part in parts], object)


def cut_at_stops(shape: np.ndarray | None, stops: np.ndarray) -> list[np.ndarray]:
    """The points from each stop to the next, in degrees. They follow `shape` where it passes near both stops.

    The stops are placed on it in their order, so a street that it runs along twice does not mislead.
    """
    pieces = [stops[hop : hop + 2] for hop in range(len(stops) - 1)]
    if shape is not None:
        shape = shape[np.isfinite(shape).all(axis=1)]
    if shape is None or len(shape) < 2 or not np.isfinite(stops).all():
        return pieces
    metres = _METRES_PER_DEGREE * np.array([np.cos(np.radians(stops[0, 1])), 1])
    steps, offsets = (((each + 180) % 360 - 180) for each in (np.diff(shape, axis=0), stops[:, None] - shape[:-1]))
    along = ((offsets * steps) @ metres**2 / (steps**2 @ metres**2 + 1e-9)).clip(0, 1)
    gaps = np.sqrt((offsets - along[..., None] * steps) ** 2 @ metres**2)
    cost = gaps.copy()
    for stop in range(1, len(stops)):
        cost[stop] += np.minimum.accumulate(cost[stop - 1])
    segments = [int(cost[-1].argmin())]
    for stop in range(len(stops) - 2, -1, -1):
        segments.insert(0, int(cost[stop, : segments[0] + 1].argmin()))
    chosen = np.arange(len(stops)), np.array(segments)
    points, near = shape[segments] + along[chosen][:, None] * steps[segments], gaps[chosen] < _FURTHEST_STOP
    for hop in np.flatnonzero(near[:-1] & near[1:]):
        pieces[hop] = np.vstack([points[hop], shape[segments[hop] + 1 : segments[hop + 1] + 1], points[hop + 1]])
    return pieces


def read_shapes(feed: Feed, ids: np.ndarray, progress: Progress) -> dict[str, np.ndarray]:
    """The points of those shapes that the feed has."""
    if "shapes" not in feed:
        return {}
    index, parts = ByteIds(IdIndex(np.asarray(ids, object))), []
    with feed.table("shapes") as table:
        table.coordinates = Coordinates("shape_pt_lon", "shape_pt_lat")
        places = PlaceReader(table)
        shape_id, sequence = table.field("shape_id"), table.field("shape_pt_sequence")
        table.byte_widths = {shape_id: index.width}
        for chunk in table.chunks([shape_id, sequence, *places.fields], progress, numeric=[sequence, *places.fields]):
            shape = index.positions(chunk[shape_id])
            used: pd.DataFrame = chunk.loc[shape >= 0, [sequence, *places.fields]]
            order = np.nan_to_num(numbers(used[sequence])).astype(np.int64)
            parts.append(((shape[shape >= 0].astype(np.int64) << 32) + order, places.points(used)))
    key, points = map(np.concatenate, zip(*parts, strict=True))
    rows = np.argsort(key, kind="stable")
    shape = key[rows] >> 32
    first = np.flatnonzero(changes(shape))
    pieces = zip(shape[first], np.split(points[rows], first[1:]), strict=False)
    return {ids[number]: piece for number, piece in pieces if len(piece) > 1}
