"""The layers and fields of a release of route loads."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ..publishing.kinds import Figure, Kind, LayerKind, Profile
from ..publishing.schema import Facts, Measure, Schema
from ..publishing.shared_texts import BAND_FIELDS, MARGIN
from ..report.parts import Chart, Section, Series

_WITH_MARGINS = {
    "boardings": "The passengers who boarded, with random noise.",
    "alightings": "The passengers who alighted, with random noise.",
    "passenger_km": "The kilometres that all the passengers rode, with random noise.",
    "mean_trip_km": "The mean length of a trip, in kilometres. It is blank where the boardings are too few to tell.",
    "per_vehicle": "The mean number of passengers in a vehicle, if every trip of the timetable ran.",
    "peak_boardings": "The boardings in the busiest interval.",
}


def _measures(facts: Facts, _figures: Facts, _fields: Collection[str]) -> list[Measure]:
    """Loads do not add up over links, and passenger-km do."""
    field, by_band = "passenger_km", facts.get("band_sum_error")
    return [Measure("passenger-km", facts["sum_error"], field, field, 1, ("link_id", field), by_band)]


def _load_profiles(links: pd.DataFrame) -> list[Section]:
    """A chart for each route, from the one with the most passenger-km down."""
    sections = []
    for _, route in sorted(links.groupby("route_id"), key=lambda group: -group[1]["passenger_km"].sum()):
        series, peak = [], route.iloc[route["passengers"].argmax()]
        for direction, line in route.groupby("direction_id", dropna=False):
            km, loads = [0, *line["length_km"].cumsum()], [*line["passengers"], line["passengers"].iloc[-1]]
            series.append(Series(f"Direction {direction}, from {_stop(line.iloc[0], 'from')}", km, loads, "steps"))
        text = (
            f"The highest figure is {peak['passengers']:,} ± {peak['margin95']:,.0f} passengers, "
            f"from {_stop(peak, 'from')} to {_stop(peak, 'to')}."
        )
        gaps = peak["passengers"] - route["passengers"]
        if (tied := int((gaps <= np.hypot(peak["margin95"], route["margin95"])).sum())) > 1:
            text += f" The margins cannot tell which of {tied:,} links is the busiest."
        if route.duplicated(["direction_id", "from_stop_id"]).any():
            text += " Any branches follow the main line."
        chart = Chart("Kilometres along the route", "Passengers", series)
        sections.append(Section(f"Load profile of route {peak['route_name']}", text, chart=chart))
    return sections


def _stop(link: pd.Series, end: str) -> str:
    name = link[f"{end}_stop_name"]
    return str(name if pd.notna(name) and name else link[f"{end}_stop_id"])


LOADS = Kind(
    layers={
        "output": LayerKind(
            "links",
            "Loads",
            "The passengers between neighbouring stops, by route and direction, over the whole period.",
        ),
        "bands": LayerKind(
            "loads_by_time",
            "Loads by time",
            "The same by the time of boarding. Quiet links and intervals are merged.",
            {"passengers": "The passengers on a link, as a mean over the row's links, with random noise."},
            whole="output",
            timed_by="totals",
        ),
        "stops": LayerKind(
            "stops", "Boardings and alightings", "At each stop of each route and direction.", mapped=False
        ),
        "routes": LayerKind(
            "routes", "Routes", "The main figures of each route, in both directions together.", listed=True
        ),
        "totals": LayerKind("totals", "Totals", "The same for the whole system, and its boardings by time."),
        "model": LayerKind(
            "model",
            "Estimates for adding up",
            "Passengers on every link, by the time of boarding. An absent row is 0.",
            {
                "passengers": "The estimated passengers. A link's rows add up to its load over the whole period.",
                "boardings": "Those of the passengers who boarded at the link's first stop.",
                "alightings": "Those of the passengers who alighted at its second stop.",
            },
            modelled=True,
        ),
    },
    fields={
        **BAND_FIELDS,
        **_WITH_MARGINS,
        **{f"{name}_margin95": f"The margin of {name}. {MARGIN}" for name in _WITH_MARGINS},
        **{f"{name}_id": f"The {name}_id in the GTFS feed." for name in ("route", "direction", "stop")},
        **{f"{name}_name": f"The name of the {name}." for name in ("route", "stop")},
        **{
            f"{end}_stop_{part}": f"The {part} of the stop where the link or the stretch {verb}."
            for end, verb in (("from", "begins"), ("to", "ends"))
            for part in ("id", "name")
        },
        **{
            f"peak_{name}": f"The {name} of the busiest link."
            for name in ("route_id", "direction_id", "from_stop_id", "to_stop_id", "passengers", "margin95")
        },
        "peak_band": "The interval of the day with the most boardings. It is blank where they are too few to tell.",
        "link_id": "The ids of the route, the direction and the two stops, joined.",
        "stretch_id": "The number of the stretch in this release. A stretch is one link, or several in a row.",
        "sequence": "The number of the link along its route and direction. Branches follow the main line.",
        "rank": "The place of the link among those of its route, by passengers. The busiest is 1.",
        "links": "The number of links in the stretch.",
        "passengers": "The passengers who rode this link, on all vehicles together, with random noise.",
        "margin95": f"The margin of passengers. {MARGIN}",
        "per_hour": "The passengers for each hour of the row's time, summed over the days of the period.",
        "length_km": "The length of the link: along the feed's shape, or else in a straight line.",
        "vehicles": "The trips of the timetable that run along a link in the row's time.",
        "total_of": "Whether the row covers everything, or one interval (band) of the day. Do not add the two.",
    },
    other_counts={"passengers": "passengers", "boardings": "boardings", "passenger_km": "passenger-km"},
    profiles=(Profile("totals", "Boardings", "boardings", rows=("total_of", "band")),),
    figures={
        "passengers": Figure("Passengers", "passengers", {"per_hour": "passengers an hour"}),
        "boardings": Figure(adds_up=True),
        "alightings": Figure(adds_up=True),
        "per_vehicle": Figure("Passengers in a vehicle", "passengers in a vehicle"),
        "passenger_km": Figure("Passenger-km", "passenger-km"),
        "mean_trip_km": Figure("Mean trip", "km"),
        "peak_passengers": Figure(unit="passengers on the busiest link"),
        "peak_boardings": Figure(unit="boardings in the busiest interval"),
    },
    charts=_load_profiles,
    schema=Schema("Privatize route loads", _measures, noun="link", groups=()),
)
