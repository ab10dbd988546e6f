"""Which maps a package shows: one for each layer with shapes, in the styles that the release has in QGIS."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import shapely
from qgis.core import Qgis, QgsVectorLayer

from ...core.packaging.contents import Contents, Map
from ...core.packaging.context import Context
from ...core.packaging.figures import Shown
from ...core.packaging.overview import busiest_time, choose_maps, time_caption
from ...core.packaging.ranking import highest
from ...core.packaging.sheets import Entry, Sheet
from ...core.packaging.tables import Table
from ...core.progress import Progress
from .drawing import Name, draw_map, frame, legend, legend_notes
from .ground import context_names, faint_layers

_MOST_STYLES = 3  # of the first layer; the others get one map each
_MOST_NAMES = 8


def draw_maps(contents: Contents, layers: Mapping[str, QgsVectorLayer], progress: Progress) -> list[Map]:
    """`layers` are the tables' styled layers, by key."""
    spatial = {table.key: table for table in contents.tables if len(table.shapes[0])}
    if not spatial:
        return []
    shown, ground = choose_maps(spatial)
    zones = ground if ground and ground.text.backdrop else None
    whole_view, maps = frame(list(spatial.values())), []
    timed = {key for key in spatial if _plays(layers[key])}
    context, places = faint_layers(contents.context, whole_view), faint_layers(_outlines(ground), whole_view)
    around = context_names(contents.context, whole_view)
    for number, table in enumerate(shown):
        layer = layers[table.key]
        has_whole = any(figure.of_period and field in table.rows for field, figure in table.kind.figures.items())
        moment, when = (table.key in timed and not has_whole and busiest_time(table)) or (None, "")
        is_area = layer.geometryType() == Qgis.GeometryType.Polygon
        drawn = [*context, layer] if is_area else [layer, *context]  # from the top; areas would hide the roads
        drawn += [layers[zones.key]] if zones and zones is not table else places if when or table is not ground else []
        sheet = _sheet_of(table, contents.entries, by_time=bool(when))
        for name, figure in _each_style(layer, sheet, 1 if number else _MOST_STYLES):
            progress(number / len(shown))
            entries, hidden = legend(layer)
            sentences = [
                table.text.description + (table.mean_note(figure.field) if figure else ""),
                *legend_notes(layer),
                zones.text.backdrop if zones else "",
                time_caption(table, when),
                f"Not drawn: {'; '.join(hidden).lower()}." if hidden else "",
                "The inset shows all places, since a few lie far from the rest." if whole_view.whole else "",
            ]
            entries = [entry._replace(label=entry.label.removeprefix(f"{name}: ")) for entry in entries]
            entries += legend(layers[zones.key])[0] if zones else []
            title = f"{table.text.title}: {name}" if name else table.text.title
            names = [*(_names(sheet, figure) if sheet and figure else []), *around]
            png = draw_map(whole_view, drawn, moment, names)
            ranking = highest(sheet, figure) if sheet and figure else None
            maps.append(Map(title, " ".join(filter(None, sentences)), png, entries, ranking))
    return maps


def _plays(layer: QgsVectorLayer) -> bool:
    temporal = layer.temporalProperties()
    return bool(temporal.isActive() and temporal.mode() != Qgis.VectorTemporalMode.RedrawLayerOnly)


def _sheet_of(table: Table, entries: Sequence[Entry], *, by_time: bool) -> Sheet | None:
    """The one that the table's picture shows."""
    sheets = [sheet for entry in entries for sheet in entry if sheet and sheet.table.key == table.key]
    return sheets[-1 if by_time else 0] if sheets else None


def _each_style(layer: QgsVectorLayer, sheet: Sheet | None, most: int) -> Iterator[tuple[str, Shown | None]]:
    """Puts the layer in the styles that are named after its figures, one after another. Of many, the largest."""
    manager, figures = layer.styleManager(), sheet.figures if sheet else []
    first, styles = manager.currentStyle(), {name.casefold(): name for name in manager.styles()}
    by_style = {each.style.casefold(): each for each in figures[::-1] if np.isfinite(each.values).any()}
    styled = [
        each for each in figures if by_style.get(each.style.casefold()) is each and each.style.casefold() in styles
    ]
    styled.sort(key=lambda each: each.style.casefold() != first.casefold())
    counts = [each for each in styled if each.field.endswith("noisy_count")]
    if len(counts) > _MOST_STYLES:
        largest = sorted(counts, key=lambda each: -np.nansum(each.values))[:most]
        styled = [each for each in counts if any(each is other for other in largest)]
    for figure in styled[:most]:
        manager.setCurrentStyle(name := styles[figure.style.casefold()])
        yield name, figure
    manager.setCurrentStyle(first)
    if not styled:
        yield "", figures[0] if figures else None


def _outlines(ground: Table | None) -> list[Context]:
    """Every stop or zone, to be drawn faintly. Roads and routes are part of the context."""
    if ground is None or (dimension := int(shapely.get_dimensions(ground.shapes[0]).max())) == 1:
        return []
    shapes = ground.shapes[0]
    return [Context(shapes, np.full(len(shapes), "", object), ground.layer.crs or "", dimension)]


def _names(sheet: Sheet, figure: Shown) -> list[Name]:
    """Of the places with the highest figures. The name of a link or a flow is too long for a map."""
    rows = sheet.opening_rows()
    rows = rows[np.isfinite(figure.shades[rows])]
    places = sheet.places[rows[np.argsort(-np.abs(figure.shades[rows]))]]
    places = places[sheet.is_place[places] & sheet.has_name[places]][:_MOST_NAMES]
    names = zip(sheet.names[places], shapely.point_on_surface(sheet.shapes[places]), strict=True)
    return [
        Name(name, point.x, point.y, sheet.table.layer.crs, is_main=True) for name, point in names if "→" not in name
    ]
