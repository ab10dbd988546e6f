"""What the private approval memo says: the risk in the raw data, beside the protection in the release."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..report.model import Statement, words

BANNER = "Private: do not publish. It shows figures from the raw data"
NOT_ASSESSED = (
    "The risk was not measured. If the raw data has a row for each tap or trip, run Assess re-identification risk on "
    "it, and write this memo again. Even exact counts can show a single person at a quiet place or time."
)
_PROTECTION = (
    "method",
    "unit",
    "epsilon",
    "epsilon_regular",
    "min_people",
    "windows_min",
    "epsilon_period",
    "ledger_total",
    "ledger_total_regular",
    "policy",
)


@dataclass(frozen=True)
class Risk:
    """The figures of `assess_risk`, and its window in minutes and cell size in metres."""

    figures: Mapping[str, Any]
    window: float
    cell_size: float

    def assumption(self) -> str:
        place = f"{self.cell_size:,g} m square" if self.cell_size else "stop"
        when = f"to within {words(self.window)} minutes" if self.window else "exactly"
        return (
            f"Suppose that the records were published with card numbers replaced, and that someone knows the {place} "
            f"of some of a person's taps, and their time {when}. If nobody else has those taps, the person is singled "
            "out, and all their journeys can be read."
        )

    def shares(self) -> dict[str, float]:
        """From 0 to 1, by label."""
        labels = {f"singled_out_{n}": f"People singled out by {n} known tap{'s' * (n > 1)}" for n in range(1, 5)}
        labels["alone_share"] = "Taps with nobody else at that place and time"
        return {label: self.figures[key] for key, label in labels.items() if self.figures.get(key) is not None}


def protection(statement: Statement) -> dict[str, str]:
    """The facts that an approver needs, by label."""
    return {fact.label: str(fact) for key in _PROTECTION if (fact := statement.fact(key))}


def confirmations(risk: Risk | None) -> list[str]:
    """What the software cannot know, and the approver is asked to confirm."""
    return [
        *(["The risk was measured on the records behind this release."] if risk else []),
        "The places, and the fields that were kept, are public already.",
        "Every other release about the same people is in the ledger, and no exact counts of them are published.",
    ]
