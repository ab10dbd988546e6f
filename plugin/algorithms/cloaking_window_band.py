from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..algorithm import TransitAlgorithm
from ..parameters import cloaking, common
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result


class Algorithm(TransitAlgorithm):
    ID = "cloakingwindowband"
    GROUP = "plan"
    TAGS = "gtfs headway timetable window temporal cloaking"
    NEEDED = "GTFS"
    MANUAL_PAGE = "cloaking"
    SHOWN = "GTFS DATE INPUT HEADWAY_FIELD CYCLE WINDOW_SIZES OUTPUT DIAGNOSTICS"

    def displayName(self) -> str:
        return tr("Cloaking window band")

    def declare(self) -> list[p.Parameter]:
        by_name = tr("Left empty, it is found by its usual names.")
        sizes = p.choice(
            "WINDOW_SIZES",
            tr("Window sizes"),
            tr(
                "Round windows are 15, 30, 60 or 120 minutes from the hour, so rows add up and routes compare. They "
                "are a little wider, and the log says by how much."
            ),
            {
                "narrowest": tr("The narrowest, to the minute"),
                "round": tr("Round, where there are departures"),
                "always round": tr("Round, also from headways"),
            },
        )
        return [
            cloaking.gtfs(tr("Windows are tried against its departures.")),
            p.moment(
                "DATE",
                tr("Service date"),
                tr("Left empty, the feed's busiest day is used. Weekends usually need wider windows."),
                optional=True,
                date_only=True,
            ),
            p.source(
                "INPUT",
                tr("Or: routes or stops with headways"),
                tr("A layer or table, for when there is no timetable. All its fields are kept."),
                optional=True,
            ),
            p.field(
                "HEADWAY_FIELD",
                tr("Headway (minutes)"),
                tr("The minutes between departures. Where it varies, give the long gaps, not the mean."),
                likely=r"headway.*|interval.*",
                optional=True,
            ),
            p.text(
                "CYCLE",
                tr("Cycles that must stay visible (minutes)"),
                tr("The length of a pattern that users need, such as a 120-minute peak. List several as 120, 1440."),
                "120",
            ),
            p.in_dialog(sizes, 1),
            p.number(
                "RESOLUTION",
                tr("Windows in a cycle"),
                tr("The ceiling is the shortest cycle divided by this. 2 is the least that shows a cycle at all."),
                4,
            ),
            p.number(
                "MIN_CANDIDATES",
                tr("Departures wanted in a window"),
                tr("How many departures a record should be hidden among. One hides nothing."),
                2,
                decimals=0,
            ),
            p.number(
                "ALONE_TARGET",
                tr("Share of departures that may be alone (0.05 = 5%)"),
                tr("With a timetable, the narrowest window that meets this is chosen. If none does, it is weak."),
                0.05,
            ),
            p.text(
                "TIMES_OF_DAY",
                tr("Split the day at"),
                tr("Times such as 06:00, 09:00, 16:00, 19:00. Each period then gets a row and a window."),
            ),
            cloaking.offset(
                tr("Left empty, round windows have none, and for others it keeps departures off the edges.")
            ),
            p.source(
                "OBSERVED",
                tr("Observed departures"),
                tr("Stop, route and time, or TIDES stop_visits. They replace the timetable: real buses bunch."),
                optional=True,
            ),
            p.field("STOP_FIELD", tr("Observed stop"), by_name, of="OBSERVED", optional=True),
            p.field("ROUTE_FIELD", tr("Observed route"), by_name, of="OBSERVED", optional=True),
            p.field("TIME_FIELD", tr("Observed time"), by_name, of="OBSERVED", optional=True),
            p.source(
                "TRIPS",
                tr("Routes of the observed trips"),
                tr("TIDES trips_performed: routes and deadheads. Left empty, trips are looked up in the GTFS feed."),
                optional=True,
            ),
            common.time_zone(),
            *common.time_format("OBSERVED"),
            *common.coordinates(),
            p.layer_output("OUTPUT", tr("Chosen windows"), tr("A window and a verdict for each route or input row.")),
            p.layer_output(
                "OUTPUT_STOPS",
                tr("Chosen windows at stops"),
                tr("From departures only: the same for each stop of each route."),
                optional=True,
                by_default=False,
            ),
            common.statement(),
            p.page_output(
                "DIAGNOSTICS",
                tr("Report (working paper, do not publish)"),
                tr("What each window leaves alone, and the advice for routes that are not protected."),
                by_default=False,
            ),
        ]

    def figures(self) -> dict[str, str]:
        return {
            "PROTECTED": tr("Rows protected"),
            "WEAK": tr("Rows weak"),
            "NO_WINDOW": tr("Rows with no window"),
            "WINDOW": tr("Widest chosen window (minutes)"),
            "CEILING": tr("Ceiling (minutes)"),
            "OFFSET": tr("Offset (minutes)"),
            "ALONE_SHARE": tr("Share of departures alone in their window"),
        }

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import cloaking_window_band

        return cloaking_window_band(
            inputs["INPUT"],
            **inputs.options(),
            clock=inputs.clock(),
            with_stops=inputs.wants("OUTPUT_STOPS"),
            progress=progress,
        )

    def style(self, canvas: Canvas) -> None:
        from ..styles.verdicts import style_verdicts

        style_verdicts(canvas)
