"""Privatize stop counts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..checks import Number
from ..errors import InputError
from ..privacy import ready_counts
from ..privacy.digest import Digest, Fingerprints, table_fingerprint
from ..privacy.ledger import Ledger
from ..progress import SILENT, Progress
from ..publishing.published import STOP_COUNTS, AnyRelease
from ..publishing.series import repeatable
from ..publishing.tracking import refuse_tracking, refuse_used_places_only
from ..reading.clock import Clock, Moment
from ..reading.names import name_field as field_of_names
from ..reading.numbers import counts as read_counts
from ..reading.table import Source, as_table, field_list
from ..report.model import words
from ..result import Private, Release
from ..runner import Run
from . import layers, reports
from .counts import CountSource, TrueCounts, read_true_counts
from .earlier_days import earlier_days
from .means import ask_for_days
from .settings import Days, StopSettings
from .steps import refuse_larger_steps


@repeatable(STOP_COUNTS)
def privatize_stop_counts(
    counts: Source,
    count_fields: str | Sequence[str],
    *,
    id_field: str | None = None,
    keep_fields: Sequence[str] = (),
    names: bool = False,
    name_field: str | None = None,
    days: Days = None,
    ask_days: bool = False,
    rounded_to: Number = 0.01,
    epsilon: Number = 1,
    max_contributions: Number = 1,
    one_field_each: bool = False,
    target_error: Number = 0.1,
    suppress_on: str = "noisy",
    expected_field: str | None = None,
    sum_parts: bool = False,
    complete_list: bool = False,
    stops: Source | None = None,
    stop_id_field: str | None = None,
    time_field: str | None = None,
    areas: bool = True,
    same_as: AnyRelease | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    clock: Clock | None = None,
    ledger: Ledger | None = None,
    seed: int | None = None,
    progress: Progress = SILENT,
) -> Release:
    """Adds noise to counts per stop, all fields under one ε, and withholds those that the noise swamps.

    One unit adds at most `max_contributions` to each field or, with `one_field_each`, to all together.
    Given `stops`, the public list, the counts are matched to it by id, and geometry and kept fields are its.
    Summed rows need that list. So does a table with no positions, unless `complete_list` says that it has every stop.

    With `names`, the list's `name_field`, or a field with a usual name, is published as `name`.

    The output has the id, the name, the kept fields, and `noisy_count`, `suppress` and `margin95`. With several
    count fields there is a set for each: `boardings_noisy_count` and so on. The layer "areas" has the same sets for
    groups of neighbouring stops, with `area_id` and `stop_ids`, and "totals" for all stops together.

    `days` says over how many days the counts are means: one number, one for each field, or "unknown". Without it,
    counts with decimals are means of unknown days, and with `ask_days` they are refused. `rounded_to` is the coarsest
    rounding of any count, such as 1 for means with no decimals. The noise covers the step that both give.
    `same_as` is an earlier release. Its areas are kept, and so are the settings that this call does not give.
    """
    table = as_table(counts)
    table.expect([id_field, *([count_fields] if isinstance(count_fields, str) else count_fields)])
    fields = field_list(table, count_fields)
    run = Run(STOP_COUNTS, start, end, clock, same_as, ledger, seed)
    clock, period = run.clock, run.period
    taken = earlier_days(same_as, fields, clock, period) if same_as is not None and days is None else None
    settings = StopSettings.checked(
        fields, taken or days, rounded_to, epsilon, max_contributions, one_field_each, target_error, suppress_on, period
    )
    if (suppress_on == "expected") != bool(expected_field):
        raise InputError("EXPECTED_FIELD and the rule “expected count” in SUPPRESS_ON go together: set both.")
    stop_list = None if stops is None else as_table(stops)
    source = CountSource(
        table,
        fields,
        id_field=id_field,
        keep_fields=keep_fields,
        name_field=field_of_names(stop_list or table, name_field) if names else None,
        expected_field=expected_field,
        sum_parts=sum_parts,
        complete=complete_list,
        stop_list=stop_list,
        stop_id_field=stop_id_field,
        time_field=time_field,
    )
    true = read_true_counts(source, clock, period, progress.part(0, 0.5))
    exact = true.on_grid / ready_counts.STEPS
    if stop_list is not None:
        totals = exact * settings.days
        refuse_used_places_only("stop", "STOPS", [*totals.T, totals.sum(axis=1)])
    _refuse_giveaways(true, dict(zip(fields, exact.T, strict=True)))
    for name, values, mean_of in zip(fields, true.parts or exact.T, settings.days.tolist(), strict=True):
        refuse_larger_steps(name, values, mean_of, settings.rounded_to)
    question = None
    if not settings.declared:
        question = ask_for_days(fields, exact, true.parts, settings.contributions, ask_days)
        settings = replace(settings, unknown_days=bool(question))
    basis, steps = exact, np.array(settings.steps, float)
    if true.expected is not None:
        expected = read_counts(true.expected, (stop_list or table).decimal)
        basis = np.broadcast_to(np.nan_to_num(expected)[:, None], exact.shape)
    subject = " ".join([true.stops.identity, *sorted(fields)])
    meter = run.open(true.stops, settings.unit, settings.epsilon, subject, period_checked=true.timed)
    in_steps = ready_counts.in_steps(true.on_grid, settings.steps)
    noisy = ready_counts.noisy_counts(in_steps, settings.sensitivity, meter, progress.part(0.55, 0.8))

    withheld = (noisy if suppress_on == "noisy" else np.round(basis / steps, 6)) < settings.threshold
    order = true.stops.order_among_equals(*noisy.T, *withheld.T)
    listed, noisy, withheld = true.stops.layer.take(order), noisy[order], withheld[order]
    published = {"output": layers.stop_layer(listed, noisy, withheld, settings)}
    if areas and len(noisy):
        progress(0.85)
        in_order = run.kept and replace(run.kept, ids=run.kept.ids[order])
        published["areas"] = layers.areas_layer(
            listed, true.stops.id_field, noisy, settings, in_order, progress.part(0.85, 1)
        )
    published["totals"] = layers.totals_layer(noisy, settings)

    figures = reports.figures(settings, noisy, withheld) | {"id_field": true.stops.id_field}
    statement = partial(
        reports.statement,
        settings,
        published,
        figures,
        true.stops.kept_fields,
        expected_field,
        declared_complete=complete_list and stops is None,
    )
    private = Private(
        lambda: reports.diagnostics(settings, exact[order] / steps, np.maximum(noisy, 0), withheld, true.log),
        true.log + [f"DAYS is {words(taken)}, as in the earlier release."] * bool(taken),
        [*true.warnings, *filter(None, [question]), *reports.warnings(settings, withheld)],
    )
    return run.finish(
        _fingerprints(exact, true.stops.keys, progress.part(1, 1)), published, statement, figures, private
    )


def _refuse_giveaways(true: TrueCounts, counts: dict[str, np.ndarray]) -> None:
    if true.expected is not None:
        refuse_tracking(true.expected, "expected field", counts, strict=False)
    for name, column in true.stops.layer.table.items():
        refuse_tracking(column, "id field" if name == true.stops.id_field else "kept field", counts)


def _fingerprints(counts: np.ndarray, keys: list[np.ndarray], progress: Progress) -> Fingerprints:
    """To a thousandth, since file formats round decimals in their own ways."""
    tables: list[bytes] = []
    version_1 = []
    for column in counts.T:
        progress(1)
        rounded = np.round(column * 1000).astype(np.int64)
        tables += [table_fingerprint("counts", each, rounded) for each in keys]
        version_1.append(bytes(Digest().add(rounded[rounded > 0])))
    return Fingerprints(tuple(tables), tuple(version_1))
