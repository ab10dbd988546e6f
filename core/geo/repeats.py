"""Rows by time repeat the shape of their place. In memory they share one object, and a file must not copy it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from ..result import Layer

# Repeats are cheap if they have no more vertices than one of these: in all, or for each row.
_CHEAP_IN_ALL, _CHEAP_PER_ROW = 250_000, 8
# The same for the simplified repeats of a format in which each row must have a shape of its own.
_SIMPLIFIED_IN_ALL, _SIMPLIFIED_PER_ROW = 1_000_000, 32
_TOLERANCES = np.geomspace(1e-5, 0.25, 30)  # as shares of a shape's width


def distinct_shapes(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct objects, and the number of each row's among them."""
    _, first, codes = np.unique(np.fromiter(map(id, shapes), np.int64), return_index=True, return_inverse=True)
    return shapes[first], codes


def first_rows(table: pd.DataFrame, fields: Sequence[str]) -> np.ndarray:
    """For each row, the first row that has the same values in `fields`."""
    places = table.groupby(list(fields), sort=False, dropna=False, observed=True).ngroup().to_numpy()
    _, first, codes = np.unique(places, return_index=True, return_inverse=True)
    return first[codes]


def place_fields(layer: Layer) -> list[str]:
    """The first fields, as many as tell a row's shape. None where it is cheap to repeat the shapes."""
    if layer.geometry is None:
        return []
    vertices = shapely.get_num_coordinates(layer.geometry).astype(np.int64)
    cheap = max(_CHEAP_IN_ALL, _CHEAP_PER_ROW * len(vertices))
    if vertices.sum() <= cheap:
        return []
    shapes, fields = distinct_shapes(layer.geometry)[1], []
    for field in layer.table.columns:
        fields.append(str(field))
        first = first_rows(layer.table, fields)
        if vertices[first != np.arange(len(first))].sum() <= cheap:
            break
        if (shapes[first] == shapes).all():
            return fields
    return []


def with_simple_repeats(layer: Layer, fields: Sequence[str]) -> Layer:
    """The first row of each place keeps its shape, and the others get a simpler one. `fields` are `place_fields`.

    Returns the layer itself if no shape is too detailed.
    """
    if layer.geometry is None or not fields:
        return layer
    first = first_rows(layer.table, fields)
    most = max(_SIMPLIFIED_PER_ROW, _SIMPLIFIED_IN_ALL // len(first))
    heavy = (first != np.arange(len(first))) & (shapely.get_num_coordinates(layer.geometry) > most)
    if not heavy.any():
        return layer
    shapes, codes = distinct_shapes(layer.geometry[heavy])
    geometry = layer.geometry.copy()
    geometry[heavy] = _simplified(shapes, most)[codes]
    return replace(layer, geometry=geometry)


def _simplified(shapes: np.ndarray, most: int) -> np.ndarray:
    """Each shape with at most `most` vertices, or with as few as it can have. Small islands are lost on the way."""
    shapes = np.where(shapely.get_dimensions(shapes) == 1, shapely.line_merge(shapes), shapes)
    west, south, east, north = shapely.bounds(shapes).T
    widths = np.hypot(east - west, north - south)
    for share in _TOLERANCES:
        rows = np.flatnonzero(shapely.get_num_coordinates(shapes) > most)
        simpler = shapely.simplify(shapes[rows], share * widths[rows], preserve_topology=False)
        shapes[rows] = np.where(shapely.is_empty(simpler), shapes[rows], simpler)
    return shapes
