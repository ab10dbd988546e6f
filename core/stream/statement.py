"""The public statement and figures of a stream."""

from fractions import Fraction
from typing import Any

import numpy as np

from ..privacy.meter import Receipt
from ..report import phrases
from ..report.guarantee import guarantee, ledger_facts, privacy_facts, who_is_protected
from ..report.model import Chart, Fact, Section, Series, Statement, words
from ..wording import at_most
from .running import Run
from .settings import Settings, duration

_METHODS = {
    "auto": "noise on pooled counts and zone totals",
    "uniform": "noise at every time step",
    "sample": "noise once a window",
    "distribution": "budget distribution",
    "absorption": "budget absorption",
}
_WHOLE_STEPS = "the path is taken in whole time steps"
_MODEL = (
    "The model has every cell's traffic, from all that the run measured, with nothing withheld. Its rows are "
    "estimates for summing, and have no margins. Trust sums over places at least as large as the published streets "
    "or zones."
)


def hours(settings: Settings) -> np.ndarray:
    """The x axis of a chart by tick."""
    return np.arange(settings.ticks, dtype=np.int64) * settings.step / 3_600_000


def figures(settings: Settings, run: Run, size: int) -> dict[str, Any]:
    budget, counts = run.layers["budget"].table, run.layers["output"].table["noisy_count"]
    return {
        "epsilon_spent": float(budget["window_spent"].max()),
        "epsilon_period": float(sum(run.debits)),
        "threshold": float(counts.min()) if len(counts) else settings.floor,
        "rows_written": len(counts),
        "rows_withheld": settings.ticks * size - int(run.shown["cells"].sum()),
        "ticks_skipped": int((budget["action"] == "skipped").sum()),
        "ticks_saturated": int((budget["action"] == "saturated").sum()),
    }


def sparseness(run: Run) -> str | None:
    """Says so where most of the traffic is too faint for cells or streets. From noisy values alone."""
    places = "cells and streets" if "streets" in run.layers else "cells"
    shown, estimated = run.shown[["total", "in_streets"]].max(axis=1).sum(), run.shown["estimated"].sum()
    if shown > 0.5 * estimated > 0:
        return None
    text = f"No {places.replace('and', 'or')} are published: no count there"
    if shown:
        text = f"Published {places} hold about {max(shown / estimated, 0.01):.0%} of the traffic: no other count there"
    text += " could be told from the noise."
    sides = run.shown["zone_side"][run.shown["zone_side"] > 0]
    if sides.empty:
        return f"{text} Larger zones as cells, a longer time step or a shorter window would show more."
    km = sides.mode()[0] / 1000
    grouping = "all cells together" if np.isinf(km) else f"squares of {words(km)} km"
    return f"{text} The zone layer has totals at the finest grouping that the data supports, mostly {grouping}."


def _figure(settings: Settings, run: Run) -> str:
    """What a published count is."""
    counted = "fixes" if settings.by_fix else "moves" if settings.measure == "moves" else None
    number = f"number of {counted} in a time step" if counted else "number of people or vehicles present"
    return number if run.mean_ticks == 1 else f"mean {number} over the last {duration(run.mean_ticks * settings.step)}"


def _meaning(settings: Settings, run: Run) -> str:
    if run.mean_ticks == 1:
        return f"Each count is the {_figure(settings, run)}, and carries its 95% margin."
    return (
        f"Each count is the {_figure(settings, run)}, or since the feed began or a gap ended. Its 95% margin is for "
        "that mean: a single time step can differ by more."
    )


def _segment_noise(run: Run) -> float | None:
    """The scale of the Laplace noise that would blur a cell's total in the model as much. A later stream reads it."""
    if "model" not in run.layers or not np.isfinite(run.share_noise):
        return None
    return float(run.share_noise * run.layers["model"].table["vehicle_minutes"].sum() / 2**0.5)


