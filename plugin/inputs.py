"""The values of a run's parameters, in the forms that the core takes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from qgis.core import Qgis, QgsProcessingAlgorithm, QgsProcessingContext, QgsProperty
from qgis.PyQt.QtCore import QDate, QDateTime, Qt

from ..core.errors import InputError
from ..core.geo.projection import WGS84
from ..core.privacy.ledger import Ledger
from ..core.reading.clock import Clock
from ..core.reading.header import position_of
from ..core.reading.squares import Extent
from ..core.reading.table import Table, as_table
from .reading.releases import WrittenRelease
from .reading.sources import Source
from .reading.values import crs_text, is_null
from .series import remembered

_READ_ELSEWHERE = (
    "INPUT",
    *("TIME_ZONE", "DATE_FIELD", "DATE_ORDER", "REPEATED_HOUR", "TIME_FORMAT", "TIMES_IN_UTC"),
    *("LEDGER", "POPULATION", "POLICY", "EARLIER_UNPUBLISHED"),
    *("TITLE", "PUBLISHER"),
    *("X_FIELD", "Y_FIELD", "COORDINATE_CRS", "ENCODING", "DECIMAL_MARK"),
)


class Inputs:
    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        sources: dict[str, Source] | None = None,
    ) -> None:
        """A worker thread passes the `sources` of the Inputs that were made in the main thread."""
        self.algorithm, self.parameters, self.context = algorithm, parameters, context
        self._tables: dict[str, Table] = {}
        self._checked_releases: set[str] = set()
        self.sources = sources or {
            name: Source(name, value, context, is_release=_takes_releases(d))
            for d in algorithm.parameterDefinitions()
            if d.type() in ("source", "vector", "multilayer") and self.wants(d.name())
            for name, value in self._layers_given(d).items()
        }

    def __getitem__(self, name: str) -> Any:
        """None where an optional parameter is empty. A source is a core Table, and a choice the core's word."""
        definition = self.algorithm.parameterDefinition(name)
        kind, value = definition.type(), self.raw(name)
        if kind == "boolean":
            return self._as("Bool", name)
        if kind == "field" and definition.allowMultiple():
            return [] if value is None else [self._field(definition, f) for f in self._as("Strings", name)]
        if value is None:
            return None
        if kind == "source":
            return self._table(name)
        if kind == "vector":
            return self._release(name)
        if kind == "multilayer":
            names = [each for each in self.sources if each.startswith(f"{name} (")]
            return list(map(self._release if _takes_releases(definition) else self._table, names))
        if kind == "field":
            return self._field(definition, self._as("String", name))
        if kind == "number":
            return self._number(name, value)
        if kind == "enum":
            words = definition.metadata()["words"]
            return value if value in words else words[self._as("Enum", name)]
        if kind == "extent":
            return self._extent(name)
        if kind == "datetime":
            return self._moment(definition, value)
        return crs_text(self._as("Crs", name)) if kind == "crs" else self._as("String", name)

    def options(self) -> dict[str, Any]:
        """Keyword arguments for the core, which names them as the parameters, in lower case.

        INPUT, the outputs, and what `clock`, `ledger` and the tables take in are left out.
        """
        names = [d.name() for d in self.algorithm.parameterDefinitions() if not d.isDestination()]
        return {name.lower(): self[name] for name in names if name not in _READ_ELSEWHERE}

    @property
    def makes_release(self) -> bool:
        """Known before the run: only a release has a statement."""
        return self.algorithm.parameterDefinition("STATEMENT") is not None

    def raw(self, name: str) -> Any:
        """The value as it was given, else the default, else None."""
        value = self.parameters.get(name)
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        if is_null(value) or (isinstance(value, str) and not value):
            value = self.algorithm.parameterDefinition(name).defaultValue()
        return None if is_null(value) else value

    def wants(self, name: str) -> bool:
        return self.algorithm.parameterDefinition(name) is not None and self.raw(name) is not None

    def writes(self, name: str) -> bool:
        """Whether a companion output is written: it is, unless the user skipped it."""
        return self.wants(name) or name not in self.parameters

    def clock(self) -> Clock:
        names = ("TIME_ZONE", "DATE_FIELD", "DATE_ORDER", "REPEATED_HOUR", "TIME_FORMAT", "TIMES_IN_UTC")
        return Clock(*(self[name] for name in names))

    def ledger(self) -> Ledger:
        unpublished = self.wants("EARLIER_UNPUBLISHED") and self["EARLIER_UNPUBLISHED"]
        return Ledger(self["LEDGER"], self["POPULATION"], policy=self["POLICY"], earlier_unpublished=unpublished)

    def title_and_publisher(self) -> list[str | None]:
        return [self[name] if self.wants(name) else None for name in ("TITLE", "PUBLISHER")]

    def _as(self, kind: str, name: str) -> Any:
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, name, self.context)

    def _layers_given(self, definition: Any) -> dict[str, Any]:
        """By the name that a message gives each."""
        name, value = definition.name(), self.raw(definition.name())
        if definition.type() != "multilayer":
            return {name: value}
        values = value if isinstance(value, list | tuple) else [value]
        return {f"{name} (layer {number})": each for number, each in enumerate(values, 1)}

    def _table(self, name: str) -> Table:
        if name not in self._tables:
            if self.sources[name].is_private_places and (self.makes_release or name.startswith("CONTEXT")):
                raise InputError(
                    f"{name} is a private result of Transit Privacy, made from true data. A release publishes its "
                    "places, so choose a layer that is public already."
                )
            has_formats = name in ("INPUT", "OBSERVED") and self.wants("DECIMAL_MARK")
            live = name == "INPUT" and self.wants("STATE")
            table = self._tables[name] = self.sources[name].open(self["ENCODING"] if has_formats else None, live=live)
            if has_formats:
                as_table(table, decimal_mark=self["DECIMAL_MARK"])
            table.expect(self._named_fields(name))
            x_field = self.algorithm.parameterDefinition("X_FIELD")
            if x_field and x_field.parentLayerParameterName() == name:
                picked = {
                    "x_field": self["X_FIELD"],
                    "y_field": self["Y_FIELD"],
                    "crs": self["COORDINATE_CRS"],
                }
                table.coordinates = replace(table.coordinates, **{k: v for k, v in picked.items() if v})
        return self._tables[name]

    def _release(self, name: str) -> WrittenRelease:
        """Nothing is made from a release that the ledger in which it was recorded marks as never published."""
        release = self.sources[name].release()
        if name not in self._checked_releases:
            Ledger((remembered(release) or {}).get("LEDGER")).entries_of(release.facts, name)
            self._checked_releases.add(name)
        return release

    def _named_fields(self, source: str) -> list[str]:
        fields = [d for d in self.algorithm.parameterDefinitions() if d.type() == "field" and self.wants(d.name())]
        return [n for d in fields if d.parentLayerParameterName() == source for n in self._as("Strings", d.name())]

    def _field(self, definition: Any, name: str) -> str:
        """Under title rows QGIS calls the third column `field_3`, and that is what its dialog offers."""
        table = self[definition.parentLayerParameterName()]
        position = position_of(name)
        if table is None or position is None or position > len(table.columns) or table.find(name):
            return name
        return str(table.columns[position - 1])

    def _number(self, name: str, value: Any) -> float:
        """QGIS would quietly use the default for what it cannot read, and round a fraction."""
        try:
            return float(value)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be a number, not {value!r}.") from None

    def _extent(self, name: str) -> Extent:
        """One with no CRS of its own is in the project's, or else in degrees."""
        box, crs = self._as("Extent", name), crs_text(self._as("ExtentCrs", name))
        return Extent(box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum(), crs or WGS84)

    def _moment(self, definition: Any, value: Any) -> str | None:
        """ISO text, so that a time with no offset never passes through the machine's zone."""
        if isinstance(value, (QDate, QDateTime)):
            value = value.toString(Qt.DateFormat.ISODate)
        text = value if isinstance(value, str) else value.isoformat()
        return (text[:10] if definition.dataType() == Qgis.ProcessingDateTimeParameterDataType.Date else text) or None


def _takes_releases(definition: Any) -> bool:
    return definition.type() == "vector" or bool(definition.metadata().get("releases"))
