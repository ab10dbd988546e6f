"""Makes sure that the desktop's map shows the layers that a run loads."""

from __future__ import annotations

from collections.abc import Collection

from qgis import utils
from qgis.core import Qgis, QgsDateTimeRange, QgsProject, QgsRectangle
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QDateTime, QTimer

_SPECK = 0.03  # of the view's width and of its height


def bring_into_view() -> None:
    """Call it before the layers are loaded, and after all else that will then move the map in space or in time."""
    if utils.iface is None:
        return
    canvas, earlier = utils.iface.mapCanvas(), set(QgsProject.instance().mapLayers())

    def adjust() -> None:
        _zoom_to_new_layers(canvas, earlier)
        _drop_unused_time(canvas)

    def after_loading() -> None:
        canvas.layersChanged.disconnect(after_loading)
        QTimer.singleShot(0, adjust)

    canvas.layersChanged.connect(after_loading)


def _zoom_to_new_layers(canvas: QgsMapCanvas, earlier: Collection[str]) -> None:
    """Only if they lie outside the view or are a speck in it. The user may have chosen a view of a part."""
    whole, view = QgsRectangle(), canvas.extent()
    for layer in canvas.layers():
        if layer.id() not in earlier and not layer.extent().isNull():
            whole.combineExtentWith(canvas.mapSettings().layerExtentToOutputExtent(layer, layer.extent()))
    if whole.isNull() or not whole.isFinite():
        return
    size = max(whole.width() / view.width(), whole.height() / view.height()) if view.area() else 0
    if not whole.intersects(view) or 0 < size < _SPECK:
        canvas.zoomToFeatureExtent(whole)


def _drop_unused_time(canvas: QgsMapCanvas) -> None:
    """A Temporal Controller that is off still passes a new frame to the map, which hides all other periods."""
    controller = canvas.temporalController()
    if controller and controller.navigationMode() == Qgis.TemporalNavigationMode.Disabled:
        canvas.setTemporalRange(QgsDateTimeRange(QDateTime(), QDateTime()))
        canvas.refresh()
