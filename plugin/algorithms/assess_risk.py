from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..algorithm import TransitAlgorithm
from ..parameters import cloaking, common
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result


class Algorithm(TransitAlgorithm):
    ID = "assessrisk"
    GROUP = "plan"
    TAGS = "taps unicity uniqueness reidentification"
    NEEDED = "PERSON_FIELD"
    MANUAL_PAGE = "cloaking#what-to-press"
    SHOWN = "INPUT PERSON_FIELD TIME_FIELD STOP_FIELD WINDOW STOPS GTFS TIME_ZONE OUTPUT DIAGNOSTICS"

    def displayName(self) -> str:
        return tr("Assess re-identification risk")

    def declare(self) -> list[p.Parameter]:
        return [
            p.source("INPUT", tr("Taps"), tr("Raw or generalised records, with a row for each tap.")),
            p.field(
                "PERSON_FIELD",
                tr("Person id"),
                tr(
                    "The card or its pseudonym. Leave it empty only for records that have none, such as a cloaked feed."
                ),
                likely=common.LIKELY_CARD,
                optional=True,
            ),
            common.time_field(),
            cloaking.stop_field(),
            p.number(
                "WINDOW",
                tr("Window (minutes; 0 for the times as they are)"),
                tr("How closely the times would be published, or how closely an onlooker knows them."),
                30,
            ),
            *cloaking.places(),
            cloaking.gtfs(tr("It gives the stops' positions and the time zone.")),
            cloaking.offset(tr("Left empty, windows start at midnight.")),
            common.time_zone(),
            *common.time_format(),
            *common.coordinates("STOPS"),
            p.layer_output(
                "OUTPUT",
                tr("Risk by stop (private, do not publish)"),
                tr("How often a person is the only one at each place in a window."),
            ),
            p.page_output(
                "DIAGNOSTICS",
                tr("Risk report (private, do not publish)"),
                tr("The share of people whom 1 to 4 known taps single out."),
                by_default=True,
            ),
        ]

    def figures(self) -> dict[str, str]:
        shares = {f"SINGLED_OUT_{n}": tr("Share singled out by {} known tap(s)").format(n) for n in range(1, 5)}
        return {**shares, "ALONE_SHARE": tr("Share of taps alone at their place and time")}

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import assess_risk

        return assess_risk(inputs["INPUT"], **inputs.options(), clock=inputs.clock(), progress=progress)

    def style(self, canvas: Canvas) -> None:
        from ..styles.risk import style_risk

        style_risk(canvas)
