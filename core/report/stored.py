"""A statement as JSON text and back, so that a written release can get another title, or be printed."""

import json
from dataclasses import fields
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from .charts import thinned
from .dates import current_facts, stated_period
from .model import Statement, json_value
from .parts import Chart, Fact, Section, Series, in_words


def store(statement: Statement) -> str:
    values = {"period": statement.period.bounds()} if statement.period else {}
    facts = [[fact.key, fact.label, values.get(fact.key, fact.value), str(fact)] for fact in statement.facts]
    sections = [_stored_section(section) for section in statement.sections]
    return json.dumps(_values(statement) | {"facts": facts, "sections": sections}, default=json_value)


def restore(text: str) -> Statement:
    values = json.loads(text)
    values["facts"] = [
        Fact(key, label, stated_period(value) if key == "period" else value, text)
        for key, label, value, text in values["facts"]
    ]
    values["sections"] = [_restored_section(section) for section in values["sections"]]
    values["made_on"] = date.fromisoformat(values["made_on"])
    return Statement(**values)


def from_format_1(facts: str, parts: str) -> tuple[str, str]:
    """A statement's JSON and its stored parts, as they are written now."""
    current, stored = current_facts(json.loads(facts)), json.loads(parts)
    for fact in stored["facts"]:
        if fact[0] == "period":
            fact[2] = stated_period(current).bounds()
    return json.dumps(current, indent=2, ensure_ascii=False), json.dumps(stored)


def _values(part: Any) -> dict[str, Any]:
    return {field.name: getattr(part, field.name) for field in fields(part)}


def _stored_section(section: Section) -> dict[str, Any]:
    chart, table = section.chart, section.table
    return _values(section) | {
        "chart": chart and _values(chart) | {"series": [_stored_series(series) for series in chart.series]},
        "table": None if table is None else {"columns": list(table), "data": in_words(table).to_numpy().tolist()},
    }


def _stored_series(series: Series) -> dict[str, Any]:
    """A line keeps only the points that its chart would draw."""
    y = np.asarray(series.y, float)
    if series.kind == "bars":
        return _values(series) | {"x": list(series.x), "y": y.tolist()}
    points = thinned(np.asarray(series.x, float), y)
    return _values(series) | {"x": [x for x, _ in points], "y": [y for _, y in points]}


def _restored_section(values: dict[str, Any]) -> Section:
    if chart := values["chart"]:
        values["chart"] = Chart(**chart | {"series": [Series(**series) for series in chart["series"]]})
    if values["table"]:
        values["table"] = pd.DataFrame(**values["table"])
    return Section(**values)
