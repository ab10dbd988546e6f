"""True data, held in batches of whole people. Bounded contributions add up, so sums over batches are all it takes.

The functions that are applied to batches may run on other machines, and more than once. So they must give the same
answer every time, change nothing, and hold no meter.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Protocol, TypeVar

from ..progress import SILENT, Progress


class Addable(Protocol):
    def __add__(self, other: Any, /) -> Any: ...


B = TypeVar("B", covariant=True)
T = TypeVar("T")
S = TypeVar("S", bound=Addable)


class Batches(ABC, Generic[B]):
    """Private. There is at least one batch, and all the records of a person are in one batch."""

    @abstractmethod
    def map(self, function: Callable[[B], T], progress: Progress = SILENT) -> "Batches[T]":
        """What `function` makes of each batch. It stays where the batch is."""

    @abstractmethod
    def sum(self, function: Callable[[B], S], progress: Progress = SILENT) -> S:
        """The sum of `function` over the batches, in which each batch counts exactly once."""


class LocalBatches(Batches[B]):
    """Batches in the memory of this process."""

    def __init__(self, batches: Iterable[B]) -> None:
        self._batches = list(batches)

    def __iter__(self) -> Iterator[B]:
        return iter(self._batches)

    def map(self, function: Callable[[B], T], progress: Progress = SILENT) -> "LocalBatches[T]":
        made = list[T]()
        for batch in self._batches:
            progress(len(made) / len(self._batches))
            made.append(function(batch))
        return LocalBatches(made)

    def sum(self, function: Callable[[B], S], progress: Progress = SILENT) -> S:
        progress(0)
        total = function(self._batches[0])
        for done, batch in enumerate(self._batches[1:], 1):
            progress(done / len(self._batches))
            total = total + function(batch)
        return total
