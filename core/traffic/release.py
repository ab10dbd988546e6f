"""Privatize road traffic."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import shapely

from .. import limits
from ..checks import Number, one_of, positive, whole
from ..errors import InputError
from ..matching.matcher import Matcher
from ..matching.one_way import one_way_of
from ..network.graph import Network
from ..period import Period
from ..privacy import units
from ..privacy.batches import Batches
from ..privacy.capping import LARGEST_CAP
from ..privacy.digest import Digest, Fingerprints
from ..privacy.ledger import Ledger, Windows
from ..privacy.legs import Legs, TrackBatch, carry_over_steps
from ..privacy.paths import FixBatch, Paths
from ..progress import SILENT, Progress
from ..publishing.published import TRAFFIC, AnyRelease
from ..publishing.series import repeatable
from ..publishing.tracking import refuse_made_from_records
from ..reading import names
from ..reading.base import GPX_FILE, GPX_TRACK
from ..reading.by_person import read_by_person
from ..reading.cells import Cells
from ..reading.clock import Clock, Moment
from ..reading.fixes import FixReader
from ..reading.person_column import People
from ..reading.stand_in import refuse_stand_in
from ..reading.table import Source, Table, as_table, fold
from ..report.model import words
from ..result import Private, Release
from ..runner import Run
from ..views.bands import DAY_MINUTES, Bands, time_bands
from .diagnostics import diagnostics
from .layers import views
from .measuring import measure
from .model import fit_model
from .settings import MINUTE, UNITS, Settings
from .speeds import reports
from .speeds.layers import speed_views
from .speeds.measuring import fit_flow
from .statement import advice, figures, statement, whole_period_loss
from .step import choose_step, undercount

_LOOSEST_TARGET = 0.33  # any looser, and a margin could be larger than its value
_NOT_A_PERSON = "Pick the vehicle, the device or the card."
_AS_PERSON = {GPX_FILE: " (each GPX file counts as a person)", GPX_TRACK: " (each GPX track counts as a person)"}
_OWN_FIELDS = ("start_time", "end_time", "vehicle_minutes", "vehicle_km", "moving_minutes", "speed_kmh", "one_way")


@repeatable(TRAFFIC)
def privatize_traffic(
    positions: Source,
    person_field: str | None,
    time_field: str | None,
    cells: Source,
    start: Moment,
    end: Moment,
    *,
    cell_id_field: str | None = None,
    class_field: str | None = None,
    name_field: str | None = None,
    speeds: bool = False,
    one_way_field: str | None = None,
    epsilon: Number = 1,
    unit: str = "path",
    path_minutes: Number = 30,
    max_minutes: Number | None = None,
    step: Number = 60,
    lengthen_step: bool = True,
    time_band: Number = 60,
    by_date: bool = False,
    target_error: Number = 0.25,
    max_distance: Number = 50,
    same_as: AnyRelease | None = None,
    clock: Clock | None = None,
    ledger: Ledger | None = None,
    seed: int | None = None,
    progress: Progress = SILENT,
) -> Release:
    """Publishes the vehicle-minutes on the road segments `cells`, from all the positions of a period at once.

    It hides any `path_minutes` of one person's path or, with `unit="person"`, all of one person. The layers are:
    - "output": a row a street, with `street_id`, `segment_ids`, `vehicle_minutes`, `margin95` and `per_km`;
    - "bands": those streets by time band, with a margin where `basis` is "measured";
    - "areas": the traffic that is on no published street;
    - "totals": the whole network, for the period and for each band;
    - "segments" and "model": estimates for summing, of each segment over the period and in each band.

    With `speeds` they also have `vehicle_km`, `moving_minutes` and `speed_kmh`, and the layer "speeds" has the vehicles
    that pass and their speed, by street, direction and interval. `one_way_field` is a field of `cells`.

    For GPX files, `person_field` and `time_field` may be None. Each file then counts as a person.

    `same_as` is an earlier release. Its streets are kept, and so are the settings that this call does not give.
    """
    run = Run(TRAFFIC, start, end, clock, same_as, ledger, seed)
    clock, period = run.clock, run.period
    settings = Settings(
        epsilon=positive("EPSILON", epsilon),
        unit=one_of("UNIT", unit, UNITS),
        path=round(positive("PATH_MINUTES", path_minutes) * MINUTE),
        step=max(1000 * whole("STEP", step), MINUTE if speeds else 0),
        target_error=float(positive("TARGET_ERROR", target_error, at_most=_LOOSEST_TARGET)),
        max_distance=float(positive("MAX_DISTANCE", max_distance)),
        period=period,
        bands=_bands(time_band, by_date, clock, period),
    )
    _check(settings, max_minutes)
    table, road_table = as_table(positions), as_table(cells)
    person_field, time_field = _person_and_time(table, person_field, time_field)
    refuse_stand_in(table, road_table, "CELLS", person_field=person_field, private_fields=[time_field])
    name_field = names.name_field(road_table, name_field)
    one_way_field = road_table.field(one_way_field) if speeds and one_way_field else None
    labels = [class_field and road_table.field(class_field), name_field, one_way_field]
    roads, network = _roads(road_table, cell_id_field, labels, settings, progress.part(0, 0.05))
    one_way = one_way_of(roads, one_way_field)
    protected, windows = _protected(settings, roads.identity, speeds, _AS_PERSON.get(fold(person_field), ""))
    meter = run.open(roads.places, protected, settings.epsilon, roads.identity, windows)
    if run.kept:
        network.kept_streets = run.kept.ids

    people = People(table, person_field, _NOT_A_PERSON, others=[time_field])
    fixes = FixReader(table, people, time_field, roads.snapper, clock, period, positions=speeds)
    batches = _tracks(fixes, progress.part(0.05, 0.35)) if speeds else _fixes(fixes, progress.part(0.05, 0.72))
    digest = batches.sum(lambda batch: Digest(period).add(batch.time, batch.person))
    size = len(roads)
    by_cell = batches.sum(lambda batch: np.bincount(batch.cell + 1, minlength=size + 1)[1:])
    refuse_made_from_records(roads.places, "CELLS", {"fixes": by_cell})
    log = fixes.log + roads.log
    asked_step = settings.step
    if lengthen_step:
        settings = replace(settings, step=choose_step(batches, meter, settings))
    too_slow = undercount(batches, settings, asked_step, strict=lengthen_step)
    cap = None if max_minutes is None else max(1, int(float(max_minutes) / settings.step_minutes))
    paths: Paths | Legs
    if speeds:
        matcher = Matcher(network, settings.max_distance, one_way)
        matching = progress.part(0.35, 0.7)
        paths = Legs(batches, matcher.movement, meter, settings.step, settings.tick, cap, len(network), matching)
        strokes = matcher.strokes
        del batches, matcher
        flow, rows = fit_flow(paths, meter, network, strokes, settings, progress.part(0.7, 0.9))
        model, shown = flow.model, speed_views(flow, rows, network, roads.layer, name_field, settings)
    else:
        paths = Paths(batches, meter, settings.step, settings.tick, cap, len(network))
        del batches
        model = fit_model(measure(paths, meter, network, settings, progress.part(0.75, 0.88)), network, settings)
        progress(0.9)
        shown = views(model, network, roads.layer, name_field, settings)
    progress(1)

    if settings.step != asked_step:
        log.append(f"The feed reports slowly, so STEP was lengthened to {settings.step // 1000} s.")
    warnings = [*fixes.warnings, *filter(None, [too_slow, advice(settings, model, shown.layers)])]
    stated = partial(statement, settings, model, shown.layers, paths.sensitivity, paths.bounds)
    checked = partial(diagnostics, settings, paths, shown, log)
    if isinstance(paths, Legs):
        warnings += reports.warnings(flow)
        stated = partial(reports.statement, stated, flow, shown.layers)
        checked = partial(reports.diagnostics, checked, paths, rows, shown, settings)
    return run.finish(
        Fingerprints((f"traffic {roads.identity}".encode() + bytes(digest),)),
        shown.layers,
        stated,
        figures(settings, model, shown.layers, whole_period_loss(meter.charge)),
        Private(checked, log, warnings),
    )


def _person_and_time(table: Table, person_field: str | None, time_field: str | None) -> tuple[str, str]:
    """GPX files need neither."""
    table.expect([person_field, time_field or "time"])
    if not (person_field and time_field) and not table.find(GPX_FILE):
        raise InputError("Pick PERSON_FIELD and TIME_FIELD. Only GPX files need neither.")
    return person_field or GPX_FILE, time_field or "time"


def _fixes(reader: FixReader, progress: Progress) -> Batches[Any]:
    return read_by_person(reader, lambda rows: FixBatch(**rows), progress)


def _tracks(reader: FixReader, progress: Progress) -> Batches[Any]:
    """Dask moves only columns of one dimension, so each fix's place travels as three."""
    parts = ("cell", "x", "y")
    return read_by_person(
        reader,
        lambda rows: TrackBatch(rows["time"], rows["person"], np.column_stack([rows[name] for name in parts])),
        progress,
        lambda rows: rows | dict(zip(parts, rows["cell"].T, strict=True)),
    )


