"""Batches on the workers of a Dask cluster. This module needs Dask, so it is imported only for a Dask DataFrame.

When a worker dies, Dask makes its batches again from the source. Each batch therefore carries a digest of the rows
that it was made from, and a sum is refused unless those digests add up to that of the rows that were first read.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import Any

import cloudpickle
import dask
from dask.delayed import Delayed
from distributed import futures_of

from ..errors import InputError
from ..progress import SILENT, Progress
from .batches import B, Batches, S, T
from .digest import Digest

# Held as bytes, a batch cannot be changed by a task, and Dask knows its size when it decides what to spill.
Held = tuple[Digest, bytes]
_ADDED_AT_ONCE = 3  # a task holds this many tables


def shipped(value: object) -> Delayed:
    """A value that is sent to the workers once. Each task makes a copy of its own with `unpacked`."""
    return dask.delayed(cloudpickle.dumps(value), traverse=False)


def unpacked(packed: bytes) -> Any:
    """Unpickles bytes that this run has made, as Dask does with every task. Never give it any others."""
    return cloudpickle.loads(packed)


def held(digest: Digest, batch: object) -> Held:
    return digest, cloudpickle.dumps(batch)


class DaskBatches(Batches[B]):
    """Each of `parts` gives a `Held`. `digest` is that of all the rows."""

    def __init__(self, parts: Sequence[Delayed], digest: Digest) -> None:
        self._parts, self._digest = parts, digest

    def map(self, function: Callable[[B], T], progress: Progress = SILENT) -> "DaskBatches[T]":
        return DaskBatches(dask.persist(*self._each(_mapped, function)), self._digest)

    def sum(self, function: Callable[[B], S], progress: Progress = SILENT) -> S:
        progress(0)
        terms = self._each(_term, function)
        while len(terms) > 1:
            starts = range(0, len(terms), _ADDED_AT_ONCE)
            terms = [dask.delayed(_total)(*terms[start : start + _ADDED_AT_ONCE]) for start in starts]
        digest, total = terms[0].compute()
        if bytes(digest) != bytes(self._digest):
            raise InputError(
                "The Dask DataFrame gave other rows, or another order of rows, when a partition was computed again. "
                "Some rows could count twice. Save it, for example as Parquet, and read it from there."
            )
        return total

    def _each(self, task: Callable[[bytes, Held], object], function: object) -> list[Delayed]:
        if any(future.client.status != "running" for future in futures_of(self._parts[0])):
            raise InputError("The Dask client that held the records is closed. Ask for diagnostics before closing it.")
        packed = shipped(function)
        return [dask.delayed(task)(packed, part) for part in self._parts]


def _term(function: bytes, part: Held) -> tuple[Digest, Any]:
    return part[0], unpacked(function)(unpacked(part[1]))


def _mapped(function: bytes, part: Held) -> Held:
    return held(*_term(function, part))


def _total(*terms: tuple[Digest, Any]) -> tuple[Digest, Any]:
    digests, values = zip(*terms, strict=True)
    return reduce(add, digests), reduce(add, values)
