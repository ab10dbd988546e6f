"""The band of usable windows: the headway sets its floor, and the shortest cycle its ceiling. All in minutes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..checks import Number, positive, whole
from ..errors import InputError
from ..taps.windows import DAY_MINUTES

NARROWEST = 15
PROTECTED, WEAK, NO_WINDOW = VERDICTS = ("protected", "weak", "no window")
ROUND_WINDOWS = (1, 5, 15, 30, 60, 120, 240, 480, 1440)  # each divides the next
_MOST_NAMED = 10


def round_up(minutes: np.ndarray | float) -> np.ndarray:
    """NaN where no round window is that wide."""
    return np.append(ROUND_WINDOWS, np.nan)[np.searchsorted(ROUND_WINDOWS, np.round(minutes, 9))]


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


@dataclass(frozen=True)
class Bounds:
    cycles: tuple[float, ...]  # shortest first
    resolution: float
    candidates: int
    is_round: bool = False  # only `ROUND_WINDOWS` are used

    @classmethod
    def of(cls, cycle: Number | str | Sequence[Number], resolution: Number, candidates: Number) -> "Bounds":
        given = re.findall(r"[^\s,;]+", cycle) if isinstance(cycle, str) else np.array(cycle, ndmin=1).tolist()
        cycles = sorted({float(positive("CYCLE", value)) for value in given or [cycle]})
        if positive("RESOLUTION", resolution) < 2:
            raise InputError(f"RESOLUTION must be 2 or more, not {resolution}: fewer windows cannot show a cycle.")
        bounds = cls(tuple(cycles), float(resolution), whole("MIN_CANDIDATES", candidates))
        if bounds.ceiling < 1:
            raise InputError(
                f"A CYCLE of {cycles[0]:g} minutes with a RESOLUTION of {bounds.resolution:g} gives windows of under "
                "a minute. Give cycles in minutes, with no thousands mark: 120, 1440."
            )
        return bounds

    @property
    def ceiling(self) -> float:
        widest = self.cycles[0] / self.resolution
        return float(max(width for width in ROUND_WINDOWS if width <= widest)) if self.is_round else widest

    @property
    def widths(self) -> list[float]:
        """The windows to try, from the narrowest up."""
        ceiling = min(self.ceiling, DAY_MINUTES)
        steps = ROUND_WINDOWS if self.is_round else (*range(60), *range(60, 240, 5), *range(240, DAY_MINUTES, 30))
        return [*(width for width in steps if NARROWEST <= width < ceiling), ceiling]

    @property
    def needed(self) -> int:
        """The departures that a window must hold to protect. One hides nothing, whatever was asked for."""
        return max(2, self.candidates)

    def by_formula(self, floor: np.ndarray) -> np.ndarray:
        """The window for each floor; NaN where the band is empty."""
        window = np.minimum(np.maximum(self.candidates * floor, NARROWEST), self.ceiling)
        return np.where(floor <= self.ceiling, round_up(window) if self.is_round else window, np.nan)

    def columns(
        self, headway: np.ndarray, floor: np.ndarray, window: np.ndarray, protected: np.ndarray | None = None
    ) -> dict[str, Any]:
        """The fields of a band. Without a simulation's `protected`, the guaranteed candidates decide."""
        ratio = np.round(window / floor, 9)  # 3 × 7.1 ÷ 7.1 is 3
        feasible = ~np.isnan(window)
        protected = feasible & (ratio >= self.needed if protected is None else protected)
        verdict = np.select([protected, feasible], [PROTECTED, WEAK], NO_WINDOW).astype(object)
        two_feeds = ~protected & (self._cycle_for(floor) <= max(self.cycles[1:], default=0))
        return {
            "headway_min": headway,
            "floor_min": floor,
            "ceiling_min": np.full(len(floor), self.ceiling),
            "feasible": feasible,
            "chosen_window_min": window,
            "timetable_candidates": pd.array(np.ceil(ratio), "Int64"),
            "guaranteed_candidates": pd.array(np.floor(ratio), "Int64"),
            "timetable_bits": np.log2(np.ceil(ratio)),
            "verdict": verdict,
            "two_feeds": two_feeds,
            "advice": np.array(list(map(cache(self._advice), verdict, floor.tolist(), two_feeds.tolist())), object),
        }

    def _cycle_for(self, floor: np.ndarray | float) -> np.ndarray | float:
        window = self.needed * floor
        return (round_up(window) if self.is_round else window) * self.resolution

    def _advice(self, verdict: str, floor: float, two_feeds: bool) -> str | None:
        if verdict == PROTECTED:
            return None
        window = float(round_up(max(self.needed * floor, self.ceiling + 1)))
        if np.isnan(window):
            return "It runs about once a day, so no window hides its departure. Its taps are withheld."
        cycle = f"{window * self.resolution:g} minutes, which allows windows of {window:g}"
        if two_feeds:
            longer = next(cycle for cycle in self.cycles[1:] if cycle >= self._cycle_for(floor))
            cycle = f"{longer:g} minutes alone, with the same offset, and take this route's rows from that result"
        if verdict == NO_WINDOW:
            return (
                f"Its gaps reach {floor:.3g} minutes, and windows may be {self.ceiling:g} at most, so its taps are "
                f"withheld. To keep them, choose Widen in Cloak timestamps, to {max(window, 120):g} minutes. Or make "
                f"the windows again with a cycle of {cycle}."
            )
        step = f"make the windows again with a cycle of {cycle}"
        if self.candidates == 1 and self.needed * floor <= self.ceiling:
            step = "ask for 2 departures in a window"
        return (
            "A window often holds one departure only, which shows the vehicle that a rider took. Its taps are still "
            f"published. To hide the vehicle better, {step}. To withhold the taps, delete this route's rows."
        )
