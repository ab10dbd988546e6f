"""The ground plan: a round, gently bent grid with a main road every few blocks.

The other parts work in grid units, whole at the junctions and 0, 0 at the centre.
"""

import math

import numpy as np
import pandas as pd
import shapely

from ..geo.projection import WGS84
from ..publishing.recorder import LATITUDE, LONGITUDE
from ..result import Layer

BLOCK = 150.0  # metres
MAIN = 6  # blocks from one main road to the next
_DEGREE = 110_850.0  # metres, north to south


def to_degrees(grid: np.ndarray) -> np.ndarray:
    i, j = grid[..., 0], grid[..., 1]
    east = BLOCK * (i + 1.1 * np.sin(j / 7) + 0.5 * np.sin(i / 4.3) + 0.15 * j)
    north = BLOCK * (j + 1.3 * np.sin(i / 8 + 1) + 0.4 * np.sin(j / 3.7) - 0.1 * i)
    return np.stack([LONGITUDE + east / _DEGREE / math.cos(math.radians(LATITUDE)), LATITUDE + north / _DEGREE], -1)


def streets(radius: int) -> Layer:
    """`segment_id` and `road_class`, a row a block."""
    span = np.arange(-radius - 4, radius + 5)
    junctions = np.stack(np.meshgrid(span, span), -1).reshape(-1, 2)
    start = np.concatenate([junctions, junctions])
    step = np.repeat([(1, 0), (0, 1)], len(junctions), axis=0)
    main = (start * step[:, ::-1]).sum(axis=1) % MAIN == 0
    built = np.hypot(*(start + step / 2).T) <= radius + np.where(main, 3.5, 1.5)
    lines = start[built, None] + step[built, None] * np.linspace(0, 1, 3)[:, None]
    table = {"segment_id": np.arange(1, built.sum() + 1), "road_class": np.where(main[built], "main", "local")}
    return Layer(pd.DataFrame(table), shapely.linestrings(to_degrees(lines)), WGS84)


def zones(radius: int) -> Layer:
    """`zone_id`: districts, each around a crossing of main roads."""
    span = np.arange(-(radius // MAIN + 1), radius // MAIN + 2) * MAIN
    middles = np.stack(np.meshgrid(span, span), -1).reshape(-1, 2) + 0.25
    middles = middles[np.hypot(*middles.T) <= radius + MAIN / 2]
    squares = shapely.segmentize(shapely.box(*(middles - MAIN / 2).T, *(middles + MAIN / 2).T), 1)
    ids = [f"Z{number:03}" for number in range(1, len(squares) + 1)]
    return Layer(pd.DataFrame({"zone_id": ids}), shapely.transform(squares, to_degrees), WGS84)


def scattered(rng: np.random.Generator, size: int, radius: int, spread: float) -> np.ndarray:
    """Junctions in the city, thinning out from the centre. `spread` is a share of the radius."""
    points = rng.normal(0, spread * radius, (size, 2))
    distance = np.hypot(*points.T)[:, None]
    return np.round(points * np.where(distance > radius - 1, (radius - 1) * rng.random((size, 1)) / distance, 1))
