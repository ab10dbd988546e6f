"""The figures that a package leads with: the totals, the hourly profile, and what its maps show."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..publishing.kinds import Profile
from ..report.dates import day_in_words, period_bounds
from ..report.model import Chart, Section, Series, words
from ..result import Layer
from .levels import busiest_moment, levels
from .tables import Table, milliseconds

_HOUR, _DAY = 3_600_000, 86_400_000
_MOST_HEADLINES = 4


class Headline(NamedTuple):
    label: str
    value: str
    margin: str


def headlines(tables: Sequence[Table]) -> list[Headline]:
    """The first row of the totals, unless that is only the first band of time."""
    totals = _table(tables, "totals")
    if totals is None or len(fields := totals.counted_fields()) > _MOST_HEADLINES:
        return []
    if any(0 in _by_time_alone(totals, each).index for each in totals.kind.profiles if each.key == totals.key):
        return []
    found, row = [], totals.rows.iloc[0]
    for field, name in fields.items():
        own = field.replace("noisy_count", "margin95") if "noisy_count" in field else f"{field}_margin95"
        margin = row[own if own in row else "margin95"]
        label = f"{_what(totals, name)}, {'daily mean' if totals.mean_note(field) else 'whole system'}"
        label += ", latest period" if totals.figures.get("is_trend") else ""
        found.append(Headline(label, words(row[field]), "" if pd.isna(margin) else f"± {max(margin, 1):,.0f}"))
    since = "trend over all periods" if totals.figures.get("is_trend") else "change"
    changes = [(name, *text.partition(" (")) for name, text in totals.figures.get("overall_change", {}).items()]
    lead = [Headline(f"{_what(totals, n)}, {since}", word.capitalize(), size[:-1]) for n, word, _, size in changes]
    return [*lead, *found][:_MOST_HEADLINES]


def profile(tables: Sequence[Table]) -> Section | None:
    """By the hour where the release has times of day, else by date, else by count field."""
    for source in tables[0].kind.profiles:
        if (table := _table(tables, source.key)) and len(rows := _by_time_alone(table, source)):
            field, name = next(iter(table.counted_fields().items()), ("", ""))
            values = _values(rows, source.field or field)
            if source.levels:
                values = values * _hours(rows)
            elif source.minutes:
                values = values / 60
            what = source.label or _what(table, name)
            return _over_time(table, rows, values, what, at_one_moment=source.levels or source.minutes)
    totals = _table(tables, "totals")
    if totals and len(fields := totals.counted_fields()) > _MOST_HEADLINES:
        bars = Series("All stops", list(fields.values()), totals.rows[list(fields)].iloc[0].to_numpy(float), "bars")
        return Section("Each count, for the whole system", chart=Chart("Count", "Total", [bars]))
    return None


def further_charts(tables: Sequence[Table]) -> list[Section]:
    """Those that are special to the kind of release, the most telling first."""
    main = _table(tables, tables[0].kind.charted)
    return main.kind.charts(main.rows) if main and main.kind.charts else []


def choose_maps(spatial: Mapping[str, Table]) -> tuple[list[Table], Table | None]:
    """Of the tables with shapes: those that get a map, the most telling first, and the one to draw with each."""
    first = next(iter(spatial.values()))
    rows = {key: table.rows for key, table in spatial.items()}
    shown, ground = first.kind.maps(rows, first.statement.value("share_published"))
    return [spatial[key] for key in shown], spatial[ground] if ground else None


def busiest_time(table: Table) -> tuple[pd.Timestamp, str] | None:
    """The moment at which the published figures are highest, and in words the time that its rows cover."""
    if not is_timed(table) or not len(table.rows):
        return None
    leading = table
    if layer := table.layers.get(table.text.timed_by):
        leading = replace(table, key=table.text.timed_by, layer=Layer(layer.table.dropna(subset="start_time")))
    moment = busiest_moment(leading.rows, _rates(leading), are_sums=False)
    spans = table.at(moment).rows[["start_time", "end_time"]].drop_duplicates()
    times = spans.iloc[0].tolist() if len(spans) == 1 and not table.kind.levels else [moment]
    local = pd.to_datetime(table.local(pd.Series(times)), unit="ms")
    hours, day = " to ".join(local.strftime("%H:%M")), day_in_words(local[0])
    if sums_all_days(table.rows):
        return moment, f"{hours}, summed over the days"
    return moment, day if _hours(table.rows).min() >= 23 else f"{hours} on {day}"


def time_caption(table: Table, when: str) -> str:
    """Merged times flatten a short peak, so the highest moment of their rows need not be the busiest."""
    if not when or table.rows["start_time"].nunique() < 2:
        return ""
    if np.ptp(_hours(table.rows)) and not table.kind.levels:
        return f"The map shows one time: {when}. Where times are merged, it has their mean."
    return f"The map shows the busiest time: {when}."


def _table(tables: Sequence[Table], key: str) -> Table | None:
    return next((table for table in tables if table.key == key and len(table.rows)), None)


def is_timed(table: Table) -> bool:
    return all(edge in table.rows and table.rows[edge].dtype.kind == "M" for edge in ("start_time", "end_time"))


def _what(table: Table, name: str) -> str:
    """The name of a count, to begin a label."""
    name = name or table.unit("")
    return name[:1].upper() + name[1:]


def _by_time_alone(table: Table, source: Profile) -> pd.DataFrame:
    """The rows to chart: none unless they have times."""
    rows = table.rows if is_timed(table) else table.rows[:0]
    if source.rows is None:
        return rows
    field, value = source.rows
    return rows[rows[field] == value]


def sums_all_days(rows: pd.DataFrame) -> bool:
    """Whether the rows are for times of day, so that their date has no meaning."""
    return "band" in rows and bool(re.match(r"\d\d:\d\d-", str(rows["band"].iloc[0])))


def _hours(rows: pd.DataFrame) -> np.ndarray:
    return (milliseconds(rows["end_time"]) - milliseconds(rows["start_time"])) / _HOUR


def _values(rows: pd.DataFrame, field: str) -> np.ndarray:
    """With no `field`, each row counts as one."""
    return rows[field].astype(float).fillna(0).to_numpy() if field else np.ones(len(rows))


def _rates(table: Table) -> np.ndarray:
    """Each row's figure for one hour, or at each moment."""
    values = _values(table.rows, next(iter(table.counted_fields()), ""))
    return values if table.kind.levels else values / _hours(table.rows)


