"""Where each of a run's outputs goes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from qgis.core import (
    QgsDataSourceUri,
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)

from ...core.errors import InputError
from ..layers import uri_of
from ..manifest import is_geopackage
from .formats import SUFFIXES

if TYPE_CHECKING:
    from ..inputs import Inputs

_PROVIDER = re.compile(r"(\w{3,}):(?://)?(.*)", re.DOTALL)
_RESERVED_TABLES = ("gpkg", "sqlite_", "rtree_", "layer_styles")


@dataclass(frozen=True)
class Destination:
    """A "file" holds one layer, and a "table" joins others in a GeoPackage. A "document" is a file that is no layer.

    A "memory" or "database" layer is copied from a temporary GeoPackage at `path`.
    """

    kind: Literal["file", "table", "document", "memory", "database"]
    path: Path
    table: str | None = None  # in the GeoPackage at `path`
    named: bool = True  # by the user, rather than after OUTPUT
    temporary: bool = False  # `path` is in Processing's temporary folder
    provider: str = "ogr"
    uri: str = ""  # of a database table

    def __str__(self) -> str:
        """For messages. A database's URI may hold a password."""
        if self.kind == "database":
            return f"the table {QgsDataSourceUri(self.uri).table()}"
        return f"the layer {self.table} of {self.path.name}" if self.kind == "table" else self.path.name

    @property
    def source(self) -> str:
        """What QGIS opens."""
        return self.uri or uri_of(self.path, self.table if self.kind == "table" else None)


def destinations(inputs: Inputs, more_layers: Iterable[str] = ()) -> dict[str, Destination]:
    """By parameter name: the outputs that were asked for, and those that come with OUTPUT.

    `more_layers` are the keys of layers that come with it and have no parameter.
    """
    definitions = [d for d in inputs.algorithm.destinationParameterDefinitions() if d.type() != "folderDestination"]
    found = {d.name(): _given(inputs, d) for d in definitions if inputs.raw(d.name()) is not None}
    main = found.get("OUTPUT") or temporary_file("release", inputs.context)
    for definition in definitions:
        name = definition.name()
        if _follows_output(inputs, definition, found.get(name), main):
            suffix = None if definition.type() == "sink" else f".{definition.defaultFileExtension()}"
            found[name] = companion_of(main, key_of(name), suffix)
    return found | {parameter_of(key): companion_of(main, key) for key in more_layers if key != "output"}


def key_of(name: str) -> str:
    """The core's name for what goes to an output parameter: OUTPUT_ZONES takes "zones"."""
    return name.lower().removeprefix("output_")


def parameter_of(key: str) -> str:
    return "OUTPUT" if key == "output" else f"OUTPUT_{key.upper()}"


def file_at(path: Path) -> Destination:
    """A GeoPackage's table is named after the file, in ASCII: many builds of GDAL report errors about any other."""
    table = unicodedata.normalize("NFKD", path.stem).encode("ascii", "ignore").decode().strip()
    if not table or table.lower().startswith(_RESERVED_TABLES):
        table = f"layer_{table}".rstrip("_")
    return Destination("file", path, table if is_geopackage(path) else None)


def temporary_file(stem: str, context: QgsProcessingContext) -> Destination:
    return replace(file_at(Path(QgsProcessingUtils.generateTempFilename(f"{stem}.gpkg", context))), temporary=True)


def companion_of(main: Destination, key: str, document_suffix: str | None = None) -> Destination:
    """The place beside `main` for the layer or document `key`."""
    if main.kind == "table" and not document_suffix:
        return replace(main, table=f"{main.table}_{key}", named=False)
    stem = main.path.stem
    if main.kind == "table":
        stem += "_" + re.sub(r'[\\/:*?"<>|]', "_", str(main.table))
    path = main.path.with_name(f"{stem}_{key}{document_suffix or main.path.suffix}")
    place = Destination("document", path) if document_suffix else file_at(path)
    return replace(place, named=False, temporary=main.temporary)


