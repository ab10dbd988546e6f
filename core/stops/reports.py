"""The statement and the diagnostics of a release of stop counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..period import Period
from ..privacy.noise import Noise
from ..publishing.accuracy import accuracy_facts, accuracy_sections
from ..report import phrases
from ..report.model import Diagnostics, Fact, Section, Statement, words


@dataclass(frozen=True)
class Plan:
    """Everything about a release that follows from its parameters."""

    fields: list[str]
    epsilon: Fraction
    contributions: Fraction
    sensitivity: Fraction
    target_error: float
    threshold: int
    margin: float
    rule: str
    period: Period

    @property
    def unit(self) -> str:
        if self.contributions <= 1:
            return "one boarding"
        return f"one rider with at most {words(self.contributions)} boardings"


def statement(
    plan: Plan,
    withheld: np.ndarray,
    kept: Sequence[str],
    expected: str | None,
    ledger: list[Fact],
    noise: Noise,
) -> Statement:
    not_protected = [
        f"A rider with more than {words(plan.contributions)} boarding{'s' * (plan.contributions > 1)} in these "
        "counts. The loss grows in proportion: twice as many boardings mean twice the ε.",
        "Linkage with a timetable. Where few services call, a count shows how full those services are; the noise "
        "hides the protected unit, not the service.",
        phrases.OTHER_RELEASES,
        phrases.GROUP_PATTERNS,
    ]
    if plan.rule == "true":
        not_protected.insert(
            0,
            "Which counts are withheld. That was decided on the true counts, so ε does not cover the "
            f"suppress flags: each shows exactly whether a count is under {plan.threshold}.",
        )
    rows = int(withheld.all(axis=1).sum())
    return Statement(
        title="Stop counts with privacy noise",
        summary=f"{phrases.guarantee(plan.unit, plan.epsilon)} 95% of counts lie within {words(plan.margin)} of "
        f"the truth. Where the {plan.rule} count is under {plan.threshold:,}, it is withheld; that is not a zero.",
        facts=[
            *phrases.privacy_facts(
                "Discrete Laplace noise on a fine grid, then rounding",
                plan.unit,
                plan.epsilon,
                plan.sensitivity,
            ),
            Fact("count_fields", "Counts that share this ε", plan.fields),
            Fact("period", "Period", str(plan.period)),
            Fact("target_error", "Target mean error", plan.target_error, f"{plan.target_error:.1%}"),
            Fact("threshold", "Threshold", plan.threshold),
            Fact("suppress_on", "Withholding reads", plan.rule, f"the {plan.rule} count"),
            Fact("margin95", "95% margin", plan.margin, f"± {words(plan.margin)}"),
            Fact("rows", "Stops", len(withheld)),
            Fact("rows_withheld", "Stops withheld", rows),
            *([Fact("counts_withheld", "Counts withheld", int(withheld.sum()))] if len(plan.fields) > 1 else []),
            *ledger,
        ],
        not_protected=not_protected,
        assumed_public=[
            "The list of stops, with their ids and positions, including stops that nobody used.",
            *([f"The kept fields, published as they are: {words(list(kept))}."] if kept else []),
            *([f"The expected counts in {expected}."] if expected else []),
            "The period and the parameters above.",
        ],
        seeded=not noise.publishable,
    )


def warnings(plan: Plan, withheld: np.ndarray) -> list[str]:
    found = []
    if withheld.size and withheld.mean() > 0.9:
        hours = " If each boarding is in one field only, as with hours, tick ONE_FIELD_EACH."
        found.append(
            f"{withheld.mean():.0%} of the counts are under the threshold of {plan.threshold:,} and are withheld. "
            "Sum over a longer period, or see Choose epsilon." + hours * (plan.sensitivity > plan.contributions)
        )
    if plan.rule == "true":
        found.append("Withholding on the true count shows which side of the threshold each stop is on.")
    return found


def diagnostics(plan: Plan, true: np.ndarray, noisy: np.ndarray, withheld: np.ndarray, log: list[str]) -> Diagnostics:
    compared = (true.ravel(), noisy.ravel(), withheld.ravel())
    return Diagnostics(
        title="Diagnostics: stop counts",
        summary=phrases.DO_NOT_CHOOSE,
        facts=accuracy_facts(*compared, plan.margin, plan.target_error),
        sections=[
            *accuracy_sections(*compared, plan.target_error),
            Section("Input", items=log or ["Every row was used as it is."]),
        ],
    )
