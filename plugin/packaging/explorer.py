"""The files of the page's interactive map. Its data is in scripts, since a page in a folder may load nothing else."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from ...core.errors import InputError
from ...core.geo.projection import WGS84, reproject
from ...core.packaging.contents import BaseMap, Contents, Download
from ...core.packaging.figures import Shown
from ...core.packaging.ranking import ABOUT_RANKS
from ...core.packaging.sheets import Choice, Entry, Sheet
from ...core.report.dates import period_bounds, period_in_words
from ..styles.counts import breaks
from ..styles.symbols import BACKDROP, RAMP

_RESOURCES = Path(__file__).parents[2] / "resources"
_COPIED = {
    "leaflet/leaflet.js": ("page/leaflet.js", "Leaflet, the library that draws the page's map"),
    "leaflet/leaflet.css": ("page/leaflet.css", "The styles of Leaflet"),
    "leaflet/LICENSE.txt": ("page/leaflet-license.txt", "The licence of Leaflet"),
    **{f"page/{name}.js": (f"page/{name}.js", "A script of the page") for name in ("figures", "map", "explorer")},
}
_OPEN_STREET_MAP = BaseMap("https://tile.openstreetmap.org/{z}/{x}/{y}.png", "© OpenStreetMap contributors")
_STEPS = 100_000  # in a degree: about a metre
_MOST_VERTICES = 400_000  # of one layer; more are simplified
_QUANTILES = (0.3, 0.6, 0.82, 0.95)


def has_library() -> bool:
    """A build fetches it. A copy of the source alone lacks it, and its pages show pictures only."""
    return (_RESOURCES / "leaflet/leaflet.js").is_file()


def base_map(address: str | None, credit: str | None) -> BaseMap | None:
    address = (address or "").strip()
    if address.lower() == "none":
        return None
    if not address:
        return _OPEN_STREET_MAP
    if not re.match(r"https?://[^/{@]+/", address) or set(re.findall(r"{(.*?)}", address)) != {"x", "y", "z"}:
        raise InputError("BASE_MAP must be none, or an address such as https://tiles.example.org/{z}/{x}/{y}.png.")
    return BaseMap(address, (credit or "").strip())


def write_explorer(contents: Contents, folder: Path) -> list[Download]:
    """The files that it wrote, in the order in which the page must load them."""
    if not contents.entries or not has_library():
        return []
    (folder / "page").mkdir()
    files = []
    for number, (start, data) in enumerate(_data(contents)):
        files.append(Download(f"page/data-{number}.js", "Figures and shapes for the page's map"))
        text = json.dumps(data, separators=(",", ":"), allow_nan=False)
        (folder / files[-1].path).write_text(f"{start}({text});\n", encoding="ascii")
    for source, (path, title) in _COPIED.items():
        shutil.copyfile(_RESOURCES / source, folder / path)
        files.append(Download(path, title))
    return files


def _data(contents: Contents) -> Iterator[tuple[str, Any]]:
    """How each script starts, and the value that follows in brackets."""
    entries, period, east = contents.entries, contents.statement.period, _runs_east_of_180(contents)
    about = {"aboutRanks": ABOUT_RANKS, "baseMap": contents.base_map and contents.base_map._asdict()}
    about |= {
        "verdicts": dict(contents.tables[0].kind.verdicts),
        "period": period_in_words(period) if period and period_bounds(period) else "",
    }
    yield "window.release = ", about | {"layers": [], "context": []}
    for each in contents.context:
        shapes = _encoded(each.shapes, each.crs, east)
        yield "release.context.push", {"dimension": each.dimension, "names": each.names.tolist(), "shapes": shapes}
    for entry in entries:
        whole, split = entry
        layer: dict[str, Any] = {"title": entry.main.table.text.title, "whole": whole and _sheet(whole, east)}
        layer["split"] = split and _sheet(split, east, like=whole)
        if whole and split:
            layer["splitPlaces"] = whole.places_in(split).tolist()
        if whole and whole.table.figures.get("is_trend"):  # only the trend covers all the periods
            for figure in (each for each in layer["whole"]["figures"] if not each["signed"]):
                figure["period"] = split.times.steps[-1] if split and split.times else "the latest period"
        yield "release.layers.push", layer | {"areas": _areas(entry.main, entries, contents)}


def _areas(sheet: Sheet, entries: Sequence[Entry], contents: Contents) -> dict[str, Any] | None:
    """If the sheet has the release's places: the layer of their groups, and the group of each."""
    schema = sheet.table.kind.schema
    places = next((table for table in contents.tables if schema and table.key == schema.places), None)
    if not schema or not places or places.ids.name != sheet.table.ids.name:
        return None
    for number, entry in enumerate(entries):
        if entry.main.table.key in schema.groups and entry.main.table.list_fields:
            return {"layer": number, "places": sheet.areas_in(entry.main).tolist()}
    return None