def _follows_output(inputs: Inputs, definition: Any, given: Destination | None, main: Destination) -> bool:
    """A release always gets its statement. A companion is left out only if the user skipped it.

    A dialog offers a temporary place for each, and for every layer of a release. Once OUTPUT is a lasting file, that
    is no choice of the user's: closing QGIS would lose a layer whose budget is spent.
    """
    name = definition.name()
    comes_unasked = name == "STATEMENT" or definition.metadata().get("companion")
    if given is None:
        return name == "STATEMENT" or (comes_unasked and name not in inputs.parameters)
    if not comes_unasked and not (inputs.makes_release and definition.type() == "sink"):
        return False
    offered = given.kind == "document" or isinstance(inputs.raw(name), QgsProcessingOutputLayerDefinition)
    return offered and given.kind != "database" and given.temporary and not main.temporary


def _given(inputs: Inputs, definition: Any) -> Destination:
    name = definition.name()
    value = inputs.raw(name)
    if isinstance(value, QgsProcessingOutputLayerDefinition):
        if value.useRemapping():
            raise InputError(f"{name} cannot be appended to another layer. Write it to a layer of its own.")
        value = value.sink.value(inputs.context.expressionContext())[0]
    text = str(value or QgsProcessing.TEMPORARY_OUTPUT)
    if definition.type() == "sink":
        return _layer(name, text, inputs.context)
    temporary, suffix = text == QgsProcessing.TEMPORARY_OUTPUT, f".{definition.defaultFileExtension()}"
    path = Path(QgsProcessingUtils.generateTempFilename(name + suffix, inputs.context) if temporary else text)
    path = path if path.suffix.lower() in (suffix, ".htm") else _with_added_suffix(name, path, suffix)
    return Destination("document", path, temporary=temporary)


def _layer(name: str, text: str, context: QgsProcessingContext) -> Destination:
    match = _PROVIDER.fullmatch(text)
    provider, uri = (match[1].replace("postgis", "postgres"), match[2]) if match else ("", "")
    if text == QgsProcessing.TEMPORARY_OUTPUT or provider == "memory":
        return replace(temporary_file(key_of(name), context), kind="memory")
    if provider in ("ogr", "spatialite"):
        return _table(name, uri)
    if provider in QgsProviderRegistry.instance().providerList():
        return replace(temporary_file(key_of(name), context), kind="database", provider=provider, uri=uri)
    if "|" in text:
        raise InputError(
            f"{name}: QGIS cannot open a file with | in its path. To add a layer to a GeoPackage, use "
            "ogr:dbname='file.gpkg' table=\"name\" (geom)."
        )
    path = Path(text) if Path(text).suffix else _with_added_suffix(name, Path(text), ".gpkg")
    if path.suffix.lower() not in SUFFIXES or not QgsVectorFileWriter.driverForExtension(path.suffix.lower()):
        raise InputError(f"{name}: the result cannot be written as a {path.suffix} file. Use .gpkg.")
    if path.suffix.lower() in (".shp", ".dbf", ".gdb"):  # GDAL writes these suffixes in lower case
        path = path.with_suffix(path.suffix.lower())
    return file_at(path)


def _table(name: str, uri: str) -> Destination:
    """QGIS spells a GeoPackage's layer in two ways: dbname='x.gpkg' table="t", and x.gpkg|layername=t."""
    parts, database = QgsProviderRegistry.instance().decodeUri("ogr", uri), QgsDataSourceUri(uri)
    path = Path(database.database() or parts.get("path") or "")
    if not is_geopackage(path):
        raise InputError(f"{name}: a layer can be added only to a .gpkg file, or to a database such as PostGIS.")
    return Destination("table", path, database.table() or parts.get("layerName") or path.stem)


def _with_added_suffix(name: str, path: Path, suffix: str) -> Path:
    if path.is_dir():
        raise InputError(f"{name} is a folder ({path}). Name a file in it, such as {path / ('release' + suffix)}.")
    return path.with_name(path.name + suffix)
