"""What the log tells the operator. None of it goes into the statement, and none of it reads true data."""

import numpy as np

from .publication import Publication
from .request import Request

ENOUGH = 0.5  # of the trips, in published counts
_MEAN_ERROR_PER_MARGIN = 1 / 3  # for Laplace noise
_FEW_AREAS = 5
_LARGE_CORRECTION = 1.25


def table_name(request: Request) -> str:
    return " × ".join([request.places.noun, *request.slots.names])


def _published_table(request: Request, public: Publication) -> str:
    return request.places.noun if public.places.parts else table_name(request)


def forecast(request: Request) -> list[str]:
    """What the run cannot deliver. It follows from the parameters and the public lists, before any ε is spent."""
    lines = []
    if "areas" in request.layers and not np.isfinite(request.xy).any():
        lines.append("The stops have no positions, so areas and districts cannot follow the map and have no outlines.")
    if not request.destinations and request.layers & {"model", "corridors"}:
        lines.append("With no destinations there are no corridors, and the model has origins only.")
    elif request.destinations and not request.has_flows:
        lines.append(
            f"Flows are not measured{', so the model has origins only' * ('model' in request.layers)}. They cannot be "
            "added later. For them, set OUTPUT_CORRIDORS or OUTPUT_MODEL."
        )
    return lines


def advice(request: Request, public: Publication) -> list[str]:
    """What to use in place of a layer that is mostly withheld."""
    if public.model.correction.least is not None:
        return [
            "There are too few riders for this ε, so every count is withheld. About 300 ÷ ε riders are needed for a "
            "total, and thousands for a map. With UNIT set to a rider's day, a long period can make up for few riders."
        ]
    lines, counts, total = [], public.places.measures[0], public.model.correction.total.value
    share, in_areas = counts.share_shown(), public.areas.measures[0].share_shown() if public.areas else None
    view, noun = public.places, request.places.noun
    if view.parts:
        split = np.count_nonzero(np.bincount(view.parts.rows) > 1)
        but = f", except for the {split:,} that can be split" if split else ""
        lines.append(
            f"A count by {table_name(request)} needs {view.slot_threshold:,} trips at this ε, which too few have. So "
            f"OUTPUT gives each {noun} one count for the whole period{but}. The split by "
            f"{' and '.join(request.slots.names)} is in the totals, the model and the larger areas. "
            "Choose epsilon shows what other settings would give."
        )
    if share < ENOUGH:
        finding = f"The table by {_published_table(request, public)} is mostly withheld: "
        finding += f"it publishes about {share:.0%} of trips."
        if total < 10 * public.places.threshold and (in_areas or 0) < ENOUGH:
            lines.append(f"{finding} There are too few trips for this ε. Use a longer period.")
        elif public.areas and public.areas.areas.published.sum() < _FEW_AREAS:
            lines.append(f"{finding} Areas are few too, as each {noun} adds noise. Use larger cells or zones.")
        elif in_areas is None:
            lines.append(f"{finding} Areas (OUTPUT_AREAS) would show nearly all of them, at no further cost in ε.")
        else:
            lines.append(f"{finding} Do not add it up. Map the areas, which hold about {in_areas:.0%}.")
    if public.flows and (share := public.flows.measures[0].share_shown(total)) < ENOUGH:
        remedy = "Map the corridors." if public.corridors else "OUTPUT_CORRIDORS gives flows between districts."
        finding = f"Flows between {request.places.noun}s are mostly withheld"
        lines.append(f"{finding}: those published hold about {share:.0%} of trips. {remedy}")
    shown = counts.shown & (counts.values > 0)
    if request.target_error and shown.any() and public.model.correction.factor >= _LARGE_CORRECTION:
        typical = float(np.median(counts.margins[shown] / counts.values[shown]))
        if typical * _MEAN_ERROR_PER_MARGIN > request.target_error:
            lines.append(
                f"The correction for the cap is large, so published counts may miss the target error: a typical "
                f"margin is ±{typical:.0%}. A higher MAX_TRIPS makes it smaller, and withholds more counts."
            )
    return lines


def log(request: Request, public: Publication, cap: int | None) -> list[str]:
    """`cap` is None where the unit is one trip."""
    factor, view, places = public.model.correction.factor, public.places, request.places
    lines = []
    if cap:
        lines.append(f"The cap is {cap:,} trips a rider.")
    if cap and factor >= 1.005:
        lines.append(
            f"Riders above the cap had {1 - 1 / factor:.0%} of all trips counted apart, with more noise, and added "
            f"back. That is the correction of ×{factor:.2f}, and every figure includes it."
        )
    if request.target_error and public.model.correction.least is None:
        lines.append(
            f"A count by {_published_table(request, public)} is published from {view.threshold:,} "
            f"trips. {view.places_shown(len(places)).sum():,} of {len(places):,} {places.noun}s have one."
        )
    if outside := np.count_nonzero(request.places.of_stop[:-1] == len(request.places)):
        lines.append(f"Stops that lie in no zone, and so in no zone's count: {outside:,}.")
    return lines
