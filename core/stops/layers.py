"""The published layers of stop counts. They read the noisy counts [stop, field] in steps, which may be negative."""

from dataclasses import replace

import numpy as np

from ..estimate.shrinkage import MARGIN_PER_SD
from ..progress import Progress
from ..publishing.listing import count_columns, joined
from ..reading.place_list import Places
from ..result import Layer
from ..views.areas import ISOLATED, Areas, meets_target, merge_areas
from ..views.kept_groups import KeptGroups
from ..views.outlines import area_layer, neighbours, positions_in_metres
from .settings import StopSettings

_SHARE_SERVED = 0.95
_ROW = "(row)"


def stop_layer(stops: Layer, noisy: np.ndarray, withheld: np.ndarray, settings: StopSettings) -> Layer:
    columns = _columns(noisy, withheld, np.full(len(noisy), settings.margin), settings)
    return replace(stops, table=joined(dict(stops.table), columns))


def areas_layer(
    stops: Layer,
    id_field: str | None,
    noisy: np.ndarray,
    settings: StopSettings,
    kept: KeptGroups | None,
    progress: Progress,
) -> Layer:
    """Stops without an id are listed by their row in the layer of stops, from 1."""
    target = float(settings.target_error)
    variances = np.full(len(noisy), settings.variance)
    counts = noisy[:, _main_fields(noisy)]
    if kept:
        areas = kept.areas(noisy, variances, target)
    else:
        xy = positions_in_metres(stops)
        areas = merge_areas(xy, counts, variances, target, neighbours(stops, xy), progress.part(0, 0.5))
    listed = Places(stops, id_field) if id_field else _numbered(stops)
    layer, sums = area_layer(listed, areas, counts.sum(axis=1), progress.part(0.5, 1)), areas.sums(noisy)
    sizes = _sizes(areas)
    errors = settings.variance * sizes[:, None]
    isolated = areas.published & ~meets_target(areas.sums(counts), errors, target).all(axis=1)
    targets = kept.loosened(target) if kept else np.where(isolated, ISOLATED, 1)[:, None] * target
    withheld = ~meets_target(sums, errors, targets)
    if kept:
        layer = kept.with_ids(layer)
    else:
        withheld[sizes == 1] = sums[sizes == 1] < settings.threshold
    return replace(
        layer, table=joined(dict(layer.table), _columns(sums, withheld, _margins(sizes, settings), settings))
    )


def _numbered(stops: Layer) -> Places:
    rows = stops.table.assign(**{_ROW: np.arange(1, len(stops.table) + 1)})
    return Places(replace(stops, table=rows), _ROW, numbered=True)


def totals_layer(noisy: np.ndarray, settings: StopSettings) -> Layer:
    """One row, never withheld. It counts the withheld stops too."""
    sums = noisy.sum(axis=0, keepdims=True)
    columns = _columns(sums, np.zeros(sums.shape, bool), _margins(np.array([len(noisy)]), settings), settings)
    return Layer(joined({"total": ["all stops"]}, columns))


def _main_fields(noisy: np.ndarray) -> np.ndarray:
    """The busiest fields, which hold nearly all boardings. A field for the night would make every area huge."""
    totals = np.maximum(noisy.sum(axis=0), 0)
    order = np.argsort(-totals, kind="stable")
    return order[: np.searchsorted(np.cumsum(totals[order]), _SHARE_SERVED * totals.sum()) + 1]


def _sizes(areas: Areas) -> np.ndarray:
    return np.bincount(areas.of_place, minlength=len(areas))


def _margins(stops: np.ndarray, settings: StopSettings) -> np.ndarray:
    """Of the sum over so many stops."""
    return np.where(stops == 1, settings.margin, np.ceil(10 * MARGIN_PER_SD * np.sqrt(settings.variance * stops)) / 10)


def _columns(totals: np.ndarray, withheld: np.ndarray, margins: np.ndarray, settings: StopSettings) -> dict:
    columns: dict[str, object] = {}
    for field, name in enumerate(settings.fields):
        counts = settings.as_counts(np.maximum(totals[:, field], 0), field)
        named = name if len(settings.fields) > 1 else None
        columns |= count_columns(named, counts, withheld[:, field], settings.as_counts(margins, field))
    return columns
