from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..parameters import common, trips
from ..repeatable import RepeatableAlgorithm
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result


class Algorithm(RepeatableAlgorithm):
    ID = "privatizetrips"
    TAGS = "kerb curb pick-up taxi taps fare card rider origin destination flows differential noise"
    NEEDED = "PERSON_FIELD TIME_FIELD ORIGIN_FIELD STOPS"
    MANUAL_PAGE = "trips"
    SHOWN = "INPUT SAME_AS PERSON_FIELD TIME_FIELD ORIGIN_FIELD STOPS START END TIME_ZONE EPSILON OUTPUT DIAGNOSTICS"

    def displayName(self) -> str:
        return tr("Privatize trip records")

    def declare(self) -> list[p.Parameter]:
        return [
            p.number(
                "TIME_BAND",
                tr("Time interval (minutes)"),
                tr("60 gives each hour of the day, all days together. Left empty, the whole period is one count."),
                None,
                decimals=0,
            ),
            p.field(
                "DESTINATION_FIELD",
                tr("Alighting stop"),
                tr("Adds alightings, and allows flows and corridors. They share ε with the boardings."),
                optional=True,
            ),
            p.source(
                "ZONES",
                tr("Zones"),
                tr("Public polygons. Counts and flows are then by zone, so fewer are withheld."),
                [p.POLYGONS],
                optional=True,
            ),
            p.source(
                "SEGMENTS",
                tr("Kerb or road segments, in place of stops"),
                tr("Public lines. Each pick-up or drop-off is counted at the nearest one, by its coordinates."),
                [p.LINES],
                optional=True,
            ),
            *trips.records(),
            common.time_field(optional=True),
            common.same_as(),
            common.epsilon(),
            *self._details(),
            *trips.details(),
            p.layer_output(
                "OUTPUT",
                tr("Trip counts (to publish)"),
                tr("A row for each stop or zone, and for each time interval."),
            ),
            p.layer_output(
                "OUTPUT_OD",
                tr("Flows (to publish)"),
                tr("Large flows between stops or zones, with corridors beside them. Needs the alighting stop."),
                optional=True,
                by_default=False,
            ),
            p.layer_output(
                "OUTPUT_STOPS",
                tr("Stop totals (to publish)"),
                tr("A row for each stop, beside counts by zone or time interval. It may take a share of ε."),
                optional=True,
                by_default=False,
            ),
            p.layer_output(
                "OUTPUT_CORRIDORS",
                tr("Corridors (to publish)"),
                tr("The main flows between districts. Needs the alighting stop, and takes a share of ε."),
                optional=True,
                companion=True,
            ),
            p.layer_output(
                "OUTPUT_TRAVEL",
                tr("Travel times (to publish)"),
                tr("Mean minutes and km by area, corridor and interval. It is written where trips are timed."),
                optional=True,
                companion=True,
            ),
            p.layer_output(
                "OUTPUT_TRANSFERS",
                tr("Transfers (to publish)"),
                tr("The main places at which riders change. It is written where legs are joined into journeys."),
                optional=True,
                companion=True,
            ),
            *common.areas_and_totals(),
            p.layer_output(
                "OUTPUT_MODEL",
                tr("Model (to publish)"),
                tr("Estimated trips by origin, destination and time, for anyone to add up. Flows take a share of ε."),
                optional=True,
                companion=True,
            ),
            *common.reports(),
        ]

    def _details(self) -> list[p.Parameter]:
        return [
            p.flag(
                "BY_DATE",
                tr("Keep dates apart"),
                tr("Counts for each date, or each time interval of each date. Needs the start and end of the period."),
            ),
            p.flag(
                "DAY_TYPES",
                tr("Keep weekdays, Saturdays and Sundays apart"),
                tr("Counts for each type of day. Needs the time field."),
            ),
            p.flag(
                "MEAN_PER_DAY",
                tr("Add means per day"),
                tr("Each count is also divided by its number of days. Needs the start and end of the period."),
            ),
            *common.period(),
            common.time_zone(),
            p.number(
                "MAX_TRIPS",
                tr("Cap on each rider's trips"),
                tr("Left empty, it is chosen privately. A higher cap means more noise and a smaller correction."),
                None,
                decimals=0,
            ),
            common.target_error(),
            *common.names("STOPS"),
            p.field(
                "KEEP_FIELDS",
                tr("Public fields of the stops to keep"),
                tr("Published as they are, such as the stop's zone. Never keep a field made from ridership."),
                of="STOPS",
                optional=True,
                several=True,
            ),
            p.field(
                "ZONE_ID_FIELD",
                tr("Zone id"),
                tr("Published as it is. Left empty, it is zone_id, or else the zones are numbered from the west."),
                of="ZONES",
                likely=r"(zone|district|taz)_?(id|code|name)?",
                optional=True,
            ),
            p.field(
                "SEGMENT_ID_FIELD",
                tr("Segment id"),
                tr(
                    "Published as it is. Left empty, it is segment_id, or else the segments are numbered from the west."
                ),
                of="SEGMENTS",
                optional=True,
            ),
            *common.time_format(),
            *common.coordinates(of="STOPS"),
            *common.ledger(),
        ]

    def figures(self) -> dict[str, str]:
        return {
            "THRESHOLD": tr("Threshold"),
            "ROWS_WITHHELD": tr("Rows withheld"),
            "EPSILON_SPENT": tr("ε spent"),
            "CAP": tr("Cap on each rider's trips"),
            "CORRECTION": tr("Correction for the cap"),
            "SHARE_PUBLISHED": tr("Share of trips in published counts"),
            "FLOWS_PUBLISHED": tr("Flows published"),
            "TOTAL": tr("Trips in all (with noise)"),
            "AREAS_PUBLISHED": tr("Areas published"),
            "SHARE_IN_AREAS": tr("Share of trips in published areas"),
            "CORRIDORS_PUBLISHED": tr("Corridors published"),
        }

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import privatize_trips

        options = trips.options(inputs)
        travel = (options.pop("time_exits") or inputs.wants("END_TIME_FIELD")) and inputs.writes("OUTPUT_TRAVEL")
        for_flows = travel or inputs["INFER_DESTINATIONS"] or any(map(inputs.wants, ("OUTPUT_OD", "OUTPUT_MODEL")))
        return privatize_trips(
            inputs["INPUT"],
            **options,
            flows=inputs.wants("OUTPUT_OD"),
            stop_totals=inputs.wants("OUTPUT_STOPS"),
            areas=inputs.writes("OUTPUT_AREAS"),
            totals=inputs.writes("OUTPUT_TOTALS"),
            corridors=inputs.wants("OUTPUT_CORRIDORS") or (for_flows and inputs.writes("OUTPUT_CORRIDORS")),
            travel=travel,
            model=inputs.wants("OUTPUT_MODEL") or (inputs.writes("OUTPUT_MODEL") and "free"),
            clock=inputs.clock(),
            ledger=inputs.ledger(),
            progress=progress,
        )

    def style(self, canvas: Canvas) -> None:
        from ..styles.trips import style_trips

        style_trips(canvas)
