"""The statement of a release of trips, and its key figures. All of it is public."""

from typing import Any

import numpy as np

from ..estimate.correction import Correction
from ..estimate.shrinkage import MARGIN_PER_SD
from ..privacy.capping import Bounds
from ..privacy.meter import Receipt
from ..report import phrases
from ..report.guarantee import guarantee, ledger_facts, privacy_facts, spending_section, who_is_protected
from ..report.model import Fact, Section, Statement
from ..taps.trip_source import TripSource
from ..views.bands import Bands
from .measuring import PREPARATION, Measured
from .publication import Publication
from .request import Request
from .sum_errors import CLAIMED_ERROR

_NOISE = "Each table has noise of scale {} ÷ its ε. The split follows from the noisy size of the data."
_OVERFLOW = (
    " What the cap removes is summed over blocks of cells, with more noise, and the riders above the cap pay for "
    "those sums by keeping less."
)


def figures(request: Request, bounds: Bounds, public: Publication) -> dict[str, Any]:
    total, areas, corridors = public.model.correction.total, public.areas, public.corridors
    return {
        "threshold": public.places.threshold,
        "slot_threshold": public.places.slot_threshold,
        "widened": bool(public.places.parts),
        "stop_threshold": (public.stops or public.places).threshold,
        "rows_withheld": int(np.sum(~np.any([side.shown for side in public.places.measures], axis=0))),
        "epsilon_spent": float(request.epsilon),
        "cap": bounds.cap,
        "correction": round(public.model.correction.factor, 2),
        "share_published": public.places.measures[0].share_shown(),
        "flows_published": len(public.flows.pairs) if public.flows else 0,
        "total": round(total.value) if np.isfinite(total.variance) else None,
        "areas_published": int(areas.areas.published.sum()) if areas else 0,
        "share_in_areas": areas.measures[0].share_shown() if areas else 0.0,
        "corridors_published": corridors.published if corridors else 0,
    }


def statement(
    request: Request, source: TripSource, measured: Measured, public: Publication, receipt: Receipt, *, automatic: bool
) -> Statement:
    """`automatic` says that the cap was chosen privately."""
    bounds, bands = measured.bounds, request.slots.bands
    key, counts = figures(request, bounds, public), public.places.measures[0]
    unit = f"a rider's {receipt.charge.unit.noun}" if receipt.charge.unit.kind == "days" else "a rider"
    chosen = ", chosen privately" if automatic else ""
    method = "Discrete Laplace noise on several tables, and one model fitted to them"
    if source.by_rider:
        method = f"A cap on the trips of {unit}. {method}, with a correction for the cap"
    target = float(request.target_error) if request.target_error else None
    margin = float(np.median(counts.margins[counts.shown])) if counts.shown.any() else None
    inference = " The margins do not cover the inference of destinations." if request.inferred else ""
    capping = [
        Fact("cap", f"Cap on the trips of {unit}", bounds.cap, f"{bounds.cap:,}{chosen}"),
        Fact("reach", f"Trips of {unit} that the correction counts", bounds.outer_cap, f"up to {bounds.outer_cap:,}"),
        Fact("correction", "Correction for the cap", key["correction"], f"× {key['correction']:.2f} on average"),
    ]
    return Statement(
        title="Trip counts with privacy noise",
        published=_published(request, public),
        protected=who_is_protected(receipt),
        trust="Each count has a margin that holds the true figure about 95 times in 100, and a count that is blank or "
        f"absent was too small to trust, which does not mean zero.{inference}",
        summary=f"{guarantee(receipt)} Each count carries its own 95% margin. A count of one {request.places.noun} "
        f"is withheld if it is under {key['threshold']:,}"
        + " or under its margin" * bool(target)
        + ", or was measured only with its neighbours"
        * (len(request.slots) > 1 and bool(target) and not key["widened"])
        + f"; that is not a zero.{inference}",
        facts=[
            *privacy_facts(method, receipt, bounds.cap),
            Fact("tables", "Tables that share this ε", [name for name in receipt.spending if name not in PREPARATION]),
            Fact("period", "Period", request.period),
            *(_band_facts(bands) if bands else []),
            *(capping if source.by_rider else []),
            *_total_facts(public.model.correction),
            Fact("target_error", "Target mean error from noise", target, f"{target:.1%}" if target else "none"),
            Fact("threshold", "Threshold", key["threshold"]),
            *[Fact("slot_threshold", "Threshold of a count in one interval and category", key["slot_threshold"])]
            * key["widened"],
            Fact("margin95", "95% margin, the median of published counts", margin),
            Fact("rows", "Rows", len(counts.values)),
            Fact("rows_withheld", "Rows withheld", key["rows_withheld"]),
            _share("share_published", "Trips in published counts", key["share_published"]),
            *_view_facts(public, key),
            *public.facts,
            *_claim_facts(public),
            *ledger_facts(receipt),
        ],
        not_protected=[
            *source.not_protected,
            "Linkage with a timetable or other records is limited only as far as ε limits it.",
            phrases.OTHER_RELEASES,
            phrases.GROUP_PATTERNS,
        ],
        assumed_public=[
            *source.assumed_public,
            *public.assumed_public,
            "The period, the time intervals and the parameters.",
        ],
        sections=[
            Section(
                "Reading the counts",
                items=[
                    *_reading(request, measured, public, unit if source.by_rider else None),
                    *source.notes,
                    *public.notes,
                ],
            ),
            *([Section("Adding up the model", items=_adding_up(request, public))] if "model" in request.layers else []),
            spending_section(receipt, _NOISE.format("cap") + _OVERFLOW if source.by_rider else _NOISE.format(1)),
        ],
        seeded=receipt.seeded,
    )


