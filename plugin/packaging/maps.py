"""Which maps a package shows: one for each layer with shapes, in the styles that the release has in QGIS."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack

import numpy as np
from qgis.core import Qgis, QgsFillSymbol, QgsLineSymbol, QgsMarkerSymbol, QgsSingleSymbolRenderer, QgsVectorLayer

from ...core.packaging.contents import Map
from ...core.packaging.overview import busiest_time, choose_maps
from ...core.packaging.tables import Table
from ...core.progress import Progress
from ...core.publishing.listing import result_field
from ..layers import opened
from ..writing.geopackage import quoted
from .drawing import draw_map, frame, legend, legend_notes

_MOST_STYLES = 3  # of the first layer; the others get one map each
_GREY = "#c9ccd0"


def draw_maps(tables: Sequence[Table], layers: Mapping[str, QgsVectorLayer], progress: Progress) -> list[Map]:
    """`layers` are the tables' styled layers, by key."""
    spatial = {table.key: table for table in tables if len(table.shapes[0])}
    if not spatial:
        return []
    shown, ground = choose_maps(spatial)
    zones = ground if ground and ground.text.backdrop else None
    whole_view, maps = frame(list(spatial.values())), []
    timed = {key for key in spatial if _plays(layers[key])}
    with ExitStack() as stack:
        # There is no base map. A stream's zones take its place, or else every road or place, drawn faintly.
        base = layers[ground.key] if ground else None
        if ground and base is not None and not zones:
            base = _faint(stack.enter_context(opened(base.source())), ground)
        for number, table in enumerate(shown):
            layer = layers[table.key]
            moment, when = (table.key in timed and busiest_time(table)) or (None, "")
            view, cropped = frame([table.at(moment), zones.at(moment)]) if zones and moment else whole_view
            drawn = [layer] if base is None or (table is ground and not when) else _stacked(layer, base)
            for name in _each_style(layer, table, 1 if number else _MOST_STYLES):
                progress(number / len(shown))
                entries, hidden = legend(layer)
                sentences = [
                    table.text.description + table.mean_note(result_field(name, "noisy_count")),
                    *legend_notes(layer),
                    zones.text.backdrop if zones else "",
                    f"The map shows the busiest time: {when}." * bool(when),
                    f"Not drawn: {'; '.join(hidden).lower()}." * bool(hidden),
                    "A few places lie outside the map." * cropped,
                ]
                entries = [entry._replace(label=entry.label.removeprefix(f"{name}: ")) for entry in entries]
                entries += legend(base)[0] if zones else []
                title = f"{table.text.title}: {name}" if name else table.text.title
                maps.append(Map(title, " ".join(filter(None, sentences)), draw_map(view, drawn, moment), entries))
    return maps


def _plays(layer: QgsVectorLayer) -> bool:
    temporal = layer.temporalProperties()
    return bool(temporal.isActive() and temporal.mode() != Qgis.VectorTemporalMode.RedrawLayerOnly)


def _stacked(layer: QgsVectorLayer, base: QgsVectorLayer) -> list[QgsVectorLayer]:
    """From the top. Areas would hide the roads."""
    kinds = (layer.geometryType(), base.geometryType())
    return [base, layer] if kinds == (Qgis.GeometryType.Polygon, Qgis.GeometryType.Line) else [layer, base]


def _each_style(layer: QgsVectorLayer, table: Table, most: int) -> Iterator[str]:
    """Puts the layer in the styles of its largest counts, one after another, and yields their names."""
    manager = layer.styleManager()
    first = manager.currentStyle()
    sums = {name: table.rows[f].sum() for f, name in table.counted_fields().items() if name in manager.styles()}
    sums = {name: total for name, total in sums.items() if total > 0}
    largest = sorted(sums, key=lambda name: -sums[name])[:most] if len(sums) > _MOST_STYLES else list(sums)[:most]
    for name in [name for name in sums if name in largest] or [""]:
        manager.setCurrentStyle(name or first)
        yield name
    manager.setCurrentStyle(first)


def _faint(layer: QgsVectorLayer, table: Table) -> QgsVectorLayer:
    """Each place is drawn once, however many rows it has."""
    first = np.unique(table.shapes[1], return_index=True)[1]
    if len(first) < len(table.rows):
        layer.setSubsetString(f"{quoted(layer.fields()[0].name())} IN ({', '.join(map(str, first + 1))})")
    symbols = {
        Qgis.GeometryType.Line: (QgsLineSymbol, {"line_color": "90,96,104,70", "line_width": "0.12"}),
        Qgis.GeometryType.Polygon: (QgsFillSymbol, {"style": "no", "outline_color": _GREY, "outline_width": "0.15"}),
    }
    kind, style = symbols.get(layer.geometryType(), (QgsMarkerSymbol, {"color": _GREY, "outline_style": "no"}))
    layer.setRenderer(QgsSingleSymbolRenderer(kind.createSimple({"size": "0.7", **style})))
    return layer
