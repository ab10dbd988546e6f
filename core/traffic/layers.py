"""The published views of the model: streets, areas for the rest, totals, and the model's own rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..estimate.estimate import Figures
from ..network.graph import Network
from ..network.street_layer import id_lists, street_layer
from ..reading.names import NAME
from ..reading.place_list import Places
from ..result import Layer
from ..views.areas import Areas
from ..views.names import group_names
from .counts import measured_variance
from .intervals import ROWS_AT_ONCE, street_intervals
from .model import Model
from .outlines import road_outlines
from .settings import Settings

_TENTHS = 10  # the model's rows are whole tenths of a minute


@dataclass(frozen=True)
class Views:
    """`street_rows` and `area_rows` give each segment's row in the layers "output" and "areas", or −1."""

    layers: dict[str, Layer]
    street_rows: np.ndarray
    area_rows: np.ndarray
    band_spans: np.ndarray  # [row of "bands", 2]: its first band, and the one after its last


def views(model: Model, network: Network, segments: Layer, name_field: str | None, settings: Settings) -> Views:
    """`segments` has the id in its first column."""
    shown, ids = measured_views(model, network, segments, name_field, settings), segments.table.iloc[:, :1]
    totals = in_tenths(model.by_segment)
    rows = model_rows(lambda part: totals[part, None] * model.profiles[model.profile_of[part]], ids, settings)[0]
    shown.layers.update(segments=replace(segments, table=ids.assign(vehicle_minutes=totals)), model=Layer(rows))
    return shown


def measured_views(
    model: Model, network: Network, segments: Layer, name_field: str | None, settings: Settings
) -> Views:
    """The layers that have margins."""
    groups = model.measured.groups
    streets = _streets(model, network, segments, name_field)
    bands, band_spans = _street_bands(model, streets, settings)
    layers = {
        "output": streets,
        "bands": bands,
        "areas": _areas(model, network, segments, name_field),
        "totals": _totals(model, settings),
    }
    return Views(layers, model.grouping.streets[groups], model.grouping.areas[groups], band_spans)


def _figures(minutes: np.ndarray, variances: np.ndarray) -> dict[str, np.ndarray]:
    """A margin is rounded up, which also covers the rounding of its value."""
    return {
        "vehicle_minutes": minutes.round(1),
        "margin95": Figures(minutes, variances, np.isfinite(variances)).margins,
    }


