"""The text files of a layer. Each shape is stored once, and lists of ids become tables, since portals cut long text."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..progress import Progress
from .contents import Download
from .tables import Field, Table
from .text_formats import write_csv, write_geojson

_MOST_UNZIPPED = 5_000_000  # bytes


def write_downloads(table: Table, others: Sequence[Table], folder: Path, progress: Progress) -> list[Download]:
    """`others` are the release's layers. One of them may hold the shapes of this one."""
    (folder / "data").mkdir(exist_ok=True)
    title, about, (places, first) = table.text.title, table.text.description, table.places
    has_shapes = bool(len(table.shapes_in_degrees[0]))
    repeats = has_shapes and (table.shapes[1][first] >= 0).sum() < (table.shapes[1] >= 0).sum()
    fields = [field for field in table.csv_fields() if field.name not in table.list_fields]
    key = _key(table, fields) if repeats or table.list_fields else None
    if key and key is not fields[0]:
        fields.insert(0, key)
    holder = next((other for other in others if other.key == table.text.whole and _has_shapes_of(other, table)), None)

    flags = [name for name in map(str, table.rows) if name.endswith("suppress") and table.is_large and repeats]
    rows = np.flatnonzero(~table.rows[flags].all(axis=1)) if flags else np.arange(len(places))
    note = " Rows in which every count is withheld are left out." if len(rows) < len(places) else ""
    if key and repeats:
        where = f"the GeoJSON file of “{holder.text.title}”" if holder else "the GeoJSON file"
        note += f" The field {key.name} joins each row of the CSV file to its shape in {where}."
    write_csv(table, listed := _at(fields, rows), folder / table.path("csv"), progress.part(0, 0.6))
    files = [Download(_zipped_if_large(folder, table.path("csv")), title, "CSV", about + note, listed)]
    if has_shapes and not (holder and repeats):
        kept = [field for field in fields if field is key or field.name in table.rows]
        kept = _at([field for field in kept if _is_of_place(table, field)], first) if repeats else kept
        shapes = replace(table, layer=table.layer.take(first)) if repeats else table
        text = f"Each place once. Its figures are in {files[0].path}." if repeats else about
        write_geojson(shapes, kept, text, folder / table.path("geojson"), progress.part(0.6, 1))
        files.append(Download(_zipped_if_large(folder, table.path("geojson")), title, "GeoJSON", text))
    if key and not (holder and holder.list_fields == table.list_fields):
        files += [_write_look_up(table, key, name, first, folder, progress.part(1, 1)) for name in table.list_fields]
    return files


def _key(table: Table, fields: Sequence[Field]) -> Field:
    """The first field, if that tells the places apart."""
    places, first = table.places
    if fields[0].values.nunique() == len(first):
        return fields[0]
    name = "place_number"
    while name in table.rows:
        name += "_"
    return Field(name, pd.Series(places + 1), "The number of the row's place, by which this layer's files are joined.")


def _has_shapes_of(other: Table, table: Table) -> bool:
    ids = other.rows.iloc[:, 0]
    same_ids = ids.name == table.rows.columns[0] and ids.is_unique and table.rows.iloc[:, 0].isin(ids).all()
    return bool(same_ids and len(other.shapes[0]) and table.rows.iloc[:, 0].nunique() == len(table.places[1]))


def _write_look_up(
    table: Table, key: Field, name: str, first: np.ndarray, folder: Path, progress: Progress
) -> Download:
    lists = pd.Series(table.rows[name].to_numpy()[first], first).dropna().map(json.loads).explode().dropna()
    # Roads that the release numbered afresh must not look as if they joined to a segment_id of the publisher's.
    numbered = name == "segment_ids" and any("cell_id" in layer.table for layer in table.layers.values())
    label = "cell_id" if numbered else name.removesuffix("s")
    member = Field(label, lists.astype(str).reset_index(drop=True), f"One of the ids in {name}.")
    fields, path = [*_at([key], lists.index.to_numpy()), member], f"data/{table.text.name}_{name}.csv"
    write_csv(table, fields, folder / path, progress)
    about = f"A row for each id that the GeoPackage lists in the field {name}. It joins to the layer by {key.name}."
    return Download(_zipped_if_large(folder, path), f"{table.text.title}: {name}", "Look-up table", about, fields)


def _at(fields: Sequence[Field], rows: np.ndarray) -> list[Field]:
    return [field._replace(values=field.values.iloc[rows]) for field in fields]


def _is_of_place(table: Table, field: Field) -> bool:
    """A time or a figure is not, even if it happens to be the same in all the place's rows."""
    is_of_row = field.name.endswith(("noisy_count", "suppress", "margin95", "_time")) or field.name in ("band", "basis")
    return not is_of_row and table.is_steady(field.values)


def _zipped_if_large(folder: Path, path: str) -> str:
    file = folder / path
    if file.stat().st_size <= _MOST_UNZIPPED:
        return path
    with zipfile.ZipFile(folder / f"{path}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(file, file.name)
    file.unlink()
    return f"{path}.zip"
