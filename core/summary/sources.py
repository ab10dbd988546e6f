"""Reads a published release of any kind as estimates, by the schema that the kind declares."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError
from ..estimate.shrinkage import MARGIN_PER_SD
from ..publishing.kinds import kind_of
from ..publishing.listing import result_field
from ..publishing.published import PublishedRelease
from ..publishing.schema import Measure
from ..views.sum_error import SumError
from .estimates import ByBand, Estimates
from .withheld import Pools, share_out

_NO_SUMS = (
    "{} is not a release that can be added up. A stream has no error model for sums: for an archive of positions, "
    "use Privatize road traffic. A cloaked feed has no noise and no margins, so sum it with QGIS's own tools. To sum "
    "a summary again, start from its release."
)


def estimates_of(release: PublishedRelease, name: str, timed: bool) -> dict[str, Estimates]:
    """By the names of the measures. `name` is the parameter, for messages. Only `timed` estimates have time bands."""
    schema = release.schema
    if schema.measures is None:
        raise InputError(_NO_SUMS.format(name))
    if schema.places not in release.layers:
        raise _missing(name, schema.places, f"count every {schema.noun}")
    measures = schema.measures(release.facts, release.figures, list(release.layers["output"].table.columns))
    return {measure.name: _estimates(release, measure, name, timed) for measure in measures}


def _estimates(release: PublishedRelease, measure: Measure, name: str, timed: bool) -> Estimates:
    error, size = SumError(**measure.error), len(release.places)
    groups, group_sums, group_variances = _groups(release, measure)
    counts = _places(release, measure)
    total, total_variance = _total(release, measure)
    pools, by_band = None, None

    # A model can be large. Where the layer of places comes from it too, it is read only for its times.
    needed = timed or not kind_of(release.algorithm).layer(release.schema.places).modelled
    model = release.layers["model"].table if needed and "model" in release.layers else None
    if model is not None and measure.model and measure.model[0] in ("", *model):
        rows = release.rows_of(model[measure.model[0] or model.columns[0]])
        amounts = _numbers(model[measure.model[1]]) * ((rows < size) | (not measure.partial))
        counts = np.bincount(rows, amounts, size + 1)
        by_band = _by_band(release, measure, rows, amounts) if timed else None
    elif total is None and np.isnan(counts).any():
        raise _missing(name, "totals", f"count the withheld {release.places.noun}s")
    else:
        counts, pools = _shared_out(release, measure, counts, groups, group_sums, total)
    if np.isnan(counts).any() or np.isnan(total_variance or 0):
        counts = np.zeros(size + 1)  # the release has left this measure blank
    if total_variance is None:
        total_variance = float(error.variance(np.asarray(counts.sum()), size))
    return Estimates(measure, counts, total_variance, groups, group_variances, pools, by_band)


def _places(release: PublishedRelease, measure: Measure) -> np.ndarray:
    """The published count of each place, or NaN."""
    table = release.layers[release.schema.places].table
    rows = np.arange(len(table)) if release.schema.id_figure else release.rows_of(table.iloc[:, 0])
    return np.bincount(rows, _numbers(table[measure.column])) * measure.days


def _groups(release: PublishedRelease, measure: Measure) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The area or street of each place and of unknown places, and the published sum and variance of each, or NaN."""
    groups = release.groups
    if groups is None:
        return np.full(len(release.places) + 1, -1, np.int64), np.zeros(0), np.zeros(0)
    table, whole = release.layers[release.schema.groups[0]].table, result_field(measure.prefix, "area_total")
    sums = _numbers(groups.layer.table[whole if whole in table else measure.column]) * measure.days
    rows = pd.factorize(table.iloc[:, 0])[0]
    variances = np.bincount(rows, _variance(_numbers(table[measure.margin]) * measure.days))
    # A group that is split by time has no variance of its whole.
    return np.append(groups.of_place, -1), sums, np.where(np.bincount(rows) == 1, variances, np.nan)


def _total(release: PublishedRelease, measure: Measure) -> tuple[float | None, float | None]:
    """The whole system's figure and its variance. They are NaN where the release has left them blank."""
    total = measure.total
    if "totals" in release.layers:
        total = tuple(_numbers(release.layers["totals"].table[key])[0] for key in (measure.column, measure.margin))
    return (total[0] * measure.days, (total[1] * measure.days / MARGIN_PER_SD) ** 2) if total else (None, None)


def _shared_out(
    release: PublishedRelease,
    measure: Measure,
    counts: np.ndarray,
    groups: np.ndarray,
    sums: np.ndarray,
    total: float | None,
) -> tuple[np.ndarray, Pools]:
    whole_period = len(release.layers[release.schema.places].table) == len(counts)
    most = measure.threshold * measure.days if whole_period else np.inf
    noise = float(SumError(**measure.error).variance(np.ones(1), 1)[0])
    return share_out(counts, groups[:-1], sums, counts.sum() if total is None else total, noise, most)


def _by_band(release: PublishedRelease, measure: Measure, rows: np.ndarray, amounts: np.ndarray) -> ByBand | None:
    model = release.layers["model"].table
    if "start_time" not in model or measure.band_error is None:
        return None
    bands = pd.factorize(model["start_time"])[0]
    first = model.iloc[np.unique(bands, return_index=True)[1]]
    counts = sparse.coo_matrix((amounts, (rows, bands)), (len(release.places) + 1, len(first))).tocsr()
    variances = np.full(len(first), np.nan)
    if "totals" in release.layers:
        totals = release.layers["totals"].table
        totals = totals[totals.iloc[:, 0] == "band"].set_index("start_time")
        variances = _variance(_numbers(totals[measure.margin].reindex(first["start_time"])))
    return ByBand(counts, first["start_time"], first["end_time"], SumError(**measure.band_error), variances)


def _variance(margins: np.ndarray) -> np.ndarray:
    return (margins / MARGIN_PER_SD) ** 2


def _numbers(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float, na_value=np.nan)


def _missing(name: str, key: str, purpose: str) -> InputError:
    return InputError(
        f"{name} needs its layer OUTPUT_{key.upper()} to {purpose}, and that layer was skipped, moved or changed. Put "
        "it back where the release wrote it."
    )
