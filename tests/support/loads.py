"""Small networks for route loads. A path is a text of stop ids, and ε is so high that the figures are exact."""

import io

import pandas as pd

from support.gtfs import MONDAY, feed
from transit_privacy.core import privatize_loads

DAY = {"start": MONDAY, "end": "2026-03-03"}
EXACT = {"epsilon": 10**5, "seed": 0}


def frames(trips, **files):
    return {name: pd.read_csv(io.StringIO(text), dtype=str) for name, text in feed(trips, **files).items()}


def rides(*groups):
    """Each group is (people, time, the two stops) and optionally more fields. Nobody is in two groups."""
    return pd.DataFrame(
        {"card": f"{n}-{person}", "time": time if "T" in time else f"{MONDAY}T{time}", "route": "R"}
        | {"stop": stops[0], "to": stops[1:] or None, **dict(*more)}
        for n, (people, time, stops, *more) in enumerate(groups)
        for person in range(people)
    )


def of_taps(taps, gtfs, **options):
    options = EXACT | {"time_field": "time", "destination_field": "to"} | options
    return privatize_loads(taps, gtfs, "route", "card", "stop", **options)


def loads(table, field="passengers"):
    """By the two stops of a link, without the zeros."""
    sums = table.groupby(table["from_stop_id"] + table["to_stop_id"])[field].sum().round(1)
    return sums[sums != 0].to_dict()


def in_hour(release, hour, field="passengers"):
    model = release.layers["model"].table
    return loads(model[model["start_time"].dt.hour == hour], field)
