"""Writes all outputs as drafts beside their destinations, then moves them into place together."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pandas as pd
from qgis.core import QgsDataSourceUri, QgsProcessingContext, QgsProcessingUtils

from ...core.geo.repeats import place_fields, with_simple_repeats
from ...core.progress import Progress
from ...core.publishing.listing import modelled_field
from ...core.result import Layer
from ..layers import opened, uri_of
from ..manifest import Location, Manifest
from .content import Content
from .copying import write_file
from .destinations import Destination, file_at, key_of
from .drafts import draft_folder
from .files import flush, move_into_place, write_manifest_beside
from .formats import SHEET_ROWS, SHEETS
from .geopackage import add_table, finish_table
from .shared_shapes import write_with_shared_shapes
from .styling import apply_style, save_style

_OVERFLOWS = (
    "{0} has more than the {1:,} rows that a spreadsheet can open. It was written whole to {2}, in place of {3}."
)
_SIMPLIFIED = (
    "{0}: {1} must repeat a place's shape in each of its rows. To keep it small, the first row of each place has the "
    "exact shape, and the others have a simplified one. A GeoPackage file of its own has exact shapes in every row."
)


class Delivery:
    """After `write`, a memory or database layer is still only its temporary GeoPackage: see `loading`."""

    def __init__(self, content: Content, places: dict[str, Destination], context: QgsProcessingContext) -> None:
        self.content, self._context = content, context
        self._asked = {n: p for n, p in places.items() if p.kind != "document" and key_of(n) in content.layers}
        self.layers = {name: _fitted(place, content.layers[key_of(name)]) for name, place in self._asked.items()}
        self._documents = {name: place for name, place in places.items() if place.kind == "document"}
        self.manifests: dict[str, Manifest] = {}  # of the layers, by parameter name
        self.outputs: dict[str, str] = {}  # what is in place
        self.warnings: list[str] = []

    def write(self, progress: Progress, check: Callable[[], object] = lambda: None) -> None:
        """`check` is the last step before any destination changes."""
        places = self.layers | self._documents
        with ExitStack() as stack:
            drafts = {n: stack.enter_context(draft_folder(p.path.parent)) / p.path.name for n, p in places.items()}
            sizes = {name: len(self.content.layers[key_of(name)].table) + 1 for name in self.layers}
            done, total = 0, sum(sizes.values())
            for name, size in sizes.items():
                self._draft_layer(name, drafts[name], progress.part(done / total, (done + size) / total))
                done += size
            for name in self._documents:
                self._draft_document(name, drafts[name])
            drafts = {name: draft for name, draft in drafts.items() if draft.exists()}
            for draft in drafts.values():
                flush(draft.parent)
            progress(1)  # the last moment to cancel
            check()
            # Adding a table can still fail, so it comes first. A program that waits for OUTPUT finds the rest there.
            for name in sorted(drafts, key=lambda name: (places[name].kind != "table", name == "OUTPUT")):
                if places[name].kind == "table":
                    self._add_table(name, drafts[name])
                else:
                    move_into_place(drafts[name].parent, places[name].path)
                self.outputs[name] = places[name].source
        for name, asked in self._asked.items():
            if _overflows(asked, self.content.layers[key_of(name)]):
                asked.path.unlink(missing_ok=True)  # an earlier output, which would pass for this one
                self.warnings.append(_OVERFLOWS.format(name, SHEET_ROWS, places[name], asked))

    def _draft_layer(self, name: str, draft: Path, progress: Progress) -> None:
        place, key = self.layers[name], key_of(name)
        table = "rows" if place.kind == "table" else place.table
        fields = place_fields(self.content.layers[key])
        stored_names = self._write_rows(name, fields, draft, table, progress)
        locations = {key_of(other): self._location(other, place) for other in self.layers}
        manifest = self.content.manifest(key, stored_names, locations)
        manifest = self.manifests[name] = replace(manifest, place_fields=fields)
        if place.kind != "table":
            self._finish(draft, table, manifest)

    def _write_rows(
        self, name: str, fields: list[str], draft: Path, table: str | None, progress: Progress
    ) -> dict[str, list[str]]:
        """Returns the fields that hold each column. `fields` tell the places whose shapes are repeated."""
        place, layer = self.layers[name], self.content.layers[key_of(name)]
        columns = list(layer.table.columns)
        if fields and table and place.kind in ("file", "memory"):
            write_with_shared_shapes(layer, fields, draft, table, progress)
            return {column: [column] for column in columns}
        lighter = with_simple_repeats(layer, fields)
        if lighter is not layer:
            self.warnings.append(_SIMPLIFIED.format(name, place))
        if not table and self.content.is_modelled(key_of(name)):  # the file has no metadata of its own to say so
            lighter = replace(lighter, table=pd.concat([layer.table, modelled_field(layer.table)], axis=1))
        stored_names = write_file(lighter, draft, table, progress)
        return {column: stored_names[column] for column in columns}

    def _draft_document(self, name: str, draft: Path) -> None:
        """Writes nothing where this run has nothing to put in it."""
        content, key = self.content, key_of(name)
        if name == "STATEMENT" and content.statement:
            draft.write_text(content.statement.html, encoding="utf-8")
            draft.with_suffix(".json").write_text(content.statement.json, encoding="utf-8")
        elif name == "DIAGNOSTICS" and content.diagnostics:
            draft.write_text(content.diagnostics(), encoding="utf-8")
        elif key in content.files:
            draft.write_bytes(content.files[key])
            write_manifest_beside(draft, Manifest(content.algorithm, key, content.statement is not None, content.run))

    def _add_table(self, name: str, draft: Path) -> None:
        place = self.layers[name]
        add_table(draft, place.path, str(place.table))
        self._finish(place.path, place.table, self.manifests[name])

    def _finish(self, path: Path, table: str | None, manifest: Manifest) -> None:
        """Saves a layer's style, metadata and manifest."""
        with opened(uri_of(path, table)) as layer:
            if layer.isValid():
                if table:  # QGIS reads a GeoPackage without locks, and that fails once the style has been written
                    layer.dataProvider().enterUpdateMode()
                apply_style(layer, self.content, manifest, self.outputs)
                save_style(layer)
        if table:
            finish_table(path, table, manifest)
        else:
            write_manifest_beside(path, manifest)

    def _location(self, name: str, viewer: Destination) -> Location:
        place = self.layers[name]
        if place.kind == viewer.kind == "database":
            uri = QgsDataSourceUri(place.uri)
            has_shapes = self.content.layers[key_of(name)].geometry is not None
            return Location(None, uri.table(), uri.schema(), uri.geometryColumn() if has_shapes else None)
        start = Path(QgsProcessingUtils.tempFolder(self._context)) if place.temporary else viewer.path.parent
        try:
            relative = Path(os.path.relpath(place.path.resolve(), start.resolve())).as_posix()
        except ValueError:  # another drive
            relative = place.path.name
        return Location(relative, place.table, temporary=place.temporary)


def _overflows(place: Destination, layer: Layer) -> bool:
    return place.path.suffix.lower() in SHEETS and len(layer.table) > SHEET_ROWS


def _fitted(place: Destination, layer: Layer) -> Destination:
    """Too many rows for a spreadsheet go to a GeoPackage. A shapefile without shapes is its .dbf file alone."""
    path = place.path
    if _overflows(place, layer):
        return replace(file_at(path.with_name(f"{path.stem}_{path.suffix[1:]}.gpkg")), named=False)
    if path.suffix not in (".shp", ".dbf"):
        return place
    return replace(place, path=path.with_suffix(".dbf" if layer.geometry is None else ".shp"))
