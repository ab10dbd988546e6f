"""Privatize trips on the same taps from every kind of source, inside QGIS, beside a plain CSV file."""

import gzip
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from osgeo import gdal
from qgis.core import (
    QgsFeatureRequest,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)

from tests.support import postgis

from . import inside
from .taps import write_taps

ROWS = 1_000_000
_FILTER = "tap_on_time >= '2026-03-02' AND tap_off_stop <> 'none'"  # it keeps every row, so that the work is equal


def run(folder: Path, only: list[str], size: float) -> None:
    rows = int(ROWS * size)
    inside.start()
    taps, stops = write_taps(folder, rows, rows // 20)
    print("| source | CPU seconds | times the CSV file's |\n|---|---|---|")
    plain = 0.0
    for name, source in _sources(taps, only):
        seconds = min(_release(source, stops, folder / f"{name} {n}.sqlite", rows) for n in range(2))
        plain = plain or seconds
        print(f"| {name} | {seconds:.1f} | {seconds / plain:.2f} |", flush=True)
    QgsProject.instance().clear()


def _release(source: Any, stops: Path, ledger: Path, rows: int) -> float:
    fields = {"PERSON_FIELD": "card_id", "ORIGIN_FIELD": "tap_on_stop", "DESTINATION_FIELD": "tap_off_stop"}
    period = {"TIME_FIELD": "tap_on_time", "START": "2026-03-02T00:00:00", "END": "2026-03-09T00:00:00"}
    files = {"INPUT": source, "STOPS": str(stops), "LEDGER": str(ledger), "OUTPUT": str(ledger.with_suffix(".gpkg"))}
    seconds, log = inside.run("transitprivacy:privatizetrips", fields | period | files | {"STOP_ID_FIELD": "stop_id"})
    if f"Read {rows:,} trips" not in log:
        raise RuntimeError(log)
    return seconds


def _sources(taps: Path, only: list[str]) -> Iterator[tuple[str, Any]]:
    """Each is made when its turn comes."""
    uri = f"{taps.as_uri()}?type=csv&geomType=none"
    makers = {
        "csv.gz": lambda: _packed(taps),
        "folder": lambda: _by_day(taps),
        "zip": lambda: shutil.make_archive(_by_day(taps), "zip", _by_day(taps)),
        "text URI": lambda: f"delimitedtext://{uri}",
        "filtered text URI": lambda: f"delimitedtext://{uri}&subset={quote(_FILTER)}",
        "filtered text layer": lambda: QgsVectorLayer(f"{uri}&subset={quote(_FILTER)}", "taps", "delimitedtext"),
        "GeoPackage": lambda: _converted(taps, ".gpkg"),
        "filtered GeoPackage": lambda: f"{_converted(taps, '.gpkg')}|subset={_FILTER}",
        "Parquet": lambda: _converted(taps, ".parquet"),
        "filtered Parquet": lambda: f"{_converted(taps, '.parquet')}|subset={_FILTER}",
        "selection": lambda: _selection(_converted(taps, ".gpkg")),
        "memory layer": lambda: QgsVectorLayer(_converted(taps, ".gpkg")).materialize(QgsFeatureRequest()),
    }
    yield "CSV file", str(taps)
    yield from ((name, make()) for name, make in makers.items() if not only or name in only)
    if not only or "PostGIS" in only:
        with postgis.server() as server:
            columns = "card_id int8, tap_on_time timestamp, tap_on_stop text, tap_off_stop text"
            server.sql(f"CREATE TABLE taps (id serial PRIMARY KEY, {columns})")
            server.sql(f"\\copy taps (card_id, tap_on_time, tap_on_stop, tap_off_stop) FROM '{taps}' CSV HEADER")
            yield "PostGIS", f'postgres://{server.connection} table="public"."taps"'


def _packed(taps: Path) -> str:
    with taps.open("rb") as plain, gzip.open(f"{taps}.gz", "wb", 6) as packed:
        shutil.copyfileobj(plain, packed)
    return f"{taps}.gz"


def _by_day(taps: Path) -> str:
    folder = taps.with_name("days")
    if not folder.exists():
        folder.mkdir()
        for chunk in pd.read_csv(taps, dtype=object, chunksize=ROWS):
            for day, rows in chunk.groupby(chunk["tap_on_time"].str[:10]):
                file = folder / f"{day}.csv"
                rows.to_csv(file, mode="a", header=not file.exists(), index=False)
    return str(folder)


def _converted(taps: Path, suffix: str) -> str:
    if not taps.with_suffix(suffix).exists():
        types = taps.with_suffix(".csvt")
        types.write_text("Integer64,DateTime,String,String")
        with gdal.ExceptionMgr():
            gdal.VectorTranslate(str(taps.with_suffix(suffix)), str(taps)).Close()
        types.unlink()
    return str(taps.with_suffix(suffix))


def _selection(path: str) -> QgsProcessingFeatureSourceDefinition:
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(path))
    layer.selectAll()
    return QgsProcessingFeatureSourceDefinition(layer.id(), True)
