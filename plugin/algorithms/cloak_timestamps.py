from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..algorithm import TransitAlgorithm
from ..parameters import cloaking, common
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result


class Algorithm(TransitAlgorithm):
    ID = "cloaktimestamps"
    TAGS = "taps window temporal cloaking k-anonymity gtfs"
    NEEDED = "PERSON_FIELD"
    MANUAL_PAGE = "cloaking"
    SHOWN = "INPUT PERSON_FIELD TIME_FIELD STOP_FIELD GTFS BAND WINDOW START END TIME_ZONE OUTPUT DIAGNOSTICS"

    def displayName(self) -> str:
        return tr("Cloak timestamps")

    def declare(self) -> list[p.Parameter]:
        windows = p.source(
            "BAND",
            tr("Chosen windows"),
            tr("An output of Cloaking window band. Each route or stop then gets its own window."),
            optional=True,
        )
        loss = p.number(
            "MAX_LOSS",
            tr("Share of taps that may be withheld (0.25 = 25%)"),
            tr("If more would be, no feed is made, and the log says which settings keep more. Set 0 for the advice."),
            1,
        )
        return [
            p.source("INPUT", tr("Taps"), tr("A row for each tap: a layer, a CSV file or TIDES fare_transactions.")),
            p.field(
                "PERSON_FIELD",
                tr("Person id"),
                tr("The card that a tap belongs to. It is never published. With none, change what a cell counts."),
                likely=common.LIKELY_CARD,
                optional=True,
            ),
            common.time_field(),
            cloaking.stop_field(),
            p.number(
                "WINDOW", tr("Or: one window for all (minutes)"), tr("Used only where no chosen windows are given."), 30
            ),
            p.made_by(windows, "cloakingwindowband", brings={"GTFS": "GTFS"}),
            p.number(
                "MIN_PEOPLE",
                tr("Fewest people in a place and window"),
                tr("A cell with fewer different people is withheld."),
                5,
                decimals=0,
            ),
            cloaking.gtfs(tr("It gives each day's first and last services, the checks, the map and the time zone.")),
            *cloaking.places(),
            common.time_zone(),
            p.field(
                "ROUTE_FIELD",
                tr("Route"),
                tr("Matched to the windows and the timetable, and not published. Usual names are found."),
                optional=True,
            ),
            p.field(
                "KEEP_FIELDS",
                tr("Fields to keep"),
                tr("Such as the route or fare type. Each value needs enough people. Revealing ones are refused."),
                optional=True,
                several=True,
            ),
            p.choice(
                "EXPOSED",
                tr("First and last services, and routes with no window"),
                tr("A widened window is still withheld unless it is known to hold two departures."),
                {"withhold": tr("Withhold"), "widen": tr("Widen")},
            ),
            p.number("WIDE_WINDOW", tr("Widen to (minutes)"), tr("Rounded up to a whole number of windows."), 120),
            cloaking.offset(tr("Left empty, that of the chosen windows, or 0. Keep it the same in a series.")),
            p.number(
                "JITTER",
                tr("Jitter (± minutes)"),
                tr("Moves each tap at random before it is put in its window. It never replaces the window."),
                0,
            ),
            p.choice(
                "UNIT",
                tr("What a cell counts"),
                tr("Counting taps is a weaker promise: one person can fill a cell. The statement says so."),
                {"rider": tr("Different riders"), "trip": tr("Taps (the records have no rider id)")},
            ),
            p.flag(
                "ACCEPT_MOVED_PEAK",
                tr("Accept a moved peak hour"),
                tr("Otherwise the run stops if the cloaked feed peaks at another time than the true taps."),
            ),
            p.in_dialog(loss, 0.25),
            *common.period(),
            *common.time_format(),
            *common.coordinates("STOPS"),
            *common.ledger(),
            p.layer_output("OUTPUT", tr("Cloaked taps (to publish)"), tr("A row for each person in each cell.")),
            p.layer_output(
                "OUTPUT_CELLS",
                tr("Cloaked taps, counted (to publish)"),
                tr("The same release with each cell once, and its number of records. It is the better map."),
                optional=True,
            ),
            *common.reports(),
        ]

    def figures(self) -> dict[str, str]:
        return {
            "ROWS_RELEASED": tr("Rows released"),
            "ROWS_WITHHELD": tr("Records withheld (private)"),
            "SHARE_RELEASED": tr("Share of records released (private)"),
            "ONE_DEPARTURE_SHARE": tr("Share of released records that match exactly one departure (private)"),
            "PEAK_PRESERVED": tr("Peak hour preserved (1 or 0; private)"),
            "CORRELATION": tr("Profile correlation, by the hour (private)"),
            "AMPLITUDE_RATIO": tr("Peak amplitude ratio, by the hour (private)"),
            "FINE_PEAK_PRESERVED": tr("Peak hour preserved, in fine bins (1 or 0; private)"),
            "FINE_CORRELATION": tr("Profile correlation, in fine bins (private)"),
            "FINE_AMPLITUDE_RATIO": tr("Peak amplitude ratio, in fine bins (private)"),
            "TRANSFERS_UNORDERED": tr("Transfers that lose their order (private)"),
        }

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import cloak_timestamps

        return cloak_timestamps(
            inputs["INPUT"], **inputs.options(), clock=inputs.clock(), ledger=inputs.ledger(), progress=progress
        )

    def style(self, canvas: Canvas) -> None:
        from ..styles.cloaked import style_cloaked

        style_cloaked(canvas)
