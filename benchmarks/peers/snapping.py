"""Snapping beside geopandas, from degrees to each position's segment."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from transit_privacy.core.geo.snapping import Snapper

from .. import traffic
from ..measure import Comparison, timed


def compare(folder: Path, size: float) -> Comparison:
    radius, roads = traffic.roads(40_000)
    xy = pd.concat(traffic.fixes(radius, 1_000_000 * size))[["longitude", "latitude"]].to_numpy()
    xy = xy + np.random.default_rng(1).normal(0, 0.00015, xy.shape)  # 15 m, as among tall buildings
    crs = Snapper(roads.geometry, roads.crs, 0).crs
    points, segments = (
        geopandas.GeoDataFrame(geometry=shapely.points(xy), crs=roads.crs).to_crs(crs),
        roads.to_frame().to_crs(crs),
    )

    ours, found = timed(lambda: Snapper(roads.geometry, roads.crs, 50).cells(xy, roads.crs))
    theirs, joined = timed(lambda: geopandas.sjoin_nearest(points, segments, max_distance=50, distance_col="metres"))

    nearest = joined.groupby(level=0)["metres"].min().reindex(points.index).to_numpy()
    metres = np.where(found < 0, np.nan, shapely.distance(points.geometry.array, segments.geometry.array[found]))
    np.testing.assert_allclose(metres, nearest, atol=1e-3)
    job = f"snapping {len(xy):,} points to {len(segments):,} segments"
    return Comparison(job, "`geopandas.sjoin_nearest`", ours, theirs, "every point's distance, to 1 mm")
