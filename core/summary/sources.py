"""Turns the layers and the statement of each kind of release into estimates, by the name of what they measure."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError
from ..estimate.shrinkage import MARGIN_PER_SD
from ..publishing.listing import result_field
from ..publishing.published import MADE_BY, STOP_COUNTS, TRAFFIC, PublishedRelease
from ..views.sum_error import SumError
from .estimates import ByBand, Estimates
from .withheld import share_out

_REGIONAL_ANEW = 0.5  # of the error that neighbouring stops share
_CORRECTION_UNEVENNESS, _CORRECTION_BLOCKS = 0.3, 100
_QUIET, _QUIET_LEANING = 0.1, 0.4  # of a measured run's traffic, and of a quiet segment's estimate
_OTHER_KINDS = (
    "{} must be a release of stop counts, trips or road traffic. A stream has no error model for sums: for an archive "
    "of positions, use Privatize road traffic. A cloaked feed has no noise and no margins, so sum it with QGIS's own "
    "tools. To sum a summary again, start from its release."
)


def estimates_of(release: PublishedRelease, name: str, timed: bool) -> dict[str, Estimates]:
    """`name` is the parameter, for messages. Unless they are `timed`, a large model of traffic is not read."""
    if release.algorithm not in MADE_BY:
        raise InputError(_OTHER_KINDS.format(name))
    if release.algorithm == TRAFFIC:
        return _traffic(release, name, timed)
    return _stop_counts(release, name) if release.algorithm == STOP_COUNTS else _trips(release)


def _stop_counts(release: PublishedRelease, name: str) -> dict[str, Estimates]:
    fields, facts = release.facts["count_fields"], release.facts
    all_days, found = facts.get("days", [1] * len(fields)), {}
    # The stated error is that of the field whose totals move in the largest steps.
    steps = np.multiply(all_days, facts["count_steps"]) if "count_steps" in facts else np.ones(len(fields))
    for field, days, step in zip(fields, all_days, (steps / steps.max()).tolist(), strict=True):
        error = SumError(per_place=facts["sum_error"]["per_place"] * step**2)
        prefix = field if len(fields) > 1 else None
        column = result_field(prefix, "noisy_count")
        stops = _numbers(release.layers["output"].table[column]) * days
        areas, sums, variances = _group_figures(release, column, result_field(prefix, "margin95"))
        if "totals" in release.layers:
            total = _numbers(release.layers["totals"].table[column])[0] * days
        elif np.isnan(stops).any():
            raise _missing(name, "OUTPUT_TOTALS", "count the withheld stops")
        else:
            total = stops.sum()
        most = np.inf if facts["suppress_on"] == "expected" else release.figures["thresholds"][field] * days
        counts, pools = share_out(stops, areas[:-1], sums * days, total, error.per_place, most)
        total_variance = error.per_place * len(stops)
        found[field] = Estimates(counts, error, total_variance, areas, variances * days**2, pools, days=days)
    return found


def _trips(release: PublishedRelease) -> dict[str, Estimates]:
    facts, output = release.facts, release.layers["output"].table
    ends = {"boardings": "origin", "alightings": "destination"}
    if "noisy_count" in output:
        del ends["alightings"]
    model = release.layers["model"].table if "model" in release.layers else None
    total_variance, found = (facts["total_margin95"] / MARGIN_PER_SD) ** 2, {}
    error, lasting = _split_trip_error(facts, total_variance)
    for side, end in ends.items():
        column, margin = (result_field(side if len(ends) > 1 else None, each) for each in ("noisy_count", "margin95"))
        areas, sums, variances = _group_figures(release, column, margin)
        pools = by_band = None
        if model is not None and end in model:
            rows = release.rows_of(model[end])
            counts = np.bincount(rows, _numbers(model["trips"]), len(areas))
            by_band = _by_band(release, rows, model, "trips", margin, arrivals=end == "destination")
        else:
            stops = np.bincount(release.rows_of(output.iloc[:, 0]), _numbers(output[column]))
            most = facts["threshold"] if facts["rows"] == len(stops) else np.inf
            total = (
                _numbers(release.layers["totals"].table[column])[0] if "totals" in release.layers else facts["total"]
            )
            counts, pools = share_out(stops, areas[:-1], sums, total, error.per_place + error.per_count + 1, most)
        found[side] = Estimates(
            counts, error, total_variance, areas, variances, pools, by_band, lasting=lasting, long_tailed=True
        )
    return found


def _split_trip_error(facts: Mapping[str, Any], total_variance: float) -> tuple[SumError, SumError]:
    """The error that each release draws anew, and the one that comes from where the frequent riders are.

    The correction for the cap is spread evenly over blocks of stops. Those riders are not, and they stay.
    """
    error, total = SumError(**facts["sum_error"]), max(facts["total"], 1)
    anew = min(error.relative, max(_REGIONAL_ANEW * error.relative, total_variance**0.5 / total))
    lasting = SumError(
        unevenness=_CORRECTION_UNEVENNESS * (1 - 1 / facts.get("correction", 1)),
        resolution=total / _CORRECTION_BLOCKS,
        relative=(error.relative**2 - anew**2) ** 0.5,
    )
    return replace(error, relative=anew), lasting


def _traffic(release: PublishedRelease, name: str, timed: bool) -> dict[str, Estimates]:
    if "segments" not in release.layers:
        raise _missing(name, "OUTPUT_SEGMENTS", "count the quiet roads")
    counts = np.append(_numbers(release.layers["segments"].table["vehicle_minutes"]), 0)
    error, by_band = SumError(**release.facts["sum_error"]), None
    total_variance = float(error.variance(counts.sum(), len(counts)))
    if "totals" in release.layers:
        total_variance = (_numbers(release.layers["totals"].table["margin95"])[0] / MARGIN_PER_SD) ** 2
    if timed and "model" in release.layers:
        model = release.layers["model"].table
        by_band = _by_band(release, release.rows_of(model.iloc[:, 0]), model, "vehicle_minutes", "margin95")
    streets, _, variances = _group_figures(release, "vehicle_minutes", "margin95")
    # Traffic is shared among the segments of a run by the network's shape, which is the same next time.
    anew, lasting = replace(error, unevenness=0), SumError(unevenness=error.unevenness, resolution=error.resolution)
    # Noise hides whether a road is empty or only quiet, so a whole district of either kind is off the same way.
    leaning = _QUIET_LEANING * counts * np.exp(-counts / max(_QUIET * error.resolution, 1e-9))
    estimates = Estimates(
        counts, anew, total_variance, streets, variances, by_band=by_band, lasting=lasting, leaning=leaning
    )
    return {"vehicle-minutes": estimates}


def _group_figures(release: PublishedRelease, column: str, margin: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The area or street of each place and of unknown places, and the sum and the variance of each group.

    They are NaN where they are withheld. An area that is split by time has no variance of its whole.
    """
    groups = release.groups
    if groups is None:
        return np.full(len(release.places) + 1, -1, np.int64), np.zeros(0), np.zeros(0)
    table = release.layers["output" if release.algorithm == TRAFFIC else "areas"].table
    rows, size = pd.factorize(table.iloc[:, 0])[0], len(groups.ids)
    variances = np.bincount(rows, (_numbers(table[margin]) / MARGIN_PER_SD) ** 2, size)
    whole = np.bincount(rows, minlength=size) == 1
    total = column.replace("noisy_count", "area_total")
    sums = _numbers(groups.layer.table[total if total in table else column])
    return np.append(groups.of_place, -1), sums, np.where(whole, variances, np.nan)


