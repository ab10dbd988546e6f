"""The public statement and figures of a traffic release. They come from noisy values and parameters alone."""

from fractions import Fraction
from typing import Any

import numpy as np

from ..estimate.shrinkage import MARGIN_PER_SD
from ..privacy.capping import Bounds
from ..privacy.ledger import Charge
from ..privacy.meter import Receipt
from ..report import phrases
from ..report.guarantee import guarantee, ledger_facts, privacy_facts, spending_section, who_is_protected
from ..report.model import Chart, Fact, Section, Series, Statement, words
from ..result import Layer
from ..wording import at_most
from .model import Model
from .settings import MINUTE, Settings

_TRUSTED_ERROR = 0.2
_THIN_STREETS = 0.5  # of the traffic


def figures(settings: Settings, model: Model, layers: dict[str, Layer], period_loss: Fraction) -> dict[str, Any]:
    whole = layers["totals"].table.filter(["vehicle_minutes", "vehicle_km", "speed_kmh"]).iloc[0].dropna()
    return {
        "epsilon_spent": float(settings.epsilon),
        "epsilon_period": float(period_loss),
        "step_used": settings.step // 1000,
        "streets": len(layers["output"].table),
        "street_share": _share(layers["output"], model),
        **({"share_published": _speed_share(layers, model)} if "speeds" in layers else {}),
        **{str(field): float(value) for field, value in whole.items()},
    }


def advice(settings: Settings, model: Model, layers: dict[str, Layer]) -> str | None:
    """For the log, where the streets hold little of the traffic."""
    if _share(layers["output"], model) >= _THIN_STREETS:
        return None
    smaller = "a shorter PATH_MINUTES" if settings.unit == "path" else "UNIT=path"
    return f"{_coverage(model, layers)} More vehicles or more days would show more, and so would {smaller}."


def statement(
    settings: Settings,
    model: Model,
    layers: dict[str, Layer],
    sensitivity: int,
    bounds: Bounds | None,
    receipt: Receipt,
) -> Statement:
    period_loss = whole_period_loss(receipt.charge)
    counted, clock = figures(settings, model, layers, period_loss), settings.bands.clock
    whole, in_band = model.sum_errors()
    per_segment = model.counts.total.value / len(model.measured.groups)
    trusted = whole.trusted_size(_TRUSTED_ERROR, per_segment, model.counts.total.value)
    trusted_in_band = in_band.trusted_size(_TRUSTED_ERROR, per_segment / len(settings.bands), model.counts.total.value)
    totals, share = layers["totals"].table, counted.get("share_published")
    groups = "runs" if model.measured.has_streets else "blocks"
    method = f"Discrete Laplace noise on {groups} of roads, and on segments and districts by time, then estimation"
    summary = (
        f"{guarantee(receipt)} Traffic is in vehicle-minutes: one vehicle on a road for one minute. "
        f"{_coverage(model, layers)} A road with no street drawn is too quiet to show, and need not be empty."
    )
    return Statement(
        title="Road traffic with privacy noise",
        summary=summary,
        published="This is how much time vehicles spent on each street and in each area, in all and by time.",
        protected=who_is_protected(receipt),
        trust="Each figure for a street or an area is an estimate with a margin of error, and a road that is not "
        "drawn as a street was too quiet to show but need not have been empty.",
        facts=[
            *privacy_facts(method, receipt, Fraction(sensitivity * settings.tick, MINUTE)),
            Fact(
                "epsilon_period",
                "Loss for a person present for the whole period",
                counted["epsilon_period"],
                f"at most ε = {at_most(period_loss)}",
            ),
            Fact("period", "Period", settings.period),
            Fact("time_zone", "Time zone", clock.zone, clock.zone or "times as written in the feed"),
            Fact("time_band", "Time intervals", settings.bands.minutes, str(settings.bands)),
            Fact("by_date", "Intervals by date", settings.bands.dated),
            Fact("step_seconds", "Most time that one position stands for (s)", counted["step_used"]),
            Fact("speeds", "Vehicles and speeds measured", "speeds" in layers),
            *_unit_facts(settings, model, bounds),
            Fact("max_distance", "Snapping distance (m)", settings.max_distance),
            Fact("cells", "Road segments", len(model.measured.groups)),
            Fact(
                "segment_noise",
                f"Scale of the noise on {groups} of segments",
                float(model.counts.noise.mean() / 2) ** 0.5,
            ),
            Fact("target_error", "Target error", settings.target_error, f"{settings.target_error:.0%}"),
            Fact("vehicle_minutes", "Vehicle-minutes in all", counted["vehicle_minutes"], _total(model)),
            Fact("streets", "Streets published", counted["streets"]),
            Fact("street_share", "Traffic on them", counted["street_share"], f"{counted['street_share']:.0%}"),
            *(
                [Fact("share_published", "Traffic on streets with speeds", share, f"{share:.0%}")]
                if share is not None
                else []
            ),
            Fact("areas", "Areas published", len(layers["areas"].table)),
            Fact("sum_error", "Sums of the model over the period", whole.to_dict(), _trust(trusted)),
            Fact(
                "band_sum_error", "Sums of the model in one time interval", in_band.to_dict(), _trust(trusted_in_band)
            ),
            *ledger_facts(receipt),
        ],
        sections=[
            Section("How to read the layers", items=_reading(settings)),
            *([_profile(settings, totals["vehicles"].to_numpy()[1:])] if len(totals) > 1 else []),
            spending_section(receipt),
        ],
        not_protected=[*_unprotected(settings, receipt), phrases.GROUP_PATTERNS, phrases.OTHER_RELEASES],
        assumed_public=["The road segments, with their ids, shapes, classes and names.", phrases.PARAMETERS],
        seeded=receipt.seeded,
    )


