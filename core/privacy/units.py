"""What a guarantee hides. Two data sets are neighbours if one has a unit that the other lacks."""

import math
from dataclasses import dataclass, field
from datetime import tzinfo
from fractions import Fraction
from typing import Literal

from ..errors import InputError
from ..period import Period
from .local_days import DAY, midnights

Kind = Literal["records", "path", "days", "person", "none"]
DAYS_OF = {"rider-day": 1, "rider-week": 7}
_CLOCK_CHANGE = 7_200_000  # the most by which a local day is longer or shorter


@dataclass(frozen=True)
class Unit:
    """`size` is a number of records or of days, or the length of a path in milliseconds. `text` is for the statement.

    A path takes in whole ticks of `step` milliseconds. One of them begins at the instant `phase`.
    Days begin at midnight in `zone`, or as the times were written if that is None.
    """

    kind: Kind
    size: Fraction
    text: str = field(compare=False)
    step: int = 1
    phase: int = 0
    zone: str | None = None

    @property
    def extent(self) -> int:
        """The most time that it covers, in milliseconds. A record lies at one instant."""
        if self.kind == "days":
            return int(self.size) * DAY + _CLOCK_CHANGE
        return (math.ceil(self.size / self.step) + 1) * self.step if self.kind == "path" else 1

    @property
    def noun(self) -> str:
        """Of a unit of days."""
        return "day" if self.size == 1 else "week"

    def edges(self, period: Period) -> tuple[int, ...]:
        """The n + 1 instants that bound the n days, or weeks, which the period touches."""
        if period.start is None or period.end is None:
            raise InputError(
                f"UNIT=rider-{self.noun} needs START and END: what a regular rider loses grows with every {self.noun}."
            )
        return midnights(self.zone, int(self.size), period.start, period.end)

    def most_touched_by(self, extent: int) -> int:
        """How many of these days, or weeks, so many milliseconds can touch."""
        return math.ceil(Fraction(extent - 1, self.size * DAY - _CLOCK_CHANGE)) + 1


def records(count: int | Fraction, text: str) -> Unit:
    """Any `count` boardings, trips or fixes. It says nothing of a person who has more."""
    return Unit("records", Fraction(max(count, 1)), text)


def path(milliseconds: int, text: str, step: int = 1) -> Unit:
    """All that one person reports in the ticks that so much time touches, wherever it starts. 0 is one tick."""
    return Unit("path", Fraction(milliseconds), text, step)


def rider_days(name: str, zone: tzinfo | None = None, more: str = "") -> Unit:
    """All of one rider's trips that begin in one local day, or in one local week from Monday.

    `name` is one of `DAYS_OF`, and `more` ends the text. Each day, or week, of a rider is bounded by itself.
    """
    span = "day" if DAYS_OF[name] == 1 else "week from Monday"
    text = f"one rider's {name.removeprefix('rider-')} (all of a card's trips that begin in one local {span}){more}"
    return Unit("days", Fraction(DAYS_OF[name]), text, zone=str(zone) if zone else None)


def person(text: str) -> Unit:
    """One person, with any number of records."""
    return Unit("person", Fraction(0), text)


def none(text: str) -> Unit:
    """For a release that is not differentially private, or only in part."""
    return Unit("none", Fraction(0), text)


BOARDING = records(1, "one boarding")
PERSON = person("one person")
