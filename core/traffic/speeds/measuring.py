"""What a release with speeds measures. The tables are those of `traffic.measuring`, with each cell in layers.

A minute at the speed v is shared between the two layers whose speeds lie around v. So the layers add up to the
minutes, and their speeds give the km. The nearer those speeds are to the real ones, the less noise the km have. A
first small table therefore finds the fleet's pace, and the later ones take their speeds from the map.
"""

from copy import copy
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ...estimate.correction import Correction
from ...estimate.shrinkage import Posterior, shrink
from ...estimate.totals import with_total
from ...estimate.updating import TINY
from ...matching.strokes import Strokes
from ...network.graph import Network
from ...network.prior import estimate_counts
from ...privacy.legs import SLOTS, Legs, window_slots
from ...privacy.lookups import Lookup, along
from ...privacy.measurement import Measurement
from ...privacy.meter import Meter
from ...progress import Progress
from ..measuring import BY_TIME, Measurements, Survey, time_axes
from ..model import fit_model
from ..settings import Settings
from ..tuning import LEAST_EXCESS
from . import tuning
from .flow import Flow, GroupSpeeds, Layered, Pace, StreetRows
from .priors import middle_shares, neighbourhoods, time_factors
from .street_rows import measure_street_rows, top_speeds

_APART = 1e6  # metres by which fast roads are set aside, so that they share no district with slow ones


def fit_flow(
    legs: Legs, meter: Meter, network: Network, strokes: Strokes, settings: Settings, progress: Progress
) -> tuple[Flow, StreetRows]:
    minutes, bands = settings.tick_minutes, int(np.count_nonzero(settings.band_minutes))

    def scale(epsilon: Fraction) -> float:
        return float(legs.sensitivity / epsilon) * minutes * tuning.NOISE

    survey = Survey.take(legs, meter, network, minutes, tuning.NOISE * tuning.FAINT_GROWTH)
    pace = _pace(legs, tuning.PACE_SHARE * meter.epsilon, survey.total, settings)
    for_streets = meter.remaining * tuning.STREET_SHARE * (survey.has_streets and not pace.too_slow)
    for_time = meter.remaining * (tuning.TIME_SHARE + tuning.STREET_SHARE) - for_streets
    epsilon = meter.remaining - for_time - for_streets
    groups, middle = (
        survey.groups(scale(epsilon) * (tuning.RUN_GROWTH if survey.has_streets else 1)),
        float(np.clip(tuning.MIDDLE_RATIO * pace.speed, *tuning.MIDDLES)),
    )
    lookup, speeds = Lookup(groups, ("cell",)), (middle, tuning.TOP_SPEED)
    table = legs.layers(survey.name, lookup, int(groups.max()) + 1, epsilon, speeds, survey.blocking(groups))
    table = table.times(minutes)
    top = _top_layer(table, survey, groups)
    by_group = _under_way(table, table.values[1] + table.values[2] + top.mean)
    estimates, shares, look = survey.estimates(groups, by_group, scale(for_time), bands)
    progress(0.5)
    speed = _speeds(table, middle, top, estimates.mean, network, strokes, groups)
    found = GroupSpeeds(table, middle, top, speed, _rest(table, estimates.mean))

    fast = speed > tuning.FAST_ROAD * np.average(speed, weights=estimates.mean + TINY)
    xy = network.middles_of(groups) + _APART * fast[:, None]
    districts = survey.districts(xy, estimates.mean, look, tuning.DISTRICT_GROWTH * scale(for_time), bands)
    axes = time_axes(groups, look, districts, settings)
    (lookup, cells), rows, by_segment = along(axes), axes[0].positions, estimates.mean[groups] * shares + TINY
    in_row = np.bincount(rows, by_segment, len(cells)) + TINY
    row_speed = np.bincount(rows, by_segment * speed[groups], len(cells)) / in_row
    tops = top_speeds(row_speed, in_row / bands / scale(for_time))
    timed = legs.layers(BY_TIME, lookup, cells.size, for_time, [Lookup(tops[rows], ("cell",))]).times(minutes)
    by_time = Layered(replace(timed, values=timed.values[:, cells]), tops[:, None])
    by_band = _under_way(timed, by_time.minutes, 2**0.5)

    correction = Correction.of([*survey.tables, by_group, by_band], legs.bounds, unit=settings.step_minutes)
    measured = Measurements(
        survey.has_streets, groups, shares, by_group, estimates, districts, look, by_band, correction, xy
    )
    apart = copy(network)  # no street is both fast and slow
    apart.classes = np.where(network.classes < 0, 0, 2 * network.classes + 2) + fast[groups]
    share = tuning.STRICTER if survey.has_streets else tuning.FAINT_STRICTER
    stricter = replace(settings, target_error=share * settings.target_error)
    model = fit_model(measured, apart, stricter, tuning.STREET_SDS)
    flat = np.tile(settings.band_minutes / settings.band_minutes.sum(), (len(cells), 1))
    classes = np.bincount(rows, by_segment * fast[groups], len(cells)) > in_row / 2
    flow = _timed(Flow(model, pace, strokes, found, by_time, rows, np.ones(flat.shape), flat), classes, settings)
    progress(0.9)
    return flow, measure_street_rows(legs, meter, flow, settings)


