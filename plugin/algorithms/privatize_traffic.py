from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..parameters import common
from ..repeatable import RepeatableAlgorithm
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result


class Algorithm(RepeatableAlgorithm):
    ID = "privatizetraffic"
    TAGS = "gps vehicle positions fleet taxi probe streets roads speed volume delay congestion gpx temporal archive"
    MANUAL_PAGE = "traffic"
    SHOWN = "INPUT SAME_AS PERSON_FIELD TIME_FIELD CELLS START END TIME_ZONE EPSILON PATH_MINUTES OUTPUT DIAGNOSTICS"

    def displayName(self) -> str:
        return tr("Privatize road traffic")

    def declare(self) -> list[p.Parameter]:
        return [
            p.source(
                "INPUT", tr("Positions"), tr("Points, a table with coordinates, or a folder or zip of GPX files.")
            ),
            common.same_as(),
            p.field(
                "PERSON_FIELD",
                tr("Person id"),
                tr("The device or vehicle of a position. It is never published. Leave it empty only for GPX files."),
                likely=common.LIKELY_PERSON,
                optional=True,
            ),
            common.time_field(optional=True),
            p.source(
                "CELLS",
                tr("Road segments"),
                tr("A public road network, best split at its junctions. Never make it from the positions."),
                [p.LINES],
            ),
            p.field(
                "CELL_ID_FIELD",
                tr("Segment id"),
                tr("Published as it is. Without it, segments are numbered from west to east."),
                of="CELLS",
                likely=r"(segment|cell|link|edge|road)_?id|id",
                optional=True,
            ),
            *common.period(optional=False),
            common.time_zone(),
            common.epsilon(),
            p.number(
                "PATH_MINUTES",
                tr("Length of path to protect (minutes)"),
                tr("Any stretch of this length is hidden, wherever it starts. The noise grows with it."),
                30,
                decimals=1,
            ),
            _speeds(),
            *_unit(),
            *_time(),
            *_roads(),
            *common.time_format(),
            *common.coordinates(),
            *common.ledger(),
            p.layer_output("OUTPUT", tr("Streets (to publish)"), tr("A row a street, for the whole period.")),
            *(
                p.layer_output(name, label, tooltip, optional=True, companion=True)
                for name, (label, tooltip) in _companions().items()
            ),
            *common.reports(),
        ]

    def figures(self) -> dict[str, str]:
        return {
            "EPSILON_SPENT": tr("ε spent"),
            "EPSILON_PERIOD": tr("ε for a person present for the whole period"),
            "STEP_USED": tr("Most seconds that one position stands for"),
            "STREETS": tr("Streets published"),
            "STREET_SHARE": tr("Share of the traffic on published streets"),
            "VEHICLE_MINUTES": tr("Vehicle-minutes in all (with noise)"),
            "VEHICLE_KM": tr("Vehicle-km in all (with noise)"),
            "SPEED_KMH": tr("Mean speed in km/h (with noise)"),
        }

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import privatize_traffic

        return privatize_traffic(
            inputs["INPUT"], **inputs.options(), clock=inputs.clock(), ledger=inputs.ledger(), progress=progress
        )

    def style(self, canvas: Canvas) -> None:
        from ..styles.traffic import style_traffic

        style_traffic(canvas)


def _speeds() -> p.Parameter:
    """It is on in the dialog. A script that does not name it gets vehicle-minutes alone, for all of ε."""
    speeds = p.flag(
        "SPEEDS",
        tr("Measure vehicles that pass, speeds and directions"),
        tr("Without it, all of ε goes to vehicle-minutes, which count standing vehicles too, and more streets show."),
    )
    speeds.setGuiDefaultValueOverride(True)
    return speeds


def _unit() -> list[p.Parameter]:
    return [
        p.choice(
            "UNIT",
            tr("Protect"),
            tr("A whole person needs far more people for the same map. It suits private cars and phones."),
            {"path": tr("Any stretch of a person's path"), "person": tr("A whole person, for the whole period")},
        ),
        p.number(
            "MAX_MINUTES",
            tr("Minutes of a whole person that count in full"),
            tr("Only where a whole person is protected. Left empty, it is chosen privately, which is usually best."),
            None,
            decimals=0,
        ),
    ]


def _time() -> list[p.Parameter]:
    return [
        p.number(
            "TIME_BAND",
            tr("Time interval (minutes)"),
            tr("Traffic is also published for each part of the day of this length. 60 gives hours."),
            60,
            decimals=0,
        ),
        p.flag(
            "BY_DATE",
            tr("Keep the dates apart"),
            tr("Otherwise the days are added up into one typical day, which is more accurate."),
        ),
        p.number(
            "STEP",
            tr("Time between reports (seconds)"),
            tr("A position stands for the time until the next one, up to this length. Faster reports do no harm."),
            60,
            decimals=0,
        ),
        p.flag(
            "LENGTHEN_STEP",
            tr("Lengthen it if the feed reports more slowly"),
            tr(
                "The interval is measured privately, up to 15 minutes, for a small part of ε. "
                "A step of over 60 seconds is lengthened only if it is far too short."
            ),
            True,
        ),
    ]


def _roads() -> list[p.Parameter]:
    return [
        p.field(
            "CLASS_FIELD",
            tr("Road class"),
            tr("A public field, such as motorway or residential. Roads of one class inform each other's estimates."),
            of="CELLS",
            likely=r"(road_?|f)?class|highway|road_?type",
            optional=True,
        ),
        p.field(
            "NAME_FIELD",
            tr("Road name"),
            tr("A public field. A street keeps to one name, and is published with it. A usual one is found."),
            of="CELLS",
            likely=r"((road|street|full)_?)?name",
            optional=True,
        ),
        p.field(
            "ONE_WAY_FIELD",
            tr("One-way rule"),
            tr("A public field, for speeds: yes, 1 or F as the line is drawn, -1 or T against it, else no, 0 or B."),
            of="CELLS",
            likely=r"one_?way",
            optional=True,
        ),
        p.number(
            "MAX_DISTANCE",
            tr("Snapping distance (metres)"),
            tr("A fix further than this from every segment is left out."),
            50,
        ),
        p.number(
            "TARGET_ERROR",
            tr("Target error (0.25 = 25%)"),
            tr("Streets and areas are made large enough to have this mean relative error, or less. At most 0.33."),
            0.25,
            decimals=3,
        ),
    ]


def _companions() -> dict[str, tuple[str, str]]:
    return {
        "OUTPUT_SPEEDS": (
            tr("Vehicles and speeds (to publish)"),
            tr("With speeds: a row a street, direction and time interval. Plays in the Temporal Controller."),
        ),
        "OUTPUT_BANDS": (tr("Streets by time (to publish)"), tr("Plays in the Temporal Controller.")),
        "OUTPUT_SEGMENTS": (
            tr("Model by segment (to publish)"),
            tr("An estimate of every segment for the whole period, for adding up. It has the shapes for the model."),
        ),
        "OUTPUT_AREAS": (tr("Other traffic, by area (to publish)"), tr("The traffic that is on no published street.")),
        "OUTPUT_TOTALS": (
            tr("Totals (to publish)"),
            tr("The whole network, for the period and for each time interval."),
        ),
        "OUTPUT_MODEL": (
            tr("Model by segment and time (to publish)"),
            tr("A table with an estimate of every segment in every time interval, for adding up."),
        ),
    }
