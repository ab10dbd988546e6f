"""The span of time that a release covers. It is a parameter, never taken from the data."""

import math
from dataclasses import dataclass

import numpy as np

from .errors import InputError


@dataclass(frozen=True)
class Period:
    """From `start` up to, not including, `end`, in milliseconds since 1970. None leaves a side open."""

    start: int | None = None
    end: int | None = None
    start_text: str | None = None
    end_text: str | None = None
    zoned: bool = False  # if not, the times are as they were written, and their offset from UTC is not known

    def __post_init__(self) -> None:
        if self.first >= self.last:
            raise InputError(f"END ({self.end_text}) must come after START ({self.start_text}).")

    @property
    def first(self) -> float:
        return -math.inf if self.start is None else self.start

    @property
    def last(self) -> float:
        return math.inf if self.end is None else self.end

    def ticks(self, step: int) -> int:
        """How many steps of so many milliseconds cover the period. The last may be cut short."""
        return -((int(self.first) - int(self.last)) // step)

    def holds(self, instants: np.ndarray) -> np.ndarray:
        return (instants >= self.first) & (instants < self.last)

    def bounds(self) -> dict[str, str | None]:
        """As a statement gives them to programs: in ISO 8601, or None for an open side."""
        texts = {"period_start": self.start_text, "period_end": self.end_text}
        return {key: text and text.replace(" ", "T") for key, text in texts.items()}

    def __str__(self) -> str:
        parts = [f"{word} {text}" for word, text in (("from", self.start_text), ("until", self.end_text)) if text]
        return " ".join(parts) or "not declared"
