"""Any estimate, summed by place, by group of places and for the whole system."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..estimate.estimate import Estimate, Figures
from ..estimate.updating import TINY, summed
from ..publishing.listing import joined, result_field
from ..result import Layer
from .fields import Fields
from .slots import Parts, Slots
from .widening import widen

_TIMES = ("band", "start_time", "end_time")
Enough = Callable[[np.ndarray, np.ndarray], np.ndarray]  # judges values by their variances


@dataclass(frozen=True)
class View:
    """A layer, with the figures of each measure in its rows."""

    layer: Layer
    measures: list[Figures]


def place_view(places: Layer, measures: list[Figures], slots: Slots, fields: Fields) -> View:
    """A row for every place and slot, so that which rows exist says nothing."""
    place, slot = np.divmod(np.arange(len(places.table) * len(slots), dtype=np.int64), len(slots))
    layer, times = places.take(place), slots.columns().iloc[slot].reset_index(drop=True)
    table = joined(dict(layer.table), dict(times), fields.columns(measures, slots, slots.each()))
    return View(replace(layer, table=table), measures)


def widened_parts(estimate: Estimate, groups: np.ndarray, wanted: np.ndarray, slots: Slots, enough: Enough) -> Parts:
    """Cuts the slots of each `wanted` group of rows into parts that are `enough`. The other groups stay whole.

    The variances that decide this add up over slots. They are never less than those of `Estimate.sums`.
    """
    count, each = len(wanted), np.arange(len(slots), dtype=np.int64)
    if not estimate.resolutions or not count:
        return Parts.of(np.repeat(np.arange(count, dtype=np.int64)[:, None], len(slots), axis=1))
    groups, finest = np.where((groups < 0) | (groups > count), count, groups), estimate.resolutions[-1]
    values, fitted = (summed(table, groups, each)[:count] for table in (estimate.values, estimate.fitted))
    cells = np.arange(count * len(slots), dtype=np.int64).reshape(count, -1)
    measured, left = (terms.reshape(count, -1) for terms in finest.of_sums(estimate.fitted, groups, cells))
    own = estimate.own
    inside = groups[own.rows] < count
    np.add.at(measured, (groups[own.rows[inside]], own.columns[inside]), own.variances[inside])
    of_places = np.sqrt(np.bincount(groups, estimate.variances)[:count, None]) * fitted
    of_places /= fitted.sum(axis=1, keepdims=True) + TINY
    of_kinds = np.zeros(values.shape) + np.inf
    if slots.groups > 1:
        of_kinds = estimate.by_slot(groups, count, slots.group).variances.reshape(count, -1)[:, slots.group]
    terms = [values, fitted, measured, left, of_places, np.minimum(of_kinds / slots.per_group, 1e100), 1 + 0 * left]

    def judge(sums: np.ndarray) -> np.ndarray:
        values, fitted, measured, left, of_places, of_kinds, width = np.moveaxis(np.maximum(sums, 0), -1, 0)
        variances = measured + finest.within(left) + of_places**2 * np.minimum(left / (fitted + TINY), 1)
        variances += estimate.correction.shared_variance(fitted)
        if slots.groups > 1:
            variances = np.where(width % slots.per_group == 0, np.minimum(variances, of_kinds), variances)
        return enough(values, variances) & (values > 0)

    return Parts.of(widen(np.stack(terms, axis=-1) * wanted[:, None, None], slots.per_group, judge))


def group_view(groups: Layer, measures: list[Figures], slots: Slots, parts: Parts, fields: Fields, noun: str) -> View:
    """A row for each of `parts`. Where there are several slots, a field named after `noun` repeats each group's sum."""
    layer, totals = groups.take(parts.rows), {}
    for name, figures in zip(fields.prefixes, measures, strict=True):
        if len(slots) > 1:
            total, withheld = np.bincount(parts.rows, figures.values), np.bincount(parts.rows, figures.shown) == 0
            totals[result_field(name, f"{noun}_total")] = pd.arrays.IntegerArray(total.astype(np.int64), withheld)
    by_part = {name: column[parts.rows] for name, column in totals.items()}
    table = joined(dict(layer.table), dict(slots.columns(parts)), fields.columns(measures, slots, parts), by_part)
    return View(replace(layer, table=table), measures)


def total_view(estimates: Sequence[tuple[Estimate, np.ndarray]], slots: Slots, fields: Fields, whole: str) -> Layer:
    """The whole system: in all, by each kind of slot, and by all of them together.

    Each estimate comes with the rows that count. `whole` names the first total.
    """
    kinds = {"category": slots.category, "day type": slots.day_type, "band": slots.band}
    kinds = {name: labels for name, labels in kinds.items() if labels.any() or name in slots.group_names}
    together = {" and ".join(kinds): np.arange(len(slots))} if len(kinds) > 1 else {}
    tables = []
    for name, labels in {whole: np.zeros(len(slots), np.int64), **kinds, **together}.items():
        parts = Parts.of(labels[None])
        found = [estimate.sums(np.where(rows, 0, -1), parts.numbers) for estimate, rows in estimates]
        described = dict(slots.columns(parts))
        if "band" not in name and slots.timed:
            described |= {key: described[key].where(np.zeros(parts.count, bool)) for key in _TIMES if key in described}
        tables.append(joined({"total_of": [name] * parts.count}, described, fields.columns(found, slots, parts)))
    return Layer(pd.concat(tables, ignore_index=True))
