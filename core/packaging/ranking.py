"""Tables of the highest figures, which claim no rank that the margins cannot support."""

import numpy as np
import pandas as pd

from ..report.model import Section, words
from .figures import Shown
from .sheets import Sheet

ABOUT_RANKS = (
    "A rank such as 2–5 means that the margins cannot tell these places apart. A figure that is withheld, or has "
    "no margin, gets no rank. One that may be zero comes last."
)
_ROWS = 10


def ranks(values: np.ndarray, margins: np.ndarray, rows: np.ndarray) -> list[str]:
    """Of these `rows` among all. One figure is above another only if they differ by more than their joint margin.

    One with no margin is never clearly above, and is below only if it is so by the other's margin.
    """
    gaps, noise = values[None] - values[rows, None], np.hypot(margins[None], margins[rows, None])
    below = -gaps > np.fmax(noise, margins[rows, None])
    best, worst = 1 + (gaps > noise).sum(axis=1), len(values) - below.sum(axis=1)
    return [f"{low:,}" if low == high else f"{low:,}–{high:,}" for low, high in zip(best, worst, strict=True)]


def highest(sheet: Sheet, figure: Shown) -> Section | None:
    """At the time and in the categories that the sheet's map shows. None if no figure there has a margin."""
    rows = sheet.opening_rows()
    rows = rows[np.isfinite(figure.shades[rows]) & sheet.is_place[sheet.places[rows]]]
    values, margins, shades = (each[rows] for each in (figure.values, figure.margins, figure.shades))
    # Otherwise the noisiest figures would lead the table.
    may_be_zero = (margins >= values) & (not figure.signed)
    top = np.lexsort((-(np.abs(shades) if figure.signed else shades), may_be_zero))
    if not len(top := top[np.isfinite(margins[top])][:_ROWS]):
        return None
    places, columns = sheet.places[rows[top]], {}
    if not figure.signed:
        columns["Rank"] = ranks(shades, margins * np.divide(shades, values, np.ones(len(rows)), where=values > 0), top)
    columns["Place"] = list(sheet.names[places])
    columns |= {choice.label: [choice.options[code] for code in choice.codes[places]] for choice in sheet.filters}
    columns[_capital(figure.unit)] = [
        words(value) + (f" ± {words(margin)}" if margin else "")
        for value, margin in zip(values[top], margins[top], strict=True)
    ]
    if figure.shade_unit != figure.unit:
        columns[_capital(figure.shade_unit)] = [words(shade) for shade in shades[top]]
    if figure.verdicts is not None:
        columns["Verdict"] = list(figure.verdicts[rows[top]])
    if figure.signed:
        return Section("The largest, up or down", table=pd.DataFrame(columns))
    return Section(f"The highest, by {figure.shade_unit}", ABOUT_RANKS, table=pd.DataFrame(columns))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
