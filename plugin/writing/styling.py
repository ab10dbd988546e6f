"""Gives a written layer its style and metadata, and saves both where QGIS finds them again."""

from __future__ import annotations

from qgis.core import QgsLayerMetadata, QgsVectorLayer

from ...core.publishing.kinds import MODELLED
from ..manifest import Manifest
from ..resources import tr
from ..styles.canvas import IS_RESULT, Canvas
from ..styles.finish import finish
from ..styles.times import draw_one_time
from .content import Content


def apply_style(layer: QgsVectorLayer, content: Content, manifest: Manifest, outputs: dict[str, str]) -> None:
    if not layer.fields().count():  # an empty GeoJSON file or sheet has no fields to style by
        return
    names = {column.name: column.stored for column in manifest.columns}
    layer.setCustomProperty(IS_RESULT, True)
    table = content.layers[manifest.key].table
    canvas = Canvas(manifest.key, layer, table, names, content.layers, content.figures, outputs, legend=manifest.legend)
    content.style(canvas)
    if manifest.place_fields:
        draw_one_time(canvas, manifest.place_fields)
    metadata = QgsLayerMetadata()
    metadata.setTitle(manifest.title)
    metadata.setType("dataset")
    working = tr("A working layer of Transit Privacy. It is not a release.")
    abstract = content.statement.plain if content.statement else working
    metadata.setAbstract(f"{MODELLED}\n\n{abstract}" if content.is_modelled(manifest.key) else abstract)
    layer.setMetadata(metadata)
    if len(canvas.styles) > 1:
        _add_styles(canvas, layer.opacity())
    else:
        finish(layer, layer.opacity())


def _add_styles(canvas: Canvas, opacity: float) -> None:
    manager, (first, *others) = canvas.layer.styleManager(), canvas.styles
    manager.reset()
    manager.renameStyle(manager.currentStyle(), first)
    for name in others:
        canvas.styles[name]()
        finish(canvas.layer, opacity)
        manager.addStyleFromLayer(name)
    canvas.styles[first]()
    finish(canvas.layer, opacity)


def save_style(layer: QgsVectorLayer) -> None:
    """Into a GeoPackage or a database, else as .qml and .qmd files. A GeoPackage's URI must name its layer."""
    if layer.providerType() == "ogr" and layer.dataProvider().storageType() != "GPKG":
        layer.saveDefaultStyle(layer.StyleCategory.AllStyleCategories)
    else:
        save = getattr(layer, "saveStyleToDatabaseV2", None) or layer.saveStyleToDatabase  # V2 is new in 3.44
        manager = layer.styleManager()
        first, names = manager.currentStyle(), manager.styles()
        for name in sorted(names, key=first.__eq__):
            manager.setCurrentStyle(name)
            save(name if len(names) > 1 else "Transit Privacy", "", name == first, "")
    layer.saveDefaultMetadata()
