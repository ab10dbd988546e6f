"""The faint shapes and the names by which a reader of a printed map finds the way."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely
from qgis.core import (
    QgsFeature,
    QgsFillSymbol,
    QgsGeometry,
    QgsLineSymbol,
    QgsMarkerSymbol,
    QgsSingleSymbolRenderer,
    QgsVectorLayer,
)

from ...core.geo.projection import reproject
from ...core.packaging.context import Context
from .drawing import Name, View

_GREY = "#c9ccd0"
_LOOKS = (
    ("MultiPoint", QgsMarkerSymbol, {"color": _GREY, "outline_style": "no", "size": "0.7"}),
    ("MultiLineString", QgsLineSymbol, {"line_color": "90,96,104,70", "line_width": "0.12"}),
    ("MultiPolygon", QgsFillSymbol, {"style": "no", "outline_color": "#b4b9bf", "outline_width": "0.15"}),
)
_MOST_NAMES = 25  # of one layer


def faint_layers(context: Sequence[Context], view: View) -> list[QgsVectorLayer]:
    """In the view's own CRS, so that QGIS has nothing to transform."""
    layers = []
    for each in context:
        kind, symbol, style = _LOOKS[each.dimension]
        layer, features = QgsVectorLayer(f"{kind}?crs=", "context", "memory", _options()), []
        layer.setCrs(view.settings.destinationCrs())
        shapes = reproject(each.shapes, each.crs, view.crs) if view.crs else each.shapes
        for wkb in shapely.to_wkb(shapes[np.isfinite(shapely.bounds(shapes)).all(axis=1)]):
            geometry, feature = QgsGeometry(), QgsFeature()
            geometry.fromWkb(wkb)
            feature.setGeometry(geometry)
            features.append(feature)
        layer.dataProvider().addFeatures(features)
        layer.setRenderer(QgsSingleSymbolRenderer(symbol.createSimple(style)))
        layers.append(layer)
    return layers


def context_names(context: Sequence[Context], view: View) -> list[Name]:
    """Of the largest shapes that lie in the view."""
    if not view.crs:
        return []
    extent, found = view.settings.visibleExtent(), []
    box = (extent.xMinimum(), extent.yMinimum(), extent.xMaximum(), extent.yMaximum())
    for each in context:
        shapes = reproject(each.shapes[each.names != ""], each.crs, view.crs)
        shapes = np.where(np.isfinite(shapely.bounds(shapes)).all(axis=1), shapes, np.array(None))
        shapes = shapely.intersection(shapely.make_valid(shapes), shapely.box(*box))
        seen = np.flatnonzero(shapely.get_num_coordinates(shapes))
        seen = seen[np.argsort(-shapely.length(shapes[seen]), kind="stable")][:_MOST_NAMES]
        points = zip(each.names[each.names != ""][seen], shapely.point_on_surface(shapes[seen]), strict=True)
        found += [Name(name, point.x, point.y, view.crs, is_main=False) for name, point in points]
    return found


def _options() -> QgsVectorLayer.LayerOptions:
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    return options
