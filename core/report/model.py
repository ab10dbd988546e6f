"""The content of a report. All text is plain: it is escaped when the page is made."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, Literal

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


@dataclass(frozen=True, kw_only=True)
class Report:
    title: str
    summary: str
    facts: Sequence[Fact] = ()
    sections: Sequence[Section] = ()
    public: ClassVar[bool] = False
    banner: ClassVar[str] = "Release statement: publish it beside the data"  # shown where it is public

    @property
    def publishable(self) -> bool:
        return self.public

    def all_sections(self) -> list[Section]:
        return list(self.sections)

    def to_html(self) -> str:
        """One self-contained page."""
        from .page import render

        return render(self)


@dataclass(frozen=True, kw_only=True)
class Diagnostics(Report):
    """Private: may hold anything computed from the true data."""


@dataclass(frozen=True, kw_only=True)
class Statement(Report):
    """Public: computed from noisy values, parameters and public inputs alone."""

    not_protected: Sequence[str]
    assumed_public: Sequence[str]
    seeded: bool = False
    public: ClassVar[bool] = True

    @property
    def publishable(self) -> bool:
        return not self.seeded

    def all_sections(self) -> list[Section]:
        return [
            Section("What is not protected", items=self.not_protected),
            Section("What was assumed to be public", items=self.assumed_public),
            *self.sections,
        ]

    def to_dict(self) -> dict[str, Any]:
        return json.loads(self.to_json())

    def to_json(self) -> str:
        content = {
            "title": self.title,
            "summary": self.summary,
            "publishable": self.publishable,
            **{fact.key: fact.value for fact in self.facts},
            "not_protected": list(self.not_protected),
            "assumed_public": list(self.assumed_public),
        }
        return json.dumps(content, indent=2, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return float(value) if isinstance(value, Fraction) else str(value)
