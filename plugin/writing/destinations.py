"""Where a run's outputs go, checked before any budget is spent."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from qgis.core import (
    QgsDataSourceUri,
    QgsProcessing,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsVectorFileWriter,
)

from ...core.errors import InputError
from ..inputs import Inputs
from ..reading.sources import source_file

_FILES_READ = ("LEDGER", "STATE", "GTFS")


@dataclass(frozen=True)
class Destination:
    """`path` is a file that the output replaces. Without one, QGIS makes a memory or database layer."""

    path: Path | None
    container: Path | None = None  # a file that gains a layer and keeps its others


def destinations(inputs: Inputs) -> dict[str, Destination]:
    """The outputs that were asked for, by parameter name."""
    found = {}
    for definition in inputs.algorithm.destinationParameterDefinitions():
        name = definition.name()
        if inputs.raw(name) is not None:
            found[name] = _layer(inputs, name) if definition.type() == "sink" else _page(inputs, name)
    if inputs.algorithm.parameterDefinition("STATEMENT") and "STATEMENT" not in found:
        beside = found["OUTPUT"].path or Path(QgsProcessingUtils.generateTempFilename("release", inputs.context))
        found["STATEMENT"] = Destination(beside.with_name(f"{beside.stem}.statement.html"))
    _refuse_clashes(inputs, found)
    return found


def _page(inputs: Inputs, name: str) -> Destination:
    path = Path(inputs.algorithm.parameterAsFileOutput(inputs.parameters, name, inputs.context))
    return Destination(path if path.suffix.lower() in (".html", ".htm") else path.with_name(path.name + ".html"))


def _layer(inputs: Inputs, name: str) -> Destination:
    value = inputs.raw(name)
    if isinstance(value, QgsProcessingOutputLayerDefinition):
        if value.useRemapping():
            raise InputError(f"{name} cannot be appended to another layer. Write it to a layer of its own.")
        value = value.sink.value(inputs.context.expressionContext())[0]
    text = str(value or "")
    provider, _, rest = text.partition(":")
    if text in ("", QgsProcessing.TEMPORARY_OUTPUT) or (len(provider) > 2 and provider.isalpha() and ":" in text):
        database = QgsDataSourceUri(rest).database() if provider == "ogr" else ""
        return Destination(None, Path(database) if database else None)
    path = Path(text)
    if "|" in text:
        raise InputError(f"{name}: to add a layer to a GeoPackage, use ogr:dbname='file.gpkg' table=\"name\" (geom).")
    if path.suffix and not QgsVectorFileWriter.driverForExtension(path.suffix):
        raise InputError(f"{name}: QGIS cannot write {path.suffix} files. Use .gpkg.")
    return Destination(path if path.suffix else path.with_suffix(".gpkg"))


def _refuse_clashes(inputs: Inputs, found: dict[str, Destination]) -> None:
    read = {name: Path(inputs[name]) for name in _FILES_READ if inputs.wants(name)}
    for definition in inputs.algorithm.parameterDefinitions():
        name = definition.name()
        if (
            definition.type() == "source"
            and inputs.wants(name)
            and (path := source_file(inputs.raw(name), inputs.context))
        ):
            read[name] = path
    written: dict[Path, str] = {}
    if statement := found.get("STATEMENT"):
        found = {
            **found,
            "The statement's JSON twin": Destination(statement.path and statement.path.with_suffix(".json")),
        }
    for name, destination in found.items():
        file = destination.path or destination.container
        if file is None:
            continue
        for other, path in read.items():
            if _identity(path) == _identity(file) or (file.exists() and path.exists() and file.samefile(path)):
                raise InputError(
                    f"{name} is the file that holds {other} ({file.name}). Write to another file: the input "
                    "must survive, and must never be published along with the result."
                )
        other = written.setdefault(_identity(file), name)
        if other != name and (destination.path or found[other].path):
            raise InputError(f"{name} and {other} are the same file ({file.name}). Give each its own.")


def _identity(path: Path) -> Path:
    """The files of one shapefile count as one."""
    return path.resolve().with_suffix(".shp") if path.suffix.lower() in (".dbf", ".shx") else path.resolve()