def whole_period_loss(charge: Charge) -> Fraction:
    """What a person who reports in every step loses."""
    steps = Fraction(charge.period.ticks(charge.windows.step), charge.ticks_touched) if charge.windows else 1
    return (charge.epsilon or Fraction(0)) * steps


def _share(layer: Layer, model: Model) -> float:
    minutes = layer.table["moving_minutes" if "moving_minutes" in layer.table else "vehicle_minutes"]
    return round(min(float(minutes.sum()) / max(model.counts.total.value, 1e-9), 1), 3)


def _speed_share(layers: dict[str, Layer], model: Model) -> float:
    """Where it is low, a map opens on the areas."""
    streets = layers["output"]
    return _share(streets.take(np.flatnonzero(streets.table["speed_kmh"].notna())), model)


def _total(model: Model) -> str:
    return f"{model.counts.total.value:,.0f} ± {MARGIN_PER_SD * model.counts.total.variance**0.5:,.0f}"


def _coverage(model: Model, layers: dict[str, Layer]) -> str:
    streets, areas = (_share(layers[key], model) for key in ("output", "areas"))
    if len(layers["output"].table):
        return f"The streets hold about {streets:.0%} of the traffic, and the areas another {areas:.0%}."
    rest = f"The areas hold about {areas:.0%} of it." if len(layers["areas"].table) else "Only totals are published."
    return (
        f"No street is published: {_total(model)} vehicle-minutes on {len(model.measured.groups):,} segments are too "
        f"little traffic for a street to be told from the noise. {rest}"
    )


def _trust(size: int | None) -> str:
    if size is None:
        return "too uncertain to use: take the areas and the totals, which have margins"
    return f"off by {_TRUSTED_ERROR:.0%} or less on average from about {size:,} vehicle-minutes"


def _unit_facts(settings: Settings, model: Model, bounds: Bounds | None) -> list[Fact]:
    if bounds is None:
        return [Fact("path_minutes", "Length of path protected (minutes)", settings.path / MINUTE)]
    correction = model.measured.correction.factor
    return [
        Fact("max_minutes", "Minutes of one person that count in full", bounds.cap * settings.step_minutes),
        Fact(
            "reach_minutes", "Minutes of one person beyond which none count", bounds.outer_cap * settings.step_minutes
        ),
        Fact(
            "correction",
            "Correction for the minutes in between",
            correction,
            f"× {correction:.2f}",
        ),
    ]


def _reading(settings: Settings) -> list[str]:
    days = "" if settings.bands.dated else " Each time interval is summed over all the days of the period."
    return [
        f"A vehicle counts at its last position until it reports again, for {words(settings.step / 1000)} s at most. A "
        "vehicle that stands still counts too.",
        "A street is a stretch of road that is just long enough for its figure to meet the target error. "
        "About 95% of the true figures lie within their margins.",
        "An area holds only the traffic that is on no published street, so streets and areas can be added up. A road "
        "on which one person has most of the traffic is counted in its area.",
        "A street's figure in a time interval is either measured, and has a margin, or modelled, and has none. The "
        f"busiest and the least expected streets are measured. Quiet streets have longer intervals.{days}",
        "The rows of the model are estimates for adding up, and a single row says little. A row that is absent is 0.",
    ]


def _profile(settings: Settings, vehicles: np.ndarray) -> Section:
    edges = settings.bands.edges
    series = Series("vehicles", (edges - edges[0]) / (60 * MINUTE), np.append(vehicles, vehicles[-1]), "steps")
    axis = "Hours since the start" if settings.bands.dated else "Hour of the day"
    return Section("Vehicles on the roads", chart=Chart(axis, "Mean number of vehicles", [series]))


def _unprotected(settings: Settings, receipt: Receipt) -> list[str]:
    if settings.unit == "person":
        return ["The same person in other periods: each period's release adds its ε."]
    return [
        f"Journeys longer than {words(settings.path / MINUTE)} minutes, journeys that repeat, and long stays in one "
        "place, such as at home with the device on. Each further stretch of that length adds up to ε again. "
        f"Someone present for the whole period loses up to ε = {at_most(whole_period_loss(receipt.charge))}."
    ]
