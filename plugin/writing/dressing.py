"""Gives a written layer its style and metadata, and saves both where QGIS finds them again."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsLayerMetadata, QgsVectorLayer

from ...core.report.model import Statement
from ..resources import tr
from ..styles.canvas import Canvas


def dress(canvas: Canvas, title: str, style: Callable[[Canvas], None]) -> None:
    layer = canvas.layer
    if layer.providerType() != "memory":
        layer.dataProvider().reloadData()  # the project may still hold an earlier output of this name
    style(canvas)
    layer.setMetadata(_metadata(title, canvas.result.statement))
    if layer.providerType() != "memory":
        _save(layer)


def _metadata(title: str, statement: Statement | None) -> QgsLayerMetadata:
    metadata = QgsLayerMetadata()
    metadata.setTitle(title)
    metadata.setType("dataset")
    if statement is None:
        metadata.setAbstract(tr("A working layer of Transit Privacy. It is not a release."))
        return metadata
    lines = [statement.summary, "", *(f"{fact.label}: {fact}" for fact in statement.facts)]
    for section in statement.all_sections():
        if section.items:
            lines += ["", f"{section.title}:", *(f"- {item}" for item in section.items)]
    metadata.setAbstract("\n".join(lines))
    return metadata


def _save(layer: QgsVectorLayer) -> None:
    storage = layer.dataProvider().storageType()
    if storage != "GPKG" and layer.providerType() == "ogr":
        layer.saveDefaultStyle(layer.StyleCategory.AllStyleCategories)
        layer.saveDefaultMetadata()
        return
    stored = layer
    if storage == "GPKG" and "|layername=" not in layer.source():
        # Metadata is stored only through a URI that names the table.
        table = layer.dataProvider().subLayers()[0].split(layer.dataProvider().sublayerSeparator())[1]
        stored = QgsVectorLayer(f"{layer.source()}|layername={table}", layer.name(), "ogr")
        stored.setMetadata(layer.metadata())
    save_style = getattr(layer, "saveStyleToDatabaseV2", None) or layer.saveStyleToDatabase  # V2 is new in 3.44
    save_style("Transit Privacy", "", True, "")
    stored.saveDefaultMetadata()
