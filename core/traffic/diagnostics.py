"""The private report of a traffic release: what was published, beside the true figures."""

import numpy as np
import pandas as pd

from ..privacy.legs import Legs
from ..privacy.lookups import Axis
from ..privacy.paths import Paths
from ..report import phrases
from ..report.model import Chart, Diagnostics, Fact, Section, Series
from .layers import Views
from .settings import Settings

_MOST_DOTS, _LARGEST = 1500, 200
_COLUMNS = (
    "Layer",
    "Rows",
    "With a margin",
    "Mean error (%)",
    "Within the margin (%)",
    f"Of the {_LARGEST} largest (%)",
)


def true_minutes(settings: Settings, paths: Paths | Legs, shown: Views) -> dict[str, np.ndarray]:
    """The true value of each row of the layers that have margins."""

    def by_row(rows: np.ndarray, *more: Axis) -> np.ndarray:
        """The first row is for the segments that have none."""
        return paths.true_table([Axis("cell", rows + 1, int(rows.max()) + 2), *more]) * settings.tick_minutes

    by_band = by_row(shown.street_rows, Axis("tick", settings.band_of_tick, len(settings.bands)))
    running = np.pad(np.cumsum(by_band, axis=1), ((0, 0), (1, 0)))
    ids = pd.Index(shown.layers["output"].table["street_id"])
    street, (first, after) = ids.get_indexer(shown.layers["bands"].table["street_id"]) + 1, shown.band_spans.T
    return {
        "output": running[1:, -1],
        "bands": running[street, after] - running[street, first],
        "areas": by_row(shown.area_rows)[1:],
        "totals": np.append(by_band.sum(), by_band.sum(axis=0))[: len(shown.layers["totals"].table)],
    }


def diagnostics(settings: Settings, paths: Paths | Legs, shown: Views, log: list[str]) -> Diagnostics:
    true = true_minutes(settings, paths, shown)
    total, rows = true["totals"][0], []
    for key, name in {"output": "Streets", "bands": "Streets by time", "areas": "Areas", "totals": "Totals"}.items():
        table = shown.layers[key].table
        errors = (table["vehicle_minutes"] - true[key]).abs()
        relative = errors / np.maximum(np.maximum(table["vehicle_minutes"], true[key]), 1e-9)
        held = (errors <= table["margin95"])[table["margin95"].notna()]
        largest = held[pd.Series(true[key], table.index)[held.index].nlargest(_LARGEST).index]
        rows.append((name, len(table), len(held), 100 * relative.mean(), 100 * held.mean(), 100 * largest.mean()))
    accuracy = pd.DataFrame(rows, columns=list(_COLUMNS))
    shares = {key: float(true[key].sum() / max(total, 1e-9)) for key in ("output", "areas")}
    sections = [Section("Accuracy", table=accuracy)]
    if len(true["output"]):
        some = slice(None, None, len(true["output"]) // _MOST_DOTS + 1)
        published = shown.layers["output"].table["vehicle_minutes"].to_numpy()
        dots = Series("a street", np.maximum(true["output"], 1)[some], np.maximum(published, 1)[some], "dots")
        sections.append(Section("Streets", chart=Chart("True", "Published", [dots], log_x=True, log_y=True)))
    if len(true["totals"]) > 1:
        bands = np.arange(1, len(true["totals"]))
        lines = {"true": true["totals"], "published": shown.layers["totals"].table["vehicle_minutes"].to_numpy()}
        series = [Series(name, bands, values[1:]) for name, values in lines.items()]
        sections.append(Section("Total by time interval", chart=Chart("Time interval", "Vehicle-minutes", series)))
    return Diagnostics(
        title="Diagnostics: road traffic",
        summary=phrases.DO_NOT_CHOOSE,
        facts=[
            Fact("true_minutes", "True vehicle-minutes", float(total)),
            Fact("on_streets", "True traffic on published streets", shares["output"], f"{shares['output']:.1%}"),
            Fact("in_areas", "True traffic in published areas", shares["areas"], f"{shares['areas']:.1%}"),
        ],
        sections=[*sections, Section("Input", items=log)],
    )