def _sheet(sheet: Sheet, east: bool, like: Sheet | None = None) -> dict[str, Any]:
    """Rows in which every figure is withheld are left out. So are shapes and names that `like` has already."""
    has_figure = np.any([np.isfinite(each.values) | (each.verdicts is not None) for each in sheet.figures], axis=0)
    rows, times, crs = np.flatnonzero(has_figure & sheet.is_place[sheet.places]), sheet.times, sheet.table.layer.crs
    data: dict[str, Any] = {
        "text": sheet.table.text.description,
        "dimension": sheet.dimension if crs else -1,
        "withholds": any(str(field).endswith("suppress") for field in sheet.table.rows),
        "place": sheet.places[rows].tolist(),
        "filters": [_choice(choice, slice(None)) for choice in sheet.filters],
        "facets": [
            _choice(choice, rows) | {"largest": largest}
            for choice, largest in zip(sheet.facets, sheet.largest_options, strict=True)
        ],
        "times": times and {"steps": times.steps, "spans": times.spans, "busiest": times.busiest},
        "span": times and times.codes[rows].tolist(),
        "figures": [_figure(sheet, figure, rows) for figure in sheet.figures],
    }
    if like and np.array_equal(like.names, sheet.names) and np.array_equal(like.ids, sheet.ids):
        return data
    names = np.where(sheet.is_place, sheet.names, "")
    shapes = _encoded(sheet.shapes, crs, east) if crs and sheet.dimension >= 0 else None
    return data | {
        "names": names.tolist(),
        "notes": sheet.notes.tolist(),
        "named": bool(sheet.has_name.any()),
        "shapes": shapes,
    }


def _choice(choice: Choice, rows: np.ndarray | slice) -> dict[str, Any]:
    return {"label": choice.label, "options": choice.options, "codes": choice.codes[rows].tolist()}


def _figure(sheet: Sheet, figure: Shown, rows: np.ndarray) -> dict[str, Any]:
    """A layer's own legend is kept, so that the page agrees with its pictures and with earlier releases."""
    is_rate = figure.shade_unit != figure.unit
    edges, declared = sheet.table.legend.get(figure.shade_field), sheet.table.kind.figures.get(figure.field)
    return {
        "title": figure.title,
        "unit": figure.unit,
        "text": figure.text,
        "signed": figure.signed,
        "addsUp": bool(declared and declared.adds_up),
        "values": _numbers(figure.values[rows]),
        "margins": _numbers(figure.margins[rows]),
        "shades": _numbers(figure.shades[rows]) if is_rate else None,
        "shadeUnit": figure.shade_unit,
        "verdicts": None if figure.verdicts is None else [v if pd.notna(v) else None for v in figure.verdicts[rows]],
        "edges": edges or breaks(figure.shades[rows], _QUANTILES if sheet.dimension > 0 else None),
        "colours": BACKDROP if sheet.dimension == 2 else RAMP,
    }


def _numbers(values: np.ndarray) -> list[float | None]:
    known = np.isfinite(values)
    rounded = np.where(known, values, 0).round(4)
    items = rounded.astype(object)
    items[rounded % 1 == 0] = rounded[rounded % 1 == 0].astype(np.int64)
    items[~known] = None
    return items.tolist()


def _runs_east_of_180(contents: Contents) -> bool:
    """Whether the places lie on both sides of 180°. Western longitudes then go on past it."""
    table = next((table for table in contents.tables if table.layer.crs and len(table.shapes[0])), None)
    if table is None:
        return False
    some = table.shapes[0][:: len(table.shapes[0]) // 2000 + 1]
    longitudes = shapely.get_coordinates(reproject(some, str(table.layer.crs), WGS84))[:, 0]
    longitudes = longitudes[np.isfinite(longitudes)]
    return bool(len(longitudes) and np.ptp(longitudes % 360) < np.ptp(longitudes) - 1)


def _encoded(shapes: np.ndarray, crs: str, east: bool) -> dict[str, list[int]]:
    """The number of paths in each shape, the number of vertices in each path, and the steps from vertex to vertex."""
    shapes = reproject(shapes, crs, WGS84)
    shapes = np.where(np.isfinite(shapely.bounds(shapes)).all(axis=1), shapes, np.array(None))
    shapes = shapely.transform(shapes, lambda xy: xy + np.outer(east & (xy[:, 0] < 0), (360, 0)))
    simple, dimension = shapes, shapely.get_dimensions(shapes).max(initial=0)
    for tolerance in 2.0 ** np.arange(8) / _STEPS if dimension > 0 else ():
        # Keeping the topology is slow for a whole network, and only a polygon can vanish without it.
        simple = shapely.simplify(shapes, tolerance, preserve_topology=bool(dimension == 2))
        if shapely.get_num_coordinates(simple).sum() <= _MOST_VERTICES:
            break
    paths, owners = shapely.get_parts(simple, return_index=True)
    if (shapely.get_dimensions(paths) == 2).any():
        paths, parts = shapely.get_rings(paths, return_index=True)
        owners = owners[parts]
    xy = (shapely.get_coordinates(paths) * _STEPS).round().astype(np.int64)
    return {
        "paths": np.bincount(owners, minlength=len(shapes)).tolist(),
        "vertices": shapely.get_num_coordinates(paths).tolist(),
        "steps": np.diff(xy, axis=0, prepend=0).ravel().tolist(),
    }
