"""The recommendation of Choose epsilon, in words and charts."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd

from ..report import phrases
from ..report.model import Chart, Diagnostics, Fact, Section, Series, words
from .outlook import HUB_SHARE, TAIL_SHARE, Outlook

HIGHEST_USUAL = 2
_USUAL = "An ε of 0.5 to 2 is usual."
_TAIL = (
    "The tail is the threshold's job, not ε's: no usual ε makes a count of 3 both private and accurate. "
    "Let quiet stops be withheld, or sum them over a longer period or into zones."
)


@dataclass(frozen=True, kw_only=True)
class Shareable(Diagnostics):
    """Made from counts that are public already."""

    banner = "Planning report: made from public counts"
    public = True


@dataclass(frozen=True)
class Advice:
    outlook: Outlook
    epsilon: Fraction
    quietest: float  # of the stops that must be published
    must: np.ndarray
    rider_share: float | None  # None where the user marked those stops
    rows: pd.DataFrame
    public: bool

    def summary(self) -> str:
        which = "marked stops" if self.rider_share is None else f"stops that carry {self.rider_share:.0%} of boardings"
        return (
            f"ε = {words(self.epsilon)} is the smallest that gives a mean error within {self._target:.3g}% at the "
            f"{np.count_nonzero(self.must):,} {which}. At that ε, {phrases.odds(self.epsilon)}. {_USUAL}"
        )

    def log(self) -> list[str]:
        lines = [self.summary(), self._margin_of_safety(), _TAIL]
        return lines if self.public else [*lines, "These results show true counts: do not publish them."]

    def warnings(self) -> list[str]:
        found = []
        if self.epsilon > HIGHEST_USUAL:
            found.append(
                f"ε = {words(self.epsilon)} is weak protection. Rather than use it, ask for fewer stops, "
                "accept a larger error, or sum over a longer period."
            )
        if hopeless := np.count_nonzero(self.must & (self.outlook.counts < 1)):
            found.append(
                f"{hopeless:,} stops that must be published have a count under 1. No ε meets the target there."
            )
        return found

    def report(self) -> Diagnostics:
        outlook, rows = self.outlook, self.rows
        smooth = np.geomspace(rows["epsilon"].min(), rows["epsilon"].max(), 60)
        curve = outlook.table([Fraction(value) for value in smooth])

        def lines(labels: dict[str, str]) -> list[Series]:
            chosen = rows[rows["recommended"]]
            marks = Series("recommended", [float(self.epsilon)] * 2, 100 * chosen[list(labels)].iloc[0], "line")
            return [*(Series(label, smooth, 100 * curve[name]) for name, label in labels.items()), marks]

        shares = lines({"riders_published": "boardings", "stops_published": "stops"})
        errors = lines({"hub_error": "hubs", "tail_error": "tail"})
        return (Shareable if self.public else Diagnostics)(
            title="Choosing ε",
            summary=self.summary(),
            facts=[
                Fact("epsilon", "Recommended ε", self.epsilon),
                Fact("threshold", "Threshold at that ε", outlook.threshold(self.epsilon)),
                Fact("quietest", "Quietest stop that must be published", self.quietest),
                Fact("stops", "Stops", len(self.must)),
                Fact("sensitivity", "The most that one protected unit adds", outlook.sensitivity),
            ],
            sections=[
                Section("Before you decide", items=[*self.warnings(), self._margin_of_safety(), _TAIL, self._leak()]),
                Section("Each ε", table=self._table()),
                Section("What is published", chart=Chart("ε", "Published, %", shares, log_x=True)),
                Section(
                    "Mean error before withholding",
                    f"At the middle one of the busiest {HUB_SHARE:.0%} of stops in use, and of the quietest "
                    f"{TAIL_SHARE:.0%}.",
                    chart=Chart("ε", "Error, %", errors, {"target": self._target}, log_x=True, log_y=True),
                ),
                Section(
                    "What each ε means",
                    items=[
                        f"At ε = {words(e)}, {text}." for e, text in zip(rows["epsilon"], rows["meaning"], strict=True)
                    ],
                ),
            ],
        )

    @property
    def _target(self) -> float:
        return 100 * float(self.outlook.target_error)

    def _margin_of_safety(self) -> str:
        chance = self.outlook.chance_published(self.epsilon, np.array(self.quietest))
        return (
            f"The quietest of those stops lies at the threshold, and is published {chance:.0%} of the time. "
            f"To make that 95%, use ε = {words(self.outlook.sure_epsilon(self.quietest))}."
        )

    def _leak(self) -> str:
        if self.public:
            return "Nothing was spent: these counts are public already."
        return (
            "Nothing was spent. An ε is published, so one fitted to true counts tells a little about them: "
            "round it to a usual value, or plan from an earlier release."
        )

    def _table(self) -> pd.DataFrame:
        rows = self.rows
        shares = {"stops_published": "Stops published", "riders_published": "Boardings published"}
        errors = {"hub_error": "Error at hubs", "tail_error": "Error at the tail"}
        return pd.DataFrame(
            {
                "ε": rows["epsilon"].map(words) + np.where(rows["recommended"], " (recommended)", ""),
                "Threshold": rows["threshold"],
                **{label: rows[name].map("{:.1%}".format) for name, label in shares.items()},
                **{label: (100 * rows[name]).map(words) + "%" for name, label in errors.items()},
            }
        )