def _published(request: Request, public: Publication) -> str:
    if public.model.correction.least is not None:
        return "No counts. There were too few riders to measure their trips and still hide each of them."
    places = len(request.places)
    shown = public.places.places_shown(places)
    if public.stops and not request.stops_within_zones:
        shown |= public.stops.places_shown(places)
    areas, corridors = public.areas, public.corridors
    scopes = {
        phrases.some_of(int(shown.sum()), places, request.places.noun): shown.any(),
        "areas": areas and areas.areas.published.any(),
        "the whole system": True,
        "the main corridors": corridors and corridors.published,
    }
    listed = phrases.for_each([scope for scope, has_counts in scopes.items() if has_counts])
    split = f" Where there are enough trips, they are split by {' and '.join(request.slots.names)}."
    return (
        f"Estimated numbers of trips {listed}, with no record of any single journey."
        + " Each counts a whole journey, with its transfers." * ("transfers" in request.layers)
        + " Destinations that were not recorded are inferred." * request.inferred
        + " Mean travel times and distances are given too." * ("travel" in request.layers)
        + split * (len(request.slots) > 1)
        + f" The count of every single {request.places.noun} is withheld." * (not shown.any())
    )


def _total_facts(correction: Correction) -> list[Fact]:
    if correction.least is not None:
        least = int(correction.least)
        return [
            Fact("total", "Trips in all", None, "withheld"),
            Fact("total_margin95", "95% margin of that total", None),
            Fact("total_at_least", "Trips in all, at least", least),
        ]
    total, margin = round(correction.total.value), int(np.ceil(MARGIN_PER_SD * correction.total.variance**0.5))
    return [
        Fact("total", "Trips in all", total, f"{total:,} ± {margin:,}"),
        Fact("total_margin95", "95% margin of that total", margin),
    ]


def _band_facts(bands: Bands) -> list[Fact]:
    return [
        Fact("time_zone", "Time zone", bands.clock.zone or "as in the records"),
        Fact("time_band", "Time intervals", bands.minutes, str(bands)),
        Fact("by_date", "Intervals by date", bands.dated),
    ]


def _share(key: str, label: str, share: float) -> Fact:
    return Fact(key, label, share, f"about {share:.0%}")


def _view_facts(public: Publication, key: dict[str, Any]) -> list[Fact]:
    facts = []
    if public.areas:
        facts.append(Fact("areas_published", "Areas published", key["areas_published"]))
        facts.append(_share("share_in_areas", "Trips in published areas", key["share_in_areas"]))
    if public.flows:
        facts.append(Fact("flow_threshold", "Threshold for flows", public.flows.threshold))
        facts.append(Fact("flows_published", "Flows published", key["flows_published"]))
    if public.corridors:
        facts.append(Fact("corridors_published", "Corridors published", key["corridors_published"]))
        share = public.corridors.measures[0].share_shown(key["total"])
        facts.append(_share("share_in_corridors", "Trips in published corridors", share))
    return facts


