"""The layer of areas: their ids, their names, their members and outlines that follow the places."""

import json

import numpy as np
import pandas as pd
import shapely

from ..geo.land import land_around, multipolygons, polygons_of, unions
from ..geo.neighbours import point_links, polygon_links
from ..geo.projection import centres, metric_crs, reproject, transform, unwrapped
from ..progress import SILENT, Progress
from ..reading.ids import texts
from ..reading.names import NAME
from ..reading.place_list import Places
from ..result import Layer
from .areas import Areas
from .names import group_names


def positions_in_metres(places: Layer) -> np.ndarray:
    """[place, 2], for `merge_areas`. NaN where a place has no position."""
    if places.geometry is None or places.crs is None or not np.isfinite(centres(places.geometry)).any():
        return np.full((len(places.table), 2), np.nan)
    middles = centres(unwrapped(places.geometry, places.crs))
    xy = transform(middles, places.crs, metric_crs(places.geometry, places.crs))
    return np.where(np.isfinite(xy), xy, np.nan)


def area_layer(places: Places, areas: Areas, noisy: np.ndarray, progress: Progress = SILENT) -> Layer:
    """A row for each area: `area_id` from 1, `name`, `stop_ids` as a JSON array of text and, with outlines, `km2`.

    `noisy` is the count of each place.
    """
    table = pd.DataFrame(
        {
            "area_id": np.arange(1, len(areas) + 1, dtype=np.int64),
            NAME: pd.Series(group_names(places, areas.of_place, noisy), dtype=object),
            "stop_ids": member_lists(places.ids, areas),
        }
    )
    layer = places.layer
    if layer.geometry is None or layer.crs is None:
        return Layer(table)
    shapes = outlines(layer, areas, progress)
    return Layer(table.assign(km2=square_kilometres(shapes, layer.crs)), shapes, layer.crs, dimensions=2)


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

    Polygons are joined as they are. Any other place stands for the land that is nearest to it.
    """
    xy = positions_in_metres(places)
    placed = np.isfinite(xy).all(axis=1)
    if places.geometry is None or places.crs is None or not placed.any():
        return np.full(len(areas), None, object)
    labels = areas.of_place[placed]
    if _are_polygons(places.geometry[placed]):
        shapes = unions(shapely.make_valid(places.geometry[placed]), labels, len(areas), shapely.union_all, progress)
        return multipolygons(*polygons_of(shapes), len(areas))
    shapes = land_around(xy[placed], labels, len(areas), progress)
    return unwrapped(reproject(shapes, metric_crs(places.geometry, places.crs), places.crs), places.crs)


def neighbours(places: Layer, xy: np.ndarray) -> np.ndarray:
    """The links for `merge_areas`, along which an outline stays in one piece. `xy` is `positions_in_metres`."""
    if places.geometry is not None and _are_polygons(places.geometry[np.isfinite(xy).all(axis=1)]):
        return polygon_links(places.geometry, xy)
    return point_links(xy)


def _are_polygons(shapes: np.ndarray) -> bool:
    return bool((shapely.get_dimensions(shapes) == 2).all())
