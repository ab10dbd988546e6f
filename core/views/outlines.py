"""The layer of areas: their ids, their members and outlines that follow the places."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import shapely

from ..geo.projection import centres, metric_crs, reproject, transform, unwrapped
from ..progress import SILENT, Progress
from ..reading.ids import texts
from ..result import Layer
from .areas import Areas

_SPACING_NEIGHBOUR, _SPACING_QUANTILE = 4, 0.75
_LEAST_RADIUS = 50.0  # metres
_SHAPES_AT_ONCE = 5000


def positions_in_metres(places: Layer) -> np.ndarray:
    """[place, 2], for `merge_areas`. NaN where a place has no position."""
    if places.geometry is None or places.crs is None or not np.isfinite(centres(places.geometry)).any():
        return np.full((len(places.table), 2), np.nan)
    middles = centres(unwrapped(places.geometry, places.crs))
    xy = transform(middles, places.crs, metric_crs(places.geometry, places.crs))
    return np.where(np.isfinite(xy), xy, np.nan)


def area_layer(places: Layer, ids: pd.Series, areas: Areas, progress: Progress = SILENT) -> Layer:
    """A row for each area, with `area_id` from 1, `stop_ids` as a JSON array of text and, with outlines, `km2`."""
    members = member_lists(ids, areas)
    table = pd.DataFrame({"area_id": np.arange(1, len(areas) + 1, dtype=np.int64), "stop_ids": members})
    if places.geometry is None or places.crs is None:
        return Layer(table)
    shapes = outlines(places, areas, progress)
    return Layer(table.assign(km2=square_kilometres(shapes, places.crs)), shapes, places.crs, dimensions=2)


def square_kilometres(shapes: np.ndarray, crs: str) -> np.ndarray:
    if shapely.is_missing(shapes).all():
        return np.full(len(shapes), np.nan)
    return np.maximum(np.round(shapely.area(reproject(shapes, crs, metric_crs(shapes, crs))) / 1e6, 4), 1e-4)


def member_lists(ids: pd.Series, areas: Areas) -> list[str]:
    """The ids of each area's places, as a JSON array of text."""
    names = texts(ids)
    return [json.dumps(names[rows].tolist(), ensure_ascii=False) for rows in areas.members()]


def outlines(places: Layer, areas: Areas, progress: Progress = SILENT) -> np.ndarray:
    """A multipolygon for each area, or None if none of its places has a position.

    Polygons are joined as they are. Any other place stands for the land that is nearer to it than to another
    place, up to a radius that follows from the spacing of the places.
    """
    xy = positions_in_metres(places)
    placed = np.isfinite(xy).all(axis=1)
    if places.geometry is None or places.crs is None or not placed.any():
        return np.full(len(areas), None, object)
    polygons = bool((shapely.get_dimensions(places.geometry[placed]) == 2).all())
    labels = areas.of_place[placed]
    if polygons:
        shapes = _unions(shapely.make_valid(places.geometry[placed]), labels, len(areas), shapely.union_all, progress)
    else:
        shapes = _land_around(xy[placed], labels, len(areas), progress)
    parts, owner = shapely.get_parts(shapes, return_index=True)
    parts, part = shapely.get_parts(parts, return_index=True)
    solid, shapes = shapely.area(parts) > 0, np.full(len(areas), None, object)
    if solid.any():
        shapely.multipolygons(parts[solid], indices=owner[part[solid]], out=shapes)
    if polygons:
        return shapes
    return unwrapped(reproject(shapes, metric_crs(places.geometry, places.crs), places.crs), places.crs)


def _land_around(xy: np.ndarray, labels: np.ndarray, count: int, progress: Progress) -> np.ndarray:
    """For each label, its points' Voronoi cells within a circle of each. Points on the same metre share a cell."""
    from scipy.spatial import cKDTree

    positions, which = np.unique(np.round(xy[:, 0]) + 1j * np.round(xy[:, 1]), return_inverse=True)
    labels, which = np.divmod(np.unique(labels.astype(np.int64) * len(positions) + which), len(positions))
    distinct = np.column_stack([positions.real, positions.imag])
    tree = cKDTree(distinct)
    gaps = tree.query(distinct, [min(_SPACING_NEIGHBOUR + 1, len(distinct))])[0]
    radius = max(float(np.quantile(gaps, _SPACING_QUANTILE)), _LEAST_RADIUS)
    progress(0.1)
    cells = _voronoi_cells(tree, radius)
    progress(0.3)
    circle = shapely.buffer(shapely.Point(0, 0), radius, quad_segs=4)
    corners, cell = shapely.get_coordinates(cells, return_index=True)
    beyond = np.hypot(*(corners - distinct[cell]).T) > shapely.distance(circle.exterior, shapely.Point(0, 0))
    # Most cells lie within their circles. They share whole edges with their neighbours, and so are quick to join.
    cut = ((np.bincount(cell, beyond, len(cells)) > 0) | shapely.is_missing(cells))[which]
    shapes = _unions(cells[which[~cut]], labels[~cut], count, shapely.coverage_union_all, progress.part(0.3, 0.5))
    labels, which = labels[cut], which[cut]
    circles = shapely.polygons(distinct[which, None] + shapely.get_coordinates(circle))
    cells = np.where(shapely.is_missing(cells[which]), circles, cells[which])
    rims = shapely.intersection(
        _unions(cells, labels, count, shapely.union_all, progress.part(0.5, 0.6)),
        _unions(circles, labels, count, shapely.union_all, progress.part(0.6, 0.8)),
    )
    progress(0.9)
    both = shapely.union(shapes, rims)
    return np.where(shapely.is_missing(rims), shapes, np.where(shapely.is_missing(shapes), rims, both))


def _voronoi_cells(tree: Any, margin: float) -> np.ndarray:
    """Of the points of a k-d tree, in their order."""
    frame = shapely.box(*(tree.mins - margin), *(tree.maxes + margin))
    unordered = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(tree.data), extend_to=frame))
    unordered = unordered[shapely.area(unordered) > 0]
    cells = np.full(tree.n, None, object)
    cells[tree.query(centres(unordered))[1]] = unordered
    return cells


def _unions(
    shapes: np.ndarray, labels: np.ndarray, count: int, union: Callable[..., np.ndarray], progress: Progress
) -> np.ndarray:
    """The `union` of each label's shapes, or None. Labels with equally many shapes are joined in one call."""
    joined, sizes = np.full(count, None, object), np.bincount(labels, minlength=count)
    shapes, starts, done = shapes[np.argsort(labels, kind="stable")], np.cumsum(sizes) - sizes, 0
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        for some in np.array_split(alike, min(len(alike), len(alike) * size // _SHAPES_AT_ONCE + 1)):
            progress(done / len(shapes))
            rows = shapes[starts[some, None] + np.arange(size)]
            joined[some], done = rows[:, 0] if size == 1 else union(rows, axis=1), done + rows.size
    return joined
