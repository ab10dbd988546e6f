"""Opens a layer or a file for a moment, apart from any project."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsVectorLayer
from qgis.PyQt import sip


def open_dataset(path: Path, flags: int = 0) -> gdal.Dataset:
    """Where SQLite is built with ICU, GDAL's first look at a table whose name is not ASCII gives a false error."""
    dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR | flags)
    for layer in map(dataset.GetLayer, range(dataset.GetLayerCount())):
        if not layer.GetName().isascii():
            with suppress(RuntimeError):
                layer.GetLayerDefn()
    return dataset


def uri_of(path: Path, table: str | None = None) -> str:
    return f"{path}|layername={table}" if table else str(path)


@contextmanager
def opened(uri: str, provider: str = "ogr", *, styled: bool = False) -> Iterator[QgsVectorLayer]:
    """The layer is closed after the block, whoever still refers to it: Windows cannot move a file that is open."""
    layer = QgsVectorLayer(uri, "", provider, QgsVectorLayer.LayerOptions(loadDefaultStyle=styled))
    try:
        yield layer
    finally:
        if provider == "ogr" and layer.isValid():
            layer.dataProvider().reloadData()  # closes the connections that QGIS keeps for later reads
        _delete(layer)


def _delete(layer: QgsVectorLayer) -> None:
    """PyQt hears late of what a worker thread deletes, and then disowns the next layer's part at the same address."""
    parts = (layer.dataProvider(), layer.temporalProperties(), layer.styleManager())
    for part in (part for part in parts if part is not None):
        with suppress(TypeError):  # nothing listens
            part.destroyed.disconnect()
        sip.setdeleted(part)
    sip.delete(layer)
