"""Cuts shapes in degrees at 180°, as RFC 7946 asks of GeoJSON. Uncut, they are drawn the long way round the Earth."""

import numpy as np
import shapely
from shapely.affinity import translate

from .repeats import distinct_shapes

_MULTI = (shapely.MultiPoint, shapely.MultiLineString, shapely.MultiPolygon)  # by dimensions


def cut_at_180(shapes: np.ndarray) -> np.ndarray:
    """An edge goes the short way round. Every longitude ends up from −180 to 180."""
    shapes, codes = distinct_shapes(shapes)
    west, _, east, _ = shapely.bounds(shapes).T
    for row in np.flatnonzero(np.isfinite(east - west) & ((east - west > 180) | (west < -180) | (east > 180))):
        dimensions = shapely.get_dimensions(shapes[row])
        pieces = shapely.get_parts([piece for part in shapely.get_parts(shapes[row]) for piece in _pieces(part)])
        pieces = pieces[(shapely.get_dimensions(pieces) == dimensions) & ~shapely.is_empty(pieces)]
        if len(pieces):
            shapes[row] = pieces[0] if len(pieces) == 1 else _MULTI[dimensions](list(pieces))
    return shapes[codes]


def _pieces(part: shapely.Geometry) -> list[shapely.Geometry]:
    goes_round = part.geom_type == "Polygon" and _turns(shapely.get_coordinates(part.exterior))[-1]
    if goes_round or part.bounds[::2] == (-180, 180):  # a pole, or the whole Earth
        return [part]
    whole = shapely.transform(part, lambda xy: xy + np.outer(_turns(xy), (360, 0)))
    west, _, east, _ = whole.bounds
    turns = range(int((west + 180) // 360), int((east + 180) // 360) + 1)
    moved = [translate(whole, -360 * turn) for turn in turns]
    if len(moved) == 1:
        return moved
    if part.geom_type == "Polygon":
        return list(shapely.intersection(shapely.make_valid(moved), shapely.box(-180, -90, 180, 90)))
    return list(shapely.clip_by_rect(moved, -180, -91, 180, 91))  # which keeps a line's direction


def _turns(xy: np.ndarray) -> np.ndarray:
    """The whole turns to add to each longitude, so that none is over 180° from the one before."""
    return np.cumsum(np.round(-np.diff(xy[:, 0], prepend=xy[0, 0]) / 360))
