"""The manifest that travels with each written layer. docs/formats.md describes its format.

It marks the layer as this plugin's, and leads to the rest of its release. A release's manifest is public: it holds no
path or name of an input.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import QgsDataSourceUri, QgsVectorLayer

from ..core.errors import InputError
from ..core.reading.gdal_errors import raising
from ..core.report.stored import from_format_1
from .layers import open_dataset

FORMAT_VERSION = 2
SUFFIX = ".manifest.json"
_ITEM, _DOMAIN = "MANIFEST", "TRANSIT_PRIVACY"  # of a GeoPackage layer's metadata
_PROPERTY = "transit_privacy/manifest"
_SHARED_SUFFIXES = (".qml", ".qmd", ".prj")  # out.csv and out.shp both write out.prj


@dataclass(frozen=True)
class Location:
    """Where a layer is, seen from the layer that has the manifest. Without `file`, it is in the same database."""

    file: str | None = None
    table: str | None = None
    schema: str | None = None
    geometry: str | None = None  # a database table's geometry column
    temporary: bool = False  # `file` starts from Processing's temporary folder


@dataclass(frozen=True)
class Column:
    name: str
    stored: str  # its name in the layer, which a shapefile shortens
    dtype: str  # pandas' name for its type
    continued: list[str] = field(default_factory=list)  # the fields in which a shapefile's long text goes on
    checksum: str | None = None  # of its values, in a release


@dataclass(frozen=True)
class StatementText:
    html: str
    json: str
    plain: str
    parts: str  # from which `core.report.stored` makes the statement again


@dataclass(frozen=True)
class Manifest:
    """Only a main layer has `settings` and `figures`. Only a release has `layers` and, there, a `statement`."""

    algorithm: str
    key: str  # the core's name for the layer, such as "output"
    public: bool
    run: str  # random, and the same in all the layers of one run
    title: str = ""
    rows: int = 0
    columns: list[Column] = field(default_factory=list)
    dimensions: int | None = None  # of the shapes; None for a plain table
    crs: str | None = None
    place_fields: list[str] = field(default_factory=list)  # rows that agree in these have the shape of their first
    layers: dict[str, Location] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)
    statement: StatementText | None = None
    legend: dict[str, list[float]] = field(default_factory=dict)  # the edges of each style's classes
    checksums: dict[str, str] = field(default_factory=dict)  # of its files, where the manifest is beside them

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION, **asdict(self)}, default=_plain)

    def describes(self, layer: QgsVectorLayer) -> bool:
        """Whether the layer still has the rows and fields that were written."""
        fields = layer.fields()
        return layer.featureCount() == self.rows and all(fields.lookupField(c.stored) >= 0 for c in self.columns)


def parse(text: str | bytes | None) -> Manifest | None:
    """None for anything that is not a manifest."""
    try:
        values = json.loads(text or "")
        if (version := values.pop("format")) <= FORMAT_VERSION:
            if version == 1 and (old := values["statement"]):
                old["json"], old["parts"] = from_format_1(old["json"], old["parts"])
            values["columns"] = [Column(**column) for column in values["columns"]]
            values["layers"] = {key: Location(**location) for key, location in values["layers"].items()}
            values["statement"] = values["statement"] and StatementText(**values["statement"])
            return Manifest(**values)
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    raise InputError("An output was written by a later Transit Privacy. Upgrade the plugin.")


def of_file(path: Path, table: str | None = None) -> Manifest | None:
    """The manifest of a file's layer. None also where the data has been changed since it was written."""
    if is_geopackage(path):
        with raising(f"{path.name} cannot be read"), open_dataset(path) as dataset:
            return of_table(dataset, table)
    manifest = parse(beside(path).read_bytes()) if beside(path).is_file() else None
    if manifest is None or path.name not in {name.partition("/")[0] for name in manifest.checksums}:
        return None
    data = {path.parent / n: sum_ for n, sum_ in manifest.checksums.items() if not n.endswith(_SHARED_SUFFIXES)}
    return manifest if all(checksum(file) == sum_ for file, sum_ in data.items() if file.is_file()) else None


def of_table(dataset: gdal.Dataset, table: str | None) -> Manifest | None:
    layer = dataset.GetLayerByName(table) if table else dataset.GetLayer(0)
    return None if layer is None else parse(layer.GetMetadataItem(_ITEM, _DOMAIN))


def of_layer(layer: QgsVectorLayer) -> Manifest | None:
    """The manifest that a temporary or database layer has as a property. One that came with a pasted style is not."""
    owner, _, text = str(layer.customProperty(_PROPERTY) or "").partition("\n")
    return parse(text) if owner == _identity(layer) else None


def attach_to_layer(manifest: Manifest, layer: QgsVectorLayer) -> None:
    layer.setCustomProperty(_PROPERTY, f"{_identity(layer)}\n{manifest.to_json()}")


def attach_to_table(manifest: Manifest, dataset: gdal.Dataset, table: str) -> None:
    dataset.GetLayerByName(table).SetMetadataItem(_ITEM, manifest.to_json(), _DOMAIN)


def beside(path: Path) -> Path:
    """The manifest's file, for a format that cannot hold it."""
    name = path.with_suffix(".shp").name if path.suffix.lower() == ".dbf" else path.name
    return path.with_name(name + SUFFIX)


def is_geopackage(path: Path) -> bool:
    return path.suffix.lower() == ".gpkg"


def checksum(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _identity(layer: QgsVectorLayer) -> str:
    return layer.id() if layer.providerType() == "memory" else QgsDataSourceUri(layer.source()).table()


def _plain(value: Any) -> Any:
    """A NumPy number or a fraction, among the figures."""
    return value.tolist() if hasattr(value, "tolist") else float(value)
