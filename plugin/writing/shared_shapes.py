"""A GeoPackage that stores each place's shape once. Its layer is a view, in which every row has its shape."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.geo.repeats import first_rows
from ...core.progress import Progress
from ...core.result import Layer
from .geopackage import STORED_ROWS, quoted, write_geopackage

_FIRST = "transit_privacy_first_row"


def write_with_shared_shapes(layer: Layer, fields: Sequence[str], path: Path, name: str, progress: Progress) -> None:
    """`fields` tell the places apart. A place's first row holds its shape and its texts, such as a list of stops."""
    table, first = layer.table, first_rows(layer.table, fields)
    is_first = first == np.arange(len(first))
    texts = {field: table[field].factorize()[0] for field in table.columns if table[field].dtype.kind == "O"}
    shared = [field for field, codes in texts.items() if field not in fields and (codes[first] == codes).all()]
    rows = table.copy(deep=False)
    for field in shared:
        rows[field] = table[field].where(is_first)
    rows[_FIRST] = first + 1
    stored = replace(layer, table=rows, geometry=np.where(is_first, np.asarray(layer.geometry), np.array(None)))
    write_geopackage(stored, path, "rows", progress, indexed=False)
    try:
        with closing(sqlite3.connect(path)) as database, database:
            _add_view(database, name, shared)
    except sqlite3.Error as error:
        raise OSError(error) from None


def _add_view(database: sqlite3.Connection, name: str, shared: list[str]) -> None:
    """The view takes the table's place in the GeoPackage's list of layers."""
    for (trigger,) in database.execute(
        "SELECT name FROM sqlite_master WHERE tbl_name = 'rows' AND type = 'trigger'"
    ).fetchall():
        database.execute(f"DROP TRIGGER {quoted(trigger)}")
    database.execute(f'ALTER TABLE "rows" RENAME TO {STORED_ROWS}')
    key, shape, *fields, _ = (row[1] for row in database.execute(f"PRAGMA table_info({STORED_ROWS})"))
    columns = ", ".join(
        f"{'place' if field in (shape, *shared) else 'own'}.{quoted(field)} AS {quoted(field)}"
        for field in (key, shape, *fields)
    )
    tables = f"{STORED_ROWS} AS own LEFT JOIN {STORED_ROWS} AS place ON place.{quoted(key)} = own.{_FIRST}"
    database.execute(f"CREATE VIEW {quoted(name)} AS SELECT {columns} FROM {tables}")  # noqa: S608  # nosec B608
    database.execute("UPDATE gpkg_contents SET table_name = ?, identifier = ?", (name, name))
    database.execute("UPDATE gpkg_geometry_columns SET table_name = ?", (name,))
    database.execute("DELETE FROM gpkg_ogr_contents")
