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


def line_shapes(timetable: Timetable, feed: Feed | None, progress: Progress) -> np.ndarray:
    """Every variant of each line, in degrees: its shape if the feed has one, else through its stops."""
    variants = timetable.trips.reindex(columns=["line", "path", "shape_id"], fill_value="").drop_duplicates()
    shapes = _read(feed, variants["shape_id"].unique(), progress) if feed and "shapes" in feed else {}
    degrees = timetable.stops.degrees()
    parts: list[dict[object, shapely.LineString]] = [{} for _ in range(len(timetable.lines))]
    for line, path, shape in variants.to_numpy():
        key, points = (shape, shapes[shape]) if shape in shapes else (path, degrees[timetable.paths[path]])
        points = points[np.isfinite(points).all(axis=1)]
        if len(points) > 1 and key not in parts[line]:
            # A line across 180° goes on past it, rather than back round the world.
            parts[line][key] = shapely.linestrings(np.unwrap(points[:, 0], period=360), points[:, 1])
    return np.array([shapely.multilinestrings(list(part.values())) if part else None for part in parts], object)


def _read(feed: Feed, ids: np.ndarray, progress: Progress) -> dict[str, np.ndarray]:
    index, parts = IdIndex(np.asarray(ids, object)), []
    with feed.table("shapes") as table:
        table.coordinates = Coordinates("shape_pt_lon", "shape_pt_lat")
        places = PlaceReader(table)
        shape_id, sequence = table.field("shape_id"), table.field("shape_pt_sequence")
        for chunk in table.chunks([shape_id, sequence, *places.fields], progress, numeric=[sequence, *places.fields]):
            shape = index.positions(chunk[shape_id])
            used: pd.DataFrame = chunk[shape >= 0]
            order = np.nan_to_num(numbers(used[sequence])).astype(np.int64)
            parts.append(((shape[shape >= 0].astype(np.int64) << 32) + order, places.points(used)))
    key, points = map(np.concatenate, zip(*parts, strict=True))
    rows = np.argsort(key, kind="stable")
    shape = key[rows] >> 32
    first = np.flatnonzero(changes(shape))
    pieces = zip(shape[first], np.split(points[rows], first[1:]), strict=False)
    return {ids[number]: piece for number, piece in pieces if len(piece) > 1}
