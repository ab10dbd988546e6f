"""A QGIS project of a package's layers.

It is put together here because `QgsProject.write` adds the user's name, and belongs to the main thread.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsLayerTree,
    QgsMapSettings,
    QgsPathResolver,
    QgsReadWriteContext,
    QgsReferencedRectangle,
    QgsVectorLayer,
    QgsXmlUtils,
)
from qgis.PyQt.QtXml import QDomDocument, QDomElement

from ...core.geo.projection import WEB_MERCATOR
from ...core.result import Layer
from ..pacific import pacific_view, splits_at_180


def write_project(
    layers: Sequence[QgsVectorLayer], shown: Sequence[QgsVectorLayer], data: Iterable[Layer], title: str, path: Path
) -> None:
    """The first layer is on top, and those `shown` are switched on. Their paths are relative to the project.

    `data` is what they hold.
    """
    document, context = QDomDocument("qgis"), QgsReadWriteContext()
    context.setPathResolver(QgsPathResolver(str(path)))
    root = document.createElement("qgis")
    root.setAttribute("projectname", title)
    root.setAttribute("version", Qgis.version())
    document.appendChild(root)

    def add(parent: QDomElement, tag: str, text: str = "", **attributes: str) -> QDomElement:
        element = document.createElement(tag)
        for name, value in attributes.items():
            element.setAttribute(name, value)
        if text:
            element.appendChild(document.createTextNode(text))
        parent.appendChild(element)
        return element

    add(root, "title", title)
    view = _view([layer for layer in layers if layer.isSpatial()], data)
    view.crs().writeXml(add(root, "projectCrs"), document)
    tree, stored = QgsLayerTree(), add(root, "projectlayers")
    for layer in layers:
        node = tree.addLayer(layer)
        node.setItemVisibilityChecked(layer in shown)
        node.setExpanded(layer in shown)
        layer.writeLayerXml(add(stored, "maplayer"), document, context)
    tree.writeXml(root, context)
    canvas = add(root, "mapcanvas", name="theMapCanvas")
    canvas.appendChild(QgsXmlUtils.writeRectangle(view, document))
    view.crs().writeXml(add(canvas, "destinationsrs"), document)
    properties = add(root, "properties")
    add(add(properties, "Paths"), "Absolute", "false", type="bool")
    add(add(properties, "SpatialRefSys"), "ProjectionsEnabled", "1", type="int")
    path.write_text(document.toString(2), encoding="utf-8")


def _view(layers: Sequence[QgsVectorLayer], data: Iterable[Layer]) -> QgsReferencedRectangle:
    """In the layers' CRS, unless that is in degrees, which would stretch the map, or would cut it in two."""
    view, crs = QgsMapSettings(), layers[0].crs() if layers else QgsCoordinateReferenceSystem()
    if splits_at_180(crs) and (pacific := pacific_view(data)) is not None:
        return pacific
    view.setDestinationCrs(QgsCoordinateReferenceSystem(WEB_MERCATOR) if crs.isGeographic() else crs)
    view.setLayers(layers)
    if layers:
        view.setTransformContext(layers[0].transformContext())
    return QgsReferencedRectangle(view.fullExtent(), view.destinationCrs())
