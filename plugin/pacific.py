"""A view of shapes on both sides of 180°, which a map of the world would put at its two edges."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import shapely
from qgis import utils
from qgis.core import QgsCoordinateReferenceSystem, QgsProject, QgsRectangle, QgsReferencedRectangle
from qgis.PyQt.QtCore import QTimer

from ..core.geo.projection import WEB_MERCATOR, WGS84, transform
from ..core.result import Layer
from .resources import tr

_PACIFIC_MERCATOR = "EPSG:3832"
_MOST_SHAPES = 20_000  # that are looked at in a layer


def splits_at_180(crs: QgsCoordinateReferenceSystem) -> bool:
    return bool(crs.isGeographic() or crs.authid() == WEB_MERCATOR)


def pacific_view(layers: Iterable[Layer]) -> QgsReferencedRectangle | None:
    """None unless the shortest way through the layers' shapes crosses 180°."""
    points = np.zeros((0, 2))
    for layer in layers:
        if layer.geometry is not None and layer.crs:
            corners = shapely.bounds(layer.geometry[:: len(layer.geometry) // _MOST_SHAPES + 1]).reshape(-1, 2)
            points = np.vstack([points, transform(corners, layer.crs, WGS84)])
    points = points[(np.abs(points) < (360, 90)).all(axis=1)]
    eastward = points[:, 0] % 360
    if not len(points) or not eastward.min() < 180 < eastward.max() or np.ptp(eastward) > 180:
        return None
    points = transform(points, WGS84, _PACIFIC_MERCATOR)
    box = QgsRectangle(*points.min(axis=0), *points.max(axis=0)).scaled(1.05)
    return QgsReferencedRectangle(box, QgsCoordinateReferenceSystem(_PACIFIC_MERCATOR))


def show_in_one_piece(layers: Iterable[Layer]) -> None:
    """Call it before the layers are loaded. If the desktop's map then cuts them in two, it turns to the Pacific."""
    if utils.iface is None or (view := pacific_view(layers)) is None:
        return
    canvas = utils.iface.mapCanvas()

    def turn() -> None:
        if splits_at_180(QgsProject.instance().crs()):
            QgsProject.instance().setCrs(view.crs())
            canvas.setReferencedExtent(view)
            canvas.refresh()
            notice = tr("The result lies on both sides of 180°, so the project's CRS is now {}.")
            utils.iface.messageBar().pushInfo(tr("Transit Privacy"), notice.format(view.crs().authid()))

    def after_loading() -> None:
        canvas.layersChanged.disconnect(after_loading)
        QTimer.singleShot(0, turn)  # QGIS first gives an empty project the CRS of its first layer

    canvas.layersChanged.connect(after_loading)
