from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..parameters import cloaking, common, trips
from ..repeatable import RepeatableAlgorithm
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result

_AS_FOR_TRIPS = "PERSON_FIELD UNIT NO_CARD_IDS NO_CARD TAP_FIELD ENTRY_VALUES EXIT_VALUES PAIR_FIELD MAX_TRIP_MINUTES"


class Algorithm(RepeatableAlgorithm):
    ID = "privatizeloads"
    TAGS = "load passengers route link bus taps counters apc tides gtfs-ride differential noise"
    MANUAL_PAGE = "loads"
    NEEDED = "GTFS ORIGIN_FIELD TIME_FIELD"
    SHOWN = "INPUT GTFS ORIGIN_FIELD TIME_FIELD PERSON_FIELD DESTINATION_FIELD START END TIME_ZONE EPSILON OUTPUT"

    def displayName(self) -> str:
        return tr("Privatize route loads")

    def declare(self) -> list[p.Parameter]:
        feed = cloaking.gtfs(tr("The public routes, stops and timetable of the same period. It is always needed."))
        return [
            p.source(
                "INPUT",
                tr("Taps or passenger counts"),
                tr("A row for each trip with its card, or for each stop of a vehicle with its ons and offs."),
            ),
            feed,
            *self._fields(),
            *(each for each in (*trips.records(), *trips.details()) if each.name() in _AS_FOR_TRIPS.split()),
            common.time_field(optional=True),
            common.same_as(),
            common.epsilon(),
            p.number(
                "TIME_BAND",
                tr("Time interval (minutes)"),
                tr("60 gives each hour of the day, all days together. With 1440, all of ε goes to the whole period."),
                60,
                decimals=0,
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
            p.number(
                "TARGET_ERROR",
                tr("Target error (0.2 = 20%)"),
                tr("In the loads by time, intervals are merged until they have this mean relative error."),
                0.2,
                decimals=3,
            ),
            *common.time_format(),
            *common.ledger(),
            *self._outputs_declared(),
            *common.reports(),
        ]

    def _fields(self) -> list[p.Parameter]:
        counters = tr("For passenger counters, in place of the person id. One boarding is then hidden, not a rider.")
        fields = {
            "ROUTE": (
                tr("Route"),
                tr("The feed's route_id. Left empty, it is found by trip_id."),
                r"(route|line)(_?id)?",
            ),
            "DIRECTION": (tr("Direction"), tr("The feed's direction_id. Taps can do without."), r"direction(_?id)?"),
            "ORIGIN": (
                tr("Stop"),
                tr("The feed's stop_id: where a trip began, or a count was made."),
                common.LIKELY_STOP,
            ),
            "DESTINATION": (
                tr("Alighting stop"),
                tr("Where there is none, it is inferred from the same card's other taps."),
                r"(tap_?off|alighting|exit|destination)(_?stop)?(_?id)?",
            ),
            "BOARDINGS": (tr("Boardings counted"), counters, r"boardings|boarding_1|ons"),
            "ALIGHTINGS": (tr("Alightings counted"), counters, r"alightings|alighting_1|offs"),
        }
        return [
            p.field(f"{name}_FIELD", label, tooltip, likely=likely, optional=True)
            for name, (label, tooltip, likely) in fields.items()
        ]

    def _outputs_declared(self) -> list[p.Parameter]:
        companions = {
            "BANDS": (tr("Loads by time (to publish)"), tr("With margins. Quiet links and intervals are merged.")),
            "STOPS": (tr("Boardings and alightings (to publish)"), tr("At each stop of each route and direction.")),
            "ROUTES": (tr("Routes (to publish)"), tr("Boardings, passenger-km, and the busiest link and interval.")),
            "TOTALS": (tr("Totals (to publish)"), tr("The same for the whole system, and its boardings by time.")),
            "MODEL": (tr("Model (to publish)"), tr("Estimated passengers on every link in every interval.")),
        }
        return [
            p.layer_output("OUTPUT", tr("Route loads (to publish)"), tr("A row for each link, over the whole period.")),
            *(
                p.layer_output(f"OUTPUT_{key}", *texts, optional=True, companion=True)
                for key, texts in companions.items()
            ),
            p.file_output(
                "OUTPUT_GTFS_RIDE",
                tr("GTFS-ride files (to publish)"),
                tr("ridership.txt and ride_feed_info.txt, to add to the feed. They need the period."),
                "ZIP (*.zip)",
                by_default=False,
            ),
        ]

    def figures(self) -> dict[str, str]:
        return {
            "EPSILON_SPENT": tr("ε spent"),
            "CAP": tr("Cap on each rider's trips"),
            "TOTAL": tr("Boardings in all (with noise)"),
            "PASSENGER_KM": tr("Passenger-km in all (with noise)"),
            "PEAK_PASSENGERS": tr("Passengers on the busiest link (with noise)"),
        }

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import privatize_loads

        return privatize_loads(
            inputs["INPUT"],
            **inputs.options(),
            gtfs_ride=inputs.wants("OUTPUT_GTFS_RIDE"),
            clock=inputs.clock(),
            ledger=inputs.ledger(),
            progress=progress,
        )

    def style(self, canvas: Canvas) -> None:
        from ..styles.loads import style_loads

        style_loads(canvas)
