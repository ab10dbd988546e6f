"""Builders of parameters. Each takes a name, a label and a tooltip."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qgis import core as qgis
from qgis.core import Qgis

Parameter = Any
TABLE = Qgis.ProcessingSourceType.Vector
POINTS = Qgis.ProcessingSourceType.VectorPoint
LINES = Qgis.ProcessingSourceType.VectorLine
POLYGONS = Qgis.ProcessingSourceType.VectorPolygon


def _explained(parameter: Parameter, tooltip: str) -> Parameter:
    parameter.setHelp(tooltip)
    return parameter


def is_advanced(parameter: Parameter) -> bool:
    return bool(parameter.flags() & Qgis.ProcessingParameterFlag.Advanced)


def in_dialog(parameter: Parameter, value: object) -> Parameter:
    """A dialog starts with this value. Scripts and earlier models, which leave the parameter out, get its default."""
    parameter.setGuiDefaultValueOverride(value)
    return parameter


ANY_RELEASE, SUMMABLE = "any release", "a release that can be summarized"


def made_by(parameter: Parameter, *algorithms: str, brings: dict[str, str] | None = None) -> Parameter:
    """The dialog offers the latest result of one of these algorithms. ANY_RELEASE and SUMMABLE stand for several.

    `brings` maps other parameters of the dialog to those of that result's run, whose values they get.
    """
    parameter.setMetadata({"made_by": list(algorithms), "brings": brings or {}})
    return parameter


def source(
    name: str, label: str, tooltip: str, kinds: Sequence[Any] = (TABLE,), *, optional: bool = False
) -> Parameter:
    return _explained(qgis.QgsProcessingParameterFeatureSource(name, label, list(kinds), optional=optional), tooltip)


def release(name: str, label: str, tooltip: str, *, optional: bool = False) -> Parameter:
    """A layer of an earlier release, which `Inputs` gives as a `WrittenRelease`."""
    return _explained(qgis.QgsProcessingParameterVectorLayer(name, label, [TABLE], optional=optional), tooltip)


def layers(name: str, label: str, tooltip: str, *, releases: bool = False) -> Parameter:
    """Any number of layers with shapes, or of releases."""
    kind = TABLE if releases else Qgis.ProcessingSourceType.VectorAnyGeometry
    parameter = qgis.QgsProcessingParameterMultipleLayers(name, label, kind, optional=True)
    parameter.setMetadata({"releases": releases})
    return _explained(parameter, tooltip)


def field(
    name: str,
    label: str,
    tooltip: str,
    *,
    of: str = "INPUT",
    likely: str = "",
    optional: bool = False,
    several: bool = False,
) -> Parameter:
    """A field of any type, since a CSV holds numbers as text. `likely` is a pattern of names to preselect."""
    parameter = qgis.QgsProcessingParameterField(
        name, label, parentLayerParameterName=of, allowMultiple=several, optional=optional
    )
    parameter.setMetadata({"likely": likely})
    return _explained(parameter, tooltip)


def number(name: str, label: str, tooltip: str, default: float | None, *, decimals: int = 2) -> Parameter:
    """A number, whole if `decimals` is 0, and optional if `default` is None. The core checks its range."""
    types = Qgis.ProcessingNumberParameterType
    parameter = qgis.QgsProcessingParameterNumber(
        name, label, types.Double if decimals else types.Integer, default, default is None
    )
    parameter.setMetadata({"widget_wrapper": {"decimals": decimals}})
    return _explained(parameter, tooltip)


def choice(name: str, label: str, tooltip: str, options: dict[str, str]) -> Parameter:
    """`options` maps the core's words to labels. The first is the default. A script may give a word or a number."""
    parameter = qgis.QgsProcessingParameterEnum(name, label, list(options.values()), defaultValue=0)
    parameter.setMetadata({"words": list(options)})
    return _explained(parameter, tooltip)


def flag(name: str, label: str, tooltip: str, default: bool = False) -> Parameter:
    return _explained(qgis.QgsProcessingParameterBoolean(name, label, default), tooltip)


def text(name: str, label: str, tooltip: str, default: str | None = None) -> Parameter:
    return _explained(qgis.QgsProcessingParameterString(name, label, default, optional=True), tooltip)


def moment(name: str, label: str, tooltip: str, *, optional: bool = False, date_only: bool = False) -> Parameter:
    types = Qgis.ProcessingDateTimeParameterDataType
    kind = types.Date if date_only else types.DateTime
    return _explained(qgis.QgsProcessingParameterDateTime(name, label, kind, optional=optional), tooltip)


def crs(name: str, label: str, tooltip: str) -> Parameter:
    return _explained(qgis.QgsProcessingParameterCrs(name, label, optional=True), tooltip)


def file(name: str, label: str, tooltip: str, file_filter: str) -> Parameter:
    return _explained(qgis.QgsProcessingParameterFile(name, label, optional=True, fileFilter=file_filter), tooltip)


def layer_output(
    name: str, label: str, tooltip: str, *, optional: bool = False, by_default: bool = True, companion: bool = False
) -> Parameter:
    """The label is also the layer's name when it is loaded. A `companion` that is not named goes beside OUTPUT."""
    parameter = qgis.QgsProcessingParameterFeatureSink(
        name, label, TABLE, optional=optional, createByDefault=by_default
    )
    parameter.setMetadata({"companion": companion})
    return _explained(parameter, tooltip)


def file_output(
    name: str, label: str, tooltip: str, file_filter: str, *, by_default: bool = True, companion: bool = False
) -> Parameter:
    parameter = qgis.QgsProcessingParameterFileDestination(
        name, label, file_filter, optional=True, createByDefault=by_default
    )
    parameter.setMetadata({"companion": companion})
    return _explained(parameter, tooltip)


def page_output(name: str, label: str, tooltip: str, *, by_default: bool) -> Parameter:
    return file_output(name, label, tooltip, "HTML (*.html)", by_default=by_default)