def _by_band(
    release: PublishedRelease, rows: np.ndarray, model: pd.DataFrame, column: str, margin: str, arrivals: bool = False
) -> ByBand | None:
    if "start_time" not in model or "band_sum_error" not in release.facts:
        return None
    bands = pd.factorize(model["start_time"])[0]
    first = model.iloc[np.unique(bands, return_index=True)[1]]
    counts = sparse.coo_matrix((_numbers(model[column]), (rows, bands)), (len(release.places) + 1, len(first))).tocsr()
    variances = np.full(len(first), np.nan)
    if "totals" in release.layers:
        totals = release.layers["totals"].table
        totals = totals[totals.iloc[:, 0] == "band"].set_index("start_time")
        variances = (_numbers(totals[margin].reindex(first["start_time"])) / MARGIN_PER_SD) ** 2
    error = usual = SumError(**release.facts["band_sum_error"])
    if arrivals and "arrival_sum_error" in release.facts:
        error = SumError(**release.facts["arrival_sum_error"])
    return ByBand(counts, first["start_time"], first["end_time"], error, variances, error.per_count - usual.per_count)


def _numbers(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float, na_value=np.nan)


def _missing(name: str, layer: str, purpose: str) -> InputError:
    return InputError(
        f"{name} needs its layer {layer} to {purpose}, and that layer was skipped, moved or changed. Put it back "
        "where the release wrote it."
    )
