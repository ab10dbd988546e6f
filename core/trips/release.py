"""Privatize trip records."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from .. import limits
from ..checks import Number, positive, whole
from ..errors import InputError
from ..privacy.capping import LARGEST_CAP
from ..privacy.digest import Digest, Fingerprints, table_fingerprint
from ..privacy.ledger import Ledger
from ..privacy.rider_days import DAY
from ..privacy.riders import Riders
from ..progress import SILENT, Progress
from ..publishing.published import TRIPS, AnyRelease
from ..publishing.series import repeatable
from ..reading.clock import Clock, Moment
from ..reading.table import Source
from ..result import Private, Release
from ..runner import Run
from ..taps.legs import Legs, follows_riders
from ..taps.options import TripOptions
from ..taps.records import Batch
from ..taps.trip_source import TripSource
from ..taps.uncounted import uncounted_trips
from ..views.bands import days_in, time_bands
from ..views.slots import Slots
from . import advice, reports
from .budget import cells_for_cap
from .diagnostics import diagnostics, true_by_stop
from .following import with_followed
from .measuring import measure
from .publication import publish
from .request import SIDES, Request

if TYPE_CHECKING:
    from typing_extensions import Unpack

_UNCHECKED_PERIOD = (
    "No field of the records seems to hold times, so every record is counted: START and END only declare the period. "
    "If one does, set TIME_FIELD."
)


@repeatable(TRIPS)
def privatize_trips(
    taps: Source,
    person_field: str | None = None,
    origin_field: str | None = None,
    stops: Source | None = None,
    stop_id_field: str | None = None,
    *,
    time_band: Number | None = None,
    by_date: bool = False,
    day_types: bool = False,
    mean_per_day: bool = False,
    flows: bool = False,
    stop_totals: bool = False,
    areas: bool = False,
    totals: bool = False,
    corridors: bool = False,
    travel: bool = False,
    model: bool | Literal["free"] = False,
    max_trips: Number | None = None,
    epsilon: Number = 1,
    target_error: Number | None = 0.1,
    same_as: AnyRelease | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    clock: Clock | None = None,
    ledger: Ledger | None = None,
    seed: int | None = None,
    progress: Progress = SILENT,
    **options: "Unpack[TripOptions]",
) -> Release:
    """Counts of trips that hide any one rider, however many trips they made. All tables share `epsilon`.

    The layer "output" has a row for each stop, or each of `zones`, and for each band of `time_band` minutes:
    of the day or, with `by_date`, of each date from `start` to `end`. Its fields are the id, `name`, the kept fields,
    `start_time` and `end_time` for bands, and `noisy_count`, `suppress` and `margin95`. With a
    `destination_field` there are two such sets: `boardings_noisy_count`, `alightings_noisy_count` and so on.
    Where nearly all bands would be withheld, the rows are as wide as their counts need, and have `place_total` too.

    Categories (`group_field`) and `day_types` split the rows further, and `mean_per_day` adds means.

    `stop_totals` adds the layer "stops", by stop alone. `flows` adds the layer "od": `origin`, `destination`,
    `noisy_count` and `margin95`. `areas`, `totals`, `corridors` and `model` each add the layer of that name.
    `travel` adds mean minutes and kilometres, and the option `transfer_minutes` adds the layer "transfers".
    With `model="free"` no ε goes to flows for the model's sake, so it may have origins only.
    A `target_error` of None withholds no stop, zone or area.
    `same_as` is an earlier release. Its areas are kept, and so are the settings that this call does not give.

    `options` say how the rows become trips: `time_field`, `destination_field`, `zones`, `unit` and more.
    """
    loss = positive("EPSILON", epsilon)
    cap = None if max_trips is None else int(positive("MAX_TRIPS", whole("MAX_TRIPS", max_trips), at_most=LARGEST_CAP))
    positive("1 ÷ EPSILON", float(1 / loss), at_most=10**4)
    if target_error is not None:
        positive("TARGET_ERROR", target_error, at_most=1)
    run = Run(TRIPS, start, end, clock, same_as, ledger, seed)
    clock, period = run.clock, run.period
    bands = time_bands(time_band, by_date, clock, period, day_types)
    if mean_per_day and bands and bands.dated:
        raise InputError("MEAN_PER_DAY averages the dates, so it cannot go with counts by date.")
    days = days_in(period, clock, day_types) if mean_per_day else None
    follows = follows_riders(options) or travel
    both_ends = flows or corridors or model is True or follows
    source = TripSource(
        taps,
        person_field,
        origin_field,
        stops,
        stop_id_field,
        options,
        wants_destinations=both_ends,
        within=(clock, period),
    )
    legs = Legs(source, options, clock, period, timed=travel) if follows else None
    timed, inferred = source.time_field is not None, bool(legs and legs.rules.infers)
    if bands and not timed:
        raise InputError("Counts by time interval, day type or date need TIME_FIELD.")
    if flows and not (source.has_destinations or inferred):
        raise InputError(
            "Flows (OUTPUT_OD) need DESTINATION_FIELD, the coordinates of each trip's end, TAP_FIELD or "
            "INFER_DESTINATIONS."
        )
    wanted = {
        "stops": stop_totals,
        "od": flows,
        "areas": areas,
        "totals": totals,
        "corridors": corridors,
        "model": model,
        "travel": travel,
        "transfers": legs and legs.rules.transfer_minutes,
    }
    listed, slots = source.stops, Slots(bands, options.get("group_field"), tuple(source.groups))
    layers = frozenset(name for name, asked in wanted.items() if asked)
    limits.TRIP_CELLS.check(len(source.places) * len(slots))
    unit = source.unit_in(clock)
    edges = np.array(unit.edges(period), np.int64) if unit.kind == "days" else None
    meter = run.open(source.places, unit, loss, listed.identity, period_checked=timed)
    request = Request(
        listed,
        source.places,
        slots,
        source.has_destinations or inferred,
        layers,
        loss,
        target_error,
        period,
        days,
        model == "free",
        run.kept,
        int(source.by_rider) if edges is None else len(edges) - 1,
        inferred,
        bool(legs and legs.may_end_elsewhere),
    )
    for line in advice.forecast(request):
        progress.say(line)

    from_times = {"band": lambda times: bands.of(times).astype(np.min_scalar_type(-len(bands)))} if bands else {}
    if edges is not None:
        from_times[DAY] = lambda times: (np.searchsorted(edges, times, "right") - 1).astype(np.int32)
    whole_days = not bands or bands.whole_days
    if legs:
        trips = legs.read(period, from_times, progress.part(0, 0.7))
    else:
        trips = source.read(clock, period, from_times, progress.part(0, 0.7), dates_suffice=whole_days)
    if edges is not None:
        trips = replace(trips, batches=trips.batches.map(Batch.by_day))
    if legs:
        trips = legs.followed(trips)
    by_stop = {SIDES[side]: true_by_stop(trips, listed, side, progress.part(0.7, 0.7)) for side in request.sides}
    riders = Riders(trips.batches, meter, cap, cells_for_cap(request), single_trips=not source.by_rider)
    measured = measure(trips.batches, riders, meter, request, progress.part(0.7, 0.85))
    bounds, automatic = measured.bounds, cap is None and source.by_rider
    too_low = uncounted_trips(trips.sizes, source.busiest_ids, bounds, measured.correction().total)
    if too_low and automatic:
        raise InputError(f"{too_low} No ε was spent.")
    public = publish(measured, request, progress.part(0.85, 1))
    if legs:
        public = with_followed(public, measured, riders, request, legs.rules, meter.remaining)

    unchecked = _UNCHECKED_PERIOD if (start or end) and not timed else None
    private = Private(
        lambda: diagnostics(request, trips, bounds, public, Progress(cancelled=progress.cancelled)),
        [*source.log, *trips.log, *advice.log(request, public, bounds.cap if source.by_rider else None)],
        [*trips.warnings, *filter(None, [unchecked, too_low]), *advice.advice(request, public)],
    )
    statement = partial(reports.statement, request, source, measured, public, automatic=automatic)
    figures = reports.figures(request, bounds, public)
    return run.finish(_fingerprints(request, by_stop), public.layers, statement, figures, private)


def _fingerprints(request: Request, by_stop: dict[str, np.ndarray]) -> Fingerprints:
    """By which the ledger knows that these tables of these taps were released before."""
    table = advice.table_name(request).replace(" interval", " band")  # the word in the ledgers that are stored
    names = [table, *["stop"] * ("stops" in request.layers)]
    tables = (
        table_fingerprint(f"{side} by {name}", request.stops.keys[0], counts)
        for name in dict.fromkeys(names)
        for side, counts in by_stop.items()
    )
    boardings = by_stop["boardings"]
    return Fingerprints(tuple(tables), (bytes(Digest().add(boardings[boardings > 0])),))
