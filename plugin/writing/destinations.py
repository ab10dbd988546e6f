"""Where a run's outputs go, checked before any budget is spent."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    definitions = {d.name(): d for d in inputs.algorithm.destinationParameterDefinitions()}
    found = {
        name: _layer(inputs, name) if definition.type() == "sink" else _file(inputs, definition)
        for name, definition in definitions.items()
        if inputs.raw(name) is not None
    }
    main = found["OUTPUT"].path if "OUTPUT" in found else None
    for name, definition in definitions.items():
        # A release always gets its statement; a companion is left out only if the user skipped it.
        unnamed_companion = main and definition.metadata().get("companion") and name not in inputs.parameters
        if name not in found and (name == "STATEMENT" or unnamed_companion):
            beside = main or Path(QgsProcessingUtils.generateTempFilename("release", inputs.context))
            suffix = beside.suffix if definition.type() == "sink" else f".{definition.defaultFileExtension()}"
            found[name] = Destination(beside.with_name(f"{beside.stem}_{key_of(name)}{suffix}"))
    _refuse_clashes(inputs, found)
    return found


def key_of(name: str) -> str:
    """The core's name for what goes to an output parameter: OUTPUT_ZONES takes "zones"."""
    return name.lower().removeprefix("output_")


def _file(inputs: Inputs, definition: Any) -> Destination:
    path = Path(inputs.algorithm.parameterAsFileOutput(inputs.parameters, definition.name(), inputs.context))
    suffix = f".{definition.defaultFileExtension()}"
    return Destination(path if path.suffix.lower() in (suffix, ".htm") else path.with_name(path.name + suffix))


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
