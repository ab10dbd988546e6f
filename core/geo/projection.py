"""Every use of pyproj.

pyproj 3.7.0 to 3.7.2 keeps a dangling context for a thread that Python did not start, and QGIS then
crashes on the second background run. So each call is made on a fresh Python thread, and no pyproj
object outlives it.

PROJ may be set to download datum grids, as it is under conda. That is turned off for each call: with no connection it
gives infinite coordinates, and with one the requests would tell a server where the positions lie.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import shapely

from ..errors import InputError

WGS84, WEB_MERCATOR = "EPSG:4326", "EPSG:3857"
_EQUATOR = 2 * np.pi * 6_378_137  # metres
_NEAR_MERIDIAN = 200_000  # metres
T = TypeVar("T")


def _with_pyproj(work: Callable[[Any], T]) -> T:
    def run() -> T:
        import pyproj

        downloads = pyproj.network.is_network_enabled()
        pyproj.network.set_network_enabled(False)
        try:
            return work(pyproj)
        except pyproj.exceptions.ProjError as error:
            message = str(error)
        finally:
            pyproj.network.set_network_enabled(downloads)
        raise InputError(f"The coordinate reference system (CRS) cannot be used: {message}")

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


def transform(xy: np.ndarray, source: str, target: str) -> np.ndarray:
    """Points [n, 2] (east, north) in another CRS. Those that have no place there are not finite."""
    if source == target or not len(xy):
        return xy

    def work(pyproj: Any) -> np.ndarray:
        transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
        return np.column_stack(transformer.transform(xy[:, 0], xy[:, 1]))

    return _with_pyproj(work)


def reproject(shapes: np.ndarray, source: str, target: str) -> np.ndarray:
    return shapely.transform(shapes, lambda xy: transform(xy, source, target))


def pipeline(source: str, target: str, point: np.ndarray) -> str:
    """The PROJ string of what `transform` does at `point`. Another library that is given it downloads no grid."""

    def work(pyproj: Any) -> str:
        transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
        transformer.transform(*point)
        is_one_of_several = not transformer.definition.startswith("proj=")
        return str((transformer.get_last_used_operation() if is_one_of_several else transformer).to_proj4())

    return _with_pyproj(work)


def in_degrees(crs: str) -> bool:
    return crs == WGS84 or _with_pyproj(lambda pyproj: pyproj.CRS(crs).is_geographic)


def metric_crs(shapes: np.ndarray, crs: str) -> str:
    """A CRS in true metres around `shapes`, which must be public. Sound at any latitude and at 180°."""
    xy = shapely.get_coordinates(shapes[:: len(shapes) // 2000 + 1])
    longitude, latitude = transform(xy, crs, WGS84).T
    known = np.isfinite(longitude) & (np.abs(latitude) <= 90)
    if not known.any():
        raise InputError("No place has coordinates that are valid in its CRS. Check the layer's CRS.")
    angle = np.radians(longitude[known])
    middle = np.degrees(np.arctan2(np.median(np.sin(angle)), np.median(np.cos(angle))))
    return f"+proj=tmerc +lat_0={np.median(latitude[known]):.2f} +lon_0={middle:.2f} +datum=WGS84 +units=m"


def quick_crs(crs: str, shapes: np.ndarray) -> str:
    """A `metric_crs` that is three times as quick to project into, and the same to a centimetre around its `shapes`."""
    return crs + " +approx" * bool(np.nanmax(np.abs(shapely.bounds(shapes)[:, ::2])) < _NEAR_MERIDIAN)


def centres(shapes: np.ndarray) -> np.ndarray:
    """The centroid of each shape, [n, 2]; NaN where there is none."""
    points = shapes if (shapely.get_type_id(shapes) <= 0).all() else shapely.centroid(shapes)
    return shapely.bounds(points)[:, :2]


def unwrapped(shapes: np.ndarray, crs: str | None) -> np.ndarray:
    """Shapes in degrees or in Web Mercator that straddle 180° go on past it, rather than back around the world."""
    bounds, around = shapely.bounds(shapes), _EQUATOR if crs == WEB_MERCATOR else 360
    wide = bounds[:, 2] - bounds[:, 0] > around / 2
    if not wide.any() or not crs or not (crs == WEB_MERCATOR or in_degrees(crs)):
        return shapes
    shapes = shapes.copy()
    shapes[wide] = shapely.transform(shapes[wide], lambda xy: xy + np.outer(xy[:, 0] < 0, (around, 0)))
    return shapes
