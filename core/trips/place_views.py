"""Which counts of the model are published by place, by area and for the whole system."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import ceil

import numpy as np

from ..estimate.estimate import Figures
from ..privacy.threshold import threshold
from ..progress import Progress
from ..reading.place_list import Places
from ..result import Layer
from ..views import sums
from ..views.areas import Areas, meets_target, merge_areas
from ..views.outlines import area_layer
from ..views.slots import Parts, Slots
from . import tuning
from .model import Model, Side
from .request import Request


@dataclass(frozen=True)
class PlaceView(sums.View):
    threshold: int  # of the boardings


@dataclass(frozen=True)
class AreaView(sums.View):
    """A row for each of `parts`, whose rows are `areas`."""

    areas: Areas
    parts: Parts


def least_count(request: Request, model: Model, scale: float, one_person: int = 0) -> int:
    """The threshold for a count that has noise of this scale. It is well above the kept trips of `one_person`."""
    if request.target_error is None:
        return 0
    factor = Fraction(f"{model.correction.factor:.2f}")
    least = threshold(Fraction(scale).limit_denominator(10**9) * factor, Fraction(1), request.target_error)
    return max(least, ceil((one_person + tuning.REAL_SCALES * scale) * factor)) if one_person else least


def place_view(request: Request, model: Model, places: Places, slots: Slots, sides: list[Side], cap: int) -> PlaceView:
    found, thresholds, by_slot = [], [], len(slots) > 1
    for side in sides:
        estimate = side.estimate
        labels = np.arange(estimate.values.shape[1], dtype=np.int64) * by_slot
        figures = estimate.by_slot(np.arange(len(places) + 1), len(places), labels)
        if by_slot:
            least = least_count(request, model, side.slot_scale, request.one_person(cap))
            shown = np.repeat(side.own_slots[:-1], len(slots)) & (figures.values >= least)
            crowded = estimate.own.rows * len(slots) + estimate.own.columns
            shown[crowded] |= meets_target(figures.values, figures.variances, 2 * request.merging_target)[crowded]
        else:
            least = least_count(request, model, side.scale)
            shown = figures.values >= least
        variances = figures.variances * np.where(figures.values < 2 * least, tuning.SELECTION, 1)
        figures = Figures(figures.values, variances, shown)
        found.append(figures.where(shown & (figures.margins < figures.values) | (request.target_error is None)))
        thresholds.append(least)
    view = sums.place_view(places.layer, found, slots, request.fields)
    return PlaceView(view.layer, found, thresholds[0])


def area_view(request: Request, model: Model, progress: Progress) -> AreaView:
    """Areas meet the target over all slots together. Those with trips to spare are then split by slot."""
    target, slots, kept = request.merging_target, request.slots, request.kept
    totals = [side.estimate.own.added_to(side.estimate.fitted)[:-1].sum(axis=1) for side in model.sides]
    judged = 1 + (len(totals) > 1 and totals[1].sum() >= tuning.MOSTLY_KNOWN * totals[0].sum())
    by_place = np.column_stack(totals[:judged])
    variances = np.column_stack([_typical_variance(side)[:-1] for side in model.sides[:judged]])
    if kept:
        areas = kept.areas(by_place, variances, target)
    else:
        areas = merge_areas(request.xy, by_place, variances, target, progress=progress.part(0, 0.5))
    groups, enough = np.append(areas.of_place, -1), partial(meets_target, target_error=target)
    parts = sums.widened_parts(model.sides[0].estimate, groups, areas.published, slots, enough)
    whole, found = np.bincount(parts.rows)[parts.rows] == 1, []
    for number, side in enumerate(model.sides):
        figures = side.estimate.sums(groups, parts.numbers)
        suited = whole & (number < judged) | (number == 0)
        suited |= meets_target(figures.values, figures.variances, tuning.ALIGHTING_TOLERANCE * target)
        found.append(
            figures.where(areas.published[parts.rows] & suited & figures.shown | (request.target_error is None))
        )
    layer = area_layer(request.places.layer, request.places.ids, areas, progress.part(0.5, 1))
    view = sums.group_view(kept.with_ids(layer) if kept else layer, found, slots, parts, request.fields, "area")
    return AreaView(view.layer, found, areas, parts)


def _typical_variance(side: Side) -> np.ndarray:
    """Margins allow for riders who use only two places. Areas that were sized for that would be larger than needed."""
    return side.from_noise + tuning.TYPICAL_ALLOWANCE * (side.estimate.variances - side.from_noise)


def total_view(request: Request, model: Model) -> Layer:
    """Boardings include those at stops in no zone. Alightings are those at known places."""
    counted = np.ones(request.rows, bool), np.arange(request.rows) < len(request.places)
    estimates = [(side.estimate, rows) for side, rows in zip(model.sides, counted, strict=False)]
    return sums.total_view(estimates, request.slots, request.fields, "all trips")
