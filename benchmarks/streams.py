"""Count streams for the accuracy benchmark beyond the yardstick's: other days, grids and ticks."""

from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

Stream = tuple[str, np.ndarray, np.ndarray | None]  # name, counts[tick, cell], centres[cell, 2]


def _table(ticks: np.ndarray, cells: np.ndarray, width: int) -> np.ndarray:
    counts = np.zeros((ticks.max() + 1, width), np.int32)
    np.add.at(counts, (ticks, cells), 1)
    return counts


def _grid(xy: np.ndarray, side: float) -> tuple[np.ndarray, np.ndarray]:
    """Each point's square, and the centres of all squares in the bounding box."""
    index = ((xy - xy.min(0)) // side).astype(int)
    shape = index.max(0) + 1
    centres = (np.indices(shape).reshape(2, -1).T + 0.5) * side + xy.min(0)
    return np.ravel_multi_index(tuple(index.T), shape), centres


def _ticks(times, seconds: int) -> np.ndarray:
    return ((times - times.min()).dt.total_seconds() // seconds).to_numpy(int)


def _buses(data: Path, day: str, side: int, seconds: int) -> Stream:
    fixes = pd.read_csv(data / f"streams/austin_{day}.csv")
    fixes = fixes[fixes.latitude.between(30.1, 30.55) & fixes.longitude.between(-97.9, -97.6)]
    fixes["tick"] = _ticks(pd.to_datetime(fixes.timestamp, utc=True), seconds)
    fixes = fixes.drop_duplicates(["vehicle_id", "tick"])
    points = gpd.GeoSeries.from_xy(fixes.longitude, fixes.latitude, crs=4326).to_crs(32614)
    cells, centres = _grid(points.get_coordinates().to_numpy(), side)
    return f"buses-{side}m", _table(fixes.tick.to_numpy(), cells, len(centres)), centres


class _Bikes:
    """Three days of shared-bike trips in Singapore."""

    def __init__(self, data: Path) -> None:
        trips = pd.read_csv(data / "taps/singapore_trips.csv", dtype=str).sort_values("tap_off_time")
        stops = gpd.read_file(data / "taps/singapore_stops.gpkg").to_crs(3414)
        ids = pd.Index(stops.iloc[:, 0].astype(str))
        self.xy = stops.get_coordinates().to_numpy()
        self.origins, self.ends = ids.get_indexer(trips.tap_on_stop), ids.get_indexer(trips.tap_off_stop)
        self.starts, self.times = pd.to_datetime(trips.tap_on_time), pd.to_datetime(trips.tap_off_time)
        self.bikes = trips.card_id.to_numpy()

    def trips(self, name: str, stops: np.ndarray, times: pd.Series, side: int, seconds: int) -> Stream:
        squares, centres = _grid(self.xy, side)
        return f"{name}-{side}m", _table(_ticks(times, seconds), squares[stops], len(centres)), centres

    def parked(self, day: int, side: int, seconds: int) -> Stream:
        """A bike stays where its last trip ended. The cells are the squares that have a stop."""
        squares, centres = _grid(self.xy, side)
        used, squares = np.unique(squares, return_inverse=True)
        ticks, cells = _ticks(self.times, seconds), squares[self.ends]
        before = pd.Series(cells).groupby(self.bikes).shift(fill_value=-1).to_numpy()
        changes = _table(ticks, cells, len(used))
        np.subtract.at(changes, (ticks[before >= 0], before[before >= 0]), 1)
        length = 86_400 // seconds
        return f"parked-{side}m", changes.cumsum(0)[(day - 1) * length : day * length], centres[used]


def real(data: Path) -> Iterator[Stream]:
    yield _buses(data, "2016-02-07", 700, 120)
    yield _buses(data, "2015-03-07", 3000, 180)
    bikes = _Bikes(data)
    yield "returns-by-stop", _table(_ticks(bikes.times, 900), bikes.ends, len(bikes.xy)), bikes.xy
    yield bikes.trips("returns", bikes.ends, bikes.times, 2500, 600)
    squares, centres = _grid(bikes.xy, 7000)
    pairs = squares[bikes.origins] * len(centres) + squares[bikes.ends]
    yield "flows", _table(_ticks(bikes.times, 900), pairs, len(centres) ** 2), None


def dense(data: Path) -> Iterator[Stream]:
    """Large, slow counts, on which plain sampling is at its best. On the first day the city fills up from empty."""
    bikes = _Bikes(data)
    yield bikes.parked(3, 500, 60)
    yield bikes.parked(3, 2000, 60)
    yield bikes.parked(1, 1200, 120)


def faint(data: Path) -> Iterator[Stream]:
    """Too few people to measure at a small ε."""
    yield _buses(data, "2016-02-07", 700, 120)
    yield _buses(data, "2015-03-07", 3000, 180)


def held_out(data: Path) -> Iterator[Stream]:
    """Never used to choose a method or a constant. Whoever tunes on these must replace them."""
    yield _buses(data, "2016-02-07", 1400, 150)
    yield _buses(data, "2015-03-07", 500, 120)
    bikes = _Bikes(data)
    yield bikes.trips("starts", bikes.origins, bikes.starts, 650, 420)
    yield bikes.trips("starts", bikes.origins, bikes.starts, 1700, 240)
    yield bikes.parked(2, 800, 60)
    yield bikes.parked(2, 1500, 90)


def synthetic() -> Iterator[Stream]:
    random = np.random.default_rng(1)
    ticks = np.arange(600)[:, None]
    centres = random.uniform(0, 20_000, (1500, 2)) + 1234
    weights = random.lognormal(-1, 1.3, len(centres))
    day = 0.02 + np.exp(-(((ticks - 200) / 60) ** 2)) + 0.7 * np.exp(-(((ticks - 470) / 80) ** 2))
    yield "two-peaks", random.poisson(8 * weights * day), centres

    crowd = np.hstack([3000 + 25 * ticks, 10_000 + 6000 * np.sin(ticks / 70)])
    near = np.exp(-((centres - crowd[:, None]) ** 2).sum(2) / (2 * 1500**2))
    yield "moving-crowd", random.poisson(weights * (0.3 + 30 * near)), centres

    occupancy = [random.poisson(60 * weights[:300])]
    for _ in ticks[1:]:
        occupancy.append(random.binomial(occupancy[-1], 0.995) + random.poisson(0.3 * weights[:300]))
    yield "car-parks", np.array(occupancy), centres[:300]

    switched = np.where(ticks < 313, weights[:400], weights[400:800])
    yield "sudden-change", random.poisson(10 * switched), centres[:400]
    hubs = np.where(np.arange(20_000) % 2000 == 7, 25, 0)
    yield "ten-hubs", random.poisson(hubs * (0.5 + day[:300])), None
    yield "one-cell", random.poisson(300 * day), None
