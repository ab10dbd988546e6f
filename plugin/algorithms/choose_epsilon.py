from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..algorithm import TransitAlgorithm
from ..parameters import common
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result

_PREVIEW = ("earlier", "riders", "trips", "places", "days", "time_band", "alightings")


class Algorithm(TransitAlgorithm):
    ID = "chooseepsilon"
    GROUP = "plan"
    TAGS = "preview forecast unit interval budget threshold error trade-off"
    MANUAL_PAGE = "algorithms#choose-epsilon"
    NEEDED = "INPUT COUNT_FIELD"
    SHOWN = (
        "INPUT COUNT_FIELD COUNTS_ARE_PUBLIC EARLIER RIDERS TRIPS PLACES DAYS TIME_BAND ALIGHTINGS OUTPUT DIAGNOSTICS"
    )

    def displayName(self) -> str:
        return tr("Choose epsilon")

    def declare(self) -> list[p.Parameter]:
        return [
            p.source(
                "INPUT",
                tr("For stop counts: stops with counts"),
                tr("Best are public counts, such as last year's release. A preview of trips does not read them."),
                optional=True,
            ),
            p.field(
                "COUNT_FIELD",
                tr("Count field"),
                tr("Counts of about the size that you will release. NULL counts as 0."),
                likely=r"(total_|daily_|noisy_)?(boardings?|ons|riders|ridership|count|weekday)",
                optional=True,
            ),
            p.field(
                "ID_FIELD", tr("Stop id"), tr("Copied to the output."), likely=common.LIKELY_STOP_ID, optional=True
            ),
            p.flag(
                "COUNTS_ARE_PUBLIC",
                tr("These counts are public already"),
                tr("Otherwise they are true counts: every output is private, and ε is one of six fixed values."),
            ),
            p.field(
                "MUST_PUBLISH_FIELD",
                tr("Stops that must be published"),
                tr("A field of 1 or true at those stops. Left empty, they are the busiest stops."),
                optional=True,
            ),
            *self._preview(),
            common.target_error(),
            p.number(
                "RIDER_SHARE",
                tr("Share of boardings that must be published (0.9 = 90%)"),
                tr("Where no stops are marked, the busiest stops that carry this share must be published."),
                0.9,
                decimals=3,
            ),
            p.number(
                "MAX_CONTRIBUTIONS",
                tr("Most that one unit adds to all fields"),
                tr("1 for one boarding in one field, 2 with alightings. For riders, the cap on their trips."),
                1,
            ),
            p.text("EPSILONS", tr("Values of ε to compare"), tr("Such as 0.5, 1, 2. Left empty, from 0.1 to 4.")),
            *common.coordinates(),
            *common.text_format(),
            p.layer_output(
                "OUTPUT",
                tr("Forecast (private, do not publish)"),
                tr("Each stop with its fate at the recommended ε. For trips, a row for each unit, interval and ε."),
            ),
            p.layer_output(
                "OUTPUT_TABLE",
                tr("Values of ε compared (private, do not publish)"),
                tr("A row for each ε: the threshold, the shares published, and the errors."),
                optional=True,
                companion=True,
            ),
            p.file_output(
                "DIAGNOSTICS",
                tr("Report (private unless the counts are public)"),
                tr("The recommendation, the table and the charts. If not named, it is put beside the output."),
                "HTML (*.html)",
                companion=True,
            ),
        ]

    def _preview(self) -> list[p.Parameter]:
        numbers = {
            "RIDERS": (tr("For trips: about how many riders"), tr("The cards in the period. Give a round number.")),
            "TRIPS": (tr("About how many trips"), tr("In the period. Left empty, as in the earlier release.")),
            "PLACES": (tr("Number of stops or zones"), tr("Left empty, they are those of the earlier release.")),
            "DAYS": (tr("Days in the period"), tr("Needed to compare a rider's day and week as the unit.")),
            "TIME_BAND": (tr("Time interval (minutes)"), tr("It is compared with the whole period. Left empty, 60.")),
        }
        return [
            p.release(
                "EARLIER",
                tr("For trips: an earlier release"),
                tr("Previews the next release of Privatize trip records. Without one, declare the numbers below."),
                optional=True,
            ),
            *(p.number(name, *texts, None, decimals=0) for name, texts in numbers.items()),
            p.flag(
                "ALIGHTINGS",
                tr("The trips have alighting stops"),
                tr(
                    "Alightings and corridors take a share of ε. They are also assumed if the earlier release has them."
                ),
            ),
        ]

    def figures(self) -> dict[str, str]:
        return {
            "RECOMMENDED_EPSILON": tr("Recommended ε"),
            "THRESHOLD": tr("Threshold at that ε"),
            "STOPS_LOST": tr("Stops under the threshold"),
            "RIDERS_PUBLISHED": tr("Share of boardings published"),
        }

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import InputError, choose_epsilon, preview_trips

        options = inputs.options()
        preview = {name: options.pop(name) for name in _PREVIEW}
        if any(preview[name] is not None for name in _PREVIEW[:4]):
            shared = {name: options[name] for name in ("target_error", "epsilons")}
            return preview_trips(**preview, **shared, progress=progress)
        if inputs["INPUT"] is None or not options["count_field"]:
            raise InputError(
                tr("For stop counts, set INPUT and COUNT_FIELD. For trips, set EARLIER, or TRIPS and PLACES.")
            )
        return choose_epsilon(inputs["INPUT"], **options, progress=progress)

    def style(self, canvas: Canvas) -> None:
        from ..styles.epsilon import style_comparison, style_losses

        (style_losses if "lost" in canvas.table else style_comparison)(canvas)
