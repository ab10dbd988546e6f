"""The statement and the diagnostics of a release of stop counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..privacy.meter import Receipt
from ..publishing.accuracy import accuracy_facts, accuracy_sections
from ..report import phrases
from ..report.guarantee import guarantee, ledger_facts, privacy_facts, who_is_protected
from ..report.model import Diagnostics, Fact, Section, Statement, words
from ..result import Layer
from ..views.sum_error import SumError
from .settings import StopSettings

_AREAS = (
    "An area is a group of neighbouring stops, large enough for the target error. One that has no neighbour may have "
    "twice that error."
)
_UNKNOWN_DAYS = "The number of days behind each mean was not given, so the means have as much noise as totals would."


def figures(settings: StopSettings, noisy: np.ndarray, withheld: np.ndarray) -> dict[str, Any]:
    """The threshold and the margin are those of the first field."""
    return {
        "threshold": settings.for_each_field(settings.threshold)[0],
        "thresholds": dict(zip(settings.fields, settings.for_each_field(settings.threshold), strict=True)),
        "rows_withheld": int(withheld.all(axis=1).sum()),
        "counts_withheld": int(withheld.sum()),
        "share_published": min(1.0, float(noisy[~withheld].clip(0).sum() / max(1, noisy.sum()))),
        "count_unit": settings.count_unit,
        "epsilon_spent": float(settings.epsilon),
        "margin95": settings.for_each_field(settings.margin)[0],
    }


def statement(
    settings: StopSettings,
    layers: dict[str, Layer],
    key: dict[str, Any],
    kept: Sequence[str],
    expected: str | None,
    receipt: Receipt,
    *,
    declared_complete: bool,
) -> Statement:
    margin, least = (_by_field(settings, total) for total in (settings.margin, settings.threshold))
    target, share = float(settings.target_error), key["share_published"]
    steps = [float(step) for step in settings.steps]
    error = SumError(per_place=settings.variance * float(max(settings.days * steps)) ** 2).to_dict()
    not_protected = [
        f"A rider with more than {words(settings.contributions)} boarding{'s' * (settings.contributions > 1)} in these "
        "counts. The loss grows in proportion: twice as many boardings mean twice the ε.",
        "Linkage with a timetable. Where few services call, a count shows how full those services are; the noise "
        "hides the protected unit, not the service.",
        phrases.OTHER_RELEASES,
        phrases.GROUP_PATTERNS,
    ]
    if settings.rule == "true":
        not_protected.insert(
            0,
            "Which counts are withheld. That was decided on the true counts, so ε does not cover the "
            f"suppress flags: each shows exactly whether a count is under {least}.",
        )
    stops = len(layers["output"].table)
    scopes = {
        phrases.some_of(stops - key["rows_withheld"], stops, "stop"): key["rows_withheld"] < stops,
        "areas of neighbouring stops": "areas" in layers,
        "the whole system": True,
    }
    reading = [
        f"The published stops hold about {share:.0%} of all boardings. For a sum, use the areas or the totals: they "
        "count the withheld stops too.",
        *[_AREAS] * ("areas" in layers),
        *[_UNKNOWN_DAYS] * settings.unknown_days,
    ]
    means = settings.has_means or settings.unknown_days
    counts = "Mean daily counts" if settings.has_means else "Mean counts" if means else "Counts"
    return Statement(
        title="Stop counts with privacy noise",
        published=f"{counts} of passengers "
        f"{phrases.for_each([scope for scope, has_counts in scopes.items() if has_counts])}, with no record of any "
        "single journey.",
        protected=who_is_protected(receipt, "which counts are withheld is not protected" * (settings.rule == "true")),
        trust=f"About 95 in 100 counts at stops lie within {words(max(settings.for_each_field(settings.margin)))} "
        "of the truth, and a count that is too small to trust is left blank, which does not mean zero.",
        summary=f"{guarantee(receipt)} 95% of counts lie within {margin} of the truth. "
        f"Where the {settings.rule} count is under {least}, it is withheld; that is not a zero.",
        facts=[
            *privacy_facts("Discrete Laplace noise on a fine grid, then rounding", receipt, settings.sensitivity),
            Fact("count_fields", "Counts that share this ε", settings.fields),
            Fact("means", "The counts are means", means),
            *([Fact("days", "Days that each is a mean of", settings.days.tolist())] * settings.has_means),
            *(
                [Fact("count_steps", "Most that one boarding adds to each", steps)]
                * (settings.has_means or set(steps) != {1})
            ),
            Fact("period", "Period", settings.period),
            Fact("target_error", "Target mean error", target, f"{target:.1%}"),
            Fact("threshold", "Threshold", key["threshold"], least),
            Fact("suppress_on", "Withholding reads", settings.rule, f"the {settings.rule} count"),
            Fact("margin95", "95% margin", key["margin95"], f"± {margin}"),
            Fact("rows", "Stops", stops),
            Fact("rows_withheld", "Stops withheld", key["rows_withheld"]),
            *([Fact("counts_withheld", "Counts withheld", key["counts_withheld"])] * (len(settings.fields) > 1)),
            Fact("share_published", "Boardings at published stops", share, f"about {share:.0%}"),
            *([Fact("areas", "Areas", len(layers["areas"].table))] if "areas" in layers else []),
            Fact("sum_error", "Variance of a sum of totals", error, f"{words(error['per_place'])} for each stop"),
            *ledger_facts(receipt),
        ],
        sections=[Section("Reading the counts", items=reading)],
        not_protected=not_protected,
        assumed_public=[
            "The list of stops, with their ids and positions, including stops that nobody used.",
            *(["The publisher declared that the table lists every stop."] if declared_complete else []),
            *([_declared_steps(settings)] if settings.has_means else []),
            *([f"The kept fields, published as they are: {words(list(kept))}."] if kept else []),
            *([f"The expected counts in {expected}."] if expected else []),
            phrases.PARAMETERS,
        ],
        seeded=receipt.seeded,
    )


def _declared_steps(settings: StopSettings) -> str:
    return (
        f"The publisher declared that the counts are means of {words(settings.days.tolist())} days, rounded to "
        f"{words(settings.rounded_to)} or more finely. The noise is sized for that."
    )


def _by_field(settings: StopSettings, total: float) -> str:
    values = settings.for_each_field(total)
    if len(set(values)) == 1:
        return words(values[0])
    return ", ".join(f"{words(value)} ({name})" for name, value in zip(settings.fields, values, strict=True))


def warnings(settings: StopSettings, withheld: np.ndarray) -> list[str]:
    found = []
    if withheld.size and withheld.mean() > 0.9:
        remedies = [
            f"{withheld.mean():.0%} of the counts are under the threshold and are withheld. The areas hold them.",
            *["If the counts are means per day, set DAYS."] * (not settings.has_means and not settings.unknown_days),
            *["If each boarding is in one field only, as with hours, switch on ONE_FIELD_EACH."]
            * (settings.sensitivity > settings.contributions),
            "To publish more stops, sum over a longer period, or see Choose epsilon.",
        ]
        found.append(" ".join(remedies))
    if settings.rule == "true":
        found.append("Withholding on the true count shows which side of the threshold each stop is on.")
    return found


def diagnostics(
    settings: StopSettings, true: np.ndarray, noisy: np.ndarray, withheld: np.ndarray, log: list[str]
) -> Diagnostics:
    compared = (true.ravel(), noisy.ravel(), withheld.ravel())
    return Diagnostics(
        title="Diagnostics: stop counts",
        summary=phrases.DO_NOT_CHOOSE,
        facts=accuracy_facts(*compared, settings.margin, float(settings.target_error)),
        sections=[
            *accuracy_sections(*compared, float(settings.target_error)),
            Section("Input", items=log or ["Every row was used as it is."]),
        ],
    )
