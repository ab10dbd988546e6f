"""The parts of a report. All text is plain: it is escaped when the page is made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np
import pandas as pd


def words(value: Any) -> str:
    """A value as a reader would write it."""
    if isinstance(value, list | tuple):
        return ", ".join(map(words, value)) or "none"
    if pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | float | Fraction | np.number):
        return f"{float(value):,.0f}" if abs(float(value)) >= 1000 else f"{float(value):.3g}"
    return str(value)


def in_words(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).apply(lambda column: column.map(words))


@dataclass(frozen=True)
class Fact:
    """`key` and `value` are for programs; `label` and `text` (else the value) are for people."""

    key: str
    label: str
    value: Any
    text: str | None = None

    def __str__(self) -> str:
        return words(self.value) if self.text is None else self.text


@dataclass(frozen=True)
class Series:
    label: str
    x: Any
    y: Any
    kind: Literal["line", "steps", "bars", "dots"] = "line"
    margins: Any = None  # of bars


@dataclass(frozen=True)
class Chart:
    x_label: str
    y_label: str
    series: Sequence[Series]
    rules: dict[str, float] = field(default_factory=dict)  # labelled horizontal lines
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    items: Sequence[str] = ()
    chart: Chart | None = None
    table: pd.DataFrame | None = None
