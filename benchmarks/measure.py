"""Timing."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Comparison:
    job: str
    peer: str
    ours: float  # seconds
    theirs: float
    agreement: str  # how the two results were checked against each other


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value