def statement(settings: Settings, run: Run, size: int, receipt: Receipt) -> Statement:
    budget, counted = run.layers["budget"].table, figures(settings, run, size)
    margins, whole_period = run.layers["output"].table["margin95"], sum(run.debits, Fraction(0))
    method = (
        f"Discrete Laplace {_METHODS[settings.allocator]}"
        + ", then estimation from the noisy values" * settings.estimate
    )
    floor = "a count must stand out from the noise, and reach its margin" if settings.floor is None else None
    spending = Chart(
        "Hours since the start",
        "ε",
        [
            Series("spent in the window that ends here", hours(settings), budget["window_spent"], "steps"),
            Series("spent at this time step", hours(settings), budget["epsilon_spent"], "steps"),
        ],
        {"limit": float(settings.epsilon)},
    )
    summary = [
        guarantee(receipt),
        _meaning(settings, run),
        "A place and time with no row is withheld, not empty.",
        "Within each district, traffic is shared among the cells much as in an earlier release." * run.from_earlier,
        sparseness(run),
    ]
    return Statement(
        title="Moves between zones, with privacy noise"
        if settings.measure == "moves"
        else "Traffic with privacy noise",
        published=f"The {_figure(settings, run)}, for {'pairs of zones' if settings.measure == 'moves' else 'places'} "
        "that are busy enough, with no record of any single journey.",
        protected=who_is_protected(receipt, _WHOLE_STEPS * (settings.granularity == "w-event" and not settings.by_fix)),
        trust="The true figure should lie within the published margin about 95 times in 100, except just after a "
        "sudden change, and a place with no row is withheld, which does not mean zero.",
        summary=" ".join(filter(None, summary)),
        facts=[
            *privacy_facts(method, receipt, settings.bounds.sensitivity, " in each time step"),
            Fact("granularity", "Level", settings.granularity),
            Fact("allocator", "Allocator", settings.allocator),
            Fact("period", "Period", settings.period),
            Fact("time_zone", "Time zone", settings.clock.zone, settings.clock.zone or "times as written in the feed"),
            Fact("step_seconds", "Time step", settings.step // 1000, duration(settings.step)),
            Fact("window_ticks", "Time steps protected together (w)", settings.protected_ticks),
            Fact("hold_ticks", "Time steps for which a fix is held", settings.hold),
            Fact("accountant_window", "Time steps whose debits sum to ε at most", settings.bounds.ticks),
            Fact("epsilon_spent", "Most spent in any window", counted["epsilon_spent"]),
            Fact(
                "epsilon_period",
                "Loss for someone present for the whole period",
                counted["epsilon_period"],
                f"at most ε = {at_most(whole_period)}",
            ),
            Fact("threshold", "Floor", settings.floor, floor),
            Fact("mean_ticks", "Time steps in each published mean", run.mean_ticks),
            Fact(
                "from_earlier", "Started from an earlier release", run.from_earlier, "yes" if run.from_earlier else "no"
            ),
            Fact("segment_noise", "Noise scale of a cell's total in the model (minutes)", _segment_noise(run)),
            Fact("margin95", "Median 95% margin", float(margins.median()) if len(margins) else None),
            Fact("cells", "Pairs of zones" if settings.measure == "moves" else "Cells", size),
            Fact("ticks", "Time steps", settings.ticks),
            Fact("ticks_skipped", "Time steps skipped, which repeat the last release", counted["ticks_skipped"]),
            Fact("ticks_saturated", "Time steps saturated: the window had no budget left", counted["ticks_saturated"]),
            Fact("ticks_in_gaps", "Time steps in declared gaps", int((budget["action"] == "gap").sum())),
            Fact("rows_withheld", "Counts withheld, of cells × time steps", counted["rows_withheld"]),
            *ledger_facts(receipt),
        ],
        sections=[
            *[Section("The model", _MODEL)] * ("model" in run.layers),
            Section("Budget per window", chart=spending),
        ],
        not_protected=[
            *_unprotected(settings, whole_period),
            phrases.OTHER_RELEASES,
            phrases.GROUP_PATTERNS,
        ],
        assumed_public=[
            "The segments or zones, with their ids, shapes and names.",
            "The period, its gaps and the parameters.",
            *["The earlier release that the estimates started from."] * run.from_earlier,
        ],
        seeded=receipt.seeded,
    )


def _unprotected(settings: Settings, whole_period: Fraction) -> list[str]:
    timetable = (
        "Linkage with a timetable. Where a vehicle runs to a published timetable, noise cannot hide what the "
        "timetable already tells."
    )
    if settings.by_fix:
        return ["A person with several fixes. Each fix has its own ε, so a path is not protected.", timetable]
    if settings.granularity == "user":
        return ["The same person in other periods: each period's release adds its ε.", timetable]
    longer = (
        "Paths. Event level hides a single position only. A path is many positions, each with its own ε, so an "
        "onlooker who follows it from one time step to the next gathers all of them: 30 time steps give 30 times ε."
        if settings.granularity == "event"
        else f"Journeys longer than {duration(settings.window * settings.step)}, journeys that repeat, and long stays "
        "in one place. Each further stretch of that length adds up to ε again."
    )
    return [f"{longer} Someone present for the whole period loses up to ε = {at_most(whole_period)}.", timetable]