def _bands(minutes: Number, by_date: bool, clock: Clock, period: Period) -> Bands:
    """A period of one day or less is its own typical day, so its bands keep their date and their zone."""
    if period.start is None or period.end is None:
        raise InputError("Set START and END. Taken from the data, the period would itself give people away.")
    first, last = clock.to_local(np.array([period.start, period.end], np.int64))
    bands = time_bands(whole("TIME_BAND", minutes), by_date or last - first <= DAY_MINUTES * MINUTE, clock, period)
    if bands is None:
        raise InputError("Set TIME_BAND.")
    return bands


def _check(settings: Settings, max_minutes: Number | None) -> None:
    limits.TICKS.check(settings.period.ticks(settings.step))
    if settings.bands.minutes * MINUTE % settings.step:
        raise InputError(
            f"TIME_BAND ({settings.bands.minutes} minutes) must be a multiple of STEP ({settings.step // 1000} s)."
        )
    if max_minutes is not None:
        if settings.unit != "person":
            raise InputError("MAX_MINUTES limits a whole person, so it needs UNIT=person.")
        positive("MAX_MINUTES", max_minutes, at_most=LARGEST_CAP * settings.step // MINUTE)


def _roads(
    table: Table,
    id_field: str | None,
    labels: list[str | None],
    settings: Settings,
    progress: Progress,
) -> tuple[Cells, Network]:
    """`labels` are the fields of the class, the name and the one-way rule."""
    roads = Cells(table, id_field, settings.max_distance, progress, [field for field in labels if field])
    if not np.isin(shapely.get_type_id(roads.shapes), (1, 2, 5)).all():
        raise InputError(
            f"{table.name} has shapes that are not lines, and CELLS must be road segments. "
            "To count in zones, use Replay DP trajectory stream."
        )
    if str(roads.layer.table.columns[0]).lower() in _OWN_FIELDS:
        raise InputError(f"CELL_ID_FIELD cannot be called {id_field}, which is the name of an output field.")
    limits.OUTPUT_ROWS.check(len(roads) * len(settings.bands))
    return roads, Network(roads.snapper.shapes, *(roads.layer.table[field] if field else None for field in labels[:2]))


def _protected(settings: Settings, places: str, speeds: bool, proviso: str) -> tuple[units.Unit, Windows | None]:
    if settings.unit == "person":
        return units.person(f"one person's whole presence in the period{proviso}"), None
    unit = units.path(settings.path, f"one person's path during any {words(settings.path / MINUTE)} minutes{proviso}")
    carry_over = carry_over_steps(settings.step // settings.tick) if speeds else 0
    return unit, Windows(f"traffic {places}", settings.step, carry_over, mid_tick=True)
