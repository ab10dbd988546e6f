"""Summarize a release."""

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
from .columns import columns
from .comparing import Comparison, compare
from .estimates import Estimates, Sums
from .flows import flow_layer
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
    """
    later, earlier = as_published(release, "INPUT"), None if earlier is None else as_published(earlier, "EARLIER")
    for name, given in (("INPUT", later), ("EARLIER", earlier)):
        if ledger and given:
            ledger.entries_of(given.facts, name)
    timed = time_band is not None or by_date
    measures, comparison = estimates_of(later, "INPUT", timed), None
    if earlier is not None:
        comparison = compare(later, measures, earlier, adjust_length, timed)
    timing, earlier_timing = _timings(later, measures, comparison, time_band, by_date)
    progress(0.3)
    if zones is None:
        rows = own_zones(later, comparison.match if comparison else None)
    else:
        rows = users_zones(as_table(zones), zone_id_field, [later, *([comparison.release] if comparison else [])])
    count, bands = len(rows.layer.table), len(timing.bands) if timing else 1
    limits.TRIP_CELLS.check(count * bands)
    progress(0.7)

    untimed = [name for name, estimates in measures.items() if timing and estimates.by_band is None]
    measures = {name: estimates for name, estimates in measures.items() if name not in untimed}
    now = {name: _sums(estimates, rows, 0, timing) for name, estimates in measures.items()}
    before: dict[str, Sums] = {}
    overall: dict[str, tuple[Sums, Sums]] = {}
    for name, estimates in comparison.estimates.items() if comparison else ():
        if comparison and name in measures and (not timing or estimates.by_band):
            before[name] = _sums(estimates, rows, 1, earlier_timing).times(comparison.factors[name])
            overall[name] = measures[name].total(), estimates.total().times(comparison.factors[name])
    summed = {name: estimates.measure for name, estimates in measures.items()}
    for ratio in later.schema.ratios:
        name, above, below = ratio.name, ratio.numerator, ratio.denominator
        if above in now and below in now:
            summed[name] = Measure(name, {}, ratio.field, ratio.field, decimals=1)
            now[name] = now[above].over(now[below], ratio)
        if above in before and below in before:
            before[name] = before[above].over(before[below], ratio)
            overall[name] = (
                overall[above][0].over(overall[below][0], ratio),
                overall[above][1].over(overall[below][1], ratio),
            )
    if len(summed) == 1:
        summed = {name: replace(measure, prefix=None) for name, measure in summed.items()}
    fields = [columns(summed[name], now[name], before.get(name), basis=bool(timing)) for name in summed]
    layers = _layers(rows, timing, joined(*fields), comparison)
    if flows:
        layers["od"] = flow_layer(later, measures, comparison, rows)
    progress(1)

    figures = reports.figures(summed, rows, layers, timing, overall)
    figures["ratios"] = [name for name in summed if name not in measures]
    figures["incomplete"] = [name for name, estimates in measures.items() if estimates.incomplete]
    statement = reports.statement(later, comparison, rows, timing, layers, figures)
    private = Private(
        lambda: Diagnostics(title="Summary of a release", summary="A summary reads no true data."),
        reports.log(rows, comparison, layers, figures)
        + [f"The release's model does not have the {name} by time, so they are left out." for name in untimed],
        comparison.warnings if comparison else [],
    )
    return Release(Public(layers, statement, figures, _ALGORITHM), private)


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


def _layers(zones: Zones, timing: Timing | None, sums: pd.DataFrame, comparison: Comparison | None) -> dict[str, Layer]:
    """`sums` has a row for each band of each zone, and then of the two totals."""
    count, bands = len(zones.layer.table), len(timing.bands) if timing else 1
    zone, band = np.divmod(np.arange(len(sums), dtype=np.int64), bands)
    if timing:
        sums = pd.concat([timing.columns().iloc[band].reset_index(drop=True), sums], axis=1)
    layer, flags = zones.layer.take(zone[: count * bands]), {}
    if comparison:
        own, other = zones.shares
        new = ~np.isin(np.arange(own.shape[1]), comparison.match.rows[comparison.match.same])
        changed = own @ new + other @ ~comparison.match.same > 0
        flags = {"list_changed": np.repeat(changed, bands)}
    output = replace(layer, table=joined(dict(layer.table), dict(sums.iloc[: count * bands]), flags))
    names = np.repeat(np.array(["everything", f"in no {zones.noun}"], object), bands)
    totals = joined({"total_of": names}, dict(sums.iloc[count * bands :].reset_index(drop=True)))
    return {"output": output, "totals": Layer(totals)}
