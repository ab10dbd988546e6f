"""Small road networks, and fleets on them."""

import json

import geopandas
import numpy as np
import pandas as pd
import shapely


def grid(size, block=100.0):
    """The blocks of a square grid: first the roads that run east, one after the other, then those that run north."""
    road, step = np.divmod(np.arange(size * (size - 1)), size - 1)
    east = np.stack([np.c_[step, road], np.c_[step + 1, road]], axis=1) * block
    return shapely.linestrings(np.concatenate([east, east[..., ::-1]]))


def main_road_counts(size, rng, main=60.0, local=2.0):
    """Counts on `grid(size)`, where about one road in five is a main road."""
    busy = np.where(rng.random(2 * size) < 0.2, main, local) * rng.lognormal(0, 0.4, 2 * size)
    return rng.poisson(np.repeat(busy, size - 1) * rng.lognormal(0, 0.3, 2 * size * (size - 1)))


START = pd.Timestamp("2026-03-02T06:00")
CRS = "EPSG:32631"
_ORIGIN = (500_000, 5_000_000)


def road_layer(size):
    """`grid(size)` on the map, with `segment_id` from 0."""
    lines = shapely.transform(grid(size), lambda xy: xy + _ORIGIN)
    return geopandas.GeoDataFrame({"segment_id": np.arange(len(lines))}, geometry=lines, crs=CRS)


def fixes_at(roads, person, second, segment):
    """Fixes in the middle of these segments, so many seconds after START."""
    table = {"person": person, "time": START + pd.to_timedelta(second, unit="s")}
    return geopandas.GeoDataFrame(table, geometry=roads.geometry.centroid.array[segment], crs=CRS)


def fleet(roads, people, hours, interval, seed=0):
    """Everyone reports every `interval` seconds, mostly from a main road. Returns the fixes and their segments."""
    rng = np.random.default_rng(seed)
    weights = main_road_counts(round(len(roads) ** 0.5 / 2**0.5 + 0.5), np.random.default_rng(0))
    person, report = np.divmod(np.arange(people * (hours * 3600 // interval)), hours * 3600 // interval)
    segment = rng.choice(len(roads), len(person), p=weights / weights.sum())
    return fixes_at(roads, person, report * interval + rng.integers(0, interval, people)[person], segment), segment


def visitors(roads, segments, people, minutes, hours, seed=0):
    """People who each stand on one of `segments` for some `minutes`, within one of the `hours` after START."""
    rng, (person, minute) = np.random.default_rng(seed), np.divmod(np.arange(people * minutes), minutes)
    first = 60 * rng.choice(hours, people) + rng.integers(0, 61 - minutes, people)
    return fixes_at(roads, 10**6 + person, 60 * (first[person] + minute), rng.choice(segments, people)[person])


def rows_of(release, key, segment):
    """The rows of the street or the area that has this segment."""
    groups = release.layers["areas" if key == "areas" else "output"].table
    ids = groups.iloc[:, 0][np.array([str(segment) in json.loads(ids) for ids in groups.segment_ids], bool)]
    return release.layers[key].table.merge(ids)


def commuters(people, speed_of, interval=30, size=8, block=300.0, hours=4, error=4.0, seed=0):
    """Roads, and people who each drive once along a road that runs east. Three in four go east, and the others west.

    `speed_of(road, eastbound, hour)` is in km/h. Everyone then parks for a quarter of an hour. Also returns the drives.
    """
    rng, length = np.random.default_rng(seed), (size - 1) * block
    lines = shapely.transform(grid(size, block), lambda xy: xy + _ORIGIN)
    roads = geopandas.GeoDataFrame({"segment_id": np.arange(len(lines))}, geometry=lines, crs=CRS)
    road, east, leaves = rng.choice([1, 3, 5], people), rng.random(people) < 0.75, rng.uniform(0, hours - 0.4, people)
    speed = speed_of(road, east, leaves.astype(int)) + np.zeros(people)
    reports = ((3.6 * length / speed + 900) // interval).astype(np.int64)
    person = np.repeat(np.arange(people), reports)
    elapsed = interval * (np.arange(len(person)) - (np.cumsum(reports) - reports)[person])
    driven = np.minimum(elapsed * speed[person] / 3.6, length)
    xy = np.column_stack([np.where(east[person], driven, length - driven), block * road[person]]) + _ORIGIN
    table = {"person": person, "time": START + pd.to_timedelta(np.round(3600 * leaves[person] + elapsed), unit="s")}
    fixes = geopandas.GeoDataFrame(table, geometry=shapely.points(xy + rng.normal(0, error, xy.shape)), crs=CRS)
    return roads, fixes, pd.DataFrame({"road": road, "east": east, "hour": leaves.astype(int), "speed": speed})