def _pace(legs: Legs, epsilon: Fraction, total: float, settings: Settings) -> Pace:
    """The mean speed, and how much of the time lies in legs of each length. Both lean on what is usual."""
    step_slots, least = settings.step * SLOTS // settings.tick, np.array(tuning.LEG_SLOTS)
    classes = np.searchsorted(least[1:], np.arange(window_slots(step_slots // SLOTS) + 1), "right")
    lookup = Lookup(classes, ("slots",))
    table = legs.layers("the pace of the fleet", lookup, len(least), epsilon, [tuning.TOP_SPEED])
    table, total = table.times(settings.tick_minutes), total + TINY
    noise = len(least) * table.variance * (tuning.TOP_SPEED / total) ** 2
    surprise = tuning.TOP_SPEED * table.values[2].sum() / total - tuning.USUAL_SPEED
    speed = tuning.USUAL_SPEED + surprise * tuning.USUAL_SPREAD**2 / (tuning.USUAL_SPREAD**2 + noise)
    weights = np.maximum(table.values[1:].sum(axis=0) - 3 * table.scale, 0)
    weights[classes[step_slots]] += table.scale
    slots = np.where(np.arange(len(least)) == classes[step_slots], step_slots, least)
    on_street, in_all = (
        float(np.average(each, weights=weights)) for each in (tuning.STREET_ERRORS, tuning.WHOLE_ERRORS)
    )
    leg_minutes = np.average(slots, weights=weights) * settings.tick_minutes / SLOTS
    return Pace(float(speed), float(leg_minutes), on_street, in_all, settings.step > tuning.LONGEST_STEP)


def _under_way(table: Measurement, values: np.ndarray, noise: float = tuning.NOISE) -> Measurement:
    """The sum of the layers that are under way, as if it were one table with more noise."""
    excess = table.excess
    if excess:
        excess = replace(excess, values=excess.values[1:].sum(axis=0), scale=excess.scale * 3**0.5)
    return replace(table, values=values, scale=table.scale * noise, excess=excess)


def _top_layer(table: Measurement, survey: Survey, groups: np.ndarray) -> Posterior:
    """It is empty but on fast roads, so a prior takes away most of its noise. What that leaves must not add up."""
    noisy = table.values[3]
    if survey.has_streets:
        top = estimate_counts(survey.network, noisy, table.scale, groups).counts
    else:
        top = shrink(noisy, table.scale)
    clear = top.mean[top.mean > 3 * top.sd].sum()
    return Posterior(with_total(top.mean, top.sd**2, min(max(noisy.sum(), clear), top.mean.sum())), top.sd)


def _speeds(
    table: Measurement,
    middle: float,
    top: Posterior,
    minutes: np.ndarray,
    network: Network,
    strokes: Strokes,
    groups: np.ndarray,
) -> np.ndarray:
    """Of each group, which has so many `minutes` under way."""
    first, scale = np.unique(groups, return_index=True)[1], table.scale
    own = top.mean**3 / (top.mean**2 + (tuning.CLEAR_TOP * top.sd) ** 2 + TINY)
    at_top = np.minimum(own / (minutes + top.sd / 2 + TINY), 1)
    density = np.log(minutes / np.bincount(groups, network.exposure) + 1e-4 * scale + TINY)
    length = np.log(strokes.lengths[strokes.of_segment[first]])
    traits = [np.sqrt(at_top), *((each - np.average(each, weights=minutes + TINY)) / 4 for each in (density, length))]
    sizes, labels = minutes * (1 - at_top) / scale, neighbourhoods(network, strokes, groups)
    shares = middle_shares(table.values[1] / scale, table.values[2] / scale, sizes, labels, traits)
    # What may be noise in the top layer goes to fast and busy roads, or the quietest would seem the fastest.
    likely = (1 - at_top) * shares**tuning.TOP_POWER
    at_top = np.minimum(at_top + likely * _rate(table.values[3] - own, likely * minutes), 1)
    return np.asarray(np.maximum(middle * shares * (1 - at_top) + tuning.TOP_SPEED * at_top, tuning.SLOWEST))


def _rate(noisy: np.ndarray, exposure: np.ndarray) -> float:
    """How much of `noisy` there is for each unit of `exposure`. Cells with little of it would only add noise."""
    order = np.argsort(exposure)
    telling = order[np.cumsum(exposure[order]) >= tuning.LEAST_TELLING * exposure.sum()]
    return max(float(noisy[telling].sum() / (exposure[telling].sum() + TINY)), 0)


def _rest(table: Measurement, minutes: np.ndarray) -> Posterior:
    """The minutes that are not under way. Those of single people are spread over all traffic, to hide their places."""
    octaves = np.log2(np.clip(minutes / table.scale, 1, 2**10)).astype(np.int64)
    shared = shrink(table.values[0], table.scale, groups=octaves)
    lone = shrink((table.excess or table).values[0], table.scale).mean
    lone *= lone > LEAST_EXCESS * table.scale
    mean = with_total(shared.mean, shared.sd**2, min(max(table.values[0].sum(), 0), shared.mean.sum()))
    spread = lone.sum() * minutes / (minutes.sum() + TINY)
    return Posterior(mean + spread, np.hypot(shared.sd, spread))


def _timed(flow: Flow, classes: np.ndarray, settings: Settings) -> Flow:
    """Fits the speeds and the rest by time, which are even in `flow`. Each row's level stays that of the map."""
    table, factor, length = flow.by_time, flow.model.measured.correction.factor, settings.bands.minutes
    minutes, km, rest = flow.by_band(flow.time_rows, len(classes)) / factor
    surplus, noise = table.surplus(60 * km.sum(axis=1, keepdims=True) / (minutes.sum(axis=1, keepdims=True) + TINY))
    surplus -= surplus.sum(axis=1, keepdims=True) * km / (km.sum(axis=1, keepdims=True) + TINY)
    speeds = time_factors(surplus, km, noise, classes.astype(np.int64), tuning.SPEED_SPREADS, length)
    surplus = table.table.values[0] - table.table.values[0].sum(axis=1, keepdims=True) * flow.rest_shares
    noise, same = np.array(table.table.variance), np.zeros(len(classes), np.int64)
    shares = flow.rest_shares * (time_factors(surplus, rest, noise, same, tuning.REST_SPREADS, length) + TINY)
    return replace(flow, speed_factors=np.maximum(speeds, 0.1), rest_shares=shares / shares.sum(axis=1, keepdims=True))
