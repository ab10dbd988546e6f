"""What one release costs, and how that is stored."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from ...period import Period

Scope = Literal["boarding", "person", "window", "none"]  # totals of different scopes never add


class Debit(NamedTuple):
    """`epsilon` spent on the data of one tick, from `start` up to `end` (milliseconds, UTC)."""

    start: int
    end: int
    epsilon: Fraction


@dataclass(frozen=True)
class Windows:
    """A stream's part of a charge. `feed` is the same for runs that publish the same cells."""

    feed: str
    step: int
    ticks: int  # the accountant's window
    debits: tuple[Debit, ...] = ()

    @property
    def length(self) -> int:
        return self.step * self.ticks


@dataclass(frozen=True)
class Charge:
    algorithm: str
    scope: Scope
    unit: str
    epsilon: Fraction | None
    period: Period
    windows: Windows | None = None
    digests: tuple[bytes, ...] = ()  # of the true data; the ledger stores them only under its key

    def to_json(self) -> dict[str, Any]:
        period, windows = self.period, self.windows
        return {
            "algorithm": self.algorithm,
            "scope": self.scope,
            "unit": self.unit,
            "epsilon": None if self.epsilon is None else str(self.epsilon),
            "period": [period.start, period.end, period.start_text, period.end_text],
            "windows": windows
            and {
                "feed": windows.feed,
                "step": windows.step,
                "ticks": windows.ticks,
                "debits": _pack(windows),
            },
        }

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> "Charge":
        stream = body["windows"]
        return cls(
            body["algorithm"],
            body["scope"],
            body["unit"],
            body["epsilon"] and Fraction(body["epsilon"]),
            Period(*body["period"]),
            stream and Windows(stream["feed"], stream["step"], stream["ticks"], _unpack(stream)),
        )


def _pack(windows: Windows) -> list[list[Any]]:
    """Consecutive ticks with equal debits as [start, ticks, ε]."""
    packed: list[list[Any]] = []
    for start, _, epsilon in windows.debits:
        if packed and packed[-1][2] == str(epsilon) and packed[-1][0] + packed[-1][1] * windows.step == start:
            packed[-1][1] += 1
        else:
            packed.append([start, 1, str(epsilon)])
    return packed


def _unpack(stream: dict[str, Any]) -> tuple[Debit, ...]:
    step = stream["step"]
    return tuple(
        Debit(start + tick * step, start + (tick + 1) * step, Fraction(epsilon))
        for start, ticks, epsilon in stream["debits"]
        for tick in range(ticks)
    )