def _spread(starts: np.ndarray, ends: np.ndarray, amounts: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The amount between each edge and the next, if each row's is spread evenly over its time."""
    ends = np.maximum(ends, starts + 1)  # the clocks may have gone back
    moments, heights = levels(starts - edges[0], ends - edges[0], amounts / (ends - starts))
    return np.diff(np.interp(edges - edges[0], moments, np.append(0, np.cumsum(heights[:-1] * np.diff(moments)))))


def _over_time(
    table: Table, rows: pd.DataFrame, values: np.ndarray, what: str, *, at_one_moment: bool
) -> Section | None:
    """`at_one_moment`, the values are a number that is present, times the hours for which it is."""
    starts, ends = table.local(rows["start_time"]), table.local(rows["end_time"])
    hours, nominal = _hours(rows), sums_all_days(rows)
    if hours.min() >= 23:
        dates = [f"{day.day} {day_in_words(day).split()[1][:3]}" for day in pd.to_datetime(starts, unit="ms")]
        bars = pd.Series(values / hours if at_one_moment else values, dates).groupby(starts)
        series = Series(what, pd.Series(dates).groupby(starts).first().tolist(), bars.sum().to_numpy(), "bars")
        return Section(f"{what} by date", chart=Chart("First day", what, [series]))
    span = np.array([starts.min() // _DAY * _DAY, -(-ends.max() // _DAY) * _DAY])
    if not nominal and (period := period_bounds(table.statement.period)):
        span = np.array([moment.tz_localize(None).value // 1_000_000 for moment in period])
    edges = np.arange(span[0] // _DAY * _DAY, -(-span[1] // _DAY) * _DAY + 1, _HOUR, dtype=np.int64)
    sums = _spread(starts, ends, values, edges).reshape(-1, 24).sum(axis=0)
    covered = np.diff(np.clip(edges, *span)).reshape(-1, 24).sum(axis=0) / _HOUR
    shown = np.flatnonzero(covered)
    series = Series(what, [f"{hour:02}:00" for hour in shown], sums[shown] / covered[shown], "bars")
    if at_one_moment:
        text, axis = "The mean number at one moment, in each hour of the day.", "At one moment"
    else:
        over_days = "summed over the days" if nominal else "as a mean over the days"
        text, axis = f"The number in each hour of the day, {over_days} of the period.", "In the hour"
    text += " Figures that cover more than an hour are spread evenly over their time." * bool(hours.max() > 1)
    text += " A small difference may be noise: the layer of totals has the margins." * (table.key == "totals")
    return Section(f"{what} by hour of the day", text, chart=Chart("Hour of the day", axis, [series]))
