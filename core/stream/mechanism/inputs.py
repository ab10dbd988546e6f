"""Checks on the arrays that a feed is given."""

from typing import Any

import numpy as np

from ...errors import InputError

_LARGEST_COUNT = 2**31  # keeps the sums of long pools far inside 64 bits
_FURTHEST = 1e12  # metres


def checked_table(counts: Any) -> np.ndarray:
    table = np.asarray(counts)
    if table.ndim != 2:
        raise InputError(f"The counts must be a table of ticks × cells, not of shape {table.shape}.")
    return table


def checked_counts(counts: Any, cells: int, tick: int) -> np.ndarray:
    """One tick's counts as 64-bit integers."""
    array = _numbers(f"The counts of tick {tick}", counts, (cells,))
    if array.dtype.kind == "f" or array.min() < 0 or int(array.max()) > _LARGEST_COUNT:
        array = array.astype(float)
        wrong = np.flatnonzero(~((array >= 0) & (array <= _LARGEST_COUNT) & (array == np.floor(array))))
        if wrong.size:
            raise InputError(
                f"The count of cell {wrong[0]} at tick {tick} is {array[wrong[0]]:g}: counts must be whole "
                f"numbers from 0 to {_LARGEST_COUNT:,}. Give 0 for an empty cell."
            )
    return array.astype(np.int64, copy=False)


def checked_centres(centres: Any, cells: int) -> np.ndarray:
    array = _numbers("The centres", centres, (cells, 2)).astype(float)
    wrong = np.flatnonzero(~(np.abs(array) < _FURTHEST).all(1))
    if wrong.size:
        raise InputError(
            f"The centre of cell {wrong[0]} is missing or out of range. Give every centre in metres, or none."
        )
    return array


def checked_sizes(sizes: Any, cells: int) -> np.ndarray:
    array = _numbers("The sizes", sizes, (cells,)).astype(float)
    wrong = np.flatnonzero(~(np.isfinite(array) & (array >= 0)))
    if wrong.size:
        raise InputError(f"The size of cell {wrong[0]} is {array[wrong[0]]:g}: sizes must be 0 or more.")
    return array


def _numbers(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.shape != shape:
        raise InputError(f"{name} must be numbers of shape {shape}, not {array.dtype} of shape {array.shape}.")
    return array
