"""Finds the likeliest way between two fixes: along one stroke, round one corner, or unknown in between."""

from dataclasses import dataclass

import numpy as np

from . import tuning
from .candidates import Candidates
from .strokes import Strokes


@dataclass(frozen=True)
class Stretch:
    """The known part of a way at one of its ends: `length` metres of a stroke, from or up to the fix at `metres`."""

    stroke: np.ndarray
    metres: np.ndarray
    sign: np.ndarray  # 1 if it is driven along the stroke, and −1 if against it
    length: np.ndarray


@dataclass(frozen=True)
class Ways:
    first: Stretch
    last: Stretch
    length: np.ndarray
    known: np.ndarray  # whether the two stretches meet


def likeliest_ways(strokes: Strokes, a: Candidates, b: Candidates, east: np.ndarray, north: np.ndarray) -> Ways:
    """From `a` to `b`, which lie so many metres to the `east` and `north`. Arrays are [of a, of b, way] at first."""
    straight = np.maximum(np.sqrt(east**2 + north**2), 1)
    ahead_a, ahead_b = (ends.east * east + ends.north * north for ends in (a, b))
    unknown_a, unknown_b = (
        tuning.HEADING_COST * (1 - np.abs(ahead) / straight) + _wrong_way(ends.allowed, ahead)
        for ends, ahead in ((a, ahead_a), (b, ahead_b))
    )
    unknown = unknown_a[:, None] + unknown_b + tuning.UNKNOWN_WAY_COST

    meet, corner_a, corner_b = strokes.turns(a.stroke[:, None], b.stroke)
    same = a.stroke[:, None] == b.stroke
    half = (b.metres - a.metres[:, None]) / 2
    on_a, on_b = np.where(same, half, corner_a - a.metres[:, None]), np.where(same, half, b.metres - corner_b)
    known = np.abs(np.abs(on_a) + np.abs(on_b) - straight) / (tuning.DETOUR_FLOOR + tuning.DETOUR_SHARE * straight)
    known += np.where(same, np.float32(0), np.where(meet, np.float32(tuning.TURN_COST), np.float32(np.inf)))
    known += _wrong_way(a.allowed[:, None], on_a) + _wrong_way(b.allowed, on_b)

    costs = np.minimum(known, unknown) + a.cost[:, None] + b.cost
    best, way = costs.reshape(-1, len(east)).argmin(axis=0), np.arange(len(east))
    pair, of_a, of_b = (rank * len(east) + way for rank in (best, *np.divmod(best, tuning.CANDIDATES)))
    is_known, stretches, corners = known.take(pair) <= unknown.take(pair), [], np.zeros(len(east))
    for ends, chosen, on, ahead, towards in ((a, of_a, on_a, ahead_a, 1), (b, of_b, on_b, ahead_b, -1)):
        stroke, metres, ahead = ends.stroke.take(chosen), ends.metres.take(chosen), ahead.take(chosen)
        signed = np.where(is_known, on.take(pair), ahead / 2)
        sign = np.where(signed < 0, -1, 1)
        room = np.where(sign == towards, strokes.lengths[stroke] - metres, metres)
        stretches.append(Stretch(stroke, metres, sign, np.minimum(np.abs(signed), room)))
        corners += np.abs(ahead) + np.sqrt(np.maximum(straight**2 - ahead**2, 0))
    first, last = stretches
    guess = straight + tuning.CORNER_SHARE * (corners / 2 - straight)
    return Ways(first, last, np.where(is_known, first.length + last.length, guess), is_known)


def _wrong_way(allowed: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """The cost of going so many `metres` along a stroke. A short way back may be an error of position."""
    return np.clip(-allowed * metres / (2 * tuning.POSITION_ERROR), 0, 1) * np.float32(tuning.WRONG_WAY_COST)
