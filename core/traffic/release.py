"""Privatize road traffic."""

from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from .. import limits
from ..checks import Number, one_of, positive, whole
from ..errors import InputError
from ..network.graph import Network
from ..period import Period
from ..privacy import units
from ..privacy.capping import LARGEST_CAP
from ..privacy.digest import Digest, Fingerprints
from ..privacy.ledger import Ledger, Windows
from ..privacy.paths import FixBatch, Paths
from ..progress import SILENT, Progress
from ..publishing.published import TRAFFIC, AnyRelease
from ..publishing.series import repeatable
from ..publishing.tracking import refuse_made_from_records
from ..reading.by_person import read_by_person
from ..reading.cells import Cells
from ..reading.clock import Clock, Moment
from ..reading.fixes import FixReader
from ..reading.person_column import People
from ..reading.stand_in import refuse_stand_in
from ..reading.table import Source, Table, as_table
from ..report.model import words
from ..result import Private, Release
from ..runner import Run
from ..views.bands import DAY_MINUTES, Bands, time_bands
from .diagnostics import diagnostics
from .layers import views
from .measuring import measure
from .model import fit_model
from .settings import MINUTE, UNITS, Settings
from .statement import advice, figures, statement, whole_period_loss
from .step import choose_step, undercount

_LOOSEST_TARGET = 0.33  # any looser, and a margin could be larger than its value
_NOT_A_PERSON = "Pick the vehicle, the device or the card."
_OWN_FIELDS = ("start_time", "end_time", "vehicle_minutes")


@repeatable(TRAFFIC)
def privatize_traffic(
    positions: Source,
    person_field: str,
    time_field: str,
    cells: Source,
    start: Moment,
    end: Moment,
    *,
    cell_id_field: str | None = None,
    class_field: str | None = None,
    name_field: str | None = None,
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

    `same_as` is an earlier release. Its streets are kept, and so are the settings that this call does not give.
    """
    run = Run(TRAFFIC, start, end, clock, same_as, ledger, seed)
    clock, period = run.clock, run.period
    settings = Settings(
        epsilon=positive("EPSILON", epsilon),
        unit=one_of("UNIT", unit, UNITS),
        path=round(positive("PATH_MINUTES", path_minutes) * MINUTE),
        step=1000 * whole("STEP", step),
        target_error=float(positive("TARGET_ERROR", target_error, at_most=_LOOSEST_TARGET)),
        max_distance=float(positive("MAX_DISTANCE", max_distance)),
        period=period,
        bands=_bands(time_band, by_date, clock, period),
    )
    _check(settings, max_minutes)
    table, road_table = as_table(positions), as_table(cells)
    table.expect([person_field, time_field])
    refuse_stand_in(table, road_table, "CELLS", person_field=person_field, private_fields=[time_field])
    class_field, name_field = (field and road_table.field(field) for field in (class_field, name_field))
    roads, network = _roads(road_table, cell_id_field, class_field, name_field, settings, progress.part(0, 0.05))
    protected, windows = _protected(settings, roads.identity)
    meter = run.open(roads.places, protected, settings.epsilon, roads.identity, windows)
    if run.kept:
        network.kept_streets = run.kept.ids

    people = People(table, person_field, _NOT_A_PERSON, others=[time_field])
    fixes = FixReader(table, people, time_field, roads.snapper, clock, period)
    batches = read_by_person(fixes, lambda rows: FixBatch(**rows), progress.part(0.05, 0.72))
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
    paths = Paths(batches, meter, settings.step, settings.tick, cap, len(network))
    del batches
    measured = measure(paths, meter, network, settings, progress.part(0.75, 0.88))
    model = fit_model(measured, network, settings)
    progress(0.9)
    shown = views(model, network, roads.layer, name_field, settings)
    progress(1)

    if settings.step != asked_step:
        log.append(f"The feed reports slowly, so STEP was lengthened to {settings.step // 1000} s.")
    warnings = [*fixes.warnings, *filter(None, [too_slow, advice(settings, model, shown.layers)])]
    return run.finish(
        Fingerprints((f"traffic {roads.identity}".encode() + bytes(digest),)),
        shown.layers,
        partial(statement, settings, model, shown.layers, paths.sensitivity, paths.bounds),
        figures(settings, model, shown.layers, whole_period_loss(meter.charge)),
        Private(lambda: diagnostics(settings, paths, shown, log), log, warnings),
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
    class_field: str | None,
    name_field: str | None,
    settings: Settings,
    progress: Progress,
) -> tuple[Cells, Network]:
    labels = [class_field, name_field]
    roads = Cells(table, id_field, settings.max_distance, progress, [field for field in labels if field])
    if not np.isin(shapely.get_type_id(roads.shapes), (1, 2, 5)).all():
        raise InputError(
            f"{table.name} has shapes that are not lines, and CELLS must be road segments. "
            "To count in zones, use Replay DP trajectory stream."
        )
    if str(roads.layer.table.columns[0]).lower() in _OWN_FIELDS:
        raise InputError(f"CELL_ID_FIELD cannot be called {id_field}, which is the name of an output field.")
    limits.OUTPUT_ROWS.check(len(roads) * len(settings.bands))
    return roads, Network(roads.snapper.shapes, *(roads.layer.table[field] if field else None for field in labels))


def _protected(settings: Settings, places: str) -> tuple[units.Unit, Windows | None]:
    if settings.unit == "person":
        return units.person("one person's whole presence in the period"), None
    unit = units.path(settings.path, f"one person's path during any {words(settings.path / MINUTE)} minutes")
    return unit, Windows(f"traffic {places}", settings.step, mid_tick=True)
