"""Measures each busy street by direction and by interval, as finely as its traffic allows."""

import numpy as np

from ...estimate.updating import TINY
from ...privacy.legs import Legs
from ...privacy.lookups import Lookup
from ...privacy.meter import Meter
from ...views.widening import widen
from ..counts import measured_variance
from ..settings import Settings
from . import tuning
from .flow import HOUR, Flow, Layered, StreetRows, Sums


def top_speeds(speed: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The speed of the upper layer, for cells with this mean `speed` that hold so many noise `scales`."""
    headroom = np.maximum(tuning.HEADROOM, tuning.HEADROOM_GROWTH * np.sqrt(scales))
    return np.clip(speed * headroom, tuning.MIDDLES[0], tuning.TOP_SPEED).astype(np.float32)


def measure_street_rows(legs: Legs, meter: Meter, flow: Flow, settings: Settings) -> StreetRows:
    """Spends the rest of ε. A street that is not split has one row, with the figures that the map gave it."""
    grouping, durations, epsilon = flow.model.grouping, settings.band_minutes, meter.remaining
    of_segment = grouping.streets[flow.model.measured.groups] if epsilon else np.full(len(flow.time_rows), -1)
    count, whole = int(of_segment.max()) + 1, flow.sums(grouping.streets)[0]
    minutes, km, _ = flow.by_band(of_segment, count)
    factors = flow.model.counts.factors[flow.model.measured.groups]
    kept, rule = (np.bincount(of_segment + 1, each, count + 1)[1:] for each in (1 / factors, flow.strokes.allowed))
    segments = np.bincount(of_segment + 1, minlength=count + 1)[1:]
    factor, one_way = segments / kept, np.where(np.abs(rule) == segments, np.sign(rule), 0).astype(np.int64)
    scale = float(legs.sensitivity / (epsilon or 1)) * settings.tick_minutes * factor[:, None]
    split = (minutes.sum(axis=1) >= tuning.TWO_WAYS * scale[:, 0]) & (one_way == 0)

    street = np.repeat(np.arange(count, dtype=np.int64), 1 + split)  # of each direction
    back = np.diff(street, prepend=-1) == 0
    minutes, km = (each[street] / (1 + split[street, None]) for each in (minutes, km))
    labels = widen((minutes / scale[street])[..., None], len(durations), lambda sums: sums[..., 0] >= tuning.INTERVAL)
    starts = np.flatnonzero(np.diff(labels.ravel(), prepend=-1))
    (way, first), widths = np.divmod(starts, len(durations)), np.diff(starts, append=labels.size)
    minutes, km, lasting = (np.bincount(labels.ravel(), each.ravel()) for each in (minutes, km, 0 * km + durations))
    numbers = labels[np.flatnonzero(~back)[:, None] + np.outer(split, (0, 1))]
    sign = np.where(split[street], 1 - 2 * back, one_way[street])[way]
    order = np.lexsort((minutes / np.maximum(lasting, TINY), way))  # a jam has few km, but many vehicles present
    quiet, street = order[np.searchsorted(way, way)], street[way]

    sums = Sums(*(each[street] for each in vars(whole).values()))
    if epsilon:
        own = np.bincount(street)[street] > 1
        tops = top_speeds(HOUR * km / (minutes + TINY), minutes / scale[street, 0])
        rows = rows_lookup(numbers, of_segment, settings)
        top = Lookup(np.append(tops, tuning.TOP_SPEED), (rows,))
        table = legs.layers("streets by direction and time interval", rows, len(street), epsilon, [top])
        found = _estimated(Layered(table.times(settings.tick_minutes), tops), factor[street], minutes, km, street, sums)
        pairs = zip(vars(found.with_chance(flow.pace)).values(), vars(sums).values(), strict=True)
        sums = Sums(*(np.where(own, *pair) for pair in pairs))
    return StreetRows(street, sign, first, first + widths, quiet, sums, numbers)


def rows_lookup(numbers: np.ndarray, streets: np.ndarray, settings: Settings) -> Lookup:
    """Gives a leg its row in `numbers` [street, against, band]. Each segment is on one of `streets`, or on −1."""
    table = np.concatenate([numbers, np.full((1, *numbers.shape[1:]), -1)])
    return Lookup(table, (Lookup(streets, ("cell",)), "against", Lookup(settings.band_of_tick, ("tick",))))


def _estimated(
    table: Layered, factor: np.ndarray, minutes: np.ndarray, km: np.ndarray, street: np.ndarray, whole: Sums
) -> Sums:
    """From the model's `minutes` and `km`. The rows of a street are made to add up to its figures, `whole`."""
    cells, usual = np.bincount(street)[street], HOUR * km / (minutes + TINY)

    def adding_up(noisy: np.ndarray, total: np.ndarray) -> np.ndarray:
        values = np.maximum(noisy + (total - np.bincount(street, noisy)[street]) / cells, TINY)
        return np.asarray(values * total / np.bincount(street, values)[street])

    minutes = adding_up(table.minutes * factor, whole.minutes)
    surplus, noise = table.surplus(usual)
    prior = (tuning.ROW_SPREAD * minutes * usual / HOUR / factor) ** 2
    km = adding_up(minutes * usual / HOUR + factor * surplus * prior / (prior + noise + TINY), whole.km)
    added, (surplus, noise) = km * (1 - 1 / factor), table.surplus(HOUR * km / (minutes + TINY))
    of_km = measured_variance(table.km * factor - km, table.km_noise * factor**2, added)
    of_speed = measured_variance(surplus * factor, noise * factor**2, tuning.LONE_SPREAD * added)
    return Sums(minutes, km, of_km, of_speed * (HOUR / (minutes + TINY)) ** 2)
