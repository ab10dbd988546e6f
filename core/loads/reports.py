"""The statement of a release of loads, its key figures, and the private diagnostics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..privacy.meter import Receipt
from ..report import phrases
from ..report.guarantee import guarantee, ledger_facts, privacy_facts, spending_section, who_is_protected
from ..report.model import Chart, Diagnostics, Fact, Section, Series, Statement
from ..result import Layer
from ..views.bands import Bands
from ..views.sum_error import SumError
from . import tuning
from .hours import Hours, summed
from .layers import Loads
from .measuring import Measured
from .network import ON

_READING = (
    "A load is the number of passengers on all the vehicles of one route, in one direction, between two stops.",
    "At every stop, those who arrive, less the alightings, plus the boardings, are those who leave.",
    "The errors of neighbouring links go the same way. A route's busiest link may be a neighbour of the one named.",
    "Where vehicles take different ways between the same stops, their passengers are divided by the timetable.",
)
_ALL_RECORDED = "As far as the noise lets one tell, the exits of all trips were recorded."
_GUESSED = "The margins of loads allow for the usual errors of such exits. Those of a stop's alightings do not."
_LOOPS = " On a loop, ons and offs cannot show who stays aboard through the terminus, so those riders may be missing."
_BY_TIME = (
    "A trip counts in the interval in which it began. On quiet routes, links and intervals are merged.",
    "The model has every link and interval. Within a merged row it follows the timetable and the whole period.",
)


def figures(layers: dict[str, Layer], measured: Measured, receipt_epsilon: float) -> dict[str, Any]:
    system = layers["totals"].table.iloc[0]
    return {
        "epsilon_spent": receipt_epsilon,
        "cap": measured.bounds.cap if measured.bounds else 1,
        "total": int(system["boardings"]),
        "passenger_km": int(system["passenger_km"]),
        "peak_passengers": int(system["peak_passengers"]),
    }


def statement(
    loads: Loads,
    measured: Measured,
    layers: dict[str, Layer],
    bands: Bands | None,
    not_protected: Sequence[str],
    notes: Sequence[str],
    receipt: Receipt,
) -> Statement:
    bounds, system, links = measured.bounds, layers["totals"].table.iloc[0], layers["output"].table
    method = "Discrete Laplace noise on boardings and alightings, which are then added up along each route"
    (exits, exit_facts), capping = _exits(loads, measured), []
    if bounds:
        factor = round(measured.correction.factor, 2)
        capping = [
            Fact("cap", "Cap on the trips of one unit", bounds.cap),
            Fact("reach", "Trips of one unit that the correction counts", bounds.outer_cap),
            Fact("correction", "Correction for the cap", factor, f"× {factor:.2f} on average"),
        ]
    trust = "Each figure has a margin that holds the true figure about 95 times in 100"
    if not bounds:
        trust += ", if the counters are right"
    elif exits != _ALL_RECORDED:
        trust += ", except alightings at stops, which rest on exits that were not all recorded"
    trust += "."
    guessed = 1 - measured.exit_shares.get("recorded", 1)
    return Statement(
        title="Route loads with privacy noise",
        published=f"The passengers between neighbouring stops on {len(layers['routes'].table):,} routes, over the "
        f"whole period{f' and by {bands}' if bands else ''}, with boardings, alightings and passenger-km."
        + f" About {guessed:.0%} of the exits are estimated, and were not recorded."
        * (guessed > 0),
        protected=who_is_protected(receipt),
        trust=trust,
        summary=f"{guarantee(receipt)} {exits}",
        facts=[
            *privacy_facts(method, receipt, bounds.cap if bounds else 2),
            Fact("period", "Period", receipt.charge.period),
            *(_time_facts(loads, loads.hours, bands, measured) if loads.hours and bands else []),
            *capping,
            *exit_facts,
            Fact("total", "Boardings in all", int(system["boardings"])),
            Fact("margin95", "95% margin, the median of the links", float(links["margin95"].median())),
            Fact("sum_error", "Error model of sums of passenger-km", _sum_error(loads), "in the statement's JSON"),
            *ledger_facts(receipt),
        ],
        not_protected=[*not_protected, phrases.OTHER_RELEASES, phrases.GROUP_PATTERNS],
        assumed_public=[
            "The GTFS feed: its routes, stops, shapes and timetable, including what nobody used.",
            "The period, the time intervals and the parameters.",
        ],
        sections=[
            Section("Reading the loads", items=[*_READING, *(_BY_TIME if bands else ()), exits, *notes]),
            spending_section(receipt),
        ],
        seeded=receipt.seeded,
    )


def _exits(loads: Loads, measured: Measured) -> tuple[str, list[Fact]]:
    """Where the alightings come from, by noisy counts."""
    if measured.exits is None:
        ratio = round(loads.day.with_exit, 2)
        return (
            f"The counters had about {ratio:.0%} as many alightings as boardings. On each route and direction the "
            "alightings were scaled to the boardings. The margins do not cover the errors of the counters."
            + _LOOPS
            * bool(loads.network.hops["lap"].any())
        ), [Fact("alightings_per_boarding", "Alightings counted, for each boarding", ratio, f"{ratio:.0%}")]
    if not (parts := measured.exit_shares):
        return "There were too few trips to tell how many exits were recorded. The margins cover only the noise.", []
    facts = [Fact(f"share_{kind}", f"Trips whose exit is {kind}", part, f"{part:.0%}") for kind, part in parts.items()]
    if parts["recorded"] == 1:
        return _ALL_RECORDED, facts
    return (
        "About {recorded:.0%} of the exits were recorded, and {inferred:.0%} were inferred from the same card's other "
        "taps. The other trips were spread like those on their route. ".format(**parts)
        + _GUESSED
    ), facts


def _time_facts(loads: Loads, hours: Hours, bands: Bands, measured: Measured) -> list[Fact]:
    """The error model takes a stretch in one interval as a measured cell."""
    km, total = loads.network.links["km"].to_numpy(), max(float(loads.passengers @ loads.network.links["km"]), 1)
    variances = hours.of_stretches * np.bincount(hours.stretch, km)[:, None] ** 2
    cells = summed(hours.stretch, hours.loads * km[:, None])
    crowd = measured.unseen * total / max(loads.total.value, 1)
    error = SumError(
        per_count=variances.sum() / total,
        unevenness=tuning.WITHIN_STRETCH,
        resolution=(cells**2).sum() / cells.sum(),
        relative=tuning.LEAST_RELATIVE,
        unseen=crowd if measured.bounds else None,
    )
    return [
        Fact("time_zone", "Time zone", bands.clock.zone or "as in the records"),
        Fact("time_band", "Time interval (minutes)", bands.minutes),
        Fact("by_date", "Intervals by date", bands.dated),
        Fact("band_sum_error", "Error model of sums in one interval", error.to_dict(), "in the statement's JSON"),
    ]


def _sum_error(loads: Loads) -> dict[str, float]:
    """A part of a line errs by no more than its share of the whole line's variance."""
    km = loads.network.links["km"].to_numpy()
    total, of_lines = max(float(loads.passengers @ km), 1), loads.day.of_lines[:, 1]
    relative = loads.total.variance**0.5 / max(loads.total.value, 1)
    return SumError(
        float(np.mean(loads.day.of_links * km**2)),
        of_lines.sum() / total,
        relative=max(relative, tuning.LEAST_RELATIVE),
    ).to_dict()


def diagnostics(loads: Loads, true_cells: np.ndarray, routes: pd.DataFrame) -> Diagnostics:
    """`true_cells` has the true trips of each cell."""
    cells, route = loads.network.cells, loads.network.lines["route"].to_numpy()
    true = np.bincount(route[cells["line"]], true_cells * (cells["side"] == ON))
    gaps = np.abs(routes["boardings"] - true)
    points = Series("Routes", true, routes["boardings"].to_numpy(), "dots")
    table = routes[["route_id", "boardings", "boardings_margin95"]].assign(true_boardings=true)
    return Diagnostics(
        title="Route loads: the release beside the true data",
        summary=f"The boardings of a route are off by {gaps.sum() / max(true.sum(), 1):.1%} on average, and "
        f"{np.mean(gaps <= routes['boardings_margin95']):.0%} of the routes are within their margin.",
        sections=[
            Section("Boardings by route", chart=Chart("True", "Published", [points])),
            Section("The busiest routes", table=table.nlargest(20, "true_boardings")),
        ],
    )
