"""What a reader finds the way by: public layers that the publisher gives, or else the release's own roads or routes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from ..errors import InputError
from ..reading.ids import texts
from ..reading.names import usual_name
from ..reading.places import read_layer
from ..reading.table import Table as SourceTable
from ..result import Layer
from .overview import choose_maps
from .tables import Table

_MOST_POINTS = 20_000


@dataclass(frozen=True)
class Context:
    """Shapes of one dimension. Each name has one shape, and the shape with the name "" holds all that have none."""

    shapes: np.ndarray
    names: np.ndarray
    crs: str
    dimension: int


def read_context(table: SourceTable) -> list[Context]:
    """Only the shapes and the names are read. Points with no name could be records, and are of no help to a reader."""
    field = usual_name(table.columns)
    layer = read_layer(table, [field], needs_geometry=True)
    if layer.crs is None:
        raise InputError(f"CONTEXT: {table.name} has no CRS.")
    found = _by_name(layer, field)
    for each in (each for each in found if each.dimension == 0):
        points = int(shapely.get_num_geometries(each.shapes).sum())
        if points > _MOST_POINTS or points > 5 * (each.names != "").sum():
            raise InputError(
                f"CONTEXT: {table.name} has points that look like records. All of CONTEXT is published as it is. Use "
                f"up to {_MOST_POINTS:,} public places, each with a name of its own in a field called name."
            )
    return found


def own_context(tables: Sequence[Table]) -> list[Context]:
    """Every road or route of the release, whether it has a figure or not."""
    spatial = {table.key: table for table in tables if len(table.shapes[0]) and table.layer.crs}
    ground = choose_maps(spatial)[1] if spatial else None
    if ground is None or ground.text.backdrop:
        return []
    layer = ground.layer.take(np.unique(ground.shapes[1], return_index=True)[1])
    return [each for each in _by_name(layer, usual_name(list(layer.table.columns))) if each.dimension == 1]


def _by_name(layer: Layer, field: str | None) -> list[Context]:
    parts, rows = shapely.get_parts(np.asarray(layer.geometry), return_index=True)
    names = texts(layer.table[field])[rows] if field else np.full(len(rows), "", object)
    usable, found = np.isfinite(shapely.bounds(parts)).all(axis=1), []
    # By shapely's type id. Areas go first, so that the others are drawn over them.
    for dimension, kind, join in (
        (2, 3, shapely.multipolygons),
        (1, 1, shapely.multilinestrings),
        (0, 0, shapely.multipoints),
    ):
        own = np.flatnonzero(usable & (shapely.get_type_id(parts) == kind))
        if len(own):
            own = own[~pd.Series(shapely.to_wkb(shapely.normalize(parts[own]))).duplicated().to_numpy()]
            codes, distinct = pd.factorize(names[own], sort=True)
            order = np.argsort(codes, kind="stable")
            shapes = join(shapely.force_2d(parts[own[order]]), indices=codes[order])
            shapes = shapely.line_merge(shapes) if dimension == 1 else shapes
            found.append(Context(shapes, np.asarray(distinct, object), str(layer.crs), dimension))
    return found
