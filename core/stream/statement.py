"""The public statement and figures of a stream."""

from typing import Any

import numpy as np

from ..report import phrases
from ..report.model import Chart, Fact, Section, Series, Statement, words
from .plan import Plan, duration
from .playing import Played

_METHODS = {
    "auto": "noise on pooled counts and zone totals",
    "uniform": "noise at every tick",
    "sample": "noise once a window",
    "distribution": "budget distribution",
    "absorption": "budget absorption",
}


def hours(plan: Plan) -> np.ndarray:
    """The x axis of a chart by tick."""
    return np.arange(plan.ticks) * plan.step / 3_600_000


def figures(plan: Plan, played: Played, size: int) -> dict[str, Any]:
    budget, counts = played.layers["budget"].table, played.layers["output"].table["noisy_count"]
    return {
        "epsilon_spent": float(budget["window_spent"].max()),
        "epsilon_period": float(sum(played.debits)),
        "threshold": float(counts.min()) if len(counts) else plan.floor,
        "rows_written": len(counts),
        "rows_withheld": plan.ticks * size - int(played.shown["cells"].sum()),
        "ticks_skipped": int((budget["action"] == "skipped").sum()),
        "ticks_saturated": int((budget["action"] == "saturated").sum()),
    }


def sparseness(played: Played) -> str | None:
    """Says so where the cells hold too few people to be told from noise. From noisy values alone."""
    shown, estimated = played.shown["total"].sum(), played.shown["estimated"].sum()
    if shown > 0.5 * estimated > 0:
        return None
    share = f"Published cells hold about {shown / estimated:.0%} of the traffic" if shown else "No cell is published"
    text = f"{share}: there are too few people in most cells to be told from the noise."
    sides = played.shown["zone_side"][played.shown["zone_side"] > 0]
    if sides.empty:
        return f"{text} Larger zones as cells, a longer tick or a shorter window would show more."
    km = sides.mode()[0] / 1000
    grouping = "all cells together" if np.isinf(km) else f"squares of {words(km)} km"
    return f"{text} The zone layer has totals at the finest grouping that the data supports, mostly {grouping}."


def statement(plan: Plan, played: Played, size: int, ledger: list[Fact], *, seeded: bool) -> Statement:
    budget, counted = played.layers["budget"].table, figures(plan, played, size)
    margins = played.layers["output"].table["margin95"]
    method = f"Discrete Laplace {_METHODS[plan.allocator]}" + ", then estimation from the noisy values" * plan.estimate
    floor = "a count must stand out from the noise" if plan.floor is None else None
    spending = Chart(
        "Hours since the start",
        "ε",
        [
            Series("spent in the window that ends here", hours(plan), budget["window_spent"], "steps"),
            Series("spent at this tick", hours(plan), budget["epsilon_spent"], "steps"),
        ],
        {"limit": float(plan.epsilon)},
    )
    summary = [
        phrases.guarantee(plan.unit, plan.epsilon),
        "A place and time with no row is withheld, not empty. Each count carries its 95% margin.",
        sparseness(played),
    ]
    return Statement(
        title="Moves between zones, with privacy noise" if plan.measure == "moves" else "Traffic with privacy noise",
        summary=" ".join(filter(None, summary)),
        facts=[
            *phrases.privacy_facts(method, plan.unit, plan.epsilon, plan.sensitivity),
            Fact("granularity", "Level", plan.granularity),
            Fact("allocator", "Allocator", plan.allocator),
            Fact("period", "Period", str(plan.period)),
            Fact("time_zone", "Time zone", plan.clock.zone, plan.clock.zone or "times as written in the feed"),
            Fact("step_seconds", "Tick", plan.step // 1000, duration(plan.step)),
            Fact("window_ticks", "Ticks protected together (w)", plan.protected_ticks),
            Fact("hold_ticks", "Ticks for which a fix is held", plan.hold),
            Fact("accountant_window", "Ticks whose debits sum to ε at most", plan.accountant_window),
            Fact("epsilon_spent", "Most spent in any window", counted["epsilon_spent"]),
            Fact("epsilon_period", "Loss for someone present for the whole period", counted["epsilon_period"]),
            Fact("threshold", "Floor", plan.floor, floor),
            Fact("margin95", "Median 95% margin", float(margins.median()) if len(margins) else None),
            Fact("cells", "Pairs of zones" if plan.measure == "moves" else "Cells", size),
            Fact("ticks", "Ticks", plan.ticks),
            Fact("ticks_skipped", "Ticks skipped, which repeat the last release", counted["ticks_skipped"]),
            Fact("ticks_saturated", "Ticks saturated: the window had no budget left", counted["ticks_saturated"]),
            Fact("ticks_in_gaps", "Ticks in declared gaps", int((budget["action"] == "gap").sum())),
            Fact("rows_withheld", "Counts withheld, of cells × ticks", counted["rows_withheld"]),
            *ledger,
        ],
        sections=[Section("Budget per window", chart=spending)],
        not_protected=[*_unprotected(plan, counted["epsilon_period"]), phrases.OTHER_RELEASES, phrases.GROUP_PATTERNS],
        assumed_public=[
            "The segments or zones, with their ids and shapes.",
            "The period, its gaps and the parameters.",
        ],
        seeded=seeded,
    )


def _unprotected(plan: Plan, whole_period: float) -> list[str]:
    timetable = (
        "Linkage with a timetable. Where a vehicle runs to a published timetable, noise cannot hide what the "
        "timetable already tells."
    )
    if plan.granularity == "user":
        return ["The same person in other periods: each period's release adds its ε.", timetable]
    longer = (
        "Paths. Event level hides a single position only. A path is many positions, each with its own ε, so an "
        "onlooker who follows it from tick to tick gathers all of them: 30 ticks give 30 times ε."
        if plan.granularity == "event"
        else f"Journeys longer than {duration(plan.window * plan.step)}, and journeys that repeat. Each further "
        "stretch of that length adds up to ε again."
    )
    return [f"{longer} Someone present for the whole period gets ε = {words(whole_period)}.", timetable]
