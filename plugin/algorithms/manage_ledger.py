from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..algorithm import TransitAlgorithm
from ..parameters import common
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result


class Algorithm(TransitAlgorithm):
    ID = "manageledger"
    GROUP = "plan"
    TAGS = "budget epsilon ceiling spending audit"
    MANUAL_PAGE = "ledger"
    SHOWN = "LEDGER POPULATION POLICY CEILING CEILING_UNIT YEAR_RELEASES YEAR_CEILING OUTPUT DIAGNOSTICS"

    def displayName(self) -> str:
        return tr("Manage privacy ledger")

    def declare(self) -> list[p.Parameter]:
        return [
            *common.ledger_file(),
            p.number(
                "CEILING",
                tr("Set the population's ceiling (total ε)"),
                tr("A run that would pass it is refused. Releases of every kind count towards it."),
                None,
                decimals=3,
            ),
            p.choice(
                "CEILING_UNIT",
                tr("What the new ceiling protects"),
                tr("To publish releases with different units for one period, pick the smallest of their units."),
                {
                    "own": tr("The unit of each release"),
                    "boarding": tr("One boarding"),
                    "path": tr("Any 30 minutes of a path"),
                    "person": tr("One person"),
                    "rider-day": tr("One rider's day"),
                    "rider-week": tr("One rider's week"),
                },
            ),
            p.number(
                "YEAR_RELEASES",
                tr("Plan a year: number of releases"),
                tr("Such as 12 for monthly releases. The report then says what each may spend. Nothing is changed."),
                None,
                decimals=0,
            ),
            p.number(
                "YEAR_CEILING",
                tr("Plan a year: most that a rider may lose (ε)"),
                tr("For a rider who is in every release. Left empty, it is the population's ceiling."),
                None,
                decimals=3,
            ),
            p.flag("REMOVE_CEILING", tr("Remove the ceiling"), tr("The ledger records that you did.")),
            p.text(
                "NEVER_PUBLISHED",
                tr("Mark runs as never published (entry numbers)"),
                tr(
                    "Such as 3, 4. This states: these runs were never published, and I did not choose among "
                    "them by their true error. They then stop counting."
                ),
            ),
            p.flag(
                "CHECK_ALL",
                tr("Check every entry"),
                tr(
                    "Looks for damage in the whole file, and adds up every entry anew. It is slow for a long live feed."
                ),
            ),
            p.layer_output(
                "OUTPUT",
                tr("Ledger entries (private)"),
                tr("A row for each entry. A live feed with over 1,000 batches has one row."),
                optional=True,
            ),
            p.page_output("DIAGNOSTICS", tr("Spending report (private)"), tr("Totals and a chart."), by_default=True),
        ]

    def figures(self) -> dict[str, str]:
        return {
            "TOTAL_PER_BOARDING": tr("Total ε per boarding"),
            "TOTAL_PER_PERSON": tr("Total ε per person"),
            "TOTAL_PER_WINDOW": tr("Total ε per window"),
            "TOTAL_PER_RIDER_DAY": tr("Total ε per rider's day"),
            "TOTAL_PER_RIDER_WEEK": tr("Total ε per rider's week"),
            "CURRENT_CEILING": tr("Ceiling"),
            "EPSILON_PER_RELEASE": tr("ε that each planned release may spend"),
            "YEAR_LOSS": tr("ε that a regular rider loses in the planned year"),
        }

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import manage_ledger

        runs = (inputs["NEVER_PUBLISHED"] or "").replace(",", " ").replace(";", " ").split()
        options = inputs.options()
        options["never_published"] = runs
        return manage_ledger(inputs.ledger(), **options, progress=progress)

    def style(self, canvas: Canvas) -> None:
        canvas.alias({"entry": tr("Entry number"), "recorded": tr("Recorded (UTC)"), "epsilon": "ε"})
