"""Keeps QGIS's own transforms off the network. Left to choose, PROJ may download a datum grid for them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import shapely
from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransformContext

from ...core.geo.projection import WEB_MERCATOR, WGS84, pipeline
from ...core.packaging.tables import Table


def offline_transforms(tables: Iterable[Table], *targets: str) -> QgsCoordinateTransformContext:
    """From the tables' CRSs to degrees, to Web Mercator and to `targets`."""
    context = QgsCoordinateTransformContext()
    shapes = {table.layer.crs: table.shapes[0] for table in tables if table.layer.crs and len(table.shapes[0])}
    for source, some in shapes.items():
        middle = np.median(shapely.bounds(some)[:, :2], axis=0)
        for target in {WGS84, WEB_MERCATOR, *targets} - {source}:
            context.addCoordinateOperation(crs_of(source), crs_of(target), pipeline(source, target, middle), False)
    return context


def crs_of(text: str) -> QgsCoordinateReferenceSystem:
    return QgsCoordinateReferenceSystem(f"PROJ:{text}" if text.startswith("+") else text)