def _claim_facts(public: Publication) -> list[Fact]:
    facts = []
    if public.model.weight > 1:
        facts.append(Fact("grain", "Sample weight: trips that the model keeps together", public.model.weight))
    for claim in public.claims:
        terms = claim.error.to_dict()
        size = "no such sum is large enough" if claim.size is None else f"{claim.size:,} trips or more"
        facts.append(Fact(claim.key.replace("error", "size"), f"A sum of {claim.what} needs", claim.size, size))
        text = ", ".join(f"{name} = {value:g}" for name, value in terms.items() if value)
        facts.append(Fact(claim.key, "Its error model", terms, text or "no error"))
    return facts


def _reading(request: Request, measured: Measured, public: Publication, unit: str | None) -> list[str]:
    """`unit` is None where it is one trip."""
    slots, noun, by_rider = request.slots, request.places.noun, unit is not None
    no_exits = measured.exits is not None and not measured.exits.all()
    covered = "the noise and the correction for the cap" if by_rider else "the noise"
    lines = {
        f"A margin covers {covered}. It is an estimate, not a guarantee.": True,
        f"The trips of {unit} beyond {measured.bounds.outer_cap:,} are not counted.": by_rider,
        "Where a category has no known destinations, or too few to tell from none, its alightings are blank.": no_exits,
        "All layers come from one model. Where rows are withheld, the others add up to less than the total.": True,
        f"Boardings and alightings were nearly equal, so they were measured together. A difference between them at "
        f"one {noun} means nothing unless it is larger than their margins.": measured.pooled,
        "An alighting is counted in the time interval in which its trip began.": slots.timed and request.destinations,
        "An interval of the day sums all the days. The date in start_time and end_time is nominal.": bool(
            slots.timed and slots.bands and not slots.bands.dated
        ),
        "Day types follow the date on which a trip began. Public holidays are not kept apart.": slots.day_types,
        f"An area joins neighbouring {noun}s until its count meets the target error, or twice that if it has no "
        "neighbour. Areas differ in size, so compare their counts per square kilometre.": bool(public.areas),
        f"Few {noun}s have enough trips to be split by {' and '.join(slots.names)}. The others have one row for all "
        "their trips. The rows never overlap, so they can be added.": bool(public.places.parts),
        "An area or a corridor is split by time or category only where it has enough trips. Its rows never "
        "overlap, so they can be added.": len(slots) > 1 and bool(public.areas or public.corridors),
        "A pair with no row is withheld, not zero.": bool(public.flows or public.corridors),
        "A corridor is the trips from one district to another. Trips within a district are in no corridor.": bool(
            public.corridors
        ),
        "The two directions of a corridor were measured together.": bool(
            public.corridors and measured.flows and measured.flows.pooled
        ),
    }
    return [line for line, applies in lines.items() if applies]


def _adding_up(request: Request, public: Publication) -> list[str]:
    lines = [
        "The rows of the model are estimates, not real trips. A single row means little: it may show a trip that "
        "nobody made, and a real trip may be missing.",
    ]
    if not public.model.pairs:
        lines.append("The model has origins only. Where trips went was not measured.")
    if public.model.weight > 1:
        lines.append(
            f"To limit the number of rows, trips were shared out in bundles of {public.model.weight:,}, which were cut "
            "where a total needed it. So a small flow shows at only a few of its places and times. The sizes below "
            "allow for that."
        )
    for claim in public.claims:
        if claim.size is None:
            lines.append(f"Sums of {claim.what} cannot be trusted at any size.")
        else:
            lines.append(
                f"Sums of {claim.what} can be trusted from about {claim.size:,} trips: their mean error is then "
                f"{CLAIMED_ERROR:.0%} or less."
            )
    if public.model.rows and len(request.slots) > 1:
        lines.append("Sums by destination and time are less certain, and may differ a little from the other layers.")
    return [
        *lines,
        f"A sum over many nearly empty {request.places.noun}s needs to be larger, because each adds its noise.",
        f"By its error model, a sum S over k {request.places.noun}s has the variance per_place × k + per_count × S + "
        "unevenness² × S × min(S, resolution) + (relative × S)².",
    ]
