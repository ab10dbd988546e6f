"""A day of positions on a large city's streets."""

from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from transit_privacy.core.result import Layer
from transit_privacy.core.sample import streets, traffic

DAY = {"START": "2026-03-02T00:00:00", "END": "2026-03-03T00:00:00"}
FIELDS = {"PERSON_FIELD": "vehicle_id", "TIME_FIELD": "timestamp", "CELL_ID_FIELD": "segment_id"}


def roads(segments: float) -> tuple[int, Layer]:
    """The radius and the streets of a city with about this many segments."""
    radius = max(7, round((segments / (2 * np.pi)) ** 0.5 - 1.7))
    return radius, streets.streets(radius)


def fixes(radius: int, count: float) -> list[pd.DataFrame]:
    """Tables of `vehicle_id`, `timestamp`, `longitude` and `latitude` that have `count` rows in all."""
    rng, tables, left, first = np.random.default_rng(7), [], int(count), 0
    clock = np.datetime_as_string(np.datetime64(DAY["START"]) + np.arange(86_400).astype("m8[s]")).astype(object)
    while left:
        hours = np.where(rng.random(20_000) < 0.5, rng.normal(8, 1.2, 20_000), rng.normal(16, 2.5, 20_000))
        journey, second, xy = traffic.fixes(rng, radius, (hours * 3600).astype(np.int64))
        rows = np.flatnonzero((second >= 0) & (second < 86_400))[:left]
        longitude, latitude = xy[rows].round(6).T
        table = {"vehicle_id": first + journey[rows], "timestamp": clock[second[rows]]}
        tables.append(pd.DataFrame(table | {"longitude": longitude, "latitude": latitude}))
        left, first = left - len(rows), first + 20_000
    return tables


def write_day(folder: Path, count: float, segments: float, suffix: str = ".csv") -> dict[str, object]:
    """Writes both inputs, and returns the parameters of their replay."""
    radius, layer = roads(segments)
    layer.to_frame().to_file(folder / "roads.gpkg")
    path, tables = folder / f"positions{suffix}", fixes(radius, count)
    if suffix == ".csv":
        for number, table in enumerate(tables):
            table.to_csv(path, mode="a", header=not number, index=False)
    else:
        table = pd.concat(tables)
        points = shapely.points(table.pop("longitude"), table.pop("latitude"))
        Layer(table, points, layer.crs).to_frame().to_file(path)
    return {"INPUT": path, "CELLS": folder / "roads.gpkg", **FIELDS, **DAY}
