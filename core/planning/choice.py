"""Choose epsilon."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd

from ..checks import Number, positive
from ..errors import InputError
from ..progress import SILENT, Progress
from ..publishing.listing import joined
from ..reading.faults import refuse_rows
from ..reading.ids import text_codes, unique_ids
from ..reading.numbers import counts as read_counts
from ..reading.place_list import public_columns
from ..reading.places import read_layer
from ..reading.table import Source, as_table
from ..report import phrases
from ..result import Analysis, Layer, Private
from .forecast import LADDER, Forecast
from .report import Advice

_YES, _NO = ("1", "true", "t", "yes", "y", "x"), ("", "0", "false", "f", "no", "n")


def choose_epsilon(
    counts: Source,
    count_field: str,
    *,
    id_field: str | None = None,
    counts_are_public: bool = False,
    must_publish_field: str | None = None,
    rider_share: Number = 0.9,
    target_error: Number = 0.1,
    max_contributions: Number = 1,
    epsilons: str | Sequence[Number] | None = None,
    progress: Progress = SILENT,
) -> Analysis:
    """Recommends the smallest ε that meets the target at the stops that must be published. Spends nothing.

    Those stops are marked in `must_publish_field`, or else are the busiest that carry `rider_share` of the
    boardings. The results show the counts, so they are private unless `counts_are_public`.
    From true counts, the ε is one of 0.1, 0.25, 0.5, 1, 2 and 4, so that publishing it tells little about them.

    "output" has the id, `count`, `must_publish`, `epsilon_needed` and, at the recommended ε, `chance_published`
    and `lost`. "table" has a row for each of `epsilons` and for the recommended one: `epsilon`, `threshold`,
    `stops_published`, `riders_published`, `hub_error`, `tail_error`, `recommended` and `meaning`.
    """
    table = as_table(counts)
    share = float(positive("RIDER_SHARE", rider_share, at_most=1))
    positive("TARGET_ERROR", target_error, at_most=1)
    sensitivity, compared = positive("MAX_CONTRIBUTIONS", max_contributions), compared_epsilons(epsilons)
    count_field = table.field(count_field)
    id_field, must_field = (name and table.field(name) for name in (id_field, must_publish_field))
    stops = read_layer(table, [id_field, count_field, must_field], progress.part(0, 0.9))
    if id_field:
        unique_ids(stops.table[id_field])
    given = read_counts(stops.table[count_field], table.decimal)
    values = np.nan_to_num(given)
    if not (values >= 1).any():
        raise InputError(f"No stop has a count of 1 or more in {count_field!r}, so there is nothing to plan from.")
    must = _marked(stops.table[must_field]) if must_field else _busiest(values, share)
    if not (must & (values >= 1)).any():
        raise InputError(f"No stop that is marked in {must_field!r} has a count of 1 or more. Mark at least one.")

    forecast = Forecast(values, counts_are_public, sensitivity, target_error)
    quietest = float(values[must & (values >= 1)].min())
    best = forecast.smallest_epsilon(quietest)
    lost = values < forecast.threshold(best)
    compared = sorted({best, *compared})
    rows = forecast.table(compared).assign(
        recommended=[epsilon == best for epsilon in compared], meaning=list(map(phrases.odds, compared))
    )
    results = {
        "count": values,
        "must_publish": must,
        "epsilon_needed": forecast.needed_epsilons().round(4),
        "chance_published": forecast.chance_published(best, values).round(3),
        "lost": lost,
    }
    output = replace(stops, table=joined(public_columns(stops.table, id_field, []), results).reset_index(drop=True))
    advice = Advice(forecast, best, quietest, must, None if must_field else share, rows)
    log = advice.log()
    if missing := int(np.isnan(given).sum()):
        log.append(f"{missing:,} NULL values of {count_field!r} count as 0.")
        log.append("If those were withheld counts, the share of boardings published comes out too high.")
    chosen = rows[rows["recommended"]].iloc[0]
    figures = {
        "recommended_epsilon": float(best),
        "threshold": forecast.threshold(best),
        "stops_lost": int(lost.sum()),
        "riders_published": float(chosen["riders_published"]),
    }
    layers = {"output": output, "table": Layer(rows.round(5).assign(epsilon=rows["epsilon"]))}
    return Analysis(layers, figures, Private(advice.report, log, advice.warnings()))


def compared_epsilons(epsilons: str | Sequence[Number] | None) -> list[Fraction]:
    values = epsilons.replace(",", " ").replace(";", " ").split() if isinstance(epsilons, str) else epsilons
    return [positive("Each of EPSILONS (written as 0.5, 1, 2)", value) for value in values or LADDER]  # type: ignore[arg-type]


def _marked(column: pd.Series) -> np.ndarray:
    codes, distinct = text_codes(column)
    marks = np.array([text.lower() for text in distinct])[codes]
    refuse_rows(column, ~np.isin(marks, _YES + _NO), "is not yes or no. Use 1 or true, and 0, false or nothing.")
    return np.isin(marks, _YES)


def _busiest(counts: np.ndarray, share: float) -> np.ndarray:
    falling = np.sort(counts)[::-1]
    running = np.cumsum(falling)
    return counts >= falling[np.searchsorted(running, share * running[-1])]
