"""The private report of a stream: true errors, and what the window means for real journeys."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..report import phrases
from ..report.model import Chart, Diagnostics, Fact, Section, Series, words
from .fixes import Fixes
from .running import Run
from .settings import Settings, duration
from .statement import hours
from .true_errors import true_errors

_BREAK = 10 * 60_000  # a silence longer than this ends a journey


def journeys(settings: Settings, fixes: Fixes, debits: np.ndarray) -> pd.DataFrame:
    """A row a journey: its `person`, its length in `ticks`, and the `epsilon` of the ticks that it reaches."""
    person, time = fixes.sample()
    pause = max(_BREAK, 2 * settings.step * (settings.hold + 1))
    breaks = np.flatnonzero((person[1:] != person[:-1]) | (np.diff(time) > pause))
    first, last = np.append(0, breaks + 1)[: len(time)], np.append(breaks, -1)[: len(time)]
    start, end = (time[first] - settings.start) // settings.step, (time[last] - settings.start) // settings.step + 1
    spent = np.append(0, np.cumsum(debits))
    epsilon = spent[np.minimum(end + settings.carry_over, settings.ticks)] - spent[start]
    return pd.DataFrame({"person": person[first], "ticks": end - start, "epsilon": epsilon})


def diagnostics(
    settings: Settings, run: Run, fixes: Fixes, counts: Iterable[np.ndarray | None], log: list[str]
) -> Diagnostics:
    true_totals, errors = true_errors(run, counts)
    cells = errors["cells"]
    trips = journeys(settings, fixes, np.array(run.debits, float))
    longer = trips[trips["ticks"] > settings.protected_ticks]
    shares = [
        ("outlast", "Journeys that outlast the window", len(longer) / max(1, len(trips))),
        (
            "people_outlast",
            "People with such a journey",
            longer["person"].nunique() / max(1, trips["person"].nunique()),
        ),
    ]
    for name, layer in errors.items():
        ending = "" if name == "cells" else f"_{name}"
        shares.append(
            (f"in_shown{ending}", f"Traffic in published {name}", layer.traffic / max(true_totals.sum(), 1e-9))
        )
        if layer.checked:
            label = f"Counts of {name} within their margin"
            shares.append((f"within_margin{ending}", label, layer.within_margin / layer.checked))
    rmse = (cells.squares / cells.checked) ** 0.5 if cells.checked else None
    totals = [
        Series("true", hours(settings), true_totals),
        Series("estimated", hours(settings), run.shown["estimated"]),
        Series("in published cells", hours(settings), run.shown["total"]),
        *[Series("on published streets", hours(settings), run.shown["in_streets"])] * ("streets" in errors),
    ]
    return Diagnostics(
        title="Diagnostics: stream",
        summary=phrases.DO_NOT_CHOOSE,
        facts=[
            *(Fact(key, label, float(share), f"{share:.1%}") for key, label, share in shares),
            Fact("outlast_epsilon", "Median ε that those journeys really get", longer["epsilon"].median()),
            Fact("outlast_epsilon_most", "Highest ε of any journey", trips["epsilon"].max()),
            Fact("rmse", "Root mean square error of published cells", rmse),
        ],
        sections=[
            *([_choosing_the_window(settings, trips)] if len(trips) else []),
            Section("Total over time", chart=Chart("Hours since the start", "Count", totals)),
            Section("Input", items=log),
        ],
    )


def _choosing_the_window(settings: Settings, trips: pd.DataFrame) -> Section:
    levels = np.array([0.5, 0.9, 0.99, 1])
    lengths = trips["ticks"].quantile(levels, "higher").to_numpy()
    table = {
        "Of journeys or people": ["half", "90%", "99%", "all"],
        "Journey lasts up to": [duration(float(ticks) * settings.step) for ticks in lengths],
        "WINDOW that covers it": lengths,
        "ε of a journey, up to": trips["epsilon"].quantile(levels, "higher").to_numpy(),
        "ε of all a person's journeys": trips.groupby("person")["epsilon"].sum().quantile(levels, "higher").to_numpy(),
    }
    counts = trips["ticks"].value_counts().sort_index()
    outlasting = Series(
        "journeys that last longer",
        np.append(0, counts.index) * settings.step / 60_000,
        100 - np.append(0, counts.cumsum()) * 100 / len(trips),
        "steps",
    )
    return Section(
        "Choosing the window",
        f"The guarantee covers {settings.unit}. A journey here ends at a silence of {words(_BREAK / 60_000)} minutes. "
        "A longer window protects longer journeys, and costs accuracy.",
        chart=Chart("Minutes in the feed", "% of journeys", [outlasting]),
        table=pd.DataFrame(table),
    )
