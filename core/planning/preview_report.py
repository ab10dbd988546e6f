"""A preview of trips, in words and charts."""

import pandas as pd

from ..report.model import Chart, Diagnostics, Section, Series, words
from ..trips.tuning import NEARLY_EMPTY
from .riders import Riders

WHOLE = "whole period"
_UNITS = {"rider": "one rider", "rider-week": "a rider's week", "rider-day": "a rider's day", "trip": "one trip"}
_LIMITS = (
    "This is a forecast for the dialog's default outputs. Real thresholds are usually within a third of it, "
    "and may be half or twice as high. "
    "Trips at withheld places are not lost: the areas and the totals count them.",
    "Nothing was spent. A release states its ε, so declare round numbers, and do not fit ε to true counts.",
)


def findings(at_one_epsilon: pd.DataFrame, known: Riders, destinations: bool) -> list[str]:
    """What was planned for, a line for each unit, and the assumptions."""
    period = f" in {known.days:,} days" if known.days else ""
    lines = [
        f"A preview for {known.trips.sum():,.0f} trips{period} at {len(known.trips):,} {known.noun}s, "
        + ("with alightings and corridors." if destinations else "with boardings only.")
    ]
    for unit, rows in at_one_epsilon.groupby("unit", sort=False):
        whole, split = rows.to_dict("records")
        opening = f"Hiding {_UNITS[str(unit)]} at ε = {words(whole['epsilon'])}"
        if whole["epsilon_regular"] > whole["epsilon"]:
            opening += f" (a daily rider loses {words(whole['epsilon_regular'])})"
        if pd.isna(whole["threshold"]):
            lines.append(f"{opening}: there are too few riders for any count.")
            continue
        line = (
            f"{opening}: a {known.noun} needs about {whole['threshold']:,} trips. About {whole['places_published']:,} "
            f"would be published, with {whole['share_published']:.0%} of the trips."
        )
        if pd.notna(split["interval_threshold"]):
            line += (
                f" By {split['interval']}, a count needs about {split['interval_threshold']:,}, and such counts hold "
                f"{split['share_in_intervals']:.0%}"
            )
            line += ", so the rows would be wider." if split["share_in_intervals"] < NEARLY_EMPTY else "."
        lines.append(line)
    return [*lines, *known.notes, *_LIMITS]


def report(table: pd.DataFrame, known: Riders, lines: list[str]) -> Diagnostics:
    sections = [Section("In short", items=lines[1:])]
    for interval, rows in table.groupby("interval", sort=False):
        field, title = ("share_published", "") if interval == WHOLE else ("share_in_intervals", f" and {interval}")
        series = [
            Series(_UNITS[str(unit)], each["epsilon"].to_numpy(), 100 * each[field].to_numpy())
            for unit, each in rows.groupby("unit", sort=False)
        ]
        chart = Chart("ε", "Trips in published counts, %", series, log_x=True)
        sections.append(Section(f"By {known.noun}{title}", chart=chart, table=_shown(rows, known.noun)))
    return Diagnostics(title="What a release of trips would give", summary=lines[0], sections=sections)


def _shown(rows: pd.DataFrame, noun: str) -> pd.DataFrame:
    columns = {
        "Hidden": rows["unit"].map(_UNITS),
        "ε": rows["epsilon"].map(words),
        "ε of a daily rider": rows["epsilon_regular"].map(words, na_action="ignore").fillna("no bound"),
        f"Trips that a {noun} needs": _whole_numbers(rows["threshold"]),
        f"{noun.capitalize()}s published": rows["places_published"],
        "Their trips": rows["share_published"].map("{:.0%}".format),
    }
    if rows["interval"].iloc[0] != WHOLE:
        columns["Trips that an interval needs"] = _whole_numbers(rows["interval_threshold"])
        columns["Trips in published intervals"] = rows["share_in_intervals"].map("{:.0%}".format)
    return pd.DataFrame(columns)


def _whole_numbers(column: pd.Series) -> pd.Series:
    return column.astype(float).map("{:,.0f}".format, na_action="ignore").fillna("too few riders")
