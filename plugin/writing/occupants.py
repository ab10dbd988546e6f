"""What a destination holds already, and who wrote it."""

from __future__ import annotations

import glob
from dataclasses import dataclass
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsVectorLayer

from ...core.reading.gdal_errors import raising
from .. import manifest as manifests
from ..layers import open_dataset, opened
from ..manifest import Manifest
from .destinations import Destination
from .geopackage import STORED_ROWS

_OTHER_TABLES = """
SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT IN ('layer_styles', '{}')
AND name NOT GLOB 'gpkg_*' AND name NOT GLOB 'rtree_*' AND name NOT GLOB 'sqlite_*'
"""


@dataclass(frozen=True)
class Occupant:
    """A layer that exists. `public` is None unless this plugin wrote it."""

    name: str
    public: bool | None
    manifest: Manifest | None = None
    fields: tuple[str, ...] = ()


def occupants(destination: Destination) -> list[Occupant]:
    """Every layer of a GeoPackage; otherwise the one that would be replaced, if any."""
    path = destination.path
    if destination.kind == "database":
        with opened(destination.uri, destination.provider, styled=True) as layer:
            return [_of_layer(str(destination), layer)] if layer.isValid() else []
    if is_vacant(path):
        return []
    if manifests.is_geopackage(path):
        return _in_geopackage(path)
    if manifest := manifests.of_file(path):
        return [Occupant(path.stem, manifest.public, manifest)]
    return [Occupant(path.stem, None)]


def is_vacant(path: Path) -> bool:
    """An empty file is what a script's call for a temporary file leaves."""
    return not path.exists() or (path.is_file() and not path.stat().st_size)


def is_own_side_file(path: Path, main: Path) -> bool:
    """Whether a file such as out.prj was written by this plugin, for `main` or another format of the same name."""
    for file in main.parent.glob(f"{glob.escape(main.stem)}.*{manifests.SUFFIX}"):
        manifest = manifests.parse(file.read_bytes())
        if manifest and (path == file or path.name in manifest.checksums):
            return True
    return False


def is_own_statement(path: Path) -> bool:
    """Whether a file is a statement's page or its JSON twin."""
    with path.open("rb") as file:
        text = file.read(1 << 24)
    return b'"not_protected":' in text or (b"Made with Transit Privacy" in text and path.suffix != ".json")


def _in_geopackage(path: Path) -> list[Occupant]:
    problem = f"{path.name} exists, and is not a GeoPackage that can be read"
    with raising(problem), open_dataset(path, gdal.OF_RASTER) as dataset:
        with dataset.ExecuteSQL(_OTHER_TABLES.format(STORED_ROWS)) as rows:
            tables = [row.GetField(0) for row in rows]
        layers = {name: layer for name in tables if (layer := dataset.GetLayerByName(name)) is not None}
        fields = {name: tuple(field.name for field in layer.schema) for name, layer in layers.items()}
        found = {name: manifests.of_table(dataset, name) for name in layers}
    return [
        Occupant(name, manifest.public, manifest)
        if (manifest := found.get(name))
        else Occupant(name, None, None, fields.get(name, ()))
        for name in tables
    ]


def _of_layer(name: str, layer: QgsVectorLayer) -> Occupant:
    """A database keeps a table's style, and so its manifest, after the table is dropped."""
    manifest = manifests.of_layer(layer)
    if manifest:
        return Occupant(name, manifest.public if manifest.describes(layer) else None, manifest)
    return Occupant(name, None)
