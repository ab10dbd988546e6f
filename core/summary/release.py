"""Summarize a release."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .. import limits
from ..checks import Number
from ..errors import InputError
from ..privacy.ledger import Ledger
from ..progress import SILENT, Progress
from ..publishing.listing import joined
from ..publishing.published import AnyRelease, PublishedRelease, as_published
from ..publishing.schema import Measure
from ..reading.table import Source, as_table
from ..report.model import Diagnostics
from ..result import Layer, Private, Public, Release
from . import reports
from .change import Change, change_of
from .columns import columns
from .comparing import Comparison, compare
from .estimates import Estimates, Sums
from .flows import flow_layer
from .series import in_order, middles, period_layers
from .sources import estimates_of
from .times import Timing, timing_of
from .zones import Zones, own_zones, users_zones

_ALGORITHM = "summarizerelease"


def summarize_release(
    release: AnyRelease,
    zones: Source | None = None,
    *,
    zone_id_field: str | None = None,
    time_band: Number | None = None,
    by_date: bool = False,
    earlier: AnyRelease | None = None,
    series: Sequence[AnyRelease] = (),
    adjust_length: bool = True,
    flows: bool = False,
    ledger: Ledger | None = None,
    progress: Progress = SILENT,
) -> Release:
    """Sums a release, such as one of stop counts, trips or road traffic, with what it withholds. It costs no ε.

    The layer "output" has a row for each of `zones`, or else for each of the release's areas or streets, and for each
    band of `time_band` minutes. Its fields are `noisy_count` or `vehicle_minutes`, and `margin95`; with several
    measures there is a set for each, as in the release. By time, `basis` marks the sums that are only modelled, and
    have no margin. "totals" has the same fields for the whole system, and for what lies in no zone.
    For trips with destinations, `flows` adds "od", the trips between `zones`.

    An `earlier` release adds `earlier`, `change`, their margins, `change_percent` and `verdict`. With `adjust_length`,
    its figures are first brought to the length of this release's period. A release that `ledger` marks as never
    published is refused.

    `series` has any number of further releases, in any order. From three in all, "output" has the latest figures, and
    `trend` with its margin in place of the change. "periods" and "period_totals" then have a row for each period.
    """
    given = {"INPUT": release, "EARLIER": earlier} | {f"SERIES (layer {n})": each for n, each in enumerate(series, 1)}
    named = {name: as_published(each, name) for name, each in given.items() if each is not None}
    for name, each in named.items():
        if ledger:
            ledger.entries_of(each.facts, name)
    *others, later = releases = in_order(named) if series else list(named.values())[::-1]
    timed, is_series = time_band is not None or by_date, len(releases) > 2
    if is_series and (timed or flows):
        raise InputError("A SERIES is summed over whole periods. Leave TIME_BAND, BY_DATE and OUTPUT_OD empty.")
    measures = estimates_of(later, "INPUT", timed)
    comparisons = [compare(later, measures, each, adjust_length, timed) for each in others]
    comparison = comparisons[0] if comparisons else None
    timing, earlier_timing = _timings(later, measures, comparison, time_band, by_date)
    progress(0.3)
    if zones is None:
        rows = own_zones(later, *(each.match for each in comparisons))
    else:
        rows = users_zones(as_table(zones), zone_id_field, [later, *others])
    count, bands = len(rows.layer.table), len(timing.bands) if timing else 1
    limits.TRIP_CELLS.check(count * bands)
    progress(0.7)

    untimed = [name for name, estimates in measures.items() if timing and estimates.by_band is None]
    measures = {name: estimates for name, estimates in measures.items() if name not in untimed}
    sums, totals = [], []  # of each release, from the earliest, as they are compared
    for number, other in enumerate(comparisons, 1):
        usable = {n: each for n, each in other.estimates.items() if n in measures and (not timing or each.by_band)}
        sums.append(
            {n: _sums(each, rows, number, earlier_timing).times(other.factors[n]) for n, each in usable.items()}
        )
        totals.append({n: each.total().times(other.factors[n]) for n, each in usable.items()})
    sums.append({name: _sums(estimates, rows, 0, timing) for name, estimates in measures.items()})
    totals.append({name: estimates.total() for name, estimates in measures.items()})
    summed = {name: estimates.measure for name, estimates in measures.items()}
    for ratio in later.schema.ratios:
        for own in (own for own in (*sums, *totals) if ratio.numerator in own and ratio.denominator in own):
            own[ratio.name] = own[ratio.numerator].over(own[ratio.denominator], ratio)
        if ratio.name in sums[-1]:
            summed[ratio.name] = Measure(ratio.name, {}, ratio.field, ratio.field, decimals=1)
    if len(summed) == 1:
        summed = {name: replace(measure, prefix=None) for name, measure in summed.items()}
    changes, overall = (_changes(each, middles(releases) if is_series else None) for each in (sums, totals))
    fields = [
        columns(summed[name], sums[-1][name], changes.get(name), basis=bool(timing), together=count * bands)
        for name in summed
    ]
    layers = _layers(rows, timing, joined(*fields), comparisons)
    if is_series:
        layers |= period_layers(releases, rows, summed, sums, [*(each.factors for each in comparisons), {}])
    if flows:
        layers["od"] = flow_layer(later, measures, comparison, rows)
    progress(1)

    figures = reports.figures(summed, rows, layers, timing, overall)
    figures["ratios"] = [name for name in summed if name not in measures]
    figures["incomplete"] = [name for name, estimates in measures.items() if estimates.incomplete]
    statement = reports.statement(later, comparisons, rows, timing, layers, figures)
    private = Private(
        lambda: Diagnostics(title="Summary of a release", summary="A summary reads no true data."),
        reports.log(rows, comparisons, layers, figures)
        + [f"The release's model does not have the {name} by time, so they are left out." for name in untimed],
        list(dict.fromkeys(line for each in comparisons for line in each.warnings)),
    )
    return Release(Public(layers, statement, figures, _ALGORITHM), private)


def _changes(sums: list[dict[str, Sums]], times: np.ndarray | None) -> dict[str, Change]:
    """Of the measures that every release has."""
    names = [name for name in sums[-1] if len(sums) > 1 and all(name in own for own in sums)]
    return {name: change_of([own[name] for own in sums], times) for name in names}


def _timings(
    later: PublishedRelease,
    measures: dict[str, Estimates],
    comparison: Comparison | None,
    time_band: Number | None,
    by_date: bool,
) -> tuple[Timing | None, Timing | None]:
    timing = timing_of(later, next(iter(measures.values())).by_band, time_band, by_date, "INPUT")
    if comparison is None or timing is None:
        return timing, None
    by_band = next(iter(comparison.estimates.values())).by_band
    other = timing_of(comparison.release, by_band, time_band, by_date, "EARLIER")
    if other is None or (len(other.bands), other.bands.dated) != (len(timing.bands), timing.bands.dated):
        raise InputError(
            "The two periods have different numbers of time intervals, so their dates cannot be paired. Compare "
            f"times of the day, with BY_DATE off and a TIME_BAND under {24 * 60:,}, or leave TIME_BAND empty."
        )
    return timing, other


def _sums(estimates: Estimates, zones: Zones, release: int, timing: Timing | None) -> Sums:
    shares = zones.with_totals(release)
    return estimates.sums(shares, timing.labels, len(timing.bands)) if timing else estimates.sums(shares)


def _layers(zones: Zones, timing: Timing | None, sums: pd.DataFrame, comparisons: list[Comparison]) -> dict[str, Layer]:
    """`sums` has a row for each band of each zone, and then of the two totals."""
    count, bands = len(zones.layer.table), len(timing.bands) if timing else 1
    zone, band = np.divmod(np.arange(len(sums), dtype=np.int64), bands)
    if timing:
        sums = pd.concat([timing.columns().iloc[band].reset_index(drop=True), sums], axis=1)
    layer, flags = zones.layer.take(zone[: count * bands]), dict[str, np.ndarray]()
    for comparison, other in zip(comparisons, zones.shares[1:], strict=True):
        new = ~np.isin(np.arange(zones.shares[0].shape[1]), comparison.match.rows[comparison.match.same])
        changed = zones.shares[0] @ new + other @ ~comparison.match.same > 0
        flags = {"list_changed": np.repeat(changed, bands) | flags.get("list_changed", False)}
    output = replace(layer, table=joined(dict(layer.table), dict(sums.iloc[: count * bands]), flags))
    names = np.repeat(np.array(["everything", f"in no {zones.noun}"], object), bands)
    totals = joined({"total_of": names}, dict(sums.iloc[count * bands :].reset_index(drop=True)))
    return {"output": output, "totals": Layer(totals)}
