from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..parameters import common
from ..repeatable import RepeatableAlgorithm
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result


class Algorithm(RepeatableAlgorithm):
    ID = "privatizestopcounts"
    TAGS = "ridership boardings differential noise"
    MANUAL_PAGE = "stops"
    SHOWN = "INPUT SAME_AS COUNT_FIELDS ONE_FIELD_EACH DAYS ID_FIELD START END TIME_ZONE EPSILON OUTPUT DIAGNOSTICS"

    def displayName(self) -> str:
        return tr("Privatize stop counts")

    def declare(self) -> list[p.Parameter]:
        ask = p.flag(
            "ASK_DAYS",
            tr("Stop and ask if means have no days"),
            tr("Counts with decimals are means. Otherwise they are released as means of an unknown number of days."),
        )
        return [
            p.source(
                "INPUT",
                tr("Stops with counts"),
                tr("Every stop, including those that nobody used. A plain table or CSV file works too."),
            ),
            common.same_as(),
            p.field(
                "COUNT_FIELDS",
                tr("Count fields"),
                tr("The true counts. Several fields share one ε, so each gets more noise. NULL counts as 0."),
                likely=r"(total_|daily_)?(boardings?|ons|riders|ridership|count|weekday)(_1)?",
                several=True,
            ),
            p.field(
                "ID_FIELD",
                tr("Stop id"),
                tr("Published as it is, and the order of the rows. Without it, rows are ordered by position."),
                likely=common.LIKELY_STOP_ID,
                optional=True,
            ),
            *common.names("INPUT"),
            p.field(
                "KEEP_FIELDS",
                tr("Public fields to keep"),
                tr("Published as they are, such as the stop's zone. Never keep a field made from ridership."),
                optional=True,
                several=True,
            ),
            p.text(
                "DAYS",
                tr("Days that the counts are means of"),
                tr(
                    "For counts that are means per day: how many days each covers. Give one number, or one for each "
                    "count field, such as 20, 4, 4. Count only days with data. If nobody knows, write unknown. "
                    "Leave it empty for totals."
                ),
            ),
            p.in_dialog(ask, True),
            p.number(
                "ROUNDED_TO",
                tr("Counts are rounded to"),
                tr(
                    "The coarsest rounding of any count: 1 for means with no decimals, 0.1 for one decimal, 10 for "
                    "tens. One boarding can move a count by that much, so the noise must cover it."
                ),
                0.01,
            ),
            common.epsilon(),
            p.number(
                "MAX_CONTRIBUTIONS",
                tr("Most that one unit adds to each field"),
                tr("1 protects one boarding. To protect a rider, give the most boardings that one can have."),
                1,
            ),
            p.flag(
                "ONE_FIELD_EACH",
                tr("Each boarding is in one field only"),
                tr(
                    "True for hours of the day, and the noise then does not grow with their number. Not true "
                    "for boardings with alightings, or with a total."
                ),
            ),
            common.target_error(),
            p.choice(
                "SUPPRESS_ON",
                tr("Withhold a stop by"),
                tr(
                    "The noisy count and a public expected count are safe. The true count reveals which side "
                    "of the threshold each stop is on; use it only where a rule binds you to it."
                ),
                {
                    "noisy": tr("The noisy count"),
                    "expected": tr("A public expected count"),
                    "true": tr("The true count (not covered by ε)"),
                },
            ),
            p.field(
                "EXPECTED_FIELD",
                tr("Public expected count"),
                tr("A figure that is already public, such as last year's published count."),
                optional=True,
            ),
            p.flag(
                "SUM_PARTS",
                tr("Sum rows that have the same stop id"),
                tr("For a table with a row for each route or day at a stop. It needs the public stop list."),
            ),
            p.flag(
                "COMPLETE_LIST",
                tr("The table lists every stop, used or not"),
                tr(
                    "For a table with no positions and no public stop list. Switching this on states that its rows "
                    "do not depend on who travelled. A table that was summed from taps is not complete."
                ),
            ),
            p.source(
                "STOPS",
                tr("Public stop list, if apart from the counts"),
                tr("The counts are matched to it by id. Positions and kept fields then come from this list."),
                optional=True,
            ),
            p.field(
                "STOP_ID_FIELD",
                tr("Stop id in that list"),
                tr("Left empty, it has the same name as in the counts."),
                of="STOPS",
                likely=common.LIKELY_STOP_ID,
                optional=True,
            ),
            *common.period(),
            p.field(
                "TIME_FIELD",
                tr("Date or time of each row"),
                tr("Rows outside the period are left out. For summed rows, usual names are found without it."),
                optional=True,
            ),
            common.time_zone(),
            *common.time_format(),
            *common.coordinates(),
            *common.ledger(),
            p.layer_output("OUTPUT", tr("Stop counts (to publish)"), tr("The stops with their noisy counts.")),
            *common.areas_and_totals(),
            *common.reports(),
        ]

    def figures(self) -> dict[str, str]:
        return {
            "THRESHOLD": tr("Threshold"),
            "ROWS_WITHHELD": tr("Stops withheld"),
            "EPSILON_SPENT": tr("ε spent"),
            "MARGIN95": tr("95% margin"),
        }

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import privatize_stop_counts

        return privatize_stop_counts(
            inputs["INPUT"],
            **inputs.options(),
            areas=inputs.writes("OUTPUT_AREAS"),
            clock=inputs.clock(),
            ledger=inputs.ledger(),
            progress=progress,
        )

    def style(self, canvas: Canvas) -> None:
        from ..styles.areas import style_areas
        from ..styles.counts import style_stop_counts

        unit = canvas.figures.get("count_unit", "")
        if canvas.key == "areas":
            style_areas(canvas, unit)
        else:
            style_stop_counts(canvas, canvas.figures["thresholds"], unit)
