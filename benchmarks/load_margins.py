"""Sets the published figures of a release of loads beside the true ones."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from transit_privacy.core import Release, privatize_loads

from .route_cities import FIELDS, LINK, RouteCity

_BUSIEST = 0.02  # of a layer's rows, and ten at least


def beside_truth(release: Release, true: pd.DataFrame) -> pd.DataFrame:
    """A row for each published figure. `true` is [link, hour].

    A figure is of so many `links` from the row `start` of the layer "output". Its hours run from `first` up to `after`.
    """
    links, bands, routes = (release.layers[name].table for name in ("output", "bands", "routes"))
    index = pd.MultiIndex.from_frame(links[LINK])
    loads = true.reindex(index, fill_value=0).to_numpy()
    sizes = bands.groupby("stretch_id")["links"].first()
    start = (sizes.cumsum() - sizes)[bands["stretch_id"]].to_numpy()
    first, after = bands["start_time"].dt.hour, bands["end_time"].dt.hour.replace(0, 24)
    spans = [slice(a, a + size) for a, size in zip(start, bands["links"], strict=True)]
    by_time = [loads[rows, a:b].sum(axis=1).mean() for rows, a, b in zip(spans, first, after, strict=True)]
    km = (links["length_km"] * loads.sum(axis=1)).groupby(links["route_id"]).sum()[routes["route_id"]]
    parts = {
        "links": links.assign(true=loads.sum(axis=1), start=np.arange(len(links)), links=1, first=0, after=24),
        "by time": bands.assign(true=by_time, start=start, first=first, after=after),
        "routes": routes.assign(
            true=km.to_numpy(), passengers=routes["passenger_km"], margin95=routes["passenger_km_margin95"]
        ),
    }
    columns = ["route_id", "start", "links", "first", "after", "passengers", "margin95", "true"]
    figures = pd.concat({name: part.reindex(columns=columns) for name, part in parts.items()}, names=["layer", None])
    figures = figures.reset_index("layer").reset_index(drop=True)
    rates = figures[["true", "passengers"]].div((figures["after"] - figures["first"]).fillna(1), axis=0)
    ranks = rates.groupby(figures["layer"]).rank(method="first", ascending=False).min(axis=1)
    busiest = ranks <= np.maximum(_BUSIEST * figures.groupby("layer")["true"].transform("size"), 10)
    return figures.assign(held=(figures["passengers"] - figures["true"]).abs() <= figures["margin95"], busiest=busiest)


def at_crowd(city: RouteCity, people: int, run: int, **options: Any) -> tuple[float, pd.DataFrame]:
    """Plants a crowd. Gives the model's load there as a share of the true one, and the figures that hold the crowd."""
    rng, hour = np.random.default_rng(run), (22, 13, 3)[run % 3]
    line = int(rng.integers(len(city.lines)))
    on = int(rng.integers(len(city.lines[line]) - 6))
    off = on + int(rng.integers(3, 7))
    city = city.with_crowd(people, line, on, off, hour)
    release = privatize_loads(city.taps, city.feed, **FIELDS, **options)
    ridden = city.loads.loc[
        [(str(line // 2), str(line % 2), *map(str, ends)) for ends in pairwise(city.lines[line][on : off + 1])]
    ]
    rows, figures = (
        pd.MultiIndex.from_frame(release.layers["output"].table[LINK]).get_indexer(ridden.index),
        beside_truth(release, city.loads),
    )
    there = (figures["start"] <= rows.max()) & (figures["start"] + figures["links"] > rows.min())
    share = by_hour(release, ridden)[hour].sum() / ridden[hour].sum()
    return share, figures[there & (figures["first"] <= hour) & (figures["after"] > hour)]


def by_hour(release: Release, true: pd.DataFrame) -> pd.DataFrame:
    """The model in the shape of `true`."""
    model = release.layers["model"].table
    table = model.set_index([*LINK, model["start_time"].dt.hour])["passengers"].unstack(fill_value=0)
    return table.reindex(index=true.index, columns=true.columns, fill_value=0)