def _road_figures(model: Model, network: Network, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Of streets or areas, where each group is in one of `rows` or −1."""
    shared, excess, variances = model.counts.sums(rows)
    minutes, km = shared + excess, np.bincount(rows[model.measured.groups] + 1, network.lengths)[1:] / 1000
    return _figures(minutes, variances) | {"per_km": (minutes / km).round(1), "length_km": km.round(4)}


def _streets(model: Model, network: Network, segments: Layer, name_field: str | None) -> Layer:
    grouping = model.grouping
    rows, chosen = grouping.streets[model.measured.groups], np.arange(len(grouping.street_ids))
    layer = street_layer(segments, rows, chosen)
    table = layer.table.assign(street_id=grouping.street_ids, **_road_figures(model, network, grouping.streets))
    if name_field:
        table["name"] = segments.table[name_field].groupby(rows).first().reindex(chosen).array
    return replace(layer, table=table)


def _street_bands(model: Model, streets: Layer, settings: Settings) -> tuple[Layer, np.ndarray]:
    """Each street in each of its intervals. A row that only the model gives has no margin."""
    street, first, after, minutes, variances = street_intervals(model, settings.band_minutes)
    layer, elapsed = streets.take(street), np.append(0, np.cumsum(settings.band_minutes))
    figures, vehicles = _figures(minutes, variances), minutes / (elapsed[after] - elapsed[first])
    table = pd.concat([layer.table[["street_id"]], settings.bands.columns(first, after)], axis=1).assign(
        **figures,
        vehicles_per_km=(vehicles / layer.table["length_km"].to_numpy(float)).round(3),
        basis=np.where(np.isfinite(variances), "measured", "modelled").astype(object),
    )
    return replace(layer, table=table), np.column_stack([first, after])


def _areas(model: Model, network: Network, segments: Layer, name_field: str | None) -> Layer:
    """The traffic that is on no street, by area."""
    groups, rows, regions = model.measured.groups, model.grouping.areas, model.grouping.regions
    chosen = np.arange(rows.max() + 1, dtype=np.int64)
    members = pd.Series(id_lists(segments.table.iloc[:, 0], rows[groups], chosen), dtype=object)
    table = pd.DataFrame({"area_id": chosen + 1, "segment_ids": members, **_road_figures(model, network, rows)})
    if name_field:
        inside, id_field = np.flatnonzero(rows[groups] >= 0), str(segments.table.columns[0])
        named = pd.DataFrame({id_field: segments.table[id_field], NAME: segments.table[name_field]})
        listed = Places(Layer(named).take(inside), id_field, "segment")
        table[NAME] = pd.Series(group_names(listed, rows[groups][inside], model.by_segment[inside]), dtype=object)
    anchors = network.middles_of(groups)[groups] if model.measured.has_streets else network.middles
    shapes = road_outlines(network, segments, Areas(regions.of_place[groups], regions.published), anchors)
    return Layer(table, shapes[regions.published], segments.crs, dimensions=2)


def _totals(model: Model, settings: Settings) -> Layer:
    """The whole period, and then each band."""
    count, counts, noisy = len(settings.bands), model.counts, model.measured.by_band
    minutes, kept = (
        np.bincount(model.profile_of, each, len(model.profiles)) @ model.profiles
        for each in (model.by_segment, model.by_segment / counts.factors[model.measured.groups])
    )
    variances = measured_variance(noisy.values.sum(axis=0) - kept, len(noisy.values) * noisy.variance, minutes - kept)
    first, after = np.append(0, np.arange(count)), np.append(count, np.arange(count) + 1)
    rows = np.arange(count + 1 if count > 1 else 1)
    minutes, durations = (
        np.append(counts.total.value, minutes),
        np.append(settings.band_minutes.sum(), settings.band_minutes),
    )
    table = settings.bands.columns(first, after).assign(
        **_figures(minutes, np.append(counts.total.variance, variances)),
        vehicles=(minutes / np.maximum(durations, 1e-9)).round(2),
    )
    table.insert(0, "scope", np.where(first + count == after, "period", "band").astype(object))
    return Layer(table.iloc[rows])


def _tenths(minutes: np.ndarray) -> np.ndarray:
    """Whole tenths. The remainder is carried along the last axis, so that sums stay right."""
    return np.diff(np.round(np.cumsum(minutes, axis=-1) * _TENTHS), prepend=0)


def in_tenths(minutes: np.ndarray) -> np.ndarray:
    return _tenths(minutes) / _TENTHS


def model_rows(
    by_band: Callable[[slice], np.ndarray], ids: pd.DataFrame, settings: Settings
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The rows that are not 0, and the segment and the band of each. `by_band` gives the minutes of some segments."""
    count = len(settings.bands)
    # Each segment rounds at another point, or all the faint ones would have their tenth in the middle of the day.
    offsets = (np.arange(len(ids)) * (5**0.5 - 1) / 2 % 1 - 0.5) * 0.99 / _TENTHS
    parts = []
    for first in range(0, len(ids), block := max(1, ROWS_AT_ONCE // count)):
        part = slice(first, first + block)
        minutes = by_band(part)
        minutes[:, 0] += offsets[part]
        tenths = _tenths(minutes)
        segment, band = np.nonzero(tenths > 0)
        parts.append(((first + segment).astype(np.int32), band.astype(np.int32), tenths[segment, band] / _TENTHS))
    segment, band, minutes = map(np.concatenate, zip(*parts, strict=True))
    times = settings.bands.columns()
    columns = {name: ids[name].array.take(segment) for name in ids}
    columns |= {name: times[name].array.take(band) for name in ("start_time", "end_time")}
    return pd.DataFrame(columns | {"vehicle_minutes": minutes}, copy=False), segment, band
