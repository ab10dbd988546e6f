"""What a feed would lose, and which settings would keep more. A period gets one feed, so this comes first. Private."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..progress import Progress
from ..taps.places import has_positions
from ..taps.source import TapSource
from .bounds import ROUND_WINDOWS, percent, some_of
from .cells import CellCounter, CloakedDays
from .settings import Settings

_CELL_SIZES = (500, 1000)  # metres
_WIDEST = 120  # minutes


@dataclass(frozen=True)
class Trial:
    """One cloaking of the taps. Nothing of it is recorded."""

    cells: pd.DataFrame
    withheld: Counter[str]  # taps, by reason
    taps: np.ndarray  # by the number of the route; 0 is no route
    kept: np.ndarray

    @classmethod
    def of(
        cls, counter: CellCounter, progress: Progress, watch: Callable[[CloakedDays], None] | None = None
    ) -> "Trial":
        field, tables = counter.settings.route_field, []
        taps, kept = np.zeros((2, len(counter.source.labels[field]) if field else 1), np.int64)
        for days in counter.days(progress):
            if watch:
                watch(days)
            route = days.taps.codes(field)
            taps += np.bincount(route, minlength=len(taps))
            kept += np.bincount(route[days.cell >= 0], minlength=len(taps))
            tables.append(days.cells)
        return cls(pd.concat(tables, ignore_index=True), +counter.withheld, taps, kept)

    @property
    def loss(self) -> float:
        return float((self.taps.sum() - self.kept.sum()) / max(1, self.taps.sum()))

    @property
    def lost_routes(self) -> np.ndarray:
        """Those with no tap left, the busiest first."""
        lost = 1 + np.flatnonzero((self.taps > 0)[1:] & (self.kept == 0)[1:])
        return lost[np.argsort(-self.taps[lost], kind="stable")]

    def losses(self, route_names: Sequence[str]) -> list[str]:
        total = self.taps.sum()
        lines = [
            f"{count:,} taps ({percent(count / total)}) are withheld: {reason}."
            for reason, count in self.withheld.most_common()
        ]
        if len(lost := self.lost_routes):
            lines.append(f"These routes are lost whole: {some_of([route_names[route] for route in lost])}.")
        return lines


def route_names(source: TapSource, settings: Settings, known: Mapping[str, str]) -> list[str]:
    ids = source.labels[settings.route_field].texts.tolist() if settings.route_field else []
    return [known.get(each) or each for each in ids]


def better_settings(
    first: Trial,
    source: TapSource,
    settings: Settings,
    wide: float,
    cloak: Callable[[Settings, Progress], Trial],
    keeps_peak: Callable[[Trial], bool],
    progress: Progress,
) -> list[str]:
    """Tries other settings on the same taps. Names those that keep more of them, or that put the peak right.

    `wide` is the window that widening would give.
    """
    moved, lines = not keeps_peak(first), []
    others = list(_other_settings(source, settings, wide, narrower=moved))
    for number, (step, other) in enumerate(others):
        trial = cloak(other, progress.part(number / len(others), (number + 1) / len(others)))
        holds, lost = keeps_peak(trial), len(trial.lost_routes)
        if trial.loss < first.loss - 0.01 or lost < len(first.lost_routes) or (moved and holds and len(trial.cells)):
            routes = f", and {lost or 'no'} route{'s' * (lost > 1)} lost whole" if len(first.lost_routes) else ""
            peak = " The peak hour would move." if not holds else " The peak hour holds." if moved else ""
            lines.append(f"- Set {step}: {percent(trial.loss)} withheld{routes}.{peak}")
    if not lines:
        return ["No usual setting does better. Counts from Privatize trip records would keep more."]
    return ["These settings were tried on the same taps:", *lines]


def _other_settings(
    source: TapSource, settings: Settings, wide: float, *, narrower: bool
) -> Iterator[tuple[str, Settings]]:
    """Each coarser in one way, and then in all. None lowers the number of people that a cell needs."""
    ways: list[list[tuple[str, dict[str, object]]]] = []
    if not settings.widen_to and (settings.band or settings.has_timetable):
        ways.append([("EXPOSED to widen", {"widen_to": wide})])
    if settings.kept:
        ways.append([("KEEP_FIELDS to no field", {"kept": []})])
    if not settings.band:
        wider = [width for width in ROUND_WINDOWS if settings.window < width <= _WIDEST]
        ways.append([(f"WINDOW to {width}", {"window": float(width)}) for width in wider[:2]])
        if narrower and settings.window > 30:
            yield "WINDOW to 30", replace(settings, window=30.0)
    if has_positions(source):
        larger = [size for size in _CELL_SIZES if size > settings.cell_size]
        ways.append([(f"CELL_SIZE to {size}", {"cell_size": float(size)}) for size in larger])
    ways = [way for way in ways if way]
    combined = dict.fromkeys(tuple(min(rank, len(way) - 1) for way in ways) for rank in (0, 1)) if ways[1:] else {}
    singles = [[change] for way in ways for change in way]
    for changes in singles + [[way[rank] for way, rank in zip(ways, ranks, strict=True)] for ranks in combined]:
        values = {name: value for _, change in changes for name, value in change.items()}
        yield " and ".join(step for step, _ in changes), replace(settings, **values)  # type: ignore[arg-type]
