"""Sets the published figures of a release of loads beside the true ones."""

import numpy as np
import pandas as pd

from transit_privacy.core import Release

from .route_cities import LINK

_BUSIEST = 0.02  # of a layer's rows, and ten at least


def beside_truth(release: Release, true: pd.DataFrame) -> pd.DataFrame:
    """A row for each published figure. `true` is [link, hour], and its lines have no branches.

    `links` are rows of the layer "output", and the hours run from `first` up to `after`.
    """
    links, bands, routes = (release.layers[name].table for name in ("output", "bands", "routes"))
    index = pd.MultiIndex.from_frame(links[LINK])
    loads = true.reindex(index, fill_value=0).to_numpy()
    starts = pd.Series(np.arange(len(links)), index.droplevel(3)).groupby(level=[0, 1, 2]).first()
    start = starts[pd.MultiIndex.from_frame(bands[LINK[:3]])].to_numpy()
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


def by_hour(release: Release, true: pd.DataFrame) -> pd.DataFrame:
    """The model in the shape of `true`."""
    model = release.layers["model"].table
    table = model.set_index([*LINK, model["start_time"].dt.hour])["passengers"].unstack(fill_value=0)
    return table.reindex(index=true.index, columns=true.columns, fill_value=0)
