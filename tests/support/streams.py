"""A row of 1 km squares, and people who move about in it."""

import geopandas
import pandas as pd
import shapely

START = pd.Timestamp("2026-05-04T08:00")
CRS = "EPSG:32631"


def squares(count=4):
    boxes = [shapely.box(500_000 + 1000 * i, 5_000_000, 501_000 + 1000 * i, 5_001_000) for i in range(count)]
    return geopandas.GeoDataFrame({"zone_id": [f"z{i}" for i in range(count)]}, geometry=boxes, crs=CRS)


def fixes(rows):
    """From (person, seconds after START, square)."""
    frame = pd.DataFrame(list(rows), columns=["person", "second", "square"]).astype({"second": int, "square": int})
    points = shapely.points(500_500.0 + 1000 * frame["square"].to_numpy(), 5_000_500.0)
    table = {"person": frame["person"].astype(str), "time": START + pd.to_timedelta(frame["second"], "s")}
    return geopandas.GeoDataFrame(table, geometry=points, crs=CRS)


def minute(number):
    return (START + pd.Timedelta(minutes=number)).isoformat()
