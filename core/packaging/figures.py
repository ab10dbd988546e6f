"""The figures of a layer that a reader can choose between, each with its margin and what a map colours it by."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..publishing.kinds import Figure
from .tables import Table

_MARGIN = "margin95"
_SIZES = {"area_id": ("km2", "per km²"), "street_id": ("length_km", "per km")}  # by the field of the id


@dataclass(frozen=True)
class Shown:
    """Each array has an entry for each row. A margin is NaN where there is none, and 0 where there is no noise."""

    field: str
    style: str  # the name that a style of it would have
    title: str
    unit: str
    text: str
    values: np.ndarray
    margins: np.ndarray
    shades: np.ndarray  # the values, or a rate that makes unlike rows comparable
    shade_unit: str
    shade_field: str  # "" if the layer has no such field
    verdicts: np.ndarray | None
    signed: bool


def figures_of(table: Table, hours: np.ndarray | None) -> list[Shown]:
    """The most telling first. `hours` is the length of each row's time, if the lengths differ."""
    margins, counted = margin_fields(table), table.counted_fields()
    declared = {field: each for field in map(str, table.rows) if (each := _declared(table, field, margins))}
    order = list(table.kind.figures.values())
    fields = sorted(declared, key=lambda field: order.index(declared[field][1]))
    texts, found = {field.name: field.description for field in table.fields()}, []
    for field in dict.fromkeys([*fields, *counted, *margins]):
        prefix, figure = declared.get(field, ("", Figure()))
        values = numbers(table.rows[field])
        modelled = numbers(table.rows[figure.modelled]) if figure.modelled in table.rows else np.nan
        values = np.where(np.isnan(values), modelled, values)
        verdict = f"{prefix}_{figure.verdict}" if prefix else figure.verdict
        verdicts = table.rows[verdict].to_numpy(object) if verdict in table.rows else None
        if not figure.offered or (np.isnan(values).all() and field not in counted and verdicts is None):
            continue
        style, title, unit = _names(table, field, prefix, figure)
        errors = (
            numbers(table.rows[margins[field]]) if field in margins else np.full(len(values), np.nan if margins else 0)
        )
        if figure.modelled in table.rows:
            errors = np.where(table.rows[field].isna(), np.nan, errors)
        shade = _shade(table, field, figure, values, unit, hours)
        found.append(Shown(field, style, title, unit, texts[field], values, errors, *shade, verdicts, figure.signed))
    return found


def margin_fields(table: Table) -> dict[str, str]:
    """By the field whose margin each is: the one that it is named after, or else the figure before it."""
    fields = [str(field) for field in table.rows if not str(field).endswith("suppress")]
    found = {}
    for before, field in pairwise(fields):
        if field.endswith(_MARGIN):
            stem = field.removesuffix(_MARGIN)
            first = [] if stem else list(table.counted_fields())[:1]
            own = next((name for name in (f"{stem}noisy_count", stem[:-1], *first) if name in fields), before)
            if table.rows[own].dtype.kind in "iuf":
                found[own] = field
    return found


def whole_period(table: Table) -> pd.DataFrame:
    """The figures for all of a place's rows together, which each of them repeats."""
    margins, (places, first) = margin_fields(table), table.places
    columns: dict[str, Any] = {}
    for field, margin in margins.items():
        stem = re.escape(field.removesuffix("noisy_count"))
        total = next((name for name in table.rows if re.fullmatch(f"{stem}[a-z]+_total", str(name))), None)
        if field.endswith("noisy_count") and total:
            parts = pd.Series(numbers(table.rows[margin]))
            parts = parts.fillna(parts.groupby(places).transform("max"))
            # However the rows' errors go together, the margin of their sum is no more than this.
            columns |= {field: table.rows[total].to_numpy()[first], margin: parts.groupby(places).sum(min_count=1)}
    for field in (field for field, figure in table.kind.figures.items() if figure.of_period and field in table.rows):
        own = numbers(table.rows[margins[field]])[first] if field in margins else np.nan
        columns |= {field: numbers(table.rows[field])[first], f"{field}_{_MARGIN}": own}
    return pd.DataFrame(columns)


def numbers(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float, na_value=np.nan)


def _declared(table: Table, field: str, margins: dict[str, str]) -> tuple[str, Figure] | None:
    """With the prefix that the field has, where the layer has a set of fields for each of several measures."""
    if field in table.kind.figures:
        return "", table.kind.figures[field]
    for prefix in (margin.removesuffix(f"_{_MARGIN}") for margin in margins.values()):
        if field.startswith(f"{prefix}_") and (figure := table.kind.figures.get(field[len(prefix) + 1 :])):
            return prefix, figure
    return None


def _names(table: Table, field: str, prefix: str, figure: Figure) -> tuple[str, str, str]:
    """The name of its style, a title to choose it by, and its unit."""
    counted = table.counted_fields()
    measures = {prefix: name for name, prefix in table.figures.get("measures", {}).items()}
    name = measures.get(prefix or field) or counted.get(field, prefix)
    is_named = name or field in counted or "{}" in figure.unit
    unit = (figure.unit or "{}").format(table.unit(name) if is_named else field.replace("_", " "))
    title = ": ".join(filter(None, [prefix and name, figure.title])) or name or unit
    return name if prefix else title, title[:1].upper() + title[1:], unit


def _shade(
    table: Table, field: str, figure: Figure, values: np.ndarray, unit: str, hours: np.ndarray | None
) -> tuple[np.ndarray, str, str]:
    """Areas, streets and times are merged until their counts are alike, so only their rates differ."""
    rows = table.rows
    if rate := next((rate for rate in figure.rates if rate in rows), None):
        return numbers(rows[rate]), figure.rates[rate], rate
    shades, label = values, unit
    if field in table.counted_fields():
        if hours is not None and not table.kind.levels:
            shades, label = shades / hours, f"{label} an hour"
        size, per = _SIZES.get(str(table.ids.name), ("", ""))
        if size in rows:
            shades, label = shades / np.where(numbers(rows[size]) > 0, numbers(rows[size]), np.nan), f"{label} {per}"
    return shades, label, field if label == unit else ""
