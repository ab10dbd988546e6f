"""Outlines for areas of road segments."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import cKDTree

from ..geo.projection import unwrapped
from ..geo.ranges import ranges
from ..network.graph import Network
from ..result import Layer
from ..views.areas import Areas
from ..views.outlines import outlines

_SPACING, _MOST_ROAD_POINTS = 100.0, 30_000  # of the points along the roads, in metres
_KEPT_POINTS, _KEPT_PER_AREA = 3000, 4
_SQUARES = np.int64(1_000_003)  # more than there are around the world


def road_outlines(network: Network, segments: Layer, areas: Areas, anchors: np.ndarray) -> np.ndarray:
    """A multipolygon for each area, around points that are spread evenly along the roads.

    `anchors` is where each segment lay when areas were formed: the middle of its run. A point takes the area of the
    nearest anchor, because long runs reach into other areas and would leave the outlines in shreds.
    """
    side = max(_SPACING, network.lengths.sum() / _MOST_ROAD_POINTS)
    counts = np.ceil(network.lengths / side).astype(np.int64)
    segment = np.repeat(np.arange(len(network)), counts)
    along = (ranges(0, counts) + 0.5) / counts[segment]
    xy = network.edges.points_at(segment, along * network.lengths[segment])
    first = np.flatnonzero(~pd.Index(anchors[:, 0] + 1j * anchors[:, 1]).duplicated())
    own, nearest = areas.of_place[segment], areas.of_place[first[cKDTree(anchors[first]).query(xy)[1]]]
    labels = np.where(np.isin(own, nearest), nearest, own)
    while True:
        column, row = np.floor(xy.T / side).astype(np.int64)
        kept = np.flatnonzero(~pd.Index((labels * _SQUARES + column) * _SQUARES + row).duplicated())
        if len(kept) <= _KEPT_POINTS + _KEPT_PER_AREA * len(areas):
            break
        side *= 1.3
    roads = segments.take(segment[kept])
    points = shapely.line_interpolate_point(
        unwrapped(np.asarray(roads.geometry), roads.crs), along[kept], normalized=True
    )
    return outlines(replace(roads, geometry=points), Areas(labels[kept], areas.published))
