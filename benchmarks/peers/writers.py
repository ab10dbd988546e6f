"""Releases of real data written as CSV and as GeoPackages, and our GeoPackage writer beside GDAL's Arrow writer."""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pyarrow
import pyogrio
import shapely
from osgeo import ogr, osr
from qgis.core import QgsProcessingContext, QgsVectorLayer

from transit_privacy.core.geo.repeats import distinct_shapes
from transit_privacy.core.progress import SILENT
from transit_privacy.core.reading.gdal_errors import raising
from transit_privacy.core.result import Layer
from transit_privacy.plugin.reading.releases import find_release
from transit_privacy.plugin.writing.delivery import Delivery
from transit_privacy.plugin.writing.geopackage import geometry_type, write_geopackage

from .. import inside
from ..measure import Comparison, timed
from ..traffic_accuracy import SHARED

_TRIES = 3
_TAPS, _STREAMS = SHARED / "data/taps", SHARED / "data/streams"
_TRIPS = {"PERSON_FIELD": "card_id", "TIME_FIELD": "tap_on_time", "ORIGIN_FIELD": "tap_on_stop", "TIME_BAND": 60}
_TRIPS |= {"DESTINATION_FIELD": "tap_off_stop", "STOP_ID_FIELD": "stop_id"}
_CABS = {"INPUT": _STREAMS / "sf_2008-05-21.csv.gz", "CELLS": _STREAMS / "sf_roads.gpkg", "PERSON_FIELD": "vehicle_id"}
_CABS |= {
    "TIME_FIELD": "timestamp",
    "START": "2008-05-21T00:00:00",
    "END": "2008-05-22T00:00:00",
    "TIME_ZONE": "-07:00",
}
RELEASES = {
    "Singapore's trips by hour": (
        "privatizetrips",
        _TRIPS | {"INPUT": _TAPS / "singapore_trips.csv", "STOPS": _TAPS / "singapore_stops.gpkg"},
    ),
    "Guadalajara's trips by date and hour": (
        "privatizetrips",
        _TRIPS
        | {"INPUT": _TAPS / "guadalajara_trips.csv.gz", "STOPS": _TAPS / "guadalajara_stops.csv", "BY_DATE": True}
        | {"START": "2015-11-01T00:00:00", "END": "2016-01-01T00:00:00"},
    ),
    "San Francisco's road traffic": ("privatizetraffic", _CABS),
    "San Francisco's stream": ("replaytrajectorystream", _CABS),
}


def compare(folder: Path, size: float) -> list[Comparison]:
    rows = [sample_city(folder, 2 * size)]
    for number, (name, (algorithm, parameters)) in enumerate(RELEASES.items() if SHARED.exists() else ()):
        values = parameters | {"OUTPUT": folder / f"{number}.gpkg", "LEDGER": folder / f"{number}.sqlite"}
        inside.run(f"transitprivacy:{algorithm}", {k: str(v) if isinstance(v, Path) else v for k, v in values.items()})
        rows += compare_on(values["OUTPUT"], name)
    return rows


def compare_on(release: Path, name: str) -> list[Comparison]:
    copies = [release.with_name(f"copy_{release.stem}_{end}.{end}") for end in ("csv", "gpkg")]
    again = partial(_writing, "writerelease", INPUT=str(release))
    as_csv, as_geopackage = (min(again(OUTPUT=str(copy)) for _ in range(_TRIES)) for copy in copies)
    text, stored = map(_layers, copies)
    for key, layer in stored.items():
        pd.testing.assert_frame_equal(text[key].table.replace("", None), layer.table.replace("", None))
    job = f"{name}, {sum(len(layer.table) for layer in stored.values()):,} rows, as CSV"
    rows = [Comparison(job, "the same as GeoPackages", as_csv, as_geopackage, "every value")]

    layer = max(stored.values(), key=lambda layer: len(layer.table))
    writers = partial(write_geopackage, name="rows", progress=SILENT, indexed=False), _through_arrow
    paths, times = [release.with_name(f"{end}.gpkg") for end in ("ours", "arrow")], []
    for write, path in zip(writers, paths, strict=True):
        times.append(min(path.unlink(missing_ok=True) or timed(partial(write, layer, path))[0] for _ in range(_TRIES)))
    pd.testing.assert_frame_equal(*(pyogrio.read_dataframe(path, max_features=10_000) for path in paths))
    job = f"its largest layer, {len(layer.table):,} rows, as a GeoPackage"
    return [*rows, Comparison(job, "GDAL's Arrow writer", *times, "the first 10,000 rows")]


def sample_city(folder: Path, scale: float) -> Comparison:
    """Records, whose times and positions seldom repeat, are the hardest case for CSV."""
    outputs = [str(folder / f"city_{end}.{end}") for end in ("csv", "gpkg")]
    times = [min(_writing("createsampledata", SCALE=scale, OUTPUT=out) for _ in range(_TRIES)) for out in outputs]
    return Comparison("the sample city's records, as CSV", "the same as GeoPackages", *times, "not checked")


def _writing(algorithm: str, **parameters: object) -> float:
    """The part of a run that writes: every layer, with its style and its manifest."""
    write, seconds = Delivery.write, []
    with patch.object(Delivery, "write", lambda *arguments: seconds.append(timed(partial(write, *arguments))[0])):
        inside.run(f"transitprivacy:{algorithm}", parameters)
    return seconds[0]


def _layers(path: Path) -> dict[str, Layer]:
    release = find_release(QgsVectorLayer(str(path)), QgsProcessingContext())
    return {key: layer.read() for key, layer in release.layers.items()}


def _through_arrow(layer: Layer, path: Path) -> None:
    """In one transaction, with no index, and with each distinct shape encoded once, as ours."""
    table, kind, reference = pyarrow.Table.from_pandas(layer.table, preserve_index=False), ogr.wkbNone, None
    with raising("GDAL failed", OGR_SQLITE_SYNCHRONOUS="OFF", OGR_SQLITE_JOURNAL="OFF"):
        if layer.geometry is not None:
            kind, reference = geometry_type(layer.geometry, layer.dimensions), osr.SpatialReference()
            reference.SetFromUserInput(layer.crs)
        with ogr.GetDriverByName("GPKG").CreateDataSource(str(path)) as dataset:
            target = dataset.CreateLayer("rows", reference, kind, ["SPATIAL_INDEX=NO"])
            for field in table.schema:
                target.CreateFieldFromPyArrowSchema(field)
            if layer.geometry is not None:
                distinct, again = distinct_shapes(layer.geometry)
                table = table.append_column("geom", pyarrow.array(shapely.to_wkb(distinct)).take(again))
            dataset.StartTransaction()
            target.WritePyArrow(table, ["GEOMETRY_NAME=geom"])
            dataset.CommitTransaction()
