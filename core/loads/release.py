"""Privatize route loads."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from .. import limits
from ..checks import Number, positive, whole
from ..errors import InputError
from ..gtfs.feed import FeedSource
from ..gtfs.schedule import Schedule
from ..privacy import units
from ..privacy.capping import LARGEST_CAP, histogram
from ..privacy.digest import Fingerprints, table_fingerprint
from ..privacy.ledger import Ledger
from ..privacy.rider_days import DAY, RiderDays
from ..privacy.riders import Riders
from ..progress import SILENT, Progress
from ..publishing.published import AnyRelease
from ..publishing.series import repeatable
from ..reading.clock import Clock, Moment
from ..reading.table import Source, as_table
from ..result import Private, Release
from ..runner import Run
from ..taps.options import TripOptions, Values
from ..taps.trip_source import TripSource
from ..taps.uncounted import uncounted_trips
from ..views.bands import DAY_MINUTES, time_bands
from . import reports
from .counters import STEPS, CounterSource, usual_counts
from .fitting import fit
from .layers import Loads
from .measuring import measure_counters, measure_taps
from .network import ON, read_network
from .placing import Choices, RouteFields, Vehicles
from .ride import ride_files
from .service import service_in
from .taps import Placer, judge_places

_ALGORITHM = "privatizeloads"
_NO_PRIVACY = 100  # an ε at which nobody is hidden, and which serves to check the settings
_NO_VEHICLES = "There is no load of a vehicle: it needs START and END, and a GTFS feed that covers that period."
_UNCHECKED_PERIOD = "With no TIME_FIELD, every record is counted: START and END only declare the period."
_TOO_FEW = "There are too few riders: the loads would be noise. Take more routes or a longer period. No ε was spent."


@repeatable(_ALGORITHM)
def privatize_loads(
    taps: Source,
    gtfs: FeedSource | None = None,
    route_field: str | None = None,
    person_field: str | None = None,
    origin_field: str | None = None,
    *,
    direction_field: str | None = None,
    boardings_field: str | None = None,
    alightings_field: str | None = None,
    time_field: str | None = None,
    destination_field: str | None = None,
    unit: str = "rider",
    no_card_ids: Values | None = None,
    no_card: str = "leave out",
    tap_field: str | None = None,
    entry_values: Values | None = None,
    exit_values: Values | None = None,
    pair_field: str | None = None,
    max_trip_minutes: Number | None = None,
    time_band: Number | None = 60,
    max_trips: Number | None = None,
    epsilon: Number = 1,
    target_error: Number = 0.2,
    gtfs_ride: bool = False,
    same_as: AnyRelease | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    clock: Clock | None = None,
    ledger: Ledger | None = None,
    seed: int | None = None,
    progress: Progress = SILENT,
) -> Release:
    """The passengers on every link of every route of the feed `gtfs`, with margins.

    `taps` has a row for each trip, and one rider is hidden. Exits that it does not have are inferred. With
    `boardings_field` and `alightings_field` it has the counts of passenger counters, and one boarding is hidden.

    The layers are "output" (links), "stops", "routes" and "totals". With a `time_field` there are also "bands", where
    quiet links and intervals are merged to reach `target_error`, and "model", which has every link and interval.
    Where the dates are known, `files["gtfs_ride"]` is a ZIP of GTFS-ride files. With `gtfs_ride`, they must be known.
    `time_field` and the parameters up to `max_trip_minutes` say how rows become trips, as in `privatize_trips`.
    """
    loss, target = positive("EPSILON", epsilon), float(positive("TARGET_ERROR", target_error, at_most=1))
    positive("1 ÷ EPSILON", float(1 / loss), at_most=10**4)
    cap = None if max_trips is None else int(positive("MAX_TRIPS", whole("MAX_TRIPS", max_trips), at_most=LARGEST_CAP))
    if gtfs is None:
        raise InputError("Set GTFS: the feed is the public list of routes and stops.")
    clock = clock or Clock()
    table, schedule = as_table(taps), Schedule(gtfs, clock.zone)
    run = Run(_ALGORITHM, start, end, replace(clock, zone=clock.zone or schedule.clock.zone), same_as, ledger, seed)
    clock, period, log = run.clock, run.period, list[str]()

    source: CounterSource | TripSource
    if not (person_field or boardings_field or alightings_field) and unit == "rider":
        boardings_field, alightings_field = usual_counts(table)
    if boardings_field or alightings_field:
        if person_field or unit in units.DAYS_OF:
            raise InputError("Counters know no riders. Set PERSON_FIELD, or BOARDINGS_FIELD and ALIGHTINGS_FIELD.")
        source = CounterSource(table, boardings_field, alightings_field, origin_field, time_field, clock, period)
        hidden, by_pass = units.BOARDING, bool(source.sequence_field)
    else:
        options = TripOptions(
            time_field=time_field, destination_field=destination_field, unit=unit, no_card_ids=no_card_ids,
            no_card=no_card, tap_field=tap_field, entry_values=entry_values, exit_values=exit_values,
            pair_field=pair_field, max_trip_minutes=max_trip_minutes,
        )  # fmt: skip
        origin_field = origin_field or table.find("stop_id")
        source = TripSource(
            table,
            person_field,
            origin_field,
            schedule.stops,
            None,
            options,
            wants_destinations=True,
            within=(clock, period),
        )
        hidden, by_pass = source.unit_in(clock), True
        if not (source.has_destinations or _can_infer(source)):
            raise InputError("Set DESTINATION_FIELD. Exits can be inferred only with PERSON_FIELD and TIME_FIELD.")
    fields = RouteFields.of(table, route_field, direction_field, counters=isinstance(source, CounterSource))
    timed = source.time_field and time_band is not None and whole("TIME_BAND", time_band) < DAY_MINUTES
    bands = time_bands(time_band if timed else None, False, clock, period)
    edges = np.array(hidden.edges(period), np.int64) if hidden.kind == "days" else None

    network, departures = read_network(schedule, by_pass, log, progress.part(0, 0.15))
    limits.TRIP_CELLS.check(len(network.links) * (len(bands) if bands else 1))
    service = service_in(period, clock, bands, schedule.calendar, departures, len(network.hops))
    del departures
    if gtfs_ride and service.days is None:
        raise InputError("GTFS-ride files name the dates that they cover. Set START and END.")
    is_dated = bool(source.dated_by if isinstance(source, CounterSource) else source.time_field)
    meter = run.open(network.stops, hidden, loss, network.stops.identity, period_checked=is_dated)

    if isinstance(source, CounterSource):
        counted = source.read(network, fields, bands, progress.part(0.15, 0.65))
        true, log, warnings, notes = counted.trips.sum(axis=1) / STEPS, log + counted.log, counted.warnings, []
        measured = measure_counters(counted, meter, network)
    else:
        from_times = {"band": lambda times: bands.of(times).astype(np.int16)} if bands else {}
        if _can_infer(source):
            from_times["at"] = lambda times: times
        if edges is not None:
            from_times[DAY] = lambda times: (np.searchsorted(edges, times, "right") - 1).astype(np.int32)
        choices = Choices(network)
        more = {"choice": Vehicles(table, fields, network, choices)}
        trips = source.read(
            clock,
            period,
            from_times,
            progress.part(0.15, 0.4),
            dates_suffice=source.has_destinations and not bands,
            more=more,
            of_exit={},
        )
        # Days are parted first, so that no exit is inferred from a tap of another unit.
        by_unit = trips.batches if edges is None else trips.batches.map(RiderDays.of)
        batches = by_unit.map(Placer(network, choices, clock if _can_infer(source) else None), progress.part(0.4, 0.65))
        log, warnings, notes = log + trips.log, trips.warnings, source.notes
        del trips, by_unit
        placed = judge_places(batches, network)
        true, log, warnings = placed.trips, log + placed.log, warnings + placed.warnings
        riders = Riders(batches, meter, cap, 2 * len(network.cells), single_trips=not source.by_rider)
        if np.isinf(riders.bounds.uncounted):
            raise InputError(_TOO_FEW)
        days = (1 if edges is None else len(edges) - 1) * (loss < _NO_PRIVACY)
        measured = measure_taps(batches, riders, meter, network, len(bands) if bands else 1, days * riders.bounds.cap)
        too_low = uncounted_trips(batches.sum(_sizes), source.busiest_ids, riders.bounds, measured.correction.total)
        if too_low and cap is None and source.by_rider:
            raise InputError(f"{too_low} No ε was spent.")
        warnings += filter(None, [too_low])

    loads = Loads(network, service, *fit(measured, network, service, progress.part(0.65, 0.95)), measured.total)
    layers = loads.layers(bands, target)
    progress(1)

    warnings += [_UNCHECKED_PERIOD] * bool((start or end) and not is_dated)
    log += [_NO_VEHICLES] * (service.vehicles is None)
    private = Private(partial(reports.diagnostics, loads, true, layers["routes"].table), log, warnings)
    statement = partial(reports.statement, loads, measured, layers, bands, source.not_protected, notes)
    boards = network.cells["side"].to_numpy() == ON
    by_stop = np.bincount(network.cells["stop"][boards], true[boards], len(network.stops)).round().astype(np.int64)
    fingerprints = Fingerprints((table_fingerprint("boardings by route and stop", network.stops.keys[0], by_stop),))
    files = {"gtfs_ride": ride_files(layers["stops"], service.days)} if service.days else {}
    release = run.finish(fingerprints, layers, statement, reports.figures(layers, measured, float(loss)), private)
    return replace(release, public=replace(release.public, files=files))


def _can_infer(source: TripSource) -> bool:
    return source.by_rider and bool(source.time_field)


def _sizes(batch: RiderDays) -> Counter[int]:
    return histogram(batch.sizes)
