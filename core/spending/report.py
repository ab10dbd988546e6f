"""The totals of a ledger, as figures and as a page. Private."""

from collections.abc import Collection
from fractions import Fraction

import numpy as np
import pandas as pd

from ..privacy.ledger import Charge, Ledger
from ..privacy.ledger.account import CEILING_UNITS, Ceiling
from ..privacy.ledger.spans import NO_BOUND, Loss
from ..privacy.ledger.totals import Total, highest, total
from ..privacy.units import BOARDING, DAYS_OF, Unit
from ..report.model import Chart, Diagnostics, Fact, Section, Series
from ..wording import at_most
from .year import YearPlan

SCOPES = ("boarding", "person", "window", *DAYS_OF)
CHARTED_RELEASES = 1000
_CHART_STEPS = 30


def scope_of(unit: Unit) -> str:
    """The total that a unit is listed under."""
    if unit.kind == "days":
        return f"rider-{unit.noun}"
    return "boarding" if unit == BOARDING else {"path": "window", "none": "none"}.get(unit.kind, "person")


def highest_totals(releases: Collection[Charge], total_of: Total = total) -> dict[str, Loss]:
    """For each scope, the highest total that the statement of one of its releases would print today."""
    totals: dict[str, Loss] = dict.fromkeys(SCOPES, Fraction(0))
    for unit, loss in highest(releases, total_of).items():
        totals[scope_of(unit)] = max(totals[scope_of(unit)], loss)
    return totals


def total_text(scope: str, loss: Loss) -> str:
    if not loss:
        return f"no release promises a loss per {scope}"
    return f"no bound per {scope}" if loss == NO_BOUND else f"ε = {at_most(loss)} per {scope}"


def ceiling_unit_text(name: str) -> str:
    unit = CEILING_UNITS[name]
    return unit.text if unit else "the unit that each release protects"


def report(
    ledger: Ledger,
    rows: pd.DataFrame,
    own: dict[int, Charge],
    totals: dict[str, dict[str, Loss]],
    ceiling: Ceiling,
    year: YearPlan | None,
) -> Diagnostics:
    """`own` has the first releases that count for the ledger's population: one more than are charted, if it can."""
    table = pd.DataFrame(
        [(name, total_text(scope, loss)) for name, scopes in totals.items() for scope, loss in scopes.items() if loss],
        columns=["Population", "Highest total for the period of any release"],
    )
    limit = f"{at_most(ceiling.epsilon)} for {ceiling_unit_text(ceiling.unit)}" if ceiling.epsilon else "none"
    chart = _chart(own, ceiling)
    first = f"The first {CHARTED_RELEASES:,} releases." * (len(own) > CHARTED_RELEASES)
    return Diagnostics(
        title="Privacy ledger",
        summary="Each total counts all releases of any kind that overlap. It has no bound where one of them protects "
        "a smaller unit, or is cloaked.",
        facts=[
            Fact("ledger", "File", str(ledger.path)),
            Fact("ceiling", f"Ceiling for “{ledger.population}”", ceiling.epsilon, limit),
        ],
        sections=[
            *([year.section()] if year else []),
            Section("Totals", table=table),
            *([Section(f"Spending on “{ledger.population}”", first, chart=chart)] if chart.series else []),
            Section("Entries, newest first", table=rows.drop(columns=["scope"]).iloc[::-1]),
        ],
    )


def _chart(own: dict[int, Charge], ceiling: Ceiling) -> Chart:
    """A line ends where its total loses its bound."""
    numbers, charges = list(own)[:CHARTED_RELEASES], list(own.values())
    steps = np.unique(np.linspace(0, len(numbers) - 1, min(len(numbers), _CHART_STEPS)).astype(np.int64))
    so_far = {numbers[step]: highest_totals(charges[: step + 1]) for step in steps}
    series = []
    for scope in SCOPES:
        points = {number: float(totals[scope]) for number, totals in so_far.items() if totals[scope] < NO_BOUND}
        if any(points.values()):
            x, y = list(points), list(points.values())
            series.append(Series(f"per {scope}", [0, *x, x[-1] + 1], [0, *y, y[-1]], "steps"))
    return Chart("Ledger entry", "Total ε", series, {"ceiling": float(ceiling.epsilon)} if ceiling.epsilon else {})
