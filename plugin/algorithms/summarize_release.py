from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..algorithm import TransitAlgorithm
from ..parameters import common
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result


class Algorithm(TransitAlgorithm):
    ID = "summarizerelease"
    TAGS = "sum aggregate zones districts compare change trend month difference"
    MANUAL_PAGE = "summaries"
    SHOWN = "INPUT EARLIER SERIES ZONES ZONE_ID_FIELD TIME_BAND OUTPUT"

    def displayName(self) -> str:
        return tr("Summarize a release")

    def declare(self) -> list[p.Parameter]:
        tooltip = tr("The main output of a release, such as one of stop counts, trips, route loads or road traffic.")
        return [
            p.made_by(p.release("INPUT", tr("Release"), tooltip), p.SUMMABLE, brings={"EARLIER": "SAME_AS"}),
            p.release(
                "EARLIER",
                tr("Earlier release to compare with"),
                tr("The map then shows where the change is larger than the noise."),
                optional=True,
            ),
            p.layers(
                "SERIES",
                tr("More releases, for a trend"),
                tr("Any number, in any order. From three in all, the map shows the trend over their periods."),
                releases=True,
            ),
            p.source(
                "ZONES",
                tr("Your zones"),
                tr(
                    "Public polygons such as districts, or lines for corridors. Left empty, the release's own are used."
                ),
                [p.POLYGONS, p.LINES],
                optional=True,
            ),
            p.field(
                "ZONE_ID_FIELD",
                tr("Zone id or name"),
                tr("Published as it is. Left empty, it is zone_id, or else the zones are numbered from the west."),
                of="ZONES",
                likely=r"(zone|district|taz)_?(id|code|name)?|name",
                optional=True,
            ),
            p.number(
                "TIME_BAND",
                tr("Split the day into parts of (minutes)"),
                tr("A multiple of the release's own length, such as 180. Left empty, the whole period is summed."),
                None,
                decimals=0,
            ),
            p.flag(
                "BY_DATE",
                tr("Keep the dates apart"),
                tr("For a release that has dates. Otherwise its days are added up."),
            ),
            p.flag(
                "ADJUST_LENGTH",
                tr("Allow for periods of different lengths"),
                tr(
                    "The earlier figures are brought to the length of the later period, so that February can be "
                    "compared with January."
                ),
                True,
            ),
            *common.title_and_publisher(),
            p.layer_output("OUTPUT", tr("Summary (to publish)"), tr("The sums or the change, with their margins.")),
            p.layer_output(
                "OUTPUT_TOTALS",
                tr("Summary totals (to publish)"),
                tr("The same for the whole system, and for what lies in no zone."),
                optional=True,
                companion=True,
            ),
            p.layer_output(
                "OUTPUT_PERIODS",
                tr("Sums by period (to publish)"),
                tr("For a series: a row for each place and release."),
                optional=True,
                companion=True,
            ),
            p.layer_output(
                "OUTPUT_PERIOD_TOTALS",
                tr("Totals by period (to publish)"),
                tr("For a series: the same for the whole system."),
                optional=True,
                companion=True,
            ),
            p.layer_output(
                "OUTPUT_OD",
                tr("Flows between your zones (to publish)"),
                tr("For trips with destinations, summed by your zones."),
                optional=True,
                by_default=False,
            ),
            common.statement(),
        ]

    def figures(self) -> dict[str, str]:
        return {
            "TOTAL": tr("Total (with noise)"),
            "RISES": tr("Rows with a clear rise"),
            "FALLS": tr("Rows with a clear fall"),
        }

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import InputError, Ledger, summarize_release
        from ..series import remembered

        if inputs.wants("EARLIER") and inputs["EARLIER"].run == inputs["INPUT"].run:
            raise InputError("INPUT and EARLIER are the same release, so there is no change to map.")
        ledger = Ledger((remembered(inputs["INPUT"]) or {}).get("LEDGER"))  # the one that the release was recorded in
        # The dialog's list also offers the releases that are picked above.
        picked = {inputs[name].run for name in ("INPUT", "EARLIER") if inputs.wants(name)}
        series = {release.run: release for release in inputs["SERIES"] or () if release.run not in picked}
        options = inputs.options()
        options["series"] = list(series.values())
        return summarize_release(
            inputs["INPUT"], **options, ledger=ledger, flows=inputs.wants("OUTPUT_OD"), progress=progress
        )

    def style(self, canvas: Canvas) -> None:
        from ..styles.summary import style_summary

        style_summary(canvas)
