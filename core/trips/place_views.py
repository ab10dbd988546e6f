"""Which counts of the model are published by place, by area and for the whole system."""

from dataclasses import dataclass, replace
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
from ..views.outlines import area_layer, neighbours
from ..views.slots import Parts, Slots
from . import tuning
from .model import Model, Side
from .place_parts import finest_parts
from .request import Request


@dataclass(frozen=True)
class PlaceView(sums.View):
    """A row for each place and slot or, where that would be nearly empty, for each of `parts`."""

    threshold: int  # of the boardings; with `parts`, of a row that has all slots
    slot_threshold: int
    parts: Parts | None = None

    def places_shown(self, places: int) -> np.ndarray:
        shown = np.any([side.shown for side in self.measures], axis=0)
        return np.bincount(self.parts.rows, shown) > 0 if self.parts else shown.reshape(places, -1).any(axis=1)


@dataclass(frozen=True)
class AreaView(sums.View):
    """A row for each of `parts`, whose rows are `areas`."""

    areas: Areas
    parts: Parts


def least_count(request: Request, correction: float, scale: float, one_person: int = 0) -> int:
    """The threshold for a count that has noise of this scale. It is well above the kept trips of `one_person`."""
    if request.target_error is None:
        return 0
    factor = Fraction(f"{correction:.2f}")
    least = threshold(Fraction(scale).limit_denominator(10**9) * factor, Fraction(1), request.target_error)
    return max(least, ceil((one_person + tuning.REAL_SCALES * scale) * factor)) if one_person else least


def place_view(request: Request, model: Model, places: Places, slots: Slots, sides: list[Side], cap: int) -> PlaceView:
    one_person, factor = request.one_person(cap), model.correction.factor
    least = [least_count(request, factor, side.scale) for side in sides]
    found = whole = [_whole(request, side, len(places), each) for side, each in zip(sides, least, strict=True)]
    in_slot = least
    if len(slots) > 1:
        in_slot = [least_count(request, factor, side.slot_scale, one_person) for side in sides]
        found = [_by_slot(request, side, each) for side, each in zip(sides, in_slot, strict=True)]
        if request.target_error and (share := found[0].share_shown()) < tuning.NEARLY_EMPTY:
            shown = np.any([each.shown for each in found], axis=0).reshape(len(places), -1)
            enough = partial(_enough, request, least_count(request, factor, sides[0].scale, one_person))
            parts = finest_parts(sides[0].estimate, slots, shown, whole[0].shown, enough)
            wider = [_by_part(request, parts, enough, *each) for each in zip(sides, whole, found, strict=True)]
            if wider[0].share_shown() > tuning.WORTH_WIDENING * share:
                view = sums.group_view(places.layer, wider, slots, parts, request.fields, "place")
                return PlaceView(view.layer, wider, least[0], in_slot[0], parts)
    return PlaceView(sums.place_view(places.layer, found, slots, request.fields).layer, found, in_slot[0], in_slot[0])


def _whole(request: Request, side: Side, places: int, least: int) -> Figures:
    figures = side.estimate.by_slot(np.arange(places + 1), places, np.zeros(side.estimate.values.shape[1], np.int64))
    return _selected(request, figures.where(figures.values >= least), least)


def _by_slot(request: Request, side: Side, least: int) -> Figures:
    estimate, slots = side.estimate, len(request.slots)
    figures = estimate.by_slot(np.arange(request.rows), len(request.places), np.arange(slots, dtype=np.int64))
    shown = np.repeat(side.own_slots[:-1], slots) & (figures.values >= least)
    crowded = estimate.own.rows * slots + estimate.own.columns
    shown[crowded] |= meets_target(figures.values, figures.variances, 2 * request.merging_target)[crowded]
    return _selected(request, figures.where(shown), least)


def _enough(request: Request, least: int, values: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return np.asarray((values >= least) & meets_target(values, variances, request.merging_target))


def _by_part(
    request: Request, parts: Parts, enough: sums.Enough, side: Side, whole: Figures, by_slot: Figures
) -> Figures:
    """A part that is a whole place is judged as such. Any other must be `enough`, or be a slot that was shown."""
    runs = side.estimate.sums(np.arange(request.rows), parts.numbers)
    runs = _selected(request, runs.where(enough(runs.values, runs.variances)), 0)
    slots, width = np.arange(len(request.slots)), np.bincount(parts.part)
    cells = parts.rows * len(slots) + parts.reduced(np.minimum, slots)
    cases = [width == len(slots), (width == 1) & by_slot.shown[cells]]
    return Figures(
        runs.values,
        np.select(cases, [whole.variances[parts.rows], by_slot.variances[cells]], runs.variances),
        np.select(cases, [whole.shown[parts.rows], by_slot.shown[cells]], runs.shown),
    )


def _selected(request: Request, figures: Figures, least: int) -> Figures:
    """Widens the margins near the threshold, and withholds a count that is no larger than its margin."""
    variances = figures.variances * np.where(figures.values < 2 * least, tuning.SELECTION, 1)
    figures = replace(figures, variances=variances)
    return figures.where(figures.shown & (figures.margins < figures.values) | (request.target_error is None))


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
        links = neighbours(request.places.layer, request.xy)
        areas = merge_areas(request.xy, by_place, variances, target, links, progress.part(0, 0.5))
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
    layer = area_layer(request.places, areas, by_place.sum(axis=1), progress.part(0.5, 1))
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
